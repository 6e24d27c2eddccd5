"""Commands that write files."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from litsift.cli.options import Directory, open_results
from litsift.defaults import DEFAULT_DIRECTORY


class ExportFormat(StrEnum):
    """The formats that `export` writes."""

    JSONL = "jsonl"
    CSV = "csv"


def export(
    directory: Directory = DEFAULT_DIRECTORY,
    file_format: Annotated[
        ExportFormat | None,
        typer.Option(
            "--format", case_sensitive=False, help="By default jsonl, or csv for FILE.csv."
        ),
    ] = None,
    output: Annotated[Path | None, typer.Option(help="A file, instead of standard output.")] = None,
) -> None:
    """Write every article with its current prediction."""
    as_csv = file_format == "csv" if file_format else output and output.suffix.lower() == ".csv"
    with open_results(directory) as results:
        results.export(output or sys.stdout.buffer, "csv" if as_csv else "jsonl")


COMMANDS = (export,)
