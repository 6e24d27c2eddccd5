"""Commands that put a task's questions to a language model, and that compare its answers."""

import sys
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from litsift.cli.options import EXIT_REJECTED, AsJson, Directory, open_results
from litsift.defaults import DEFAULT_DIRECTORY
from litsift.wording import counted

if TYPE_CHECKING:
    from litsift.api.asking import Plan


def ask(
    directory: Directory = DEFAULT_DIRECTORY,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Its server; by default LITSIFT_LLM_URL.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="Its name; by default LITSIFT_LLM_MODEL.")
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(envvar="LITSIFT_LLM_BUDGET", help="How many articles, as 500 or 30%."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Start without confirmation.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only tell the cost.")] = False,
) -> None:
    """Ask a language model the task's questions.

    Its answers are votes, never decisions. If the server needs a key, put it in LITSIFT_LLM_KEY.
    """
    from litsift.api.collection import Collection
    from litsift.cli import display

    def confirm(plan: Plan) -> bool:
        articles, requests = counted(plan.articles, "article"), counted(plan.requests, "request")
        display.say(
            f"{articles} to ask about: {requests} to {plan.host}, with their titles and abstracts, "
            f"and about {plan.tokens:,} tokens."
        )
        needs_word = plan.requests and sys.stdin.isatty() and not (yes or dry_run)
        if dry_run or (needs_word and not typer.confirm("Start?", err=True)):
            raise typer.Exit
        return True

    # The bar appears with the first answers, so that it does not draw over the question.
    bar = cache(lambda: stack.enter_context(display.bar("Asking")))

    def show(done: int, total: int) -> None:
        bar()(done, total)

    with Collection(directory) as collection, ExitStack() as stack:
        done = collection.ask(budget, server=server, model=model, confirm=confirm, on_progress=show)
    display.say(
        f"{counted(done.answered, 'article')} got model-labelled votes, "
        f"from {counted(done.requests, 'request')}.",
        "bold",
    )
    for failure, count in done.failures.items():
        display.say(
            f"No vote, as the request {failure}: {count:,}. Run it again to retry.", "yellow"
        )
    if done.failures:
        raise typer.Exit(EXIT_REJECTED)


def second_look(directory: Directory = DEFAULT_DIRECTORY, as_json: AsJson = False) -> None:
    """List exclusions that the language models dispute."""
    from litsift.cli import display

    with open_results(directory) as results:
        found = results.second_look()
    if as_json:
        display.print_json(*found)
        return
    table = display.new_table(
        "Excluded, but the models say yes", "id", "probability", "title and note"
    )
    for one in found:
        display.add_article(
            table, one | {"probability": one["model_probability"]}, one.get("note", "")
        )
    display.OUTPUT.print(table if found else "No exclusion is disputed by every model's answer.")


COMMANDS = (ask, second_look)
