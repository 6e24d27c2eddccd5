"""Sets the approaches side by side on a labelled file, as Kartchner et al.'s Tables 5 and 9 do."""

import os
from collections.abc import Iterator

import numpy as np

from labelmodel.metrics import decision_metrics, score_metrics
from labelmodel.votes import Floats, has_evidence
from lfs import Task
from litsift.api.sources import Source
from litsift.defaults import DEFAULT_EPOCHS, Strategy
from litsift.evaluation.approaches import Approaches, Mask, Outcome
from litsift.evaluation.simulation import prepare
from streams.errors import LitsiftError
from streams.records.label import NO_DECISION, Topics
from streams.state.article_state import Decisions
from streams.steps.score import Record

AGGREGATE = "aggregate"


def compare(
    *sources: Source,
    task: str | os.PathLike[str] | Task = "biosift",
    folds: int = 5,
    encoder: str | None = None,
    epochs: int = DEFAULT_EPOCHS,
) -> Record:
    """Return what `litsift compare --json` prints. With an `encoder`, it is fine-tuned too."""
    simulated, gold, _, summary = prepare(sources, task)
    if not 2 <= folds <= len(gold) // 2:
        raise LitsiftError("give at least 2 folds, and at least 2 articles for each")
    approaches, criteria = Approaches(simulated, gold, folds), simulated.task_version.criteria
    rows = [
        {"approach": name, "labels": labels, "scores": dict(_scores(outcome, gold, criteria))}
        for name, labels, outcome in _outcomes(approaches, encoder, epochs)
    ]
    tuned = approaches.thresholds(approaches.rules("covariance").probability, np.arange(len(gold)))
    return {
        "articles": int((gold[:, 0] != NO_DECISION).sum()),
        "relevant": int((gold[:, 0] == 1).sum()),
        "rejected": summary.rejected,
        "folds": folds,
        "approaches": rows,
        "weak_labels": list(_weak_label_statistics(approaches)),
        "f1_thresholds": dict(zip(criteria, tuned, strict=True)),
    }


def _outcomes(
    run: Approaches, encoder: str | None, epochs: int
) -> Iterator[tuple[str, str, Outcome]]:
    """Yield each approach's name, the use that it makes of labels, and its outcome."""
    yield "everything is positive", "none", run.everything()
    if not np.isnan((filtered := run.queries()).probability).all():
        yield "PubMed filters", "none", filtered
    yield "majority vote", "none", run.rules("majority")
    yield "label model", "none", (weak := run.rules("covariance"))
    yield "label model, F1 thresholds", "thresholds", run.tuned(weak.probability)
    if zero_shot := run.zero_shot():
        scores = run.simulated.scores
        yield "zero-shot", "thresholds", zero_shot
        yield (
            "label model with zero-shot LFs",
            "none",
            Outcome(scores.by_model, scores.by_model >= scores.scorer.thresholds),
        )
    for strategy in Strategy:
        yield f"active learning, {strategy}", str(run.active_labels), run.supervised(strategy)
    yield "label model with learned LFs", "all", run.supervised()
    if encoder:
        yield "fine-tuned on weak labels", "thresholds", run.weakly_fine_tuned(encoder, epochs)
        yield "fine-tuned on gold labels", "all", run.fine_tuned(encoder, epochs)


def _scores(
    outcome: Outcome, gold: Decisions, criteria: list[str]
) -> Iterator[tuple[str, Record | None]]:
    whole = np.nanprod(outcome.probability, axis=1), np.asarray(outcome.met.all(axis=1))
    if isinstance(criteria, Topics):
        met = outcome.met & ~np.isnan(outcome.probability)
        whole = np.nan_to_num(outcome.probability).max(axis=1), np.asarray(met.any(axis=1))
    yield AGGREGATE, _figures(gold[:, 0], *whole)
    for column, criterion in enumerate(criteria if len(criteria) > 1 else ()):
        yield (
            criterion,
            _figures(gold[:, 1 + column], outcome.probability[:, column], outcome.met[:, column]),
        )


def _figures(labels: Decisions, probability: Floats, met: Mask) -> Record | None:
    if not (rows := (labels != NO_DECISION) & ~np.isnan(probability)).any():
        return None
    truth = labels[rows] == 1
    figures = decision_metrics(truth, met[rows]) | score_metrics(
        truth, probability[rows], intervals=False
    )
    names = {"f1": "f1", "precision": "precision", "recall": "sensitivity", "auc": "auc"}
    return {name: one.value if (one := figures[key]) else None for name, key in names.items()}


def _weak_label_statistics(run: Approaches) -> Iterator[Record]:
    """Yield the rows of Kartchner et al.'s Table 9, for each criterion and method.

    All figures before `coverage` are on the articles on which some rule has voted.
    """
    task_version = run.simulated.task_version
    outcomes = {"majority vote": run.rules("majority"), "label model": run.rules("covariance")}
    for column, (criterion, own) in enumerate(task_version.columns.items()):
        labels = run.gold[:, 1 + column]
        known, truth = labels != NO_DECISION, labels == 1
        covered = known & has_evidence(run.rule_votes[:, own])
        for method, (probability, met) in outcomes.items() if covered.any() else ():
            said = met[covered, column]
            figures = _figures(labels[covered], probability[covered, column], said)
            assert figures is not None
            yield {
                "criterion": criterion,
                "method": method,
                "accuracy": float(np.mean(said == truth[covered])),
                **{name: figures[name] for name in ("f1", "precision", "recall")},
                "false_positives": float(np.mean(said & ~truth[covered])),
                "false_negatives": float(np.mean(~said & truth[covered])),
                "coverage": float(covered[known].mean()),
                "false_abstentions": float((truth & ~covered)[known].mean()),
            }
