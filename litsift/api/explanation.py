"""Why an article scored as it did."""

from dataclasses import dataclass

from labelmodel.votes import Codes
from lfs import Article, Match, Voter
from streams.steps.score import Record, Scorer


@dataclass(frozen=True)
class Reason:
    """One LF's part in a prediction.

    `vote` is None where the LF could not look. `weight` is the log-odds that its vote, or its
    silence, added to its criterion. The `matches` of a learned LF are the words that weighed most.
    """

    lf: str
    criterion: str
    description: str
    vote: float | None
    weight: float
    matches: list[Match]


@dataclass(frozen=True)
class Explanation:
    """A prediction, and its reasons from strongest to weakest.

    A criterion's log-odds are its `bias` plus the weights of its reasons.
    """

    id: str
    title: str
    prediction: Record
    bias: dict[str, float]
    reasons: list[Reason]

    @classmethod
    def of(
        cls, article: Article, votes: Codes, prediction: Record, scorer: Scorer, voter: Voter
    ) -> Explanation:
        """Explain a prediction, given the row of votes behind it."""
        matches, lfs = voter.matches(article), scorer.task_version.spec.lfs
        for name, lf in scorer.task_version.learned.items():
            in_favour = (prediction["votes"][name] or 0) > 0.5
            matches[name] = voter.classifiers.telling_words(article, lf, in_favour=in_favour)
        weights = [
            weight for part in scorer.score(votes).contributions for weight in part[0].tolist()
        ]
        reasons = [
            Reason(
                name,
                lfs[name].criterion,
                lfs[name].description,
                vote,
                weight,
                [] if vote in (None, 0.5) else matches.get(name, []),
            )
            for (name, vote), weight in zip(prediction["votes"].items(), weights, strict=True)
        ]
        reasons.sort(key=lambda reason: (reason.vote in (None, 0.5), -abs(reason.weight)))
        bias = {criterion: weights.bias for criterion, weights in scorer.weights.items()}
        return cls(article.id, article.title, prediction, bias, reasons)
