"""The opinions of several reviewers, as one record of a file holds them beside its decision."""

from collections.abc import Iterator, Sequence

from lfs import InvalidRecordError
from litsift.formats.entry import Fields
from streams.records.label import Entry, Label, folded, parse_decision, parse_label
from streams.records.opinions import identity


def unanimous(opinions: list[Fields]) -> Fields:
    """Return a record's decision fields. They have a `label` only if all opinions agree."""
    agreed = len({parse_decision(one["label"]) for one in opinions}) == 1
    return (opinions[-1] if agreed else {}) | {"opinions": opinions}


def opinion_labels(
    opinions: object, article_id: object, criteria: Sequence[str]
) -> Iterator[Label]:
    """Yield a label for each of a record's `opinions` that decides something."""
    if not isinstance(opinions, list) or not all(isinstance(one, dict) for one in opinions):
        raise InvalidRecordError("wrong type: `opinions` must be a list of objects")
    for one in opinions:
        if label := parse_label(one | {"id": article_id}, criteria):
            yield label


def repeats(one: Label, other: Label, criteria: Sequence[str]) -> bool:
    """Tell whether two labels have the same reviewer, whole decision and note."""
    first, second = (
        (identity(label.reviewer), folded([Entry(label, 0, "")], criteria)[0], label.note.split())
        for label in (one, other)
    )
    return first == second
