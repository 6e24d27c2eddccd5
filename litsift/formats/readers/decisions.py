"""Finds a person's decision among a record's fields, wherever a user or a tool has put it."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import dropwhile
from typing import Any

from lfs import InvalidRecordError
from litsift.formats import notes
from litsift.formats.columns import ASREVIEW_COLUMN, BIOSIFT_CRITERIA, DECISION_COLUMNS
from litsift.formats.entry import Fields
from litsift.formats.opinions import unanimous
from litsift.formats.own_table import FULL_TEXT_FIELDS, whole_decision
from litsift.formats.vendor_fields import column_key
from streams.records.label import (
    ABSTRACT,
    FULL_TEXT,
    LOG_FIELDS,
    MAX_NOTE_LENGTH,
    MAYBE,
    NO_DECISION,
    NOT_RETRIEVED,
    RETRACT,
    Stage,
    is_maybe,
    means_not_retrieved,
    parse_decision,
    parse_stage,
)
from streams.records.opinions import CONSENSUS

_REVIEWER_COLUMNS = ("asreviewusername", "reviewer", "screener", "annotator", "rater", "reviewedby")
_NOTE_COLUMNS = ("asreviewnote", "note", "comment", "comments")
_REASON_COLUMNS = (
    *("reason", "reasons", "exclusionreason", "exclusionreasons", "reasonforexclusion"),
    *("reasonsforexclusion", "reasonexcluded"),
)
_STAGE_COLUMNS = ("stage", "screeningstage")
_NOTES_COLUMNS = ("screeningnotes", "notes")
# To Abstrackr, 0 is a maybe. Its other marks say that nobody has decided, or that people disagree.
_ABSTRACKR_VOTES = {"1": "include", "-1": "exclude", "\u22121": "exclude", "0": "maybe"}
# D and S are records that were deleted, alone or with their source.
_EPPI_FLAGS = {"I": "include", "E": "exclude", "D": "", "S": ""}


def decision_fields(
    fields: Mapping[str, Any], criteria: Sequence[str], stage: Stage = ABSTRACT
) -> Fields | None:
    """Return a label record but for its id, or None if no field is a place for a decision.

    The decision is at this `stage`, unless the record names one.

    >>> decision_fields({"Decision": "Exclude", "Screener": "AB"}, ["topic"])
    {'label': 0, 'labels': {}, 'reviewer': 'AB', 'note': None, 'stage': 'abstract', ...}
    """
    is_prediction = _is_prediction(fields)
    if isinstance(extra := fields.get("extra"), dict) and not is_prediction:
        fields = {**extra, **fields}
    keyed = {column_key(name): _with_point(value) for name, value in fields.items()}
    if is_prediction:
        keyed = {"label": None} | {key: value for key, value in keyed.items() if key != "relevant"}
    if "consensus" in keyed and not keyed.keys().isdisjoint(("internalid", "sourceid")):
        return _abstrackr_decision(fields) | {"stage": stage}
    for key in ("included", "include"):
        if isinstance(flag := keyed.get(key), str) and ("shorttitle" in keyed or flag in "IE"):
            keyed[key] = _EPPI_FLAGS.get(flag.upper(), flag)
    ours = notes.litsift_note(text := _notes_in(keyed))
    labels = _criteria_decisions(keyed, criteria) or _criteria_decisions(ours, ())
    columns = _decision_columns(keyed, criteria)
    # litsift's exports have the abstract's decision here, and the full text's apart.
    stage = ABSTRACT if is_prediction or ours else stage
    stage, reason = (
        parse_stage(_first(keyed, _STAGE_COLUMNS) or stage),
        _first(keyed, _REASON_COLUMNS),
    )
    found = {
        "label": _agreed(columns),
        "labels": labels,
        "reviewer": _first(keyed, _REVIEWER_COLUMNS) or ours.get("reviewer"),
        "note": _first(keyed, _NOTE_COLUMNS)
        or ours.get("note")
        or (reason if stage == ABSTRACT else None),
        "stage": stage,
        "reason": reason,
        MAYBE: any(map(is_maybe, columns.values())) or _maybe_mark(keyed, ours, is_prediction),
    }
    if (is_prediction or "labelled_at" in fields or ours) and (
        opinions := (ours or fields).get("opinions")
    ):
        found["opinions"] = opinions
    if found["label"] is None and (noted := notes.decision_in_notes(text)) is not None:
        found |= noted
    elif not (columns or labels or "opinions" in found):
        return None
    elif not (ours or ASREVIEW_COLUMN in keyed):
        found["note"] = found["note"] or text[:MAX_NOTE_LENGTH] or None
    if labels and (ours or f"label{column_key(next(iter(labels)))}" in keyed):
        # For ASReview's sake, an export spells out what the criteria imply.
        parsed = {name: parse_decision(value) for name, value in labels.items()}
        if found["label"] == whole_decision({"labels": parsed}, criteria):
            found["label"] = None
    if "labelled_from" in fields:
        found |= {name: fields[name] for name in LOG_FIELDS if name in fields}
    # In a file, -1 means unlabelled.
    return found | {"label": RETRACT} if found["label"] == NO_DECISION else found


def full_text_fields(fields: Mapping[str, Any]) -> Fields | None:
    """Return the full text's label record, if a record has one beside its abstract's.

    >>> full_text_fields({"Full-text decision": "no", "Full text reason": "Mice"})
    {'label': 'no', 'reason': 'Mice', 'stage': 'full_text'}
    """
    keyed = {column_key(name): value for name, value in fields.items()}
    ours = notes.litsift_note(_notes_in(keyed))
    if isinstance(own := ours.get(FULL_TEXT) or keyed.get("fulltext"), dict):
        return own | {"stage": FULL_TEXT} if ours or _is_prediction(fields) else None
    columns = {f"fulltext{column_key(name)}": name for name in FULL_TEXT_FIELDS}
    columns |= dict.fromkeys(("fulltextdecision", "fulltextincluded"), "label")
    columns |= {f"fulltext{key}": "reason" for key in _REASON_COLUMNS}
    if "label" not in (
        found := {columns[key]: one for key, one in keyed.items() if key in columns}
    ):
        return None
    if reason := found.get("reason") or _first(keyed, _REASON_COLUMNS):
        found["reason"] = reason
    return found | {"stage": FULL_TEXT}


def exported_at(fields: Mapping[str, Any]) -> int | None:
    """Return the time of the last label that litsift's export of a record showed, or 0 for none.

    None: the record is from no export of litsift's, or the time is gone.
    """
    notes_ = (str(value) for name, value in fields.items() if column_key(name) in _NOTES_COLUMNS)
    if isinstance(extra := fields.get("extra"), dict) and not _is_prediction(fields):
        return exported_at(extra)
    ours = notes.litsift_note("\n".join(notes_))
    if not (ours or _is_prediction(fields) or "labelled_at" in fields):
        return None
    try:
        given = (ours or fields).get("labelled_at")
        return round(1000 * datetime.fromisoformat(given.strip()).timestamp()) if given else 0
    except ValueError, AttributeError, OverflowError:
        return None


def _notes_in(keyed: Fields) -> str:
    return "\n".join(str(keyed[key]) for key in _NOTES_COLUMNS if keyed.get(key))


def _maybe_mark(keyed: Fields, ours: Fields, is_prediction: bool) -> object:
    """An export writes a maybe as 1, for other tools' sake, and marks it."""
    return ours.get(MAYBE) or keyed.get(MAYBE if is_prediction else "reviewmaybe")


