"""The label record, and what one reviewer's run of them about an article adds up to."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import msgspec

from lfs import InvalidRecordError
from lfs.article import MAX_ID_LENGTH, parse_id

# The value that takes an earlier decision back. A blank never does, so that it can lose nothing.
RETRACT = "retract"
NO_DECISION = -1
MAX_REVIEWER_LENGTH = 200
MAX_NOTE_LENGTH = 20_000
MAX_KEY_LENGTH, MAX_KEYS = 100, 1000
# What litsift's own log holds beside a decision.
LOG_FIELDS = ("conflicts_with", "key", "undoes", "claims", "informed")

Keys = Annotated[tuple[str, ...], msgspec.Meta(max_length=MAX_KEYS)]

_YES = ("1", "1.0", "yes", "y", "true", "include", "included", "relevant")
_NO = ("0", "0.0", "no", "n", "false", "exclude", "excluded", "irrelevant", "not relevant")
_UNDECIDED = ("", "-1", "-1.0", "maybe", "unsure", "undecided", "unlabeled", "unlabelled", "nan")
_MEANINGS: dict[str, int | None] = {
    **dict.fromkeys(_YES, 1),
    **dict.fromkeys(_NO, 0),
    **dict.fromkeys((*_UNDECIDED, "na", "n/a", "?"), None),
    RETRACT: NO_DECISION,
}


class Label(msgspec.Struct, frozen=True, omit_defaults=True):
    """A person's decision: 1, 0 or `NO_DECISION`, for the whole article or for some criteria.

    litsift itself takes a decision back when it merges two articles that were decided differently.
    That label names the article that this one `conflicts_with`, and holds while they are one.

    The page gives each label a `key`. A label that `undoes` or `claims` others by their keys has
    no effect of its own. An `informed` one was given in sight of another reviewer's.
    """

    id: str
    label: int | None = None
    labels: dict[str, int] = {}
    reviewer: str = ""
    note: str = ""
    conflicts_with: str = ""
    key: str = ""
    undoes: tuple[str, ...] = ()
    claims: tuple[str, ...] = ()
    informed: bool = False


class Entry(NamedTuple):
    """A label in the log, with its `time` in milliseconds and the file or topic that brought it."""

    label: Label
    time: int
    source: str


def folded(log: Sequence[Entry], criteria: Sequence[str]) -> list[int]:
    """Return what one speaker's labels say in the end: the whole decision, then each criterion's.

    A `label` replaces all that came before, and `labels` replace only the criteria that they name.

    >>> log = [Entry(Label("7", 1), 1, ""), Entry(Label("7", None, {"drug": 0}), 2, "")]
    >>> folded(log, ["human", "drug"])
    [0, 1, 0]
    """
    parts, excluded = dict.fromkeys(criteria, NO_DECISION), False
    for label, _, _ in log:
        if label.label is not None:
            # An exclusion does not say which of several criteria failed.
            excluded = label.label == 0 and len(parts) > 1
            parts = dict.fromkeys(parts, NO_DECISION if excluded else label.label)
        parts |= {name: part for name, part in label.labels.items() if name in parts}
        all_met = all(part == 1 for part in parts.values())
        excluded &= label.label == 0 or not all_met
    if excluded or 0 in parts.values():
        return [0, *parts.values()]
    return [min(parts.values()), *parts.values()]


def parse_decision(value: object) -> int | None:
    """Return 1, 0, `NO_DECISION` for a retraction, or None for a blank or a "maybe".

    >>> [parse_decision(value) for value in ("Include", 0.0, True, " ", "retract")]
    [1, 0, 1, None, -1]
    """
    word = "" if value is None else str(value).strip().lower()
    if word not in _MEANINGS:
        raise InvalidRecordError(
            f"{value!r:.60} is no decision; write 1 or 0, yes or no, include or exclude, "
            f"or {RETRACT}"
        )
    return _MEANINGS[word]


def parse_label(record: Mapping[str, Any], criteria: Collection[str] | None = None) -> Label | None:
    """Check a decoded label record, or raise `InvalidRecordError`. None: it decides nothing.

    `criteria` are the task's, where they are known.
    """
    article_id, given = parse_id(record.get("id")), record.get("labels") or {}
    if not isinstance(given, dict):
        raise InvalidRecordError("wrong type: `labels` must be an object of criteria and decisions")
    if criteria is not None and (unknown := given.keys() - set(criteria)):
        raise InvalidRecordError(
            f"the task has no criterion {min(unknown)[:100]}, only {', '.join(criteria)}"
        )
    label = parse_decision(record.get("label"))
    labels = {name: one for name in given if (one := parse_decision(given[name])) is not None}
    if label == 1 and 0 in labels.values():
        raise InvalidRecordError("`label` says relevant, but `labels` says that a criterion fails")
    if label is None and not labels:
        return None
    reviewer = limited_text(record, "reviewer", MAX_REVIEWER_LENGTH)
    note = limited_text(record, "note", MAX_NOTE_LENGTH)
    rival = limited_text(record, "conflicts_with", MAX_ID_LENGTH) if label == NO_DECISION else ""
    if record.keys().isdisjoint(LOG_FIELDS):
        return Label(article_id, label, labels, reviewer, note, rival)
    key, informed = limited_text(record, "key", MAX_KEY_LENGTH), record.get("informed") is True
    undoes, claims = _keys(record, "undoes"), _keys(record, "claims")
    return Label(article_id, label, labels, reviewer, note, rival, key, undoes, claims, informed)


def label_record(label: Label) -> dict[str, Any]:
    """Return the record that `parse_label` would turn back into this label."""
    record: dict[str, Any] = msgspec.to_builtins(label)
    if label.label == NO_DECISION:
        record["label"] = RETRACT
    if label.labels:
        parts = label.labels.items()
        record["labels"] = {name: RETRACT if part == NO_DECISION else part for name, part in parts}
    return record


def _keys(record: Mapping[str, Any], name: str) -> tuple[str, ...]:
    try:
        return msgspec.convert(record.get(name) or (), Keys)
    except msgspec.ValidationError:
        raise InvalidRecordError(f"wrong type: `{name}` must be a list of labels' keys") from None


def limited_text(record: Mapping[str, Any], key: str, limit: int) -> str:
    """Return a record's field as text, or raise `InvalidRecordError`."""
    value = record.get(key)
    if isinstance(value, dict | list):
        raise InvalidRecordError(f"wrong type: `{key}` must be text")
    if len(text := "" if value is None else str(value).strip()) > limit:
        raise InvalidRecordError(f"`{key}` is longer than {limit:,} characters")
    return text
