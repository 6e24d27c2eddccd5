"""What people see in the terminal. Users' text is never markup, and never a control sequence."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from litsift.collection import REJECTS_FILE, Summary
from litsift.explanation import Explanation, Reason
from litsift.formats.content import check_readable
from litsift.results import Results
from litsift.sources import OnProgress
from streams.records import Rejection
from streams.scoring import Record

_PIPED_WIDTH = 120
ROWS_SHOWN = 5
_REASONS_SHOWN = 3


def _console(*, stderr: bool) -> Console:
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _PIPED_WIDTH
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


OUTPUT, MESSAGES = _console(stderr=False), _console(stderr=True)


def printable(text: str) -> str:
    """Return text on one line, without control characters."""
    return "".join(character if character.isprintable() else " " for character in text)


def counted(count: int, noun: str) -> str:
    """Return "1 record" or "2,000 records"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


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


def show_summary(summary: Summary, results: Results) -> None:
    """Tell what a run did, and what it found."""
    status, (best, relevant) = results.status(), results.best(ROWS_SHOWN)
    counts = {name: getattr(summary, name) for name in ("new", "revised", "unchanged", "deleted")}
    done = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"
    grouped = f" Grouped as duplicates: {summary.duplicates:,}." if summary.duplicates else ""
    say(f"Articles read: {done}.{grouped}", "bold")
    say(
        f"{results.directory} holds {counted(status['articles'], 'article')}: "
        f"{relevant:,} relevant to {status['task']}, "
        f"{counted(status['alerts'], 'alert')} ({len(summary.alerts):,} new)."
    )
    _show_criteria(status, MESSAGES)
    if best:
        table = new_table("Best hits", "id", "probability", "title and reasons")
        for hit in best:
            reasons = results.explain(hit["id"]).reasons
            ayes = [_quoted(reason) for reason in reasons if (reason.vote or 0) > 0.5]
            _add_article(table, hit, "; ".join(ayes[:_REASONS_SHOWN]))
        MESSAGES.print(table)
    if summary.alerts:
        show_alerts(summary.alerts[:ROWS_SHOWN], MESSAGES)
    for name, (articles, reason) in summary.lf_failures.items():
        say(f"LF {name} failed on {counted(articles, 'article')}; it {reason}.", "yellow")
    if summary.rejected:
        show_rejections(summary.rejected, summary.rejections, results.directory / REJECTS_FILE)


def show_rejections(count: int, first: Sequence[Rejection], kept_in: object = None) -> None:
    """Tell which records were rejected, and where they are now."""
    kept = f", kept in {kept_in}" if kept_in else ""
    say(f"Rejected {counted(count, 'record')}{kept}:", "bold red")
    for rejection in first[:ROWS_SHOWN]:
        say(f"  {rejection.place}: {rejection.reason}")
    if count > (shown := len(first[:ROWS_SHOWN])):
        say(f"  and {count - shown:,} more")


def show_alerts(alerts: Sequence[Record], console: Console) -> None:
    """List alerts with their reasons."""
    table = new_table("Alerts: worth a person's time", "id", "probability", "title and reason")
    for alert in alerts:
        _add_article(table, alert, alert["reason"])
    console.print(table if alerts else "No alerts are waiting.")


def show_explanation(explanation: Explanation) -> None:
    """Show a prediction, and every LF's part in it."""
    prediction = explanation.prediction
    say(f"{explanation.id}  {explanation.title}", "bold", OUTPUT)
    if head := prediction.get("duplicate_of"):
        say(f"A duplicate of {head}, and not counted.", "", OUTPUT)
    decision = "Relevant" if prediction["relevant"] else "Not relevant"
    if prediction["source"] == "human":
        say(f"{decision}, by a person's decision.", "", OUTPUT)
        decision = "To the model alone it is relevant"
    probability = prediction.get("model_probability", prediction["probability"])
    evidence = "" if prediction["evidence"] else " No LF cast a vote."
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
    if missing := [reason.lf for reason in explanation.reasons if reason.vote is None]:
        say(
            f"Missing, as they could not look or are not trained: {', '.join(missing)}.",
            "dim",
            OUTPUT,
        )


def show_status(status: Record) -> None:
    """Show a collection's counts, and what its model rests on."""
    if status["task"] is None:
        say(f"The prefix {status['prefix']} has never been served.", "", OUTPUT)
        return
    say(f"Task {status['task']}, model {status['model']}", "bold", OUTPUT)
    alerts = f"{counted(status['alerts'], 'alert')} of a budget of {status['alert_budget']:,}"
    labels = f", {status['labels']:,} decided by people" if status.get("labels") else ""
    duplicates = (
        f" and {counted(status['duplicates'], 'duplicate')}" if status.get("duplicates") else ""
    )
    say(f"{counted(status['articles'], 'article')}{duplicates}{labels}; {alerts}.", "", OUTPUT)
    _show_criteria(status, OUTPUT)
    if "lag" in status:
        lag = ", ".join(f"{role} {records:,}" for role, records in status["lag"].items())
        say(f"Records waiting: {lag}. Dead letters: {status['dead_letters']:,}.", "", OUTPUT)
        if status["trained_at"]:
            say(f"Last trained on {time.ctime(status['trained_at'])}.", "", OUTPUT)
        if not status["curator"]:
            say("No curator is at work, so labels and training wait.", "yellow", OUTPUT)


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


def _show_criteria(status: Record, console: Console) -> None:
    for name, criterion in status["criteria"].items():
        say(f"{name}: {criterion['status']}.", "dim", console)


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


def _add_article(table: Table, record: Record, reason: str) -> None:
    table.add_row(
        printable(record["id"]), f"{record['probability']:.3f}", printable(record["title"])
    )
    table.add_row("", "", printable(reason), style="dim")


def _quoted(reason: Reason) -> str:
    return f'{reason.lf} "{reason.matches[0].text}"' if reason.matches else reason.lf


def _vote_name(vote: float) -> str:
    names = {0.0: "against", 0.5: "abstains", 1.0: "for"}
    return names.get(vote) or f"{vote:.2f}"
