"""The opinions of several reviewers, as one record of a file holds them beside its decision."""

from collections.abc import Iterator, Sequence

from lfs import InvalidRecordError
from litsift.formats.entry import Fields
from streams.records.label import MAYBE, Entry, Label, folded, parse_decision, parse_label
from streams.records.opinions import identity


def unanimous(opinions: list[Fields]) -> Fields:
    """Return a record's decision fields. They have a `label` only if all opinions agree."""
    agreed = len({parse_decision(one["label"]) for one in opinions}) == 1
    return (opinions[-1] if agreed else {}) | {"opinions": opinions}


def decision_word(opinion: Fields) -> str:
    """Return an exported opinion as include, maybe or exclude."""
    return MAYBE if opinion.get(MAYBE) else "include" if opinion.get("label") else "exclude"


def opinion_labels(opinions: object, shared: Fields, criteria: Sequence[str]) -> Iterator[Label]:
    """Yield a label for each of a record's `opinions` that decides, with `shared` fields."""
    if not isinstance(opinions, list) or not all(isinstance(one, dict) for one in opinions):
        raise InvalidRecordError("wrong type: `opinions` must be a list of objects")
    for one in opinions:
        if label := parse_label(one | shared, criteria):
            yield label


def repeats(one: Label, other: Label, criteria: Sequence[str]) -> bool:
    """Tell whether two labels have the same reviewer, whole decision and note."""
    first, second = (folded([Entry(label, 0, "")], criteria)[0] for label in (one, other))
    return first == second and has_same_remark(one, other)


def has_same_remark(one: Label, other: Label) -> bool:
    """Tell whether two labels have the same reviewer and note, however these are spaced."""
    is_one_reviewer = identity(one.reviewer) == identity(other.reviewer)
    return is_one_reviewer and one.note.split() == other.note.split()
