"""Commands that take people's decisions, and measure the model against them."""

from pathlib import Path
from typing import Annotated

import typer

from litsift.cli.options import (
    EXIT_REJECTED,
    TASK_HELP,
    AsJson,
    Directory,
    EitherDirectory,
    EitherPrefix,
    Files,
    check_one_target,
    open_results,
)
from litsift.defaults import DEFAULT_BATCH, DEFAULT_DIRECTORY, DEFAULT_SIMULATED_TASK, Strategy


def label(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", help="Ids with decisions; - is standard input."),
    ],
    directory: EitherDirectory = None,
    prefix: EitherPrefix = None,
    reviewer: Annotated[
        str, typer.Option(help="Whose decisions these are, if the file does not say.")
    ] = "",
    stage: Annotated[
        str, typer.Option(metavar="abstract|full_text", help="The stage, if the file names none.")
    ] = "abstract",
) -> None:
    """Record people's decisions, and train on them.

    A file may be an export with its `label` column filled in, a table of ids and decisions, or
    another screening tool's export.
    """
    from litsift.api.collection import Collection
    from litsift.cli import label_display

    check_one_target(directory, prefix)
    if prefix:
        from litsift.served import publish_labels

        label_display.show_labelled(
            done := publish_labels(*files, prefix=prefix, reviewer=reviewer, stage=stage), None
        )
    else:
        with Collection(directory or DEFAULT_DIRECTORY) as collection:
            label_display.show_labelled(
                done := collection.label(*files, reviewer=reviewer, stage=stage, strict=False),
                collection,
            )
    if done.rejections:
        raise typer.Exit(EXIT_REJECTED)


def decisions(directory: Directory = DEFAULT_DIRECTORY) -> None:
    """Print the log of decisions, oldest first."""
    from litsift.cli import display

    with open_results(directory) as results:
        for record in results.decisions():
            display.print_json(record)


def evaluate(directory: Directory = DEFAULT_DIRECTORY, as_json: AsJson = False) -> None:
    """Measure the model on labels that it has not seen."""
    from litsift.cli import display, label_display

    with open_results(directory) as results:
        (display.print_json if as_json else label_display.show_evaluation)(results.evaluate())


def stopping(
    directory: Directory = DEFAULT_DIRECTORY,
    recall: Annotated[float, typer.Option(help="The share that must have been found.")] = 0.95,
    confidence: Annotated[float, typer.Option(help="How sure the test must be.")] = 0.95,
    as_json: AsJson = False,
) -> None:
    """Test whether you may stop screening.

    It also estimates how many relevant articles remain, and how many more you will have to read.
    """
    from litsift.cli import display, label_display

    with open_results(directory) as results:
        result = results.stopping(recall, confidence)
    (display.print_json if as_json else label_display.show_stopping)(result)


def simulate(
    files: Files,
    task: Annotated[str, typer.Option(help=TASK_HELP)] = DEFAULT_SIMULATED_TASK,
    start: Annotated[str, typer.Option(metavar="ID,ID", help="Articles to read first.")] = "",
    batch: Annotated[
        int, typer.Option(min=1, help="Articles read between trainings.")
    ] = DEFAULT_BATCH,
    strategy: Annotated[
        str, typer.Option(help=f"What to read next: {', '.join(Strategy)}.")
    ] = Strategy.RELEVANT.value,
    semantic: Annotated[
        bool, typer.Option("--semantic", help="Learn from embeddings too.")
    ] = False,
    limit: Annotated[
        int | None, typer.Option(min=0, help="Train no more after this many articles.")
    ] = None,
    order: Annotated[
        Path | None, typer.Option(help="A file for every id, in reading order.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Replay a finished review.

    The file's articles must all have decisions. It shows how soon you would have found the relevant
    ones.
    """
    from litsift.cli import display, label_display
    from litsift.evaluation import simulation

    if order and any(order.exists() and file.exists() and order.samefile(file) for file in files):
        raise typer.BadParameter("--order would overwrite the file that is being read")
    if order:
        # A path that cannot be written should fail before the work, not after it.
        order.touch()
    with display.bar("Replaying") as on_progress:
        result = simulation.simulate(
            *files,
            task=task,
            start=[one for one in start.split(",") if one.strip()],
            batch=batch,
            strategy=strategy,
            limit=limit,
            semantic=semantic,
            on_progress=on_progress,
        )
    if order:
        order.write_text("".join(f"{article_id}\n" for article_id in result.order), "utf-8")
    (display.print_json if as_json else label_display.show_simulation)(result.report())
    if result.summary.rejected:
        display.show_rejections(result.summary.rejected, result.summary.rejections)
        raise typer.Exit(EXIT_REJECTED)


COMMANDS = (label, decisions, evaluate, stopping, simulate)
