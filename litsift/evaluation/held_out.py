"""Measures a collection's model on the labels that nothing was trained on."""

from collections.abc import Iterator

import numpy as np

from labelmodel.gold import Gold
from labelmodel.methods import estimate
from labelmodel.metrics import (
    FEWEST_OF_A_CLASS,
    Estimate,
    calibration,
    decision_metrics,
    score_metrics,
)
from labelmodel.votes import MISSING, Floats
from labelmodel.weights import Method
from lfs.hashing import id_hashes
from lfs.rules.matching import query_votes
from lfs.tasks.spec import LFSpec
from streams.records.label import NO_DECISION
from streams.state.article_state import States
from streams.steps.score import Record, Scorer, Scores
from streams.storage.sqlite.archive import Archive
from streams.training.examples import decided, with_texts

_PEERS: dict[str, Method] = {"majority vote": "majority", "the paper's method": "paper"}
_MEANINGS = {
    "audit": (
        "A random sample, weighted by each article's chance of being drawn. "
        "These figures estimate the whole collection's, if every audit alert is answered."
    ),
    "held_out": (
        "A fixed share of the other labels. These figures hold only for articles chosen as these "
        "were: labels chosen for their uncertainty give a biased estimate."
    ),
}


def evaluate(archive: Archive, *, with_scores: bool = False) -> Record:
    """Return what `litsift evaluate --json` prints; `with_scores`, the arrays behind it too."""
    scorer, chances = archive.scorer(), archive.audits()
    task_version, states = scorer.task_version, decided(archive, scorer.task_version)
    audited = np.array([article_id in chances for article_id in states.ids], bool)
    held_out = task_version.holds_out(states.ids) & ~audited
    peers = _peers(archive, scorer, states.take(np.flatnonzero(~audited & ~held_out)))
    usable = (states.decisions[:, 0] != NO_DECISION) & ~_was_trained_on(states, archive)
    samples = []
    for kind, members in (("audit", audited), ("held_out", held_out)):
        articles, sample = with_texts(archive, states.take(np.flatnonzero(members & usable)))
        truth = sample.decisions[:, 0] == 1
        weights = np.array([1 / chances.get(article_id, 1.0) for article_id in sample.ids])
        result: Record = {"kind": kind, "meaning": _MEANINGS[kind], "labels": len(truth)}
        result |= {"relevant": int(truth.sum()), "methods": [], "calibration": [], "ablation": []}
        result["enough"] = bool(min(truth.sum(), (~truth).sum()) >= FEWEST_OF_A_CLASS)
        samples.append(result | {"drawn": len(chances)} if kind == "audit" else result)
        if not len(truth):
            continue
        own = scorer.score(sample.votes)
        methods = {"litsift": own} | {name: one.score(sample.votes) for name, one in peers.items()}
        if with_scores:
            probability = {name: scores.probability for name, scores in methods.items()}
            samples[-1]["scores"] = {"truth": truth, "weights": weights, "probability": probability}
        for name, scores in methods.items():
            figures = score_metrics(truth, scores.probability, weights)
            result["methods"].append(
                _row(name, figures | decision_metrics(truth, scores.relevant, weights))
            )
        for name, votes in query_votes(task_version.spec.comparisons, articles).items():
            # A query that has nothing to read has not missed anything.
            if not np.isnan(votes).all():
                result["methods"].append(_row(name, decision_metrics(truth, votes == 1, weights)))
        result["calibration"] += [
            one._asdict() | {"observed": _plain(one.observed)}
            for one in calibration(truth, own.probability, weights)
        ]
        result["ablation"] += _ablation(sample, own, weights)
    return {
        "task": task_version.spec.name,
        "model": scorer.model,
        "training_labels": int((~audited & ~held_out).sum()),
        "samples": samples,
    }


def _was_trained_on(states: States, archive: Archive) -> np.typing.NDArray[np.bool_]:
    """Mark the articles whose labels the model's classifiers have seen.

    After a change of `held_out`, these can include held-out labels until the next training.
    """
    model, seen = archive.model(), np.zeros(len(states.ids), bool)
    for one in model.classifiers(archive.required_task_version()).by_name.values() if model else ():
        seen |= np.isin(id_hashes(states.ids), one.trained)
    return seen


def _peers(archive: Archive, scorer: Scorer, training: States) -> dict[str, Scorer]:
    """Return the papers' methods on the same votes. The first paper's is recalibrated."""
    task_version, totals, peers = scorer.task_version, archive.totals(scorer.task_version), {}
    for name, method in _PEERS.items():
        weights = {
            criterion: estimate(
                totals.of_all_lfs(criterion),
                task_version.priors[criterion],
                method,
                Gold.of(training.votes[:, task_version.columns[criterion]], labels),
            )
            for criterion, labels in zip(
                task_version.columns, training.decisions.T[1:], strict=True
            )
        }
        peers[name] = Scorer(
            task_version, scorer.model, scorer.articles, weights, task_version.plain_thresholds
        )
    return peers


def _ablation(sample: States, own: Scores, weights: Floats) -> Iterator[Record]:
    """Score without each family's votes. The other LFs and their weights stay as they are."""
    task_version, truth = own.scorer.task_version, sample.decisions[:, 0] == 1
    families = np.array([_family(task_version.spec.lfs[name]) for name in task_version.names])
    whole = score_metrics(truth, own.probability, weights, intervals=False)["auc"]
    for family in dict.fromkeys(families.tolist()):
        if whole and (sample.votes[:, families == family] != MISSING).any():
            without = own.scorer.score(np.where(families == family, MISSING, sample.votes))
            figures = score_metrics(truth, without.probability, weights)
            row = _row(family, {name: figures[name] for name in ("auc", "average_precision")})
            yield row | {"auc_change": row["auc"]["value"] - whole.value}


def _family(lf: LFSpec) -> str:
    kind = (
        "grammar" if lf.grammar else "python" if lf.code else "outside" if lf.outside else "rules"
    )
    return lf.family or lf.classifier or kind


def _row(name: str, figures: dict[str, Estimate | None]) -> Record:
    return {"name": name} | {key: _plain(figure) for key, figure in figures.items()}


def _plain(figure: Estimate | None) -> dict[str, float] | None:
    return figure._asdict() if figure else None
