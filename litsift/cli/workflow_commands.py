"""Commands that take a review from its abstracts to a published flow."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from litsift.cli.options import (
    EXIT_REJECTED,
    AsJson,
    Directory,
    Id,
    Reviewer,
    open_results,
    passes_on,
)
from litsift.defaults import DEFAULT_DIRECTORY
from litsift.wording import counted

Ids = Annotated[list[str], typer.Argument(metavar="ID", help="Records' ids or DOIs.")]
Round = Annotated[int | None, typer.Option("--round", help="The number of a closed round to show.")]

studies = typer.Typer(name="studies", rich_markup_mode=None)
rounds = typer.Typer(name="rounds", rich_markup_mode=None)


def settings(
    directory: Directory = DEFAULT_DIRECTORY,
    double_abstract: Annotated[
        bool | None, typer.Option(help="Give each abstract to two reviewers.")
    ] = None,
    double_full_text: Annotated[
        bool | None, typer.Option(help="Give each full text to two reviewers.")
    ] = None,
    reason: Annotated[
        list[str] | None, typer.Option(help="A reason to exclude; give all of them, in order.")
    ] = None,
    known: Annotated[
        list[str] | None,
        typer.Option(help="Add a relevant article by id, DOI or title; may be repeated."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show or change a review's settings.

    These are double screening, the reasons for exclusion, and the known relevant articles.
    """
    from litsift.api.collection import Collection
    from litsift.cli import display, workflow_display

    with Collection(directory) as collection:
        if reason or (double_abstract, double_full_text) != (None, None):
            collection.configure(
                double_abstract=double_abstract,
                double_full_text=double_full_text,
                reasons=reason or None,
            )
        if known:
            collection.set_known([*collection.settings().known, *known])
        now = collection.settings()._asdict()
    (display.print_json if as_json else workflow_display.show_settings)(now)


def tag(
    name: Annotated[str, typer.Argument(metavar="TAG", help="Any word or phrase.")],
    ids: Ids,
    directory: Directory = DEFAULT_DIRECTORY,
    remove: Annotated[bool, typer.Option("--remove", help="Take it off.")] = False,
    reviewer: Reviewer = "",
) -> None:
    """Put a tag on articles. `export --tag` writes them."""
    from litsift.cli import display

    with open_results(directory) as results:
        results.tag(name, *ids, remove=remove, reviewer=reviewer)
        for own, tagged in results.tags().items():
            display.say(f"{own}: {counted(len(tagged), 'article')}")


def attach(
    pdfs: Annotated[list[Path], typer.Argument(metavar="PDF", help="Files or folders.")],
    directory: Directory = DEFAULT_DIRECTORY,
    to: Annotated[
        str | None, typer.Option(metavar="ID", help="Attach one PDF to this article.")
    ] = None,
    reviewer: Reviewer = "",
) -> None:
    """Attach PDFs to their articles, by DOI or title."""
    from litsift.api.collection import Collection
    from litsift.cli import workflow_display

    with Collection(directory) as collection:
        done = collection.attach(*pdfs, to=to, reviewer=reviewer)
    workflow_display.show_attached(done)
    if any(one.problem for one in done):
        raise typer.Exit(EXIT_REJECTED)


def detach(article: Id, directory: Directory = DEFAULT_DIRECTORY, reviewer: Reviewer = "") -> None:
    """Take an article's PDF and its text away."""
    from litsift.api.collection import Collection
    from litsift.cli import display

    with Collection(directory) as collection:
        collection.detach(article, reviewer=reviewer)
    display.say(f"{article} has no PDF now.")


def prisma(
    directory: Directory = DEFAULT_DIRECTORY,
    output: Annotated[
        list[Path] | None, typer.Option(help="A .svg, .png or .csv file; may be repeated.")
    ] = None,
    number: Round = None,
    as_json: AsJson = False,
) -> None:
    """Count the PRISMA 2020 flow, and draw it."""
    from litsift.cli import display, workflow_display

    with open_results(directory) as results:
        flow = results.prisma(*output or (), round=number)
    (display.print_json if as_json else workflow_display.show_flow)(flow)
    for path in output or ():
        display.say(f"Wrote {path}.")


