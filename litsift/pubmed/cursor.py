"""How far a search has been followed: a small JSON file."""

import os
from datetime import date
from pathlib import Path

import msgspec

from litsift.formats.writers.export import opened_whole
from streams.errors import LitsiftError

FORMAT = 1


class Cursor(msgspec.Struct):
    """Every hit that arrived from `first_day` to `arrived_through` has been stored.

    Revisions are stored up to `revised_through`. `recent` has a hash of each article that the
    next poll may see again. `unfetched` and `without_entities` have the PMIDs to ask for again,
    each with the day on which it was first missed. The user has `accepted` that PubMed drops
    some terms of the query.
    """

    query: str
    first_day: date
    arrived_through: date | None = None
    revised_through: date | None = None
    entities_asked: date | None = None
    recent: dict[str, str] = {}
    unfetched: dict[str, date] = {}
    without_entities: dict[str, date] = {}
    accepted: list[str] = []
    format: int = FORMAT


class _Version(msgspec.Struct):
    format: int


def load_cursor(path: Path, query: str) -> Cursor | None:
    """Return the stored cursor, if there is one."""
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return None
    try:
        if (version := msgspec.json.decode(data, type=_Version).format) != FORMAT:
            raise LitsiftError(f"{path} has format {version}; this litsift reads {FORMAT}")
        cursor = msgspec.json.decode(data, type=Cursor)
    except msgspec.DecodeError as error:
        raise LitsiftError(
            f"{path} is no cursor, or is damaged ({error}); delete it to fetch all hits again"
        ) from None
    if cursor.query != query:
        raise LitsiftError(f"{path} is the cursor of another query: {cursor.query[:200]}")
    return cursor


def save_cursor(path: Path, cursor: Cursor) -> None:
    """Replace the stored cursor whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with opened_whole(path) as file:
        file.write(msgspec.json.encode(cursor))
        file.flush()
        os.fsync(file.fileno())
