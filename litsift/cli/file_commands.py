"""Commands that write files."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from litsift.cli.options import EXIT_REJECTED, Directory, Files, open_results
from litsift.defaults import DEFAULT_DIRECTORY
from litsift.formats.choices import Decision, ExportFormat

Probability = Annotated[float | None, typer.Option(min=0, max=1, metavar="0..1")]


def export(
    directory: Directory = DEFAULT_DIRECTORY,
    file_format: Annotated[
        ExportFormat | None,
        typer.Option(
            "--format", case_sensitive=False, help="By default the output's suffix, or jsonl."
        ),
    ] = None,
    output: Annotated[Path | None, typer.Option(help="A file, instead of standard output.")] = None,
    decision: Annotated[
        Decision | None,
        typer.Option(
            case_sensitive=False,
            help="Only these. The first two are the current verdict; the rest are people's.",
        ),
    ] = None,
    min_probability: Probability = None,
    max_probability: Probability = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only articles imported at or after this.")
    ] = None,
    duplicates: Annotated[bool, typer.Option(help="Every copy, or one of each group.")] = True,
) -> None:
    """Write every article with its current prediction and its decision."""
    from litsift.formats.export import export as write
    from litsift.formats.selection import Selection
    from streams.archive import FILE_NAME
    from streams.errors import LitsiftError

    if file_format == ExportFormat.XLSX and not output and sys.stdout.isatty():
        raise LitsiftError("a workbook cannot be shown in a terminal; add --output FILE.xlsx")
    if output and str(output.resolve()).startswith(str((directory / FILE_NAME).resolve())):
        raise LitsiftError(f"{output} is the collection itself; export to another file")
    selection = Selection(
        decision,
        min_probability=min_probability,
        max_probability=max_probability,
        since=since,
        duplicates=duplicates,
    )
    with open_results(directory) as results:
        archive = results._archive
        with archive.reading():
            lineup = archive.required_lineup()
            chosen = file_format or ExportFormat.of_file(output)
            extras = archive.extra_fields() if chosen in ("csv", "xlsx") else []
        write(
            results.predictions(),
            output or sys.stdout.buffer,
            chosen,
            criteria=list(lineup.columns),
            lfs=lineup.names,
            extras=extras,
            selection=selection,
        )


def convert(files: Files) -> None:
    """Write the articles of any supported file as JSON Lines."""
    import msgspec

    from litsift.sources import read_sources

    encode, rejected = msgspec.json.Encoder().encode_lines, False
    for _, copies, rejections in read_sources(files):
        records = [
            {"id": copy.article.id, "deleted": True}
            if copy.deleted
            else {"id": "", "title": "", "abstract": ""} | msgspec.to_builtins(copy.article)
            for copy in copies
        ]
        for record, copy in zip(records, copies, strict=True):
            if copy.revision is not None:
                record["revision"] = copy.revision
        sys.stdout.buffer.write(encode(records))
        for rejection in rejections:
            # The display loads the models, which is slow and is needed for nothing else here.
            from litsift.cli.display import say

            rejected = True
            say(f"{rejection.place}: {rejection.reason}")
    if rejected:
        raise typer.Exit(EXIT_REJECTED)


COMMANDS = (export, convert)
