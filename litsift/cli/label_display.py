"""What people see of labelling, evaluation and simulation."""

from collections.abc import Sequence

from labelmodel.metrics import FEWEST_OF_A_CLASS
from litsift.api.collection import REJECTS_FILE
from litsift.api.labelling import Labelled
from litsift.api.results import Results
from litsift.cli.collection_display import show_basis, show_moves, verdict_count
from litsift.cli.display import (
    MESSAGES,
    OUTPUT,
    ROWS_SHOWN,
    new_table,
    printable,
    say,
    show_alerts,
    show_rejections,
)
from litsift.wording import counted
from streams.steps.score import Record

_TITLES = {"audit": "The audit sample", "held_out": "Held-out labels"}
_RANKING = {
    "auc": "AUC",
    "average_precision": "average precision",
    "brier": "Brier",
    "calibration_error": "calibration error",
}
_DECIDING = {name: name for name in ("sensitivity", "specificity", "precision")} | {"f1": "F1"}
_CURVE_ROWS = 12


def show_labelled(done: Labelled, results: Results | None) -> None:
    """Tell what was recorded, and what needs a second look."""
    if done.prefix or results is None:
        say(f"Sent {counted(done.recorded, 'label')} to {done.prefix}.labels.", "bold")
    else:
        repeated = f"; {done.unchanged:,} were there already" * bool(done.unchanged)
        say(f"Recorded {counted(done.recorded, 'label')}{repeated}.", "bold")
    if done.full_texts:
        say(f"Full-text labels, which teach the model nothing: {done.full_texts:,}.")
    if results and not done.prefix and done.recorded + done.unchanged > done.full_texts:
        status, (_, relevant) = results.status(), results.best(0)
        trained = (status["trained_on"] or {}).get("labels", 0)
        kept = "; the others are kept for evaluation" * (trained < status["labels"])
        say(
            f"Model {status['model']} is trained on {trained:,} of "
            f"{counted(status['labels'], 'decision')}{kept}. "
            f"Of {counted(status['articles'], 'article')}, {verdict_count(relevant, status)}."
        )
        if done.moves:
            show_moves(done.moves)
        show_basis(status, MESSAGES)
    _show_ids(done.conflicts, "with conflicting decisions, of which the last counts")
    _show_ids(done.replaced, "whose earlier decision is replaced, and stays in `litsift decisions`")
    _show_ids(done.disputed, "on which reviewers disagree, so undecided until that is settled")
    _show_ids(done.unknown, "not in the collection, whose labels will apply when they arrive")
    if done.alerts:
        show_alerts(done.alerts[:ROWS_SHOWN], MESSAGES)
    if done.rejections:
        in_folder = results and not done.prefix and results.directory / REJECTS_FILE
        show_rejections(
            len(done.rejections), done.rejections, in_folder or f"{done.prefix}.dead-letters"
        )


def show_evaluation(evaluation: Record) -> None:
    """Show each kind of labels by itself, and say what its figures are worth."""
    trained = counted(evaluation["training_labels"], "label")
    say(f"Task {evaluation['task']}, model {evaluation['model']}", "bold", OUTPUT)
    say(f"The {trained} for training play no part here. Intervals are 95%.", "", OUTPUT)
    for sample in evaluation["samples"]:
        drawn = f" of {sample['drawn']:,} drawn" if "drawn" in sample else ""
        counts = f"{counted(sample['labels'], 'label')}{drawn}, {sample['relevant']:,} relevant"
        OUTPUT.line()
        say(f"{_TITLES[sample['kind']]}: {counts}", "bold", OUTPUT)
        if not sample["labels"]:
            hint = (
                "answer the audit alerts"
                if drawn
                else "label more articles, with `learning.held_out` above 0"
            )
            say(f"No figures yet: {hint}.", "", OUTPUT)
            continue
        if not sample["enough"]:
            needed = f"{FEWEST_OF_A_CLASS} relevant and {FEWEST_OF_A_CLASS} irrelevant labels"
            say(f"No figures yet: they would say little without {needed}.", "", OUTPUT)
            continue
        say(sample["meaning"], "", OUTPUT)
        _show_figures("Ranking", "method", sample["methods"], _RANKING)
        _show_figures("Decisions", "method", sample["methods"], _DECIDING)
        table = new_table("Calibration", "probability", "labels", "predicted", "relevant", wide=0)
        for one in sample["calibration"]:
            cells = f"{one['labels']:,}", f"{one['predicted']:.3f}", _figure(one["observed"])
            table.add_row(f"{one['start']:g} to {one['stop']:g}", *cells)
        OUTPUT.print(table)
        columns = {key: _RANKING[key] for key in ("auc", "average_precision")}
        _show_figures(
            "Ablation", "without", sample["ablation"], columns | {"auc_change": "AUC change"}
        )


def show_stopping(test: Record) -> None:
    """Show whether screening may stop, and what that rests on."""
    say(test["verdict"], "bold", OUTPUT)
    for line in test["details"]:
        say(line, "", OUTPUT)
    if test["arrived_since"] and not test["may_stop"]:
        since = test["arrived_since"]
        say(f"To list them:  litsift export --decision undecided --since {since}", "", OUTPUT)
    for line in test["caveats"]:
        say(line, "dim", OUTPUT)


def show_simulation(report: Record) -> None:
    """Show how soon the relevant articles were found."""
    articles, relevant, curve = report["articles"], report["relevant"], report["curve"]
    say(f"{counted(articles, 'article')}, {relevant:,} relevant.", "bold", OUTPUT)
    if report["unlabelled"]:
        say(f"{report['unlabelled']:,} have no label, and count in no figure.", "", OUTPUT)
    if report["loss"] is not None:
        say(f"Loss {report['loss']:.3f}, WSS@95 {report['wss95']:.3f}.", "", OUTPUT)
    recalls = (f"{recall:.1%} after {share}" for share, recall in report["recall_after"].items())
    say(f"Found: {', '.join(recalls)}.", "", OUTPUT)
    held_out = ["held-out AUC", "average precision"] * (curve[0]["held_out_auc"] is not None)
    table = new_table("Learning curve", "read", "found", *held_out, wide=0)
    # Most happens early, so the rows shown lie further and further apart.
    shown = {round(len(curve) ** (row / _CURVE_ROWS)) - 1 for row in range(_CURVE_ROWS + 1)}
    for step in (curve[row] for row in sorted(shown)):
        figures = [step["held_out_auc"], step["held_out_average_precision"]][: len(held_out)]
        table.add_row(f"{step['read']:,}", f"{step['found']:,}", *(f"{one:.3f}" for one in figures))
    OUTPUT.print(table)


def _show_ids(ids: Sequence[str], what: str) -> None:
    if ids:
        more = f" and {len(ids) - ROWS_SHOWN:,} more" * (len(ids) > ROWS_SHOWN)
        say(f"{counted(len(ids), 'id')} {what}: {', '.join(ids[:ROWS_SHOWN])}{more}.", "yellow")


def _show_figures(title: str, first: str, rows: Sequence[Record], columns: dict[str, str]) -> None:
    table = new_table(title, first, *columns.values(), wide=0)
    for row in rows:
        if row.keys() >= columns.keys():
            table.add_row(printable(row["name"]), *(_figure(row[key]) for key in columns))
    if table.row_count:
        OUTPUT.print(table)


def _figure(figure: Record | float | None) -> str:
    if isinstance(figure, dict):
        return f"{figure['value']:.3f} ({figure['low']:.2f}-{figure['high']:.2f})"
    return "-" if figure is None else f"{figure:+.3f}"