def methods(directory: Directory = DEFAULT_DIRECTORY, number: Round = None) -> None:
    """Print a methods paragraph and a search appendix."""
    from litsift.cli import display

    with open_results(directory) as results:
        for line in results.methods(number).splitlines():
            display.say(line, "", display.OUTPUT)


@studies.callback(invoke_without_command=True)
def list_studies(
    context: typer.Context, directory: Directory = DEFAULT_DIRECTORY, as_json: AsJson = False
) -> None:
    """List or link the reports of one study."""
    if passes_on(context, directory):
        return
    from litsift.cli import display, workflow_display

    with open_results(directory) as results:
        (display.print_json if as_json else workflow_display.show_studies)(results.studies())


@studies.command()
def link(ids: Ids, directory: Directory = DEFAULT_DIRECTORY, reviewer: Reviewer = "") -> None:
    """Say that articles report one study."""
    _link(directory, ids, "link", reviewer)


@studies.command()
def different(ids: Ids, directory: Directory = DEFAULT_DIRECTORY, reviewer: Reviewer = "") -> None:
    """Say that articles are different studies."""
    _link(directory, ids, "different", reviewer)


@studies.command()
def unlink(ids: Ids, directory: Directory = DEFAULT_DIRECTORY, reviewer: Reviewer = "") -> None:
    """Take articles out of their study."""
    _link(directory, ids, "unlink", reviewer)


@rounds.callback(invoke_without_command=True)
def show_round(
    context: typer.Context, directory: Directory = DEFAULT_DIRECTORY, as_json: AsJson = False
) -> None:
    """Show, stop, close or reopen a round.

    A round is one version of a review. By itself, this shows what is new in it, and how much of
    that to read.
    """
    if passes_on(context, directory):
        return
    from litsift.cli import display, workflow_display

    with open_results(directory) as results:
        (display.print_json if as_json else workflow_display.show_round)(results.round_status())


@rounds.command()
def stop(directory: Directory = DEFAULT_DIRECTORY, reviewer: Reviewer = "") -> None:
    """Stop screening abstracts.

    The unread articles then count as excluded by automation.
    """
    from litsift.cli import display

    with open_results(directory) as results:
        results.stop_screening(reviewer=reviewer)
        status = results.round_status()
    display.say(f"Screening has stopped, with {counted(status['unread'], 'record')} unread.")
    if not status["may_stop"]:
        display.say("The stopping test has not passed, and the methods will say so.", "yellow")


@rounds.command()
def close(directory: Directory = DEFAULT_DIRECTORY, reviewer: Reviewer = "") -> None:
    """Close the round, and keep its flow.

    What you import next is an update.
    """
    from litsift.cli import display, workflow_display

    with open_results(directory) as results:
        flow = results.close_round(reviewer=reviewer)
    workflow_display.show_flow(flow)
    display.say(f"Round {flow['round']} is closed.", "bold")


@rounds.command()
def reopen(directory: Directory = DEFAULT_DIRECTORY, reviewer: Reviewer = "") -> None:
    """Take back the last stop or close."""
    from litsift.cli import workflow_display

    with open_results(directory) as results:
        results.reopen(reviewer=reviewer)
        workflow_display.show_round(results.round_status())


def _link(
    directory: Path, ids: list[str], answer: Literal["link", "different", "unlink"], reviewer: str
) -> None:
    from litsift.cli import display

    meaning = {"link": "One study", "different": "Different studies", "unlink": "Unlinked"}
    with open_results(directory) as results:
        results.link(*ids, answer=answer, reviewer=reviewer)
    display.say(f"{meaning[answer]}: {', '.join(ids)}.")


COMMANDS = (settings, tag, attach, detach, prisma, methods)
GROUPS = (studies, rounds)
