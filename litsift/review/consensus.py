"""What one article's label log says of each reviewer, and the labels that a team's actions add.

A collection takes an article's latest decision. So that it never takes one side of a conflict,
a retraction in the name `consensus` follows the second opinion, and a decision in that name
settles it. The log is only ever appended to: an undo repeats what stood before.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from itertools import combinations, groupby
from typing import NamedTuple

from streams.records.label import NO_DECISION, Entry, Label, decisions_of

CONSENSUS = "consensus"
_FINAL_SPEAKERS = ("", CONSENSUS)
_DISAGREEMENT = "The reviewers disagree."

Log = Sequence[Entry]


def identity(reviewer: str) -> str:
    """Return what stays the same however a name is typed.

    >>> identity(" Reviewer  A")
    'reviewer a'
    """
    return " ".join(reviewer.casefold().split())


class Said(NamedTuple):
    """The whole decision and each criterion's, with the last entry that led to them."""

    decisions: list[int]
    last: Entry


class Standing(NamedTuple):
    """What stands for an article, and each named reviewer's own decision.

    A decision is `final` if it settled a conflict, or came without a name.
    """

    said: Said
    opinions: dict[str, Said]
    final: bool

    @classmethod
    def of(cls, log: Log, criteria: Sequence[str]) -> Standing:
        """Return what stands after an article's log, which must not be empty."""
        by_speaker: dict[str, list[Entry]] = {}
        for entry in log:
            by_speaker.setdefault(_speaker(entry), []).append(entry)
            if entry.label.conflicts_with:
                # Whoever decided both of two merged articles has no one opinion on the result.
                for own in by_speaker.values():
                    own.extend([entry] * (len({one.label.id for one in own}) > 1))
        opinions = {
            speaker: Said(decisions, own[-1])
            for speaker, own in by_speaker.items()
            if speaker not in _FINAL_SPEAKERS
            and (decisions := decisions_of(own, criteria))[0] != NO_DECISION
        }
        said = Said(decisions_of(log, criteria), log[-1])
        final = _speaker(log[-1]) in _FINAL_SPEAKERS and said.decisions[0] != NO_DECISION
        return cls(said, opinions, final)

    @property
    def in_conflict(self) -> bool:
        """Whether reviewers disagree, and no one has settled it."""
        return not self.final and len({one.decisions[0] for one in self.opinions.values()}) > 1

    @property
    def only_reviewer(self) -> str | None:
        """The one reviewer who has decided, if a second opinion is still possible."""
        return next(iter(self.opinions)) if len(self.opinions) == 1 and not self.final else None


def settling(label: Label) -> Label:
    """Return a reviewer's label as the team's."""
    note = f"Settled by {label.reviewer or 'a reviewer'}. {label.note}".strip()
    return Label(label.id, label.label, label.labels, CONSENSUS, note)


def undoing(log: Log, step: range, undone: Container[int], speaker: str) -> list[Label]:
    """Return the labels that leave things as if a step's entries had never been written.

    Entries that were `undone` earlier do not count, nor does a later conflict's retraction.
    """
    kept = [
        one
        for at, one in enumerate(log)
        if not (at in step or at in undone or (at > step.start and _is_hold(one.label)))
    ]
    own = [one for one in kept if _speaker(one) == identity(speaker)]
    nothing = Label(log[-1].label.id, NO_DECISION, reviewer=speaker)
    return _repeating(own, nothing) + _repeating(kept, nothing)


def to_append(
    log: Log, labels: Sequence[Label], criteria: Sequence[str], *, double: bool
) -> list[Label]:
    """Return these labels without mere repeats, and then the retraction that a conflict needs."""
    last = [entry.label for entry in log[-1:]]
    new = [label for label, _ in groupby([*last, *labels])][len(last) :]
    standing = Standing.of([*log, *(Entry(label, 0, "") for label in new)], criteria)
    if double and standing.in_conflict and not _is_hold(standing.said.last.label):
        new.append(Label(labels[0].id, NO_DECISION, reviewer=CONSENSUS, note=_DISAGREEMENT))
    return new


def paired_answers(
    opinions: Iterable[dict[str, Said]], column: int = 0
) -> dict[tuple[str, str], list[tuple[int, int]]]:
    """Return each two reviewers' answers on the articles where both gave that column's."""
    answers: defaultdict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for own in opinions:
        for one, other in combinations(sorted(own), 2):
            pair = own[one].decisions[column], own[other].decisions[column]
            if NO_DECISION not in pair:
                answers[one, other].append(pair)
    return dict(sorted(answers.items()))


def cohens_kappa(pairs: Sequence[tuple[int, int]]) -> float | None:
    """Return two reviewers' agreement beyond chance. None: both gave one answer throughout.

    >>> cohens_kappa([(1, 1), (0, 0), (0, 0), (1, 0)])
    0.5
    """
    first, second = (sum(answers) / len(pairs) for answers in zip(*pairs, strict=True))
    by_chance = first * (1 - second) + second * (1 - first)
    observed = sum(one != other for one, other in pairs) / len(pairs)
    return 1 - observed / by_chance if by_chance else None


def _repeating(log: Log, nothing: Label) -> list[Label]:
    """Return the labels that restore a log's outcome, from its last whole-article label on."""
    labels = [nothing, *(entry.label for entry in log)]
    return labels[max(at for at, label in enumerate(labels) if label.label is not None) :]


def _speaker(entry: Entry) -> str:
    return identity(entry.label.reviewer)


def _is_hold(label: Label) -> bool:
    return label.reviewer == CONSENSUS and label.note == _DISAGREEMENT
