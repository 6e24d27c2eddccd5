"""What people do in a review beside deciding: tags, study links, PDFs, settings and rounds.

Like labels, events are only ever appended. An `Undo` takes one back.
"""

import time
from typing import Any, Literal
from uuid import uuid4

import msgspec

from streams.records.label import Stage

EVENT_FORMAT = 1


def now_ms() -> int:
    """Return the present time in milliseconds, as all logs keep it."""
    return time.time_ns() // 1_000_000


class _Event(msgspec.Struct, frozen=True, kw_only=True, tag=True, tag_field="event"):
    """`time` is in milliseconds. An event that repeats a `key` counts once."""

    key: str = msgspec.field(default_factory=lambda: uuid4().hex)
    time: int = msgspec.field(default_factory=now_ms)
    reviewer: str = ""


class Settings(_Event, frozen=True):
    """Changes the settings that it names, and leaves the others."""

    double_abstract: bool | None = None
    double_full_text: bool | None = None
    reasons: tuple[str, ...] | None = None
    known: tuple[str, ...] | None = None


class Tagging(_Event, frozen=True):
    """Puts a tag on some articles, or takes it off."""

    ids: tuple[str, ...]
    tag: str
    removed: bool = False
    in_bulk: bool = False


class BulkDecision(_Event, frozen=True):
    """Describes the labels that have its key in `bulk`."""

    stage: Stage
    decision: str
    articles: int
    conditions: str


class StudyLink(_Event, frozen=True):
    """Says that articles report one study or different ones, or takes them out of their study."""

    ids: tuple[str, ...]
    answer: Literal["link", "different", "unlink"]


class Attachment(_Event, frozen=True):
    """Gives an article the PDF with this SHA-256 `digest`, or without one takes its PDF away."""

    id: str
    digest: str = ""
    name: str = ""
    pages: int = 0
    size: int = 0


class Stop(_Event, frozen=True):
    """Ends the screening of the abstracts that have arrived so far."""


class RoundClosed(_Event, frozen=True):
    """Ends a round, and keeps its flow, its methods and the reports included by then.

    It has `passed` if the stopping test allowed its screening to end.
    """

    passed: bool
    flow: dict[str, Any]
    methods: str
    included: tuple[str, ...]


class Undo(_Event, frozen=True):
    """Takes back the event with a key."""

    undoes: str


Event = Settings | Tagging | BulkDecision | StudyLink | Attachment | Stop | RoundClosed | Undo

encode_event = msgspec.json.Encoder().encode
decode_event = msgspec.json.Decoder[Event](Event).decode


class FilePart(msgspec.Struct, frozen=True):
    """A piece of an attached file. The pieces are numbered from 0."""

    digest: str
    number: int
    data: bytes
