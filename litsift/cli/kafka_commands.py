"""Commands that work on Kafka."""

import logging
from contextlib import closing
from enum import StrEnum
from typing import Annotated

import typer

from litsift.cli.options import (
    DEFAULT_DIRECTORY,
    DEFAULT_PARTITIONS,
    DEFAULT_PREFIX,
    EXIT_REJECTED,
    TASK_HELP,
    Directory,
    Files,
    Partitions,
    Prefix,
)


class Role(StrEnum):
    """The parts of `serve`."""

    VOTES = "votes"
    AGGREGATE = "aggregate"
    CURATOR = "curator"


def serve(
    task: Annotated[str, typer.Option(help=TASK_HELP)],
    directory: Directory = DEFAULT_DIRECTORY,
    prefix: Prefix = DEFAULT_PREFIX,
    role: Annotated[
        list[Role] | None, typer.Option(help="May be repeated; all by default.")
    ] = None,
    partitions: Partitions = DEFAULT_PARTITIONS,
    skip_expired: Annotated[
        bool, typer.Option("--skip-expired", help="Go on past records that expired unread.")
    ] = False,
) -> None:
    """Classify the articles that arrive on Kafka (LITSIFT_KAFKA), with state in LITSIFT_REDIS."""
    from lfs import load_task
    from streams.kafka import service

    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
    roles = [chosen.value for chosen in dict.fromkeys(role or Role)]
    service.serve(
        load_task(task), prefix, directory, roles, partitions=partitions, skip_expired=skip_expired
    )


def publish(
    files: Files, prefix: Prefix = DEFAULT_PREFIX, partitions: Partitions = DEFAULT_PARTITIONS
) -> None:
    """Send articles to Kafka (LITSIFT_KAFKA). Bad records go to the dead letters."""
    from litsift.cli import display
    from litsift.sources import read_sources
    from streams.kafka import client
    from streams.kafka.broker import ARTICLES, DEAD_LETTERS, Broker
    from streams.records import Rejection

    sent, rejected, shown = 0, 0, list[Rejection]()
    with closing(Broker(prefix)) as broker, display.progress(files, "Publishing") as on_progress:
        broker.find_topics(create_with_partitions=partitions)
        for _, copies, rejections in read_sources(files, on_progress):
            client.publish(broker, [*copies, *rejections])
            sent, rejected = sent + len(copies), rejected + len(rejections)
            shown = shown or rejections
    display.say(f"Published {display.counted(sent, 'record')} to {broker.name(ARTICLES)}.")
    if rejected:
        display.show_rejections(rejected, shown, broker.name(DEAD_LETTERS))
        raise typer.Exit(EXIT_REJECTED)


COMMANDS = (serve, publish)
