"""Scores votes for a whole task, and writes the prediction records."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelmodel.methods import estimate
from labelmodel.uncertainty import Uncertainty, uncertainty
from labelmodel.votes import Codes, Floats, decode, has_evidence
from labelmodel.weights import Basis, Weights, logit, sigmoid
from streams.labels import NO_DECISION
from streams.lineup import Lineup
from streams.model import Training
from streams.states import Decisions, States
from streams.totals import Totals

Record = dict[str, Any]

_VOTE_OF_BYTE = np.array(
    [None if np.isnan(vote) else vote for vote in decode(np.arange(256).astype(np.int8)).tolist()]
)


def rule_weights(lineup: Lineup, totals: Totals, criterion: str) -> Weights:
    """Return the default method's weights for the LFs of a criterion that are not learned."""
    priors = lineup.rule_priors[criterion]
    if priors.weights:
        return estimate(totals.sums[criterion], priors)
    none, prevalence = np.zeros(0), priors.prevalence or 0.5
    return Weights(logit(prevalence), none, none, none, none, prevalence, Basis.NO_RULES)


@dataclass(frozen=True)
class Scorer:
    """The label models of a task's criteria, as some totals and the last training stand."""

    lineup: Lineup
    model: int
    articles: int
    weights: dict[str, Weights]

    @classmethod
    def of(cls, lineup: Lineup, totals: Totals, training: Training | None) -> "Scorer":
        """Estimate each criterion's weights."""
        result, method = {}, lineup.spec.method
        for criterion, priors in lineup.priors.items():
            if method == "covariance":
                weights = rule_weights(lineup, totals, criterion).widened(len(priors.weights))
            else:
                weights = estimate(totals.of_all_lfs(criterion), priors, method)
            result[criterion] = (
                training.corrected(weights, criterion, lineup) if training else weights
            )
        return cls(
            lineup, lineup.model_number(training.number if training else 0), totals.articles, result
        )

    @cached_property
    def thresholds(self) -> list[float]:
        """Each criterion's threshold."""
        spec = self.lineup.spec
        return [spec.criteria[name].threshold or spec.threshold for name in self.weights]

    @property
    def prevalence(self) -> float:
        """The share of articles expected to meet all criteria."""
        return math.prod(weights.prevalence for weights in self.weights.values())

    @property
    def alert_budget(self) -> int:
        """How many alerts the collection may have in all."""
        return self.lineup.spec.alerts.at(self.articles)

    @property
    def uncertain_budget(self) -> int:
        """The count of all alerts at which only audits are still raised."""
        return self.alert_budget - self.lineup.spec.alerts.kept_for_audits

    def score(self, votes: Codes, decisions: Decisions | None = None) -> "Scores":
        """Score rows of votes. People's `decisions` override the model."""
        contributions = [
            weights.contributions(votes[:, self.lineup.columns[criterion]])
            for criterion, weights in self.weights.items()
        ]
        log_odds = [
            weights.bias + part.sum(axis=1)
            for weights, part in zip(self.weights.values(), contributions, strict=True)
        ]
        if decisions is None:
            decisions = np.full((len(votes), 1 + len(self.weights)), NO_DECISION, np.int8)
        return Scores(self, contributions, sigmoid(np.column_stack(log_odds)), decisions)

    def predictions(self, states: States) -> Iterator[Record]:
        """Yield a prediction for each state, with the sequence that the state holds."""
        scores, lineup = self.score(states.votes, states.decisions), self.lineup
        present, heads = states.present, states.heads()
        retracted = set(np.flatnonzero(states.header["retracted"]).tolist())
        columns = zip(
            states.ids,
            states.header[["revision", "sequence", "counted", "model"]].tolist(),
            (scores.probability * present).tolist(),
            (scores.relevant & present).tolist(),
            (scores.uncertainty.priority * present).tolist(),
            has_evidence(states.votes).tolist(),
            (scores.by_criterion * present[:, None]).tolist(),
            _json_votes(states.votes),
            strict=True,
        )
        decided = set(
            np.flatnonzero(present & (states.decisions != NO_DECISION).any(axis=1)).tolist()
        )
        for row, (
            article_id,
            header,
            probability,
            relevant,
            priority,
            evidence,
            parts,
            votes,
        ) in enumerate(columns):
            revision, sequence, is_counted, votes_model = header
            criteria = {
                name: {"probability": part, "met": part >= threshold}
                for name, part, threshold in zip(self.weights, parts, self.thresholds, strict=True)
            }
            record = {
                "id": article_id,
                "revision": revision,
                "sequence": sequence,
                "task": lineup.spec.name,
                "model": self.model,
                "probability": probability,
                "relevant": relevant,
                "source": "model",
                "uncertainty": priority,
                "evidence": evidence,
                "criteria": criteria,
                "votes": dict(zip(lineup.names, votes, strict=True)),
            }
            if len(parts) > 1:
                record["failed"] = [name for name, part in criteria.items() if not part["met"]]
            if lineup.learned:
                record["votes_model"] = votes_model
            if row in decided:
                record |= decision_fields(states.decisions[row].tolist(), lineup)
                record["model_probability"] = float(scores.by_model[row].prod())
            if row in retracted:
                record["retracted"] = True
            if article_id in heads:
                record["duplicate_of"] = heads[article_id]
            elif not is_counted:
                record["deleted"] = True
            yield record


@dataclass(frozen=True)
class Scores:
    """A row for each article. `by_model` has a column of probabilities for each criterion."""

    scorer: Scorer
    contributions: list[Floats]
    by_model: Floats
    decisions: Decisions

    @cached_property
    def by_criterion(self) -> Floats:
        """Each criterion's probability: 0 or 1 where a person has decided it."""
        return np.where(self.decisions[:, 1:] == NO_DECISION, self.by_model, self.decisions[:, 1:])

    @cached_property
    def probability(self) -> Floats:
        """The probability that all criteria are met, taking them as independent."""
        product: Floats = self.by_criterion.prod(axis=1) * (self.decisions[:, 0] != 0)
        return product

    @cached_property
    def relevant(self) -> NDArray[np.bool_]:
        """Whether every criterion reaches its threshold."""
        met = (self.by_criterion >= self.scorer.thresholds).all(axis=1)
        return np.asarray(met & (self.decisions[:, 0] != 0))

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """That of the deciding criterion: the clearest failure, or else the least clear pass."""
        parts = zip(
            self.scorer.weights.values(), self.contributions, self.scorer.thresholds, strict=True
        )
        measures = np.array([uncertainty(one.bias, part, limit) for one, part, limit in parts])
        undecided = self.decisions.T == NO_DECISION
        measures[:, 2] *= undecided[1:] & undecided[0]
        priority, met = measures[:, 2], (self.by_criterion >= self.scorer.thresholds).T
        deciding = np.where(met, 2 - priority, priority).argmin(axis=0)
        return Uncertainty(*measures[deciding, :, np.arange(len(deciding))].T)


def decision_fields(decisions: list[int], lineup: Lineup) -> Record:
    """Return what a record says of a row of decisions, in the form of a label record."""
    whole, *parts = decisions
    fields: Record = {} if whole == NO_DECISION else {"source": "human", "label": whole}
    if len(parts) > 1:
        named = zip(lineup.columns, parts, strict=True)
        fields["labels"] = {name: part for name, part in named if part != NO_DECISION}
    return fields


def _json_votes(codes: Codes) -> list[list[float | None]]:
    votes: list[list[float | None]] = _VOTE_OF_BYTE[codes.view(np.uint8)].tolist()
    return votes