def _is_prediction(fields: Mapping[str, Any]) -> bool:
    return "probability" in fields and fields.get("source", "") in ("model", "human", None)


def _abstrackr_decision(fields: Mapping[str, Any]) -> Fields:
    """Return the consensus, and the opinions in the screeners' columns that follow it."""
    names = list(dropwhile(lambda name: column_key(name) != "consensus", fields))
    remarks = [name for name in names if "notes (" in name.lower()]
    votes = {
        name: vote
        for name in names
        if (vote := _ABSTRACKR_VOTES.get(re.sub(r"[.,]0+$", "", str(fields[name]))))
        and name not in remarks
    }
    consensus = votes.pop(names[0], None)
    notes_of = {name: str(fields[name]) for name in remarks if fields[name]}
    opinions: list[Fields] = [
        {
            "label": vote,
            "reviewer": name,
            "note": "\n".join(text for key, text in notes_of.items() if key.endswith(f"({name})")),
        }
        for name, vote in votes.items()
    ]
    if consensus is None or set(votes.values()) == {consensus}:
        return unanimous(opinions)
    settled = {"label": consensus, "reviewer": CONSENSUS if votes else ""}
    return settled | {"note": "\n".join(notes_of.values()), "opinions": opinions}


def _decision_columns(keyed: Fields, criteria: Sequence[str]) -> Fields:
    if ASREVIEW_COLUMN in keyed and parse_decision(keyed[ASREVIEW_COLUMN]) is not None:
        return {ASREVIEW_COLUMN: keyed[ASREVIEW_COLUMN]}
    columns = {key: keyed[key] for key in (*DECISION_COLUMNS, ASREVIEW_COLUMN) if key in keyed}
    if not columns and len(criteria) == 1 and (key := column_key(criteria[0])) in keyed:
        return {key: keyed[key]}
    if keyed.keys() >= BIOSIFT_CRITERIA.keys() and set(criteria).isdisjoint(
        BIOSIFT_CRITERIA.values()
    ):
        # To a task without its criteria, BioSift's article is relevant if it meets all seven.
        seven = {key: parse_decision(keyed[key]) for key in BIOSIFT_CRITERIA}
        return columns or {"all": whole_decision({"labels": seven}, list(seven))}
    return columns


def _agreed(columns: Fields) -> int | str | None:
    """Return the decision that these columns agree on, if any of them holds one.

    A column such as "label" may hold something else. That is an error only if no other decides.
    """
    if any(map(means_not_retrieved, columns.values())):
        return NOT_RETRIEVED
    decisions, errors = dict[str, int | None](), list[InvalidRecordError]()
    for key, value in columns.items():
        try:
            decisions[key] = parse_decision(value)
        except InvalidRecordError as error:
            errors.append(error)
    made = {key: decision for key, decision in decisions.items() if decision is not None}
    if errors and not made:
        raise errors[0]
    if len(set(made.values())) > 1:
        raise InvalidRecordError(f"the columns {' and '.join(made)} disagree; keep only one")
    return next(iter(made.values()), None)


def _criteria_decisions(keyed: Fields, criteria: Sequence[str]) -> Fields:
    # A table's "Labels" column holds tags.
    if isinstance(given := keyed.get("labels"), dict):
        return given
    names = {key: name for key, name in BIOSIFT_CRITERIA.items() if name in criteria}
    for name in criteria if len(criteria) > 1 else ():
        names |= {column_key(name): name, f"label{column_key(name)}": name}
    return {name: keyed[key] for key, name in names.items() if key in keyed}


def _with_point(value: Any) -> Any:  # noqa: ANN401
    return value[0] if value in ("1,0", "0,0") else value


def _first(keyed: Fields, keys: Sequence[str]) -> object:
    return next((keyed[key] for key in keys if keyed.get(key)), None)
