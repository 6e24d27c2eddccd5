"""Reads an ASReview project, of version 1, 2 or 3: its data set, with its decisions."""

import json
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from litsift.formats.entry import Entry, Fields, UnreadableFileError
from litsift.formats.readers.layout import Layout

_COLUMNS = ("title", "abstract", "authors", "keywords", "year", "doi", "url")
_DATABASES = ("results.db", "data_store.db", "reviews/*/results.db", "reviews/*/results.sql")


def is_project(archive: zipfile.ZipFile) -> bool:
    """Tell whether an archive is an ASReview project."""
    names = archive.namelist()
    return "project.json" in names and any(one.startswith("data/") for one in names)


def is_asreview_project(path: Path) -> bool:
    """Tell whether a file is an ASReview project."""
    try:
        with zipfile.ZipFile(path) as archive:
            return is_project(archive)
    except zipfile.BadZipFile, OSError, ValueError, NotImplementedError:
        return False


def read_project(
    archive: zipfile.ZipFile, read: Callable[[str], Iterator[Entry]], *, labels: bool
) -> Iterator[Entry]:
    """Yield the records in the data set's order, or for `labels` in the order of reading.

    `read` reads the archive's files whose names start with some text.
    """
    entries = list(read("data/"))
    tables = _tables(archive)
    if records := tables.get("record"):
        records.sort(key=lambda row: row["dataset_row"])
        if len(records) != len(entries):
            # ASReview's own table has fewer fields, but is sure to match its decisions.
            entries = list(map(_entry_of, records))
    elif len(records := tables.get("record_table", [])) not in (0, len(entries)):
        raise UnreadableFileError("its decisions do not fit its data set; export it as CSV instead")
    places = {row["record_id"]: at for at, row in enumerate(records)}
    decided = {
        places[row["record_id"]]: _decision(row)
        for row in tables.get("results", ())
        if row["label"] in (0, 1) and row["record_id"] in places
    }
    order = dict.fromkeys((*(decided if labels else ()), *range(len(entries))))
    # A column of the data set holds what was known before, and not what was decided in ASReview.
    return (entries[at]._replace(decided=decided.get(at, {"label": None})) for at in order)


def _tables(archive: zipfile.ZipFile) -> dict[str, list[Fields]]:
    tables: dict[str, list[Fields]] = {}
    names = [one for one in archive.namelist() if any(fnmatch(one, kind) for kind in _DATABASES)]
    try:
        for name in names:
            with tempfile.TemporaryDirectory(prefix="litsift-") as folder:
                with archive.open(name) as packed, Path(folder, "db").open("wb") as file:
                    shutil.copyfileobj(packed, file)
                tables = _tables_in(Path(folder, "db")) | tables
    except (sqlite3.Error, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise UnreadableFileError(f"the ASReview project is damaged: {error}") from None
    return tables


def _tables_in(path: Path) -> dict[str, list[Fields]]:
    needed = {
        "record": ", ".join(("record_id", "dataset_row", *_COLUMNS)),
        "record_table": "record_id",
        "results": "*, record_id, label",
    }
    with closing(sqlite3.connect(path)) as file:
        file.row_factory = sqlite3.Row
        held = {
            name for (name,) in file.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        }
        return {
            name: list(map(dict, file.execute(f"SELECT {columns} FROM {name} ORDER BY rowid")))  # noqa: S608
            for name, columns in needed.items()
            if name in held
        }


def _entry_of(row: Fields) -> Entry:
    cells = [
        "; ".join(map(str, _listed(row[name])))
        if name in ("authors", "keywords")
        else str(row[name] or "")
        for name in _COLUMNS
    ]
    return Layout(_COLUMNS, "").entry(f"record {row['record_id']}", cells, cells[0]).checked()


def _decision(row: Fields) -> Fields:
    tags = [
        str(tag.get("label"))
        for group in _listed(row.get("tags"))
        if isinstance(group, dict) and isinstance(group.get("values"), list)
        for tag in group["values"]
        if isinstance(tag, dict) and tag.get("checked")
    ]
    parts = row.get("note") or row.get("notes"), tags and f"Tags: {', '.join(tags)}"
    return {"label": row["label"], "note": "\n".join(map(str, filter(None, parts)))}


def _listed(text: object) -> list[Any]:
    try:
        return found if isinstance(found := json.loads(str(text)), list) else []
    except ValueError, RecursionError:
        return []
