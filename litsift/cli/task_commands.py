"""Commands that make a task, and models for it, and that compare approaches to it."""

from pathlib import Path
from typing import Annotated

import typer

from litsift.cli.options import (
    EXIT_REJECTED,
    TASK_HELP,
    AsJson,
    Directory,
    Files,
    open_results,
    strategy_text,
)
from litsift.defaults import DEFAULT_DIRECTORY, DEFAULT_ENCODER, DEFAULT_EPOCHS
from litsift.wording import counted

Epochs = Annotated[int, typer.Option(min=1, max=100, help="Passes of fine-tuning.")]


def init(
    topic: Annotated[str, typer.Argument(help="The review's question or title.")] = "",
    keywords: Annotated[
        list[str] | None,
        typer.Option(help="Put commas between keywords, and | between synonyms."),
    ] = None,
    query: Annotated[str, typer.Option(help="A search, in PubMed's or Ovid's syntax.")] = "",
    strategy: Annotated[Path | None, typer.Option(help="A file with such a search.")] = None,
    criteria: Annotated[
        list[str] | None,
        typer.Option(help="A criterion to ask a language model; may be repeated."),
    ] = None,
    output: Annotated[Path, typer.Option(help="The task file to write.")] = Path("task.toml"),
    semantic: Annotated[
        bool, typer.Option("--semantic", help="Learn from embeddings too.")
    ] = False,
) -> None:
    """Write a task file for your own question.

    A task tells litsift what to look for. Give a sentence, keywords, a search or criteria.
    """
    from litsift.authoring import strategies
    from litsift.authoring.drafting import draft_task, split_keywords
    from litsift.cli import display, task_display
    from streams.errors import LitsiftError

    if strategy and query:
        raise typer.BadParameter("give --query or --strategy, not both")
    query = strategy_text(f"@{str(strategy).removeprefix('@')}" if strategy else query) or ""
    words = [word for listed in keywords or () for word in split_keywords(listed)]
    text = draft_task(
        "my-review" if output.stem == "task" else output.stem,
        topic,
        words,
        query,
        semantic=semantic,
        criteria=[line for given in criteria or () for line in given.splitlines()],
    )
    if output.exists():
        raise LitsiftError(f"{output} exists; edit it, or name another file with --output")
    output.write_text(text, "utf-8", "replace")
    if query.strip():
        task_display.show_notes(strategies.notes_on(strategies.checked_strategy(query)))
    display.say(f"Wrote {output}. Next:  litsift run YOUR_EXPORT --task {output}")
    if criteria:
        display.say("Then:  litsift ask --server URL --model NAME --budget 30%")


def strategy(
    file: Annotated[Path, typer.Argument(help="A search in PubMed's or Ovid MEDLINE's syntax.")],
    articles: Annotated[
        list[Path] | None, typer.Argument(help="Files to search, instead of a collection.")
    ] = None,
    directory: Directory = DEFAULT_DIRECTORY,
    known: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="An id or DOI that it should find; may be repeated."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a search strategy on your own articles.

    It shows the hits of each line, and names the line that loses a known article.
    """
    from litsift.authoring.strategies import try_strategy
    from litsift.cli import display, task_display

    text = strategy_text(f"@{file}") or ""
    if articles:
        trial = try_strategy(text, *articles, known=known or ())
    else:
        with open_results(directory) as results:
            trial = results.try_strategy(text, known or ())
    (display.print_json if as_json else task_display.show_strategy)(trial)
    if trial.get("rejected"):
        records = counted(trial["rejected"], "record")
        display.say(f"{records} could not be read; `litsift convert` tells why.")
        raise typer.Exit(EXIT_REJECTED)


def finetune(
    output: Annotated[Path, typer.Option(help="A new folder for the model.")],
    directory: Directory = DEFAULT_DIRECTORY,
    weak: Annotated[
        bool, typer.Option("--weak", help="Learn from the rules, not from people.")
    ] = False,
    model: Annotated[
        str, typer.Option(help="A Hugging Face encoder, or its folder.")
    ] = DEFAULT_ENCODER,
    epochs: Epochs = DEFAULT_EPOCHS,
) -> None:
    """Fine-tune a neural model on a collection.

    It then prints the lines to add to your task, so that the model votes.
    """
    from litsift.authoring import finetuning
    from litsift.authoring.drafting import lf_name, toml
    from litsift.cli import display

    with display.bar("Fine-tuning") as on_progress:
        criteria = finetuning.finetune(
            directory, output, weak=weak, model=model, epochs=epochs, on_progress=on_progress
        )
    display.say(f"Wrote {output}. To have it vote, add this to your task file:")
    names: list[str] = []
    for criterion in criteria:
        names.append(lf_name("tuned", criterion, names))
        typer.echo(f"\n[lfs.{names[-1]}]\ncriterion = {toml(criterion)}")
        typer.echo(f"model = {toml(str(output.resolve()))}")


def compare(
    files: Files,
    task: Annotated[str, typer.Option(help=TASK_HELP)] = "biosift",
    folds: Annotated[int, typer.Option(min=2, max=20, help="Parts for cross-validation.")] = 5,
    encoder: Annotated[
        str | None, typer.Option(help="Fine-tune this Hugging Face model too.")
    ] = None,
    epochs: Epochs = DEFAULT_EPOCHS,
    as_json: AsJson = False,
) -> None:
    """Compare several approaches on a labelled file.

    They include search filters, weak supervision and active learning.
    """
    from litsift.cli import display, task_display
    from litsift.evaluation import comparison

    result = comparison.compare(*files, task=task, folds=folds, encoder=encoder, epochs=epochs)
    (display.print_json if as_json else task_display.show_comparison)(result)
    if result["rejected"]:
        records = counted(result["rejected"], "record")
        display.say(f"{records} could not be read; `litsift convert` tells why.")
        raise typer.Exit(EXIT_REJECTED)


COMMANDS = (init, strategy, finetune, compare)
