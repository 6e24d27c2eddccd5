"""The command line. Data goes to standard output; progress and messages go to standard error.

Commands import what they need when they run, so that `--help` is quick.
"""

import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

from litsift.cli import (
    collection_commands,
    file_commands,
    kafka_commands,
    label_commands,
    model_commands,
    operations_commands,
    pubmed_commands,
    record_commands,
    report_commands,
    review_commands,
    task_commands,
    workflow_commands,
)
from litsift.cli.options import EXIT_FAILED

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _group in (
    collection_commands,
    review_commands,
    label_commands,
    workflow_commands,
    task_commands,
    model_commands,
    file_commands,
    report_commands,
    pubmed_commands,
    kafka_commands,
    operations_commands,
):
    for _command in _group.COMMANDS:
        # Left alone, the list of commands would cut this line short.
        app.command(short_help=(_command.__doc__ or "").partition("\n")[0])(_command)
for _commands in (*record_commands.GROUPS, *workflow_commands.GROUPS):
    app.add_typer(_commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"litsift {version('litsift')}")
        raise typer.Exit


@app.callback()
def _litsift(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Keep a literature collection or a systematic review up to date.

    To work in your browser, start with `litsift review`. On the command line, `litsift init`
    writes a task for your question, and `litsift run` classifies the results of your searches.
    Add --help to any command to learn more.
    """


def main() -> None:
    """Run a command. A failure that a user can act on is one line, not a traceback."""
    # The matrices are small, and more threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Batches make many objects and few cycles, so frequent collections would find nothing.
    gc.set_threshold(50_000, 5, 10)
    # The clients log every retry at length; what matters reaches us as an exception.
    for client in ("kafka", "aiokafka", "faust", "mode", "asyncio", "httpx", "stamina"):
        logging.getLogger(client).setLevel(logging.INFO if os.environ.get("LITSIFT_DEBUG") else 99)
    for stream in (sys.stdout, sys.stderr):
        # Redirected output on Windows has a code page, which lacks letters such as alpha.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    except Exception as error:
        from lfs import InvalidRecordError, TaskError
        from litsift.cli.display import printable
        from streams.errors import LitsiftError

        if not isinstance(error, LitsiftError | TaskError | InvalidRecordError | OSError):
            raise
        typer.echo(f"litsift: {printable(str(error))}", err=True)
        sys.exit(EXIT_FAILED)
