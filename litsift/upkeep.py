"""Looks after a collection's folder: checks it, backs it up and restores it."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from itertools import compress
from pathlib import Path

from streams.errors import LitsiftError
from streams.records.opinions import decisions_of
from streams.state.agreement_sums import AgreementSums
from streams.storage.sqlite.archive import Archive
from streams.storage.sqlite.database import FILE_NAME

_SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")


def verify(directory: str | os.PathLike[str]) -> list[str]:
    """Return what is wrong with a collection: nothing, if its sums equal a recount."""
    with closing(Archive(Path(directory), create=False)) as archive, archive.reading():
        return archive.damage() or list(_disagreements(archive))


def _disagreements(archive: Archive) -> Iterator[str]:
    task_version = archive.required_task_version()
    stored, recounted = archive.totals(task_version), AgreementSums.from_bytes(None, task_version)
    without_text = 0
    for states in archive.all_states(task_version):
        recounted += AgreementSums.of(states, task_version)
        present = set(compress(states.ids, states.present.tolist()))
        without_text += len(present - archive.versions(present).keys())
    if without_text:
        yield f"{archive.path} has no text for {without_text:,} of its articles"
    if stored.digest(learned_too=True) != recounted.digest(learned_too=True):
        yield (
            f"the sums of {archive.path}, over {stored.articles:,} articles, differ from a "
            f"recount of {recounted.articles:,}"
        )
    logs = archive.labels(archive.first_labelled())
    states = archive.states(logs, task_version)
    for article_id, decisions in zip(states.ids, states.decisions.tolist(), strict=True):
        if decisions != decisions_of(logs[article_id], list(task_version.columns)):
            yield f"the decision on {article_id} is not what its labels say"


def back_up(directory: str | os.PathLike[str], target: str | os.PathLike[str]) -> None:
    """Copy a collection to a new folder, whole or not at all, while it is in use."""
    source, target = Path(directory).resolve(), Path(target).resolve()
    if not (source / FILE_NAME).is_file():
        raise LitsiftError(f"{directory} holds no collection")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise LitsiftError(f"{target} exists and is not empty; name a new folder")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
        (copy := Path(scratch, "copy")).mkdir()
        shutil.copymode(source, copy)
        for file in filter(Path.is_file, source.iterdir()):
            if not file.name.endswith(_SQLITE_COMPANIONS):
                copy_file(file, copy / file.name)
        with closing(Archive(copy, create=False)) as archive, archive.reading():
            if archive.damage():
                raise LitsiftError(f"{source / FILE_NAME} is damaged; `litsift verify` says how")
        if target.exists():
            target.rmdir()
        copy.rename(target)


def copy_file(file: Path, copy: Path) -> None:
    """Copy one of a collection's files while it is in use."""
    if file.suffix == ".sqlite":
        try:
            # Unlike a copy of the bytes, this is the database at one moment, with its log.
            with closing(sqlite3.connect(file)) as old, closing(sqlite3.connect(copy)) as new:
                old.backup(new)
        except sqlite3.DatabaseError as error:
            raise LitsiftError(f"cannot copy {file}: {error}") from error
    else:
        shutil.copyfile(file, copy)
    shutil.copymode(file, copy)


def served_prefix(directory: str | os.PathLike[str]) -> str | None:
    """Return the prefix that a folder is a view of, if any."""
    with closing(Archive(Path(directory), create=False)) as archive, archive.reading():
        return archive.view.prefix or None
