"""What people see in the terminal. Users' text is never markup, and never a control sequence."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from litsift.api.explanation import MODEL_LABELLED, Explanation
from litsift.api.sources import OnProgress
from litsift.formats.readers.content import check_readable
from litsift.wording import counted
from streams.records.alert import Alert
from streams.records.article import Rejection
from streams.steps.score import Record

_PIPED_WIDTH = 120
ROWS_SHOWN = 5


def _console(*, stderr: bool) -> Console:
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _PIPED_WIDTH
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


OUTPUT, MESSAGES = _console(stderr=False), _console(stderr=True)


def printable(text: str) -> str:
    """Return text on one line, without control characters."""
    return "".join(character if character.isprintable() else " " for character in text)


def say(text: str, style: str = "", console: Console = MESSAGES) -> None:
    """Print one line."""
    console.print(printable(text), style=style, soft_wrap=True)


def print_json(*values: object) -> None:
    """Print each value on a line of its own."""
    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(values))


@contextmanager
def progress(files: Sequence[Path], description: str) -> Iterator[OnProgress]:
    """Check that files are there, and show a bar over their bytes if this is a terminal."""
    for file in files:
        check_readable(file)
    total = sum(file.stat().st_size for file in files if file.is_file())
    with bar(description) as on_progress:
        yield lambda done: on_progress(done, total)


@contextmanager
def bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show a bar if this is a terminal. What it yields takes the amount done and the total."""
    with Progress(console=MESSAGES, transient=True, disable=not MESSAGES.is_terminal) as shown:
        job = shown.add_task(description, total=None)
        yield lambda done, total: shown.update(job, completed=done, total=total or None)


def show_rejections(count: int, first: Sequence[Rejection], kept_in: object = None) -> None:
    """Tell which records were rejected, and where they are now."""
    kept = f", kept in {kept_in}" if kept_in else ""
    say(f"Rejected {counted(count, 'record')}{kept}:", "bold red")
    for rejection in first[:ROWS_SHOWN]:
        say(f"  {rejection.place}: {rejection.reason}")
    if count > (shown := len(first[:ROWS_SHOWN])):
        say(f"  and {count - shown:,} more")


def show_alerts(alerts: Sequence[Alert] | Sequence[Record], console: Console) -> None:
    """List alerts with their reasons."""
    table = new_table("Alerts: worth a person's time", "id", "probability", "title and reason")
    for alert in alerts:
        add_article(table, alert, alert["reason"])
    console.print(table if alerts else "No alerts are waiting.")


def show_explanation(explanation: Explanation) -> None:
    """Show a prediction, and every LF's part in it."""
    prediction = explanation.prediction
    say(f"{explanation.id}  {explanation.title}", "bold", OUTPUT)
    if canonical := prediction.get("duplicate_of"):
        say(f"A duplicate of {canonical}, and not counted.", "", OUTPUT)
    decision = "Relevant" if prediction["relevant"] else "Not relevant"
    if prediction["source"] == "human":
        say(f"{decision}, by a person's decision.", "", OUTPUT)
        decision = "To the model alone it is relevant"
    probability = prediction.get("model_probability", prediction["probability"])
    evidence = "" if prediction["evidence"] else " No LF cast a vote."
    if prediction.get("provisional"):
        decision = "No verdict yet. It is ranked as relevant"
    elif prediction["source"] == "model":
        decision += ": it is relevant" * (not prediction["relevant"])
    say(f"{decision} with probability {probability:.3f}.{evidence}", "", OUTPUT)
    for criterion, result in prediction["criteria"].items():
        met = f"{criterion}: {'met' if result['met'] else 'not met'}, {result['probability']:.3f}"
        table = new_table(f"{met}. Weights are log-odds.", "LF", "vote", "weight", "matched words")
        table.add_row("(base rate)", "", f"{explanation.bias[criterion]:+.2f}")
        for reason in explanation.reasons:
            if reason.criterion == criterion and reason.vote is not None:
                words = ", ".join(dict.fromkeys(f'"{match.text}"' for match in reason.matches))
                cells = reason.lf, _vote_name(reason.vote), f"{reason.weight:+.2f}", words
                table.add_row(*map(printable, cells), style="dim" * (reason.vote == 0.5))
        OUTPUT.print(table)
    if asked := [
        one.lf for one in explanation.reasons if one.description.startswith(MODEL_LABELLED)
    ]:
        say(f"{MODEL_LABELLED}, and no decision: {', '.join(asked)}.", "", OUTPUT)
    if missing := [reason.lf for reason in explanation.reasons if reason.vote is None]:
        say(
            f"Missing, as they could not look or are not trained: {', '.join(missing)}.",
            "dim",
            OUTPUT,
        )


def show_lfs(rows: Sequence[Record], drifts: Sequence[Record]) -> None:
    """Show the LF table, and the LFs that drift."""
    headings = "LF", "polarity", "coverage", "overlaps", "conflicts", "accuracy", "observed"
    table = new_table("Weights are log-odds.", *headings, "for", "against", "silent", wide=0)
    for row in rows:
        shares = ("coverage", "overlaps", "conflicts", "estimated_accuracy", "observed_accuracy")
        table.add_row(
            printable(row["name"]),
            ", ".join(map(str, row["polarity"])) or "-",
            *("-" if row[name] is None else f"{row[name]:.1%}" for name in shares),
            f"{row['weight_for']:+.2f}" if 1 in row["polarity"] else "-",
            f"{row['weight_against']:+.2f}" if 0 in row["polarity"] else "-",
            f"{row['weight_silent']:+.2f}",
        )
    OUTPUT.print(table)
    for found in drifts:
        change = f"{found['past']:.1%} earlier, {found['recent']:.1%} in the latest fifth"
        say(f"Drift in {found['name']}, {found['measure']}: {change}.", "yellow", OUTPUT)


def new_table(title: str, *headings: str, wide: int = -1) -> Table:
    """Return a table in which one column may wrap; the others between the ends hold numbers."""
    table = Table(
        title=printable(title), title_justify="left", title_style="bold", box=box.SIMPLE_HEAD
    )
    for index, heading in enumerate(headings):
        wraps = index == wide % len(headings)
        table.add_column(
            heading,
            justify="left" if wraps or not index else "right",
            overflow="fold",
            no_wrap=not wraps,
        )
    table.padding, table.collapse_padding, table.pad_edge = (0, 1), True, False
    return table


def add_article(table: Table, record: Alert | Record, reason: str) -> None:
    """Add an article to a table, with a dim line below it."""
    table.add_row(
        printable(record["id"]), f"{record['probability']:.3f}", printable(record["title"])
    )
    table.add_row("", "", printable(reason), style="dim")


def _vote_name(vote: float) -> str:
    names = {0.0: "against", 0.5: "abstains", 1.0: "for"}
    return names.get(vote) or f"{vote:.2f}"
