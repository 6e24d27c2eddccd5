"""Commands that work on Kafka."""

import logging
from typing import Annotated

import typer

from litsift.cli.options import EXIT_REJECTED, TASK_HELP, Directory, Files, Partitions, Prefix
from litsift.defaults import DEFAULT_DIRECTORY, DEFAULT_PARTITIONS, DEFAULT_PREFIX, Role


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
    from litsift import served

    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
    roles = role or list(Role)
    served.serve(task, directory, prefix, roles, partitions=partitions, skip_expired=skip_expired)


def publish(
    files: Files, prefix: Prefix = DEFAULT_PREFIX, partitions: Partitions = DEFAULT_PARTITIONS
) -> None:
    """Send articles to Kafka (LITSIFT_KAFKA). Bad records go to the dead letters."""
    from litsift import served
    from litsift.cli import display

    with display.progress(files, "Publishing") as on_progress:
        sent = served.publish(*files, prefix=prefix, partitions=partitions, on_progress=on_progress)
    display.say(f"Published {display.counted(sent.articles, 'record')} to {prefix}.articles.")
    if sent.rejected:
        display.show_rejections(sent.rejected, sent.rejections, f"{prefix}.dead-letters")
        raise typer.Exit(EXIT_REJECTED)


COMMANDS = (serve, publish)
