"""Writes predictions, with their articles, as JSON Lines or CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import IO

import orjson

from streams.scoring import Record

_COLUMNS = (
    "id",
    "relevant",
    "probability",
    "uncertainty",
    "source",
    "title",
    "abstract",
    "authors",
    "journal",
    "date",
    "doi",
    "mesh",
    "publication_types",
    "keywords",
    "topics",
    "revision",
    "imported_from",
    "imported_at",
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def write_jsonl(records: Iterable[Record], output: IO[bytes]) -> None:
    """Write one JSON object on each line."""
    output.writelines(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)


def write_csv(
    records: Iterable[Record],
    output: IO[bytes],
    criteria: Sequence[str],
    lfs: Sequence[str],
    extras: Sequence[str],
) -> None:
    """Write a row for each record: fixed columns, criteria, votes, then the user's fields."""
    text = io.TextIOWrapper(output, "utf-8", newline="")
    writer = csv.writer(text)
    criteria = criteria if len(criteria) > 1 else ()
    groups = (("criterion", criteria), ("vote", lfs), ("extra", extras))
    writer.writerow([*_COLUMNS, *(f"{group}.{name}" for group, names in groups for name in names)])
    for record in records:
        extra = record.get("extra", {})
        writer.writerow(
            [
                *map(_cell, map(record.get, _COLUMNS)),
                *(record["criteria"][name]["probability"] for name in criteria),
                *record["votes"].values(),
                *map(_cell, map(extra.get, extras)),
            ]
        )
    text.detach()


def _cell(value: object) -> object:
    if value is None or type(value) in (float, int):
        return value
    if isinstance(value, str):
        text = value
    elif isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        text = "; ".join(value)
    else:
        text = orjson.dumps(value).decode()
    # A spreadsheet would run such text as a formula. The apostrophe marks it as text.
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
