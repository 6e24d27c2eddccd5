"""Scores votes for a whole task, and writes the prediction and alert records."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelmodel.methods import estimate
from labelmodel.uncertainty import Uncertainty, uncertainty
from labelmodel.votes import Codes, Floats, decode, has_evidence
from labelmodel.weights import sigmoid
from streams.lineup import Lineup
from streams.states import States
from streams.totals import Totals

Record = dict[str, Any]

_REASONS_SHOWN = 3
_VOTE_OF_BYTE = np.array(
    [None if np.isnan(vote) else vote for vote in decode(np.arange(256).astype(np.int8)).tolist()]
)


class Scorer:
    """The label models of a task's criteria, as some totals stand."""

    def __init__(self, lineup: Lineup, totals: Totals) -> None:
        self.lineup = lineup
        self.weights = {
            criterion: estimate(totals.sums[criterion], priors, lineup.spec.method)
            for criterion, priors in lineup.priors.items()
        }
        spec = lineup.spec
        self.alert_budget = spec.alerts.at(totals.articles)
        self.thresholds = [spec.criteria[name].threshold or spec.threshold for name in self.weights]

    def score(self, votes: Codes) -> "Scores":
        """Score rows of votes."""
        contributions = [
            weights.contributions(votes[:, self.lineup.columns[criterion]])
            for criterion, weights in self.weights.items()
        ]
        log_odds = [
            weights.bias + part.sum(axis=1)
            for weights, part in zip(self.weights.values(), contributions, strict=True)
        ]
        return Scores(self, contributions, sigmoid(np.column_stack(log_odds)))

    def predictions(self, states: States) -> Iterator[Record]:
        """Yield a prediction for each state, with the sequence that the state holds."""
        scores, lineup = self.score(states.votes), self.lineup
        counted = states.header["counted"]
        by_criterion = (scores.by_criterion * counted[:, None]).tolist()
        columns = zip(
            states.ids,
            states.header[["revision", "sequence", "counted"]].tolist(),
            (scores.probability * counted).tolist(),
            (scores.relevant & counted).tolist(),
            (scores.uncertainty.priority * counted).tolist(),
            has_evidence(states.votes).tolist(),
            by_criterion,
            _json_votes(states.votes),
            strict=True,
        )
        for article_id, header, probability, relevant, priority, evidence, parts, votes in columns:
            revision, sequence, present = header
            criteria = zip(self.weights, parts, self.thresholds, strict=True)
            record = {
                "id": article_id,
                "revision": revision,
                "sequence": sequence,
                "task": lineup.spec.name,
                "model": lineup.number,
                "probability": probability,
                "relevant": relevant,
                "source": "model",
                "uncertainty": priority,
                "evidence": evidence,
                "criteria": {
                    name: {"probability": part, "met": part >= threshold}
                    for name, part, threshold in criteria
                },
                "votes": dict(zip(lineup.names, votes, strict=True)),
            }
            yield record if present else record | {"deleted": True}

    def alerts(self, states: States) -> Iterator[Record]:
        """Yield an `uncertain` alert for each state."""
        scores = self.score(states.votes)
        distance, spread, priority = scores.uncertainty
        contributions = np.hstack(scores.contributions)
        for row, article_id in enumerate(states.ids):
            strongest = np.argsort(-np.abs(contributions[row]), kind="stable")
            votes = decode(states.votes[row])[strongest]
            names = np.array(self.lineup.names)[strongest]
            ayes, noes = (
                ", ".join(names[cast][:_REASONS_SHOWN]) or "none"
                for cast in (votes > 0.5, votes < 0.5)
            )
            yield {
                "id": article_id,
                "revision": int(states.header["revision"][row]),
                "task": self.lineup.spec.name,
                "title": states.titles[row].decode(),
                "probability": float(scores.probability[row]),
                "priority": float(priority[row]),
                "kind": "uncertain",
                "reason": (
                    f"{distance[row]:.2f} from the threshold, and varies by {spread[row]:.2f} "
                    f"when half of the LFs are masked. For: {ayes}. Against: {noes}."
                ),
                "distance": float(distance[row]),
                "spread": float(spread[row]),
            }


@dataclass(frozen=True)
class Scores:
    """A row for each article. `by_criterion` has a column of probabilities for each criterion."""

    scorer: Scorer
    contributions: list[Floats]
    by_criterion: Floats

    @property
    def probability(self) -> Floats:
        """The probability that all criteria are met, taking them as independent."""
        product: Floats = self.by_criterion.prod(axis=1)
        return product

    @property
    def relevant(self) -> NDArray[np.bool_]:
        """Whether every criterion reaches its threshold."""
        return np.asarray((self.by_criterion >= self.scorer.thresholds).all(axis=1))

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """That of the deciding criterion: the clearest failure, or else the least clear pass."""
        parts = zip(
            self.scorer.weights.values(), self.contributions, self.scorer.thresholds, strict=True
        )
        measures = np.array([uncertainty(one.bias, part, limit) for one, part, limit in parts])
        priority, met = measures[:, 2], (self.by_criterion >= self.scorer.thresholds).T
        deciding = np.where(met, 2 - priority, priority).argmin(axis=0)
        return Uncertainty(*measures[deciding, :, np.arange(len(deciding))].T)


def _json_votes(codes: Codes) -> list[list[float | None]]:
    votes: list[list[float | None]] = _VOTE_OF_BYTE[codes.view(np.uint8)].tolist()
    return votes
