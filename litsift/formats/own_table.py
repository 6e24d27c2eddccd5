"""litsift's own table, as CSV and xlsx: the row of a record, and the record of such a row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from litsift.formats.columns import named_fields
from litsift.formats.dates import iso_date
from litsift.formats.entry import Fields
from litsift.formats.locators import with_locators
from litsift.formats.opinions import decision_word
from litsift.formats.readers.citation import LIST_FIELDS
from litsift.formats.values import as_typed
from litsift.formats.vendor_fields import column_key
from streams.records.label import MAYBE, NO_DECISION, Topics, on_any_topic
from streams.records.opinions import identity

_COLUMNS = (
    *("id", "relevant", "probability", "uncertainty", "source", "title", "abstract", "authors"),
    *("journal", "date", "doi", "mesh", "publication_types", "keywords", "topics", "revision"),
    *("imported_from", "imported_at"),
)
# ASReview reads `year` and `label`, and fails on a column that is named `duplicate_of`.
_ADDED_COLUMNS = ("year", "duplicate_of_id", "label", "reviewer", "note", "labelled_at")
_TEXT_FIELDS = ("title", "abstract", "journal", "date", "doi")
_DECISION_FIELDS = ("label", "reviewer", "note")
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")
_OUR_KEYS = {
    column_key(name): name for name in (*_COLUMNS, *_ADDED_COLUMNS, "conflict", "relevant_to")
}
CUT_MARK = " [cut at a cell's limit]"
FULL_TEXT_FIELDS = ("label", "reason", "reviewer", "note", "labelled_at")
_REVIEW_COLUMNS = (
    *("review.maybe", "review.tags", "review.study"),
    *(f"full_text.{name}" for name in (*FULL_TEXT_FIELDS, "opinions")),
)
_OPINION_GROUPS = {"opinion": "label", "opinion_note": "note"}


class Columns(NamedTuple):
    """The names that a collection adds to a table's header. `reviewers` is empty for one alone.

    `lfs` has what follows each name in its heading.
    A table has the columns for full texts, maybes, tags and studies only `with_review`.
    """

    criteria: Sequence[str]
    lfs: Mapping[str, str]
    extras: Sequence[str]
    reviewers: Sequence[str]
    with_review: bool = False


def whole_decision(record: Mapping[str, Any], criteria: Sequence[str]) -> int | None:
    """Return what a person's decisions say of the article as a whole, if they settle it."""
    label: int | None = record.get("label")
    if label is not None or not (labels := record.get("labels")):
        return label
    if isinstance(criteria, Topics):
        parts = map(labels.get, criteria)
        whole = on_any_topic([NO_DECISION if part is None else part for part in parts])
        return None if whole == NO_DECISION or record.get("conflict") else whole
    if 0 in labels.values():
        return 0
    return 1 if all(labels.get(name) == 1 for name in criteria) else None


def table_rows(records: Iterable[Fields], columns: Columns) -> Iterator[list[Any]]:
    """Yield the header, then a row of text, numbers, booleans and Nones for each record."""
    criteria, lfs, extras, reviewers, with_review = columns
    several = criteria if len(criteria) > 1 else ()
    has_topics = isinstance(criteria, Topics)
    votes = [name + mark for name, mark in lfs.items()]
    groups = (("criterion", several), ("vote", votes), ("extra", extras))
    yield [
        *_COLUMNS,
        *(f"{group}.{name}" for group, names in groups for name in names),
        *_ADDED_COLUMNS,
        *(f"label.{name}" for name in several),
        *["relevant_to"] * has_topics,
        *["conflict"] * bool(reviewers),
        *(f"{group}.{name}" for name in reviewers for group in _OPINION_GROUPS),
        *_REVIEW_COLUMNS * with_review,
    ]
    for record in records:
        results, year = record.get("criteria") or {}, iso_date(record.get("date", "")[:100])[:4]
        joined = {name: "; ".join(record[name]) for name in LIST_FIELDS if name in record}
        yield [
            *map((record | joined if joined else record).get, _COLUMNS),
            *((results.get(name) or {}).get("probability") for name in several),
            *map((record.get("votes") or {}).get, lfs),
            *map(_cell, map(record.get("extra", {}).get, extras)),
            int(year) if year else None,
            record.get("duplicate_of"),
            whole_decision(record, criteria),
            *map(record.get, ("reviewer", "note", "labelled_at")),
            *map((record.get("labels") or {}).get, several),
            *[_cell(record.get("relevant_to"))] * has_topics,
            *(_opinion_cells(record, reviewers) if reviewers else ()),
            *(_review_cells(record) if with_review else ()),
        ]


