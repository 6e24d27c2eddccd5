"""What an article's label log amounts to: each reviewer's opinion, and the decision.

The page, exports, Kafka, the report and training all take their decisions from `Standing.of`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_hexdigest

from streams.records.label import (
    NO_DECISION,
    NOT_RETRIEVED,
    Entry,
    Label,
    Topics,
    folded,
    on_any_topic,
)

# A label in this name settles a conflict for the team.
CONSENSUS = "consensus"
# These speak for the collection, and not as one reviewer among others.
FINAL_SPEAKERS = ("", CONSENSUS)

Log = Sequence[Entry]


def identity(reviewer: str) -> str:
    """Return what stays the same however a name is typed.

    >>> identity(" Reviewer  A")
    'reviewer a'
    """
    return " ".join(reviewer.casefold().split())


def key_of(entry: Entry) -> str:
    """Return what names an entry, also once a duplicate has inherited it."""
    label, time, _ = entry
    said = time, label.label, label.labels, label.reviewer, label.note
    return label.key or xxh3_64_hexdigest(msgspec.json.encode(said))


class Said(NamedTuple):
    """The whole decision and each criterion's, with the last entry that led to them."""

    decisions: list[int]
    last: Entry


class Standing(NamedTuple):
    """What stands for an article, and the opinion of each named reviewer who has decided it.

    A `final` word is a settlement, or came without a name. While reviewers disagree
    and nothing is final, the article is `in_conflict` and undecided.
    """

    said: Said
    opinions: dict[str, Said]
    final: Said | None
    in_conflict: bool

    @property
    def names(self) -> dict[str, str]:
        """The name of each reviewer who has an opinion, as they last spelt it."""
        return {key: one.last.label.reviewer for key, one in self.opinions.items()}

    @classmethod
    def of(cls, log: Log, criteria: Sequence[str]) -> Standing:
        """Return what stands after an article's log, which must not be empty.

        >>> log = [Entry(Label("7", 1, reviewer="A"), 1, ""), Entry(Label("7", 0, {}, "B"), 2, "")]
        >>> standing = Standing.of(log, ["topic"])
        >>> standing.said.decisions, standing.in_conflict, list(standing.opinions)
        ([-1, -1], True, ['a', 'b'])
        """
        tally = _Tally(criteria)
        for entry in in_effect(log):
            tally.add(entry)
        return tally.standing(log[-1])

    @property
    def decision(self) -> int:
        """1, 0 or `NO_DECISION`, for the whole article."""
        return self.said.decisions[0]

    @property
    def is_maybe(self) -> bool:
        """Whether the article goes forward although no one has said more than maybe."""
        return self.decision == 1 and all(one.maybe for one in self._deciding())

    def reason(self, ordered: Sequence[str]) -> str:
        """Return why the article is excluded. Of several reasons, the first in a list counts."""
        listed = {identity(one): one for one in ordered}
        places = {key: place for place, key in enumerate(listed)}
        # Someone who has read the text knows more than someone who could not get it.
        places |= {NOT_RETRIEVED: len(listed) + 1, "": len(listed) + 2}
        given = [one.reason for one in self._deciding()] if self.decision == 0 else [""]
        first = min(given, key=lambda one: (places.get(identity(one), len(listed)), one))
        return listed.get(identity(first), first)

    def _deciding(self) -> list[Label]:
        """Return the labels that the decision comes from."""
        said = [self.final] if self.final else self.opinions.values() or [self.said]
        return [one.last.label for one in said]

    @property
    def only_reviewer(self) -> str | None:
        """The one reviewer who has decided, if a second opinion is still possible."""
        is_open = len(self.opinions) == 1 and not (self.final or self.in_conflict)
        return next(iter(self.opinions)) if is_open else None


def decisions_of(log: Log, criteria: Sequence[str]) -> list[int]:
    """Return the whole decision that stands after a log, and then each criterion's."""
    if len(log) > 1 or any(entry.label.claims for entry in log):
        return Standing.of(log, criteria).said.decisions
    return folded(log, criteria)


def in_effect(log: Log) -> list[Entry]:
    """Return the entries that count: each once, under its author's present name, unless undone."""
    undone = {key for entry in log for key in entry.label.undoes}
    return [
        entry
        for entry in _attributed(log)
        if not entry.label.undoes and not (undone and key_of(entry) in undone)
    ]


