"""Commands on a collection's imports and duplicates."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from litsift.cli.options import AsJson, Directory, Id, Reviewer, open_results, passes_on
from litsift.defaults import DEFAULT_DIRECTORY

if TYPE_CHECKING:
    from streams.records.pair import Answer


imports = typer.Typer(name="imports", rich_markup_mode=None)
duplicates = typer.Typer(name="duplicates", rich_markup_mode=None)


@imports.callback(invoke_without_command=True)
def list_imports(
    context: typer.Context, directory: Directory = DEFAULT_DIRECTORY, as_json: AsJson = False
) -> None:
    """List the imports, or undo one.

    The list shows each source's records, and how many articles the sources share.
    """
    if passes_on(context, directory):
        return
    from litsift.cli import display, record_display

    with open_results(directory) as results:
        (display.print_json if as_json else record_display.show_imports)(results.imports())


@imports.command()
def undo(
    number: Annotated[int, typer.Argument(help="As `litsift imports` lists it.")],
    directory: Directory = DEFAULT_DIRECTORY,
) -> None:
    """Take an import's records out again.

    Decisions are kept, and count again if you add the file again.
    """
    from litsift.api.collection import Collection
    from litsift.cli import record_display

    with Collection(directory) as collection:
        before = collection.imports()
        is_done = collection.undo_import(number) is not None
        record_display.show_undo(number, before, collection.imports() if is_done else None)


@duplicates.callback(invoke_without_command=True)
def list_duplicates(
    context: typer.Context,
    directory: Directory = DEFAULT_DIRECTORY,
    groups: Annotated[bool, typer.Option("--groups", help="List the merged ones.")] = False,
    as_json: AsJson = False,
) -> None:
    """List, merge or split duplicates."""
    if passes_on(context, directory):
        return
    from litsift.api.collection import Collection
    from litsift.cli import display, record_display

    with Collection(directory) as collection:
        collection.regroup()
        found = {
            "groups": collection.duplicates(),
            "possible": collection.possible_duplicates(),
            "look_again": collection.to_look_at_again(),
        }
    if as_json:
        display.print_json(found)
    else:
        record_display.show_duplicates(**found, with_groups=groups)


@duplicates.command()
def merge(
    one: Id, other: Id, directory: Directory = DEFAULT_DIRECTORY, reviewer: Reviewer = ""
) -> None:
    """Say that two records are one article."""
    _judge(directory, one, other, "merge", reviewer)


@duplicates.command()
def split(
    one: Id, other: Id, directory: Directory = DEFAULT_DIRECTORY, reviewer: Reviewer = ""
) -> None:
    """Say that two records are different articles."""
    _judge(directory, one, other, "split", reviewer)


@duplicates.command()
def retract(
    one: Id, other: Id, directory: Directory = DEFAULT_DIRECTORY, reviewer: Reviewer = ""
) -> None:
    """Take back a merge or a split."""
    _judge(directory, one, other, "retract", reviewer)


def _judge(directory: Path, one: str, other: str, answer: Answer, reviewer: str) -> None:
    from litsift.api.collection import Collection
    from litsift.cli import display, record_display

    meaning = {"merge": "one article", "split": "different articles", "retract": "left to litsift"}
    with Collection(directory) as collection:
        collection.judge([(one, other)], answer, reviewer)
        display.say(f"{one} and {other} are {meaning[answer]} from now on.")
        record_display.show_open_questions(0, len(collection.to_look_at_again()))


GROUPS = (imports, duplicates)
