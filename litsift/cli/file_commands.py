"""Commands that write files."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from litsift.cli.options import EXIT_REJECTED, Directory, Files, Topic, open_results
from litsift.defaults import DEFAULT_DIRECTORY
from litsift.formats.writers.choices import Changed, Decision, ExportFormat
from streams.errors import LitsiftError

Probability = Annotated[
    float | None,
    typer.Option(min=0, max=1, metavar="0..1", help="Only articles within this probability."),
]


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
            help="The first two go by the current verdict, and the others by people's decisions.",
        ),
    ] = None,
    min_probability: Probability = None,
    max_probability: Probability = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only articles imported at or after this.")
    ] = None,
    duplicates: Annotated[
        bool, typer.Option(help="Write every record of an article, or only one.")
    ] = True,
    changed: Annotated[
        Changed | None,
        typer.Option(
            case_sensitive=False, help="Only those that entered or left the relevant set."
        ),
    ] = None,
    changed_since: Annotated[
        str | None, typer.Option(metavar="DATE", help="For --changed; by default, the last update.")
    ] = None,
    box: Annotated[
        str | None, typer.Option(help="Only those in a box of `litsift prisma --json`.")
    ] = None,
    tag: Annotated[str | None, typer.Option(help="Only those with this tag.")] = None,
    topic: Topic = None,
) -> None:
    """Write the articles and their predictions to a file.

    Without options it prints all of them as JSON Lines. The options choose the format and the
    articles.
    """
    if (
        file_format in (ExportFormat.XLSX, ExportFormat.PARQUET)
        and not output
        and sys.stdout.isatty()
    ):
        raise LitsiftError(
            f"that format cannot be shown in a terminal; add --output FILE.{file_format}"
        )
    with open_results(directory) as results:
        count = results.export(
            output or sys.stdout.buffer,
            file_format,
            decision=decision,
            min_probability=min_probability,
            max_probability=max_probability,
            since=since,
            duplicates=duplicates,
            changed=changed,
            changed_since=changed_since,
            box=box,
            tag=tag,
            topic=topic,
        )
    if output:
        from litsift.cli.display import say
        from litsift.wording import counted

        say(f"Wrote {counted(count, 'article')} to {output}.")


def convert(files: Files) -> None:
    """Print a file's articles as JSON Lines.

    Use it to see how litsift reads a file. Nothing is stored.
    """
    import msgspec

    from litsift.api.sources import read_sources
    from streams.records.article import copy_record

    encode, rejected = msgspec.json.Encoder().encode_lines, False
    always = {"id": "", "title": "", "abstract": ""}
    for _, copies, rejections in read_sources(files):
        records = [({} if copy.deleted else always) | copy_record(copy) for copy in copies]
        sys.stdout.buffer.write(encode(records))
        for rejection in rejections:
            # The display loads the models, which is slow and is needed for nothing else here.
            from litsift.cli.display import say

            rejected = True
            say(f"{rejection.place}: {rejection.reason}")
    if rejected:
        raise typer.Exit(EXIT_REJECTED)


COMMANDS = (export, convert)