def _opinion_cells(record: Fields, reviewers: Sequence[str]) -> Iterator[object]:
    yield record.get("conflict")
    opinions = {identity(one["reviewer"]): one for one in record.get("opinions", ())}
    for name in reviewers:
        own = opinions.get(identity(name), {})
        yield from (MAYBE if own.get(MAYBE) else own.get("label"), own.get("note"))


def _review_cells(record: Fields) -> Iterator[object]:
    yield from (record.get(MAYBE), _cell(record.get("tags")), record.get("study"))
    full_text = record.get("full_text", {})
    yield from map(full_text.get, FULL_TEXT_FIELDS)
    yield "; ".join(
        " ".join(
            filter(
                None, (f"{one['reviewer']}: {decision_word(one)}", one.get("reason"), one["note"])
            )
        )
        for one in full_text.get("opinions", ())
    )


def guarded(text: str) -> str:
    """Mark text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def is_own_header(keys: Iterable[str]) -> bool:
    """Whether litsift wrote this table, even if columns have been taken out since."""
    found = set(keys)
    marks = found & {"probability", "uncertainty", "source", "importedfrom", "labelledat"}
    ours = len(marks) > 1 or ("relevant" in found and bool(marks - {"source"}))
    return "id" in found and ours


def own_record(row: Mapping[str, str], day_first: bool | None) -> tuple[Fields, Fields]:
    """Return a row's article, and the cells that may hold a person's decision."""
    record: Fields = {"extra": {}}
    decided: Fields = {"label": ""}
    opinions: dict[str, Fields] = {}
    for heading, cell in row.items():
        group, name = _meaning(heading)
        text = cell[1:] if cell[:1] == "'" and guarded(cell[1:]) == cell else cell
        # Without its mark, a cut text is the start of the whole one, and so never replaces it.
        text = text.removesuffix(CUT_MARK)
        if group in ("decided", "review") or (group, name) == ("prediction", "labelled_at"):
            decided[name] = text
        if not text.strip():
            continue
        if group in _OPINION_GROUPS:
            opinions.setdefault(name, {"reviewer": name})[_OPINION_GROUPS[group]] = text
        elif group == "extra" or (group == "decided" and name not in _DECISION_FIELDS):
            record["extra"][name] = text
        elif group == "article":
            record[name] = text.split("; ") if name in LIST_FIELDS else text
    record["id"] = as_typed(record.get("id", "").strip())
    if date := record.get("date"):
        # A spreadsheet respells the dates of a file that it saves.
        record["date"] = iso_date(date[:100], day_first=day_first) or date
    with_locators(record["extra"], named_fields(record["extra"]))
    if decided["label"].strip():
        record["extra"].setdefault("label", decided["label"])
    return record, decided | ({"opinions": list(opinions.values())} if opinions else {})


@lru_cache(maxsize=1 << 12)
def _meaning(heading: str) -> tuple[str, str]:
    if heading.lower() in _REVIEW_COLUMNS:
        return "review", heading
    group, dot, name = heading.partition(".")
    if dot and group.lower() in ("extra", "vote", "criterion", *_OPINION_GROUPS):
        return group.lower(), name
    name = _OUR_KEYS.get(column_key(heading), "")
    if name in ("id", *_TEXT_FIELDS, *LIST_FIELDS):
        return "article", name
    # A column that is not ours was added by the user, or by a screening tool.
    return (
        ("prediction", name)
        if name not in ("", *_DECISION_FIELDS)
        else ("decided", name or heading)
    )


def _cell(value: object) -> object:
    if value is None or type(value) in (str, float, int):
        return value
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return "; ".join(value)
    return orjson.dumps(value).decode()