def first_answers(log: Log, criteria: Sequence[str]) -> dict[str, Said]:
    """Return the present reviewers' opinions as they were before each could know another's."""
    log, answers = _attributed(log), dict[str, Said]()
    reviewers = Standing.of(log, criteria).opinions.keys() if log else set[str]()
    for end in range(2, len(log) + 1):
        if answers.keys() >= reviewers:
            break
        if len(opinions := Standing.of(log[:end], criteria).opinions) > 1:
            answers = opinions | answers
    return {
        reviewer: said
        for reviewer, said in answers.items()
        if reviewer in reviewers and not said.last.label.informed
    }


def _attributed(log: Log) -> list[Entry]:
    """Drop the entries that a retry has repeated, and give claimed ones their claimant's name."""
    names = {key: entry.label.reviewer for entry in log for key in entry.label.claims}
    entries, seen = [], set[str]()
    for entry in log:
        label = entry.label
        if label.claims or label.key in seen:
            continue
        if label.key:
            seen.add(label.key)
        if names and (key := key_of(entry)) in names:
            label = msgspec.structs.replace(label, reviewer=names[key], key=key)
        entries.append(entry._replace(label=label))
    return entries


class _Tally:
    """Reads a log in order. A final word stands until a later opinion contradicts it."""

    def __init__(self, criteria: Sequence[str]) -> None:
        self._criteria, self._nothing = criteria, folded((), criteria)
        self._logs: dict[str, list[Entry]] = {}
        self._opinions: dict[str, Said] = {}
        self._final: list[Entry] = []
        # The reviewers who have changed their opinion since the final word.
        self._since: set[str] = set()
        self._merge_conflict: Entry | None = None

    def add(self, entry: Entry) -> None:
        label, speaker = entry.label, identity(entry.label.reviewer)
        if label.conflicts_with:
            self._final, self._merge_conflict = [], entry
            return
        if speaker not in FINAL_SPEAKERS:
            self._add_opinion(speaker, entry)
        elif label.label != NO_DECISION or label.labels:
            self._add_final(entry)
        elif speaker == CONSENSUS:
            self._final = []
        else:
            self._logs, self._opinions, self._final = {}, {}, []
        if label.label != NO_DECISION or not speaker:
            self._merge_conflict = None

    def standing(self, last: Entry) -> Standing:
        counted = [
            said
            for speaker, said in self._opinions.items()
            if speaker in self._since or not self._final
        ]
        final = [Said(folded(self._final, self._criteria), one) for one in self._final[-1:]]
        counted = final + counted
        answers = [
            {one.decisions[at] for one in counted} - {NO_DECISION}
            for at in range(len(self._nothing))
        ]
        opinions = {
            key: one for key, one in self._opinions.items() if one.decisions[0] != NO_DECISION
        }
        whole, *parts = (min(one) if len(one) == 1 else NO_DECISION for one in answers)
        are_topics = isinstance(self._criteria, Topics)
        if self._merge_conflict or max(map(len, answers if are_topics else answers[:1])) > 1:
            # A conflict on one topic leaves the others decided.
            agreed = [NO_DECISION, *parts] if are_topics and not self._merge_conflict else None
            said = Said(agreed or self._nothing, self._merge_conflict or last)
            return Standing(said, opinions, None, True)
        # Two reviewers may each have decided some of the criteria.
        implied = on_any_topic(parts) if are_topics else min(parts)
        decisions = [implied if whole == NO_DECISION else whole, *parts]
        deciding = next((one for one in final if one.decisions[0] != NO_DECISION), None)
        return Standing(
            Said(decisions, counted[-1].last if counted else last), opinions, deciding, False
        )

    def _add_opinion(self, speaker: str, entry: Entry) -> None:
        (own := self._logs.setdefault(speaker, [])).append(entry)
        before, said = self._opinions.pop(speaker, None), Said(folded(own, self._criteria), entry)
        if said.decisions == self._nothing:
            # Someone with no opinion to take back means the decision that has no name.
            if before is None and self._final and not self._final[-1].label.reviewer:
                self._final = []
            return
        self._opinions[speaker] = said
        if before is None or before.decisions != said.decisions:
            self._since.add(speaker)
            pairs = zip(said.decisions, folded(self._final, self._criteria), strict=True)
            if any({own, final} == {0, 1} for own, final in pairs):
                self._final = []

    def _add_final(self, entry: Entry) -> None:
        if entry.label.label is None and self._opinions and (self._since or not self._final):
            # It names only some criteria, so the others stay as the reviewers left them.
            whole, *parts = self.standing(entry).said.decisions
            labels = dict(zip(self._criteria, parts, strict=True))
            before = Label(entry.label.id, 0 if whole == 0 not in parts else None, labels)
            self._final = [entry._replace(label=before)]
        self._final.append(entry)
        self._since = set()
