"""The command that writes the collection report."""

from pathlib import Path
from typing import Annotated

import typer

from litsift.cli.options import Directory, open_results
from litsift.defaults import DEFAULT_DIRECTORY


def report(
    directory: Directory = DEFAULT_DIRECTORY,
    output: Annotated[Path, typer.Option(help="The page to write.")] = Path("report.html"),
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write each figure's SVG and CSV here.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="DATE",
            help="List what was imported then or later; by default, on the last day of import.",
        ),
    ] = None,
    mesh_tree: Annotated[
        str | None,
        typer.Option(metavar="FILE|YEAR", help="NLM's mtrees file, or the year of one to fetch."),
    ] = None,
    names: Annotated[
        str | None,
        typer.Option(
            metavar="LF", help="The rule that matches the concept's names; by default the grammar."
        ),
    ] = None,
) -> None:
    """Write a report on a collection, as one HTML page.

    It shows the collection's growth, the model's accuracy, and the names, headings and topics of
    the relevant articles.
    """
    from litsift.cli.display import say

    with open_results(directory) as results:
        results.report(output, figures=figures, since=since, mesh_tree=mesh_tree, names=names)
    say(f"Wrote {output}" + (f", and its figures to {figures}." if figures else "."))


COMMANDS = (report,)
