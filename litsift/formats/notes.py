"""What ASReview, Rayyan and litsift keep in a citation's notes, where every tool passes it on."""

import json
import re
from contextlib import suppress
from typing import Any

import orjson

from lfs import InvalidRecordError
from lfs.plain import plain_text
from litsift.formats.columns import named_fields
from litsift.formats.entry import Fields
from litsift.formats.opinions import decision_word, unanimous
from streams.records.label import parse_decision

NOTE_FORMAT = 1
ASREVIEW_NOTES = {1: "ASReview_relevant", 0: "ASReview_irrelevant", None: "ASReview_not_seen"}

_OUR_START = 'litsift: {"format":'
_OURS = re.compile(r'(?:<p>)?litsift: \{"format":.*?"end":true\}(?:</p>)?', re.S)
# Zotero takes a note for HTML, some tools break lines at more than a line feed or drop spaces, and
# screening tools would find their marks in the user's text. So each of these has its end escaped.
_ESCAPES = [
    (sign, f"{sign[:-1]}\\u{ord(sign[-1]):04x}")
    for sign in (*"<>&\x85\u2028\u2029\ufffe\uffff", "  ", "ASReview_", "RAYYAN-", "Exclusion ")
]
_ASREVIEW = re.compile("|".join(ASREVIEW_NOTES.values()))
_ASREVIEW_FIELD = re.compile(r'asreview_(note|user_name): ("(?:[^"\\]|\\.)*")')
_RAYYAN = re.compile(r"RAYYAN-INCLUSION: *\{([^{}]*)\}")
_RAYYAN_VOTE = re.compile(r'"([^"]*)" *(?:=>|:) *"([^"]*)"')
_RAYYAN_REASONS = re.compile(r"RAYYAN-EXCLUSION-REASONS: *([^|\n]*)")
_COVIDENCE_REASON = re.compile(r"Exclusion reason: *([^;\n]*)")
_ANY_MARK = re.compile(r"(?i:asreview_)|RAYYAN-|litsift: \{")
_TOOLS_TEXT = re.compile(r"ASReview_[a-z_]+\.?|asreview_\w+: .*|(?:RAYYAN-[A-Z-]+|USER-NOTES): .*")


def make_litsift_note(fields: Fields) -> str:
    """Return one line that holds what a format has no place for."""
    text = orjson.dumps({"format": NOTE_FORMAT, **fields, "end": True}).decode()
    for sign, escaped in _ESCAPES:
        text = text.replace(sign, escaped)
    return f"litsift: {text}"


def litsift_note(notes: str) -> Fields:
    """Return what `make_litsift_note` put in these notes, if anything."""
    if (start := notes.find(_OUR_START)) < 0:
        return {}
    try:
        fields: Fields = json.JSONDecoder(strict=False).raw_decode(notes, notes.find("{", start))[0]
    except ValueError, RecursionError:
        raise InvalidRecordError(
            "litsift's note in this record is damaged; export the record again, or delete the note"
        ) from None
    if fields["format"] != NOTE_FORMAT:
        raise InvalidRecordError("a newer litsift wrote this record; upgrade to read it")
    return fields


def readable_notes(ours: Fields) -> list[str]:
    """Return the notes that an export shows beside litsift's: the record's, then the reviewer's.

    They have no tool's marks, which would be taken for a decision.
    """
    extra = kept if isinstance(kept := ours.get("extra"), dict) else {}
    texts = [named_fields(extra).get("notes", ""), str(ours.get("note") or "")]
    if isinstance(opinions := ours.get("opinions"), list) and len(opinions) > 1:
        texts += (_opinion(one) for one in opinions if isinstance(one, dict))
    lines = (" ".join(without_decisions(_OURS.sub("", text)).split()) for text in texts if text)
    return [line for line in lines if line and not _ANY_MARK.search(line)]


def _opinion(fields: Fields) -> str:
    verdict = decision_word(fields)
    return f"{fields.get('reviewer')}: {verdict}. {fields.get('note') or ''}"


def added_keywords(keywords: list[str], ours: Fields) -> list[str]:
    """Return the keywords that were added after the export, if the note has those before it."""
    lists = ours.get("keywords"), ours.get("mesh", [])
    if not all(isinstance(one, list) for one in lists):
        return []
    exported = [plain_text(str(term).replace("\xa0", " ")) for one in lists for term in one or ()]
    # Tools split and join a list of keywords at commas or semicolons.
    known = {word for term in exported for word in re.findall(r"\w+", term)}
    return [one for one in keywords if not known.issuperset(re.findall(r"\w+", one))]


def with_restored_extras(extra: Fields, ours: Fields) -> Fields:
    """Return the user's fields as they were exported, with the notes that were added since."""
    restored = dict(kept) if isinstance(kept := ours.get("extra"), dict) else {}
    added = (_OURS.sub("", value) for value in extra.values() if _OUR_START in str(value))
    exported = readable_notes(ours)
    lines = (line for line in "\n".join(added).split("\n") if line.strip() not in exported)
    if since := "\n".join(lines).replace(ASREVIEW_NOTES[None], "").strip("\n ;|"):
        restored["screening_notes"] = since
    return restored


def without_decisions(notes: str) -> str:
    """Return notes without what screening tools have added."""
    return _TOOLS_TEXT.sub("", notes).strip("\n |")


def decision_in_notes(notes: str) -> dict[str, Any] | None:
    """Return the fields of a label record, or None if no screening tool has marked these notes.

    >>> decision_in_notes('RAYYAN-INCLUSION: {"A"=>"Excluded"} | RAYYAN-EXCLUSION-REASONS: mice')
    {'label': 'Excluded', 'reviewer': 'A', 'note': 'mice', 'opinions': [...]}
    """
    if (rayyan := _RAYYAN.search(notes)) and (votes := dict(_RAYYAN_VOTE.findall(rayyan[1]))):
        reasons = given[1].strip() if (given := _RAYYAN_REASONS.search(notes)) else ""
        return unanimous(
            [
                {"label": vote, "reviewer": name, "note": reasons * (parse_decision(vote) == 0)}
                for name, vote in votes.items()
            ]
        )
    if asreview := _ASREVIEW.search(notes):
        label = next(label for label, mark in ASREVIEW_NOTES.items() if mark == asreview[0])
        found: dict[str, Any] = {"label": label}
        for name, value in _ASREVIEW_FIELD.findall(notes):
            with suppress(ValueError):
                found["note" if name == "note" else "reviewer"] = json.loads(value)
        return found
    if covidence := _COVIDENCE_REASON.search(notes):
        return {"label": 0, "note": covidence[1]}
    return {} if "RAYYAN-" in notes else None
