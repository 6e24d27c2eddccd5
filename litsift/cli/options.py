"""Options and exit statuses that several commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from litsift.defaults import DEFAULT_DIRECTORY

if TYPE_CHECKING:
    from litsift.api.workflow import Workflow

EXIT_REJECTED = 1
EXIT_FAILED = 2
# Well past the limit for a strategy, which is checked later.
_LONGEST_READ = 1_000_000

Files = Annotated[
    list[Path],
    typer.Argument(metavar="FILE", help="RIS, CSV, xlsx, XML, JSON and more; - is standard input."),
]
Directory = Annotated[Path, typer.Option("--dir", help="The collection's folder.")]
Prefix = Annotated[str, typer.Option(help="The deployment's name, which starts its topics.")]
EitherDirectory = Annotated[Path | None, typer.Option("--dir", help="A collection's folder.")]
EitherPrefix = Annotated[
    str | None, typer.Option(help="A deployment on Kafka, instead of a folder.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Partitions = Annotated[
    int, typer.Option(min=1, max=1024, help="How many partitions new topics get.")
]
SkipExpired = Annotated[
    bool, typer.Option("--skip-expired", help="Go on past records that expired unread.")
]
SourceName = Annotated[
    str | None, typer.Option("--source", help="The database searched; by default each file's name.")
]
Searched = Annotated[str | None, typer.Option(metavar="DATE", help="When it was searched.")]
Strategy = Annotated[
    str | None, typer.Option(metavar="TEXT|@FILE", help="The search strategy, or a file with it.")
]
Topic = Annotated[str | None, typer.Option(help="Only this topic, of a task that has several.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="A record's id or DOI.")]
Reviewer = Annotated[str, typer.Option(help="Who decides; it is kept in the log.")]
TASK_HELP = "A built-in task (longcovid, biosift, review and others) or a task file."


def check_one_target(directory: Path | None, prefix: str | None) -> None:
    """Refuse a command that names both a folder and a prefix."""
    if directory and prefix:
        raise typer.BadParameter("give --dir or --prefix, not both")


def chosen_folder(directory: Path | None, prefix: str | None) -> Path | None:
    """Return the folder that a command means, or None if it means a prefix."""
    check_one_target(directory, prefix)
    if directory or prefix:
        return directory
    if DEFAULT_DIRECTORY.exists():
        return DEFAULT_DIRECTORY
    if not os.environ.keys() & {"LITSIFT_KAFKA", "LITSIFT_REDIS"}:
        typer.echo(
            f"No {DEFAULT_DIRECTORY} here, so this asks Kafka. For a folder, give --dir.", err=True
        )
    return None


def passes_on(context: typer.Context, directory: Path) -> bool:
    """Tell whether a subcommand follows. A `--dir` before it counts as its own."""
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"directory": directory}}
    return bool(context.invoked_subcommand)


def strategy_text(given: str | None) -> str | None:
    """Return a search strategy, from the file that it names if it starts with "@"."""
    if not given or not given.startswith("@"):
        return given
    from litsift.formats.readers.content import check_readable, open_content

    check_readable(path := Path(given[1:]))
    with open_content(path, lambda _: None) as content:
        return content.text(content.encoding()).read(_LONGEST_READ)


def open_results(directory: Path) -> Workflow:
    """Open a collection without its LFs."""
    from litsift.api.workflow import Workflow
    from streams.storage.sqlite.archive import Archive

    return Workflow(Archive(directory, create=False))
