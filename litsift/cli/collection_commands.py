"""Commands that work on a collection's folder."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from litsift.cli.options import (
    EXIT_REJECTED,
    TASK_HELP,
    AsJson,
    Directory,
    EitherDirectory,
    EitherPrefix,
    Files,
    Id,
    Searched,
    SourceName,
    Strategy,
    Topic,
    chosen_folder,
    open_results,
    strategy_text,
)
from litsift.defaults import DEFAULT_DIRECTORY, DEFAULT_PREFIX

if TYPE_CHECKING:
    from streams.steps.score import Record


def run(
    files: Files,
    task: Annotated[str | None, typer.Option(help=f"{TASK_HELP} Needed the first time.")] = None,
    directory: Directory = DEFAULT_DIRECTORY,
    source: SourceName = None,
    searched: Searched = None,
    strategy: Strategy = None,
) -> None:
    """Add articles to a collection and classify them.

    The first run makes the collection, and needs --task. Running a file again changes nothing.
    """
    from litsift.api.collection import Collection
    from litsift.cli import collection_display, display

    with display.progress(files, "Classifying") as on_progress:
        collection = Collection(directory, task)
        summary = collection.add(
            *files,
            source=source,
            searched=searched,
            strategy=strategy_text(strategy),
            on_progress=on_progress,
            strict=False,
        )
    with collection:
        collection_display.show_summary(summary, collection)
    if summary.rejected:
        raise typer.Exit(EXIT_REJECTED)


def classify(files: Files, directory: Directory = DEFAULT_DIRECTORY) -> None:
    """Classify articles without storing them.

    It prints one prediction on each line, from the collection's model as it stands.
    """
    from litsift.api.collection import Collection
    from litsift.cli import display

    rejected, first = 0, []
    with Collection(directory) as collection:
        for record in collection.classify(*files):
            if isinstance(record, dict):
                display.print_json(record)
            elif (rejected := rejected + 1) <= display.ROWS_SHOWN:
                first.append(record)
    if rejected:
        display.show_rejections(rejected, first)
        raise typer.Exit(EXIT_REJECTED)


def alerts(
    directory: Directory = DEFAULT_DIRECTORY, topic: Topic = None, as_json: AsJson = False
) -> None:
    """List the articles that need a person's decision.

    The most urgent come first. Answer them with `litsift review` or `litsift label`.
    """
    from litsift.cli import display

    with open_results(directory) as results:
        raised = sorted(results.alerts(topic), key=lambda alert: -alert["priority"])
    if as_json:
        display.print_json(*raised)
    else:
        display.show_alerts([alert for alert in raised if not alert["decided"]], display.OUTPUT)


def changes(
    directory: Directory = DEFAULT_DIRECTORY,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="By default, what the last update changed.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List what has entered or left the relevant set."""
    from litsift.cli import collection_display, display

    with open_results(directory) as results:
        found = results.changes(since)
    if as_json:
        display.print_json(*found)
    else:
        collection_display.show_changes(found)


def explain(
    article_id: Id,
    directory: Directory = DEFAULT_DIRECTORY,
    as_json: AsJson = False,
) -> None:
    """Show why one article got its probability.

    Each row is one labeling function (LF), with its vote, its weight and the words that it matched.
    """
    from litsift.cli import display

    with open_results(directory) as results:
        explanation = results.explain(article_id)
    (display.print_json if as_json else display.show_explanation)(explanation)


def status(
    directory: EitherDirectory = None, prefix: EitherPrefix = None, as_json: AsJson = False
) -> None:
    """Show the counts, and what the verdicts rest on."""
    from litsift.cli import collection_display, display

    (display.print_json if as_json else collection_display.show_status)(_status(directory, prefix))


def lfs(
    directory: EitherDirectory = None,
    prefix: EitherPrefix = None,
    task: Annotated[str | None, typer.Option(help="Try this edited task on a copy.")] = None,
    suggest: Annotated[bool, typer.Option("--suggest", help="Suggest rules from labels.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show how well each labeling function (LF) works.

    The table says how often each LF votes, how accurate it seems, and how much its vote weighs.
    """
    from litsift.cli import display

    if task or suggest:
        from litsift.authoring import editing
        from litsift.cli import task_display

        if prefix or (task and suggest):
            raise typer.BadParameter("give either --task or --suggest, and a folder")
        if task:
            trial = editing.try_task(directory or DEFAULT_DIRECTORY, task)
            (display.print_json if as_json else task_display.show_trial)(trial)
        else:
            rules = editing.suggest_rules(directory or DEFAULT_DIRECTORY)
            (display.print_json if as_json else task_display.show_suggestions)(rules)
        return
    table, drifts = _status(directory, prefix).get("lfs", []), []
    if folder := chosen_folder(directory, prefix):
        with open_results(folder) as results:
            drifts = [found._asdict() for found in results.drift()]
    if as_json:
        display.print_json({"lfs": table, "drift": drifts})
    else:
        display.show_lfs(table, drifts)


def _status(directory: Path | None, prefix: str | None) -> Record:
    if folder := chosen_folder(directory, prefix):
        with open_results(folder) as results:
            return results.status()
    from litsift.served import prefix_status

    return prefix_status(prefix or DEFAULT_PREFIX)


COMMANDS = (run, classify, alerts, changes, explain, status, lfs)
