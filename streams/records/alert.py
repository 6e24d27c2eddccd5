"""The alert record."""

from typing import Annotated, Literal

import msgspec
import orjson
from msgspec import Meta, Struct

from lfs.article import MAX_ID_LENGTH
from streams.records.article import MAX_REVISION
from streams.records.lf_output import MAX_TITLE_LENGTH
from streams.steps.score import Record

_Share = Annotated[float, Meta(ge=0, le=1)]


class Alert(Struct):
    """An article that is worth a person's time. Its `id`, `revision` and `kind` tell a repeat."""

    id: Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]
    revision: Annotated[int, Meta(ge=0, lt=MAX_REVISION)]
    task: str
    title: Annotated[str, Meta(max_length=MAX_TITLE_LENGTH)]
    probability: _Share
    priority: _Share
    kind: Literal["uncertain", "audit", "retracted"]
    reason: str
    distance: float
    spread: float
    chance: _Share | None = None


def checked_alert(data: bytes | None) -> Record | None:
    """Return the alert that these bytes hold, or None if they hold anything else."""
    try:
        checked = msgspec.json.decode(data or b"", type=Alert)
        record: Record = orjson.loads(data or b"")
    except (ValueError, RecursionError):
        return None
    return record if checked.kind != "audit" or checked.chance else None
