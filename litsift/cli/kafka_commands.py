"""Commands that work on Kafka."""

from typing import Annotated

import typer

from litsift.cli.logs import LogFormat, logging_as
from litsift.cli.options import (
    EXIT_REJECTED,
    TASK_HELP,
    Directory,
    Files,
    Partitions,
    Prefix,
    Searched,
    SkipExpired,
    SourceName,
    Strategy,
    strategy_text,
)
from litsift.defaults import DEFAULT_DIRECTORY, DEFAULT_PARTITIONS, DEFAULT_PREFIX, Role
from litsift.wording import counted


def serve(
    task: Annotated[str, typer.Option(help=TASK_HELP)],
    directory: Directory = DEFAULT_DIRECTORY,
    prefix: Prefix = DEFAULT_PREFIX,
    role: Annotated[
        list[Role] | None,
        typer.Option(help="A job for this worker; may be repeated. By default, all."),
    ] = None,
    partitions: Partitions = DEFAULT_PARTITIONS,
    skip_expired: SkipExpired = False,
    metrics: Annotated[
        str | None,
        typer.Option(
            metavar="[HOST:]PORT",
            help="Where /metrics and /health answer: 127.0.0.1:9464, or else a free port there.",
        ),
    ] = None,
    log_format: Annotated[LogFormat, typer.Option(help="How to write the log.")] = LogFormat.TEXT,
) -> None:
    """Run a worker that classifies articles from Kafka.

    LITSIFT_KAFKA and LITSIFT_REDIS name the servers. Run it under a supervisor, because it ends on
    any failure.
    """
    from litsift import served

    with logging_as(log_format, prefix):
        served.serve(
            task,
            directory,
            prefix,
            role or list(Role),
            partitions=partitions,
            skip_expired=skip_expired,
            metrics=metrics,
        )


def publish(
    files: Files,
    prefix: Prefix = DEFAULT_PREFIX,
    partitions: Partitions = DEFAULT_PARTITIONS,
    source: SourceName = None,
    searched: Searched = None,
    strategy: Strategy = None,
) -> None:
    """Send articles to Kafka.

    LITSIFT_KAFKA names the brokers. Bad records go to the dead-letters topic.
    """
    from litsift import served
    from litsift.cli import display, record_display

    with display.progress(files, "Publishing") as on_progress:
        sent = served.publish(
            *files,
            prefix=prefix,
            partitions=partitions,
            source=source,
            searched=searched,
            strategy=strategy_text(strategy),
            on_progress=on_progress,
        )
    display.say(f"Published {counted(sent.articles, 'record')} to {prefix}.articles.")
    record_display.show_files(sent.files)
    if sent.rejected:
        display.show_rejections(sent.rejected, sent.rejections, f"{prefix}.dead-letters")
        raise typer.Exit(EXIT_REJECTED)


COMMANDS = (serve, publish)
