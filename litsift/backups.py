"""Copies a collection with its task: to a folder as a backup, or to one file for a colleague."""

import json
import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import tomlkit

from lfs import built_in_tasks
from lfs.tasks.loading import python_files
from litsift.api.own_task import OWN_TASK, task_source
from streams.errors import LitsiftError
from streams.records.events import Attachment
from streams.storage.sqlite.archive import Archive
from streams.storage.sqlite.database import FILE_NAME

PROJECT_SUFFIX, PROJECT_FORMAT = ".litsift", 1
_MANIFEST = "litsift.json"
_SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")
# A new collection's file is mostly empty pages, and so packs far tighter than a full one.
_MAX_PACKING_RATIO, _ALWAYS_ALLOWED_BYTES, _MAX_FILES = 200, 100_000_000, 10_000
_OWNER_ONLY = 0o700

Place = str | os.PathLike[str]


def back_up(directory: Place, target: Place) -> list[str]:
    """Copy a collection while it is in use: to a new folder, or to one file named *.litsift.

    Returns the Python LFs that are left out, since no task file holds them.
    """
    source, target = Path(directory).resolve(), Path(target).resolve()
    if not (source / FILE_NAME).is_file():
        raise LitsiftError(f"{directory} holds no collection")
    if target.suffix.lower() != PROJECT_SUFFIX:
        with _new_folder(target) as copy:
            shutil.copymode(source, copy)
            for file in filter(Path.is_file, source.iterdir()):
                if not file.name.endswith(_SQLITE_COMPANIONS):
                    copy_file(file, copy / file.name)
            return _add_task(source, copy)
    if target.exists():
        raise LitsiftError(f"{target} exists; name a new file")
    with _scratch(target) as copy:
        # The page's files hold its token and personal links, which are no colleague's business.
        copy_file(source / FILE_NAME, copy / FILE_NAME)
        left_out = _add_task(source, copy)
        _detach(copy)
        _drop_detached_pdfs(copy)
        packed = copy.with_name(target.name)
        with zipfile.ZipFile(
            packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as project:
            project.writestr(_MANIFEST, json.dumps({"format": PROJECT_FORMAT}))
            for file in sorted(filter(Path.is_file, copy.rglob("*"))):
                project.write(file, file.relative_to(copy))
        packed.rename(target)
    return left_out


def restore(source: Place, directory: Place) -> list[Path]:
    """Make a new collection from a backup or a project file. None of its Python is run.

    Returns the Python files that it came with. They run once you name its task, `task/task.toml`.
    """
    target = Path(directory).resolve()
    if Path(source).is_dir():
        back_up(source, target)
    else:
        with _new_folder(target) as copy:
            _unpack(Path(source), copy)
            _detach(copy)
    with closing(Archive(target, create=False)) as archive:
        is_own = task_source(archive) == str(target / OWN_TASK)
    return python_files(target / OWN_TASK) if is_own else []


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


@contextmanager
def _scratch(target: Path) -> Iterator[Path]:
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
        (copy := Path(scratch, "copy")).mkdir(_OWNER_ONLY)
        yield copy


@contextmanager
def _new_folder(target: Path) -> Iterator[Path]:
    """Yield a folder that becomes the target whole, or not at all."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise LitsiftError(f"{target} exists and is not empty; name a new folder")
    with _scratch(target) as copy:
        yield copy
        if target.exists():
            target.rmdir()
        copy.rename(target)


def _add_task(source: Path, copy: Path) -> list[str]:
    """Put the task beside a collection's copy, and return the Python LFs that it lacks."""
    with closing(Archive(copy, create=False)) as archive:
        with archive.writing():
            if archive.damage():
                raise LitsiftError(f"{source / FILE_NAME} is damaged; `litsift verify` says how")
            if archive.embedded.task_source == str(source / OWN_TASK):
                archive.embedded.task_source = ""
            spec = archive.required_task_version().spec
        named = archive.embedded.task_source
    if named not in built_in_tasks() and Path(named).is_file():
        _copy_task(Path(named), copy / OWN_TASK)
    elif (source / OWN_TASK).is_file():
        # This task may be someone else's, so no path in it is followed.
        shutil.copytree(source / OWN_TASK.parent, copy / OWN_TASK.parent)
    code = "".join(
        one.read_text("utf-8", "replace") for one in copy.glob(f"{OWN_TASK.parent}/*.py")
    )
    return [name for name, lf in spec.lfs.items() if lf.code and name not in code]


def _copy_task(task: Path, copy: Path) -> None:
    """Copy a task file with its Python files and its models' folders, and point it to them."""
    copy.parent.mkdir()
    has_python = bool(python_files(task))
    document, taken = tomlkit.parse(task.read_text("utf-8-sig")), {copy.name: task}

    def brought_along(named: str) -> str:
        path = (task.parent / named).resolve()
        name = path.name if taken.get(path.name, path) == path else f"{len(taken)}-{path.name}"
        if taken.setdefault(name, path) and not (beside := copy.parent / name).exists():
            (shutil.copytree if path.is_dir() else shutil.copyfile)(path, beside)
        return name

    # A task's name is by default its file's.
    if "name" not in document and "extends" not in document:
        document["name"] = task.stem
    if has_python:
        document["python"] = list(map(brought_along, document.unwrap()["python"]))
    for lf in document.get("lfs", {}).values():
        if "ask" not in lf and lf.get("model") and (task.parent / lf["model"]).is_dir():
            lf["model"] = brought_along(lf["model"])
    copy.write_text(tomlkit.dumps(document), "utf-8")


def _detach(copy: Path) -> None:
    """Make a collection stand by itself, with no tie to a prefix or to another machine's files."""
    with closing(Archive(copy, create=False)) as archive, archive.writing():
        if damage := archive.damage():
            raise LitsiftError(f"the project is damaged: {damage[0].rpartition(': ')[2]}")
        archive.forget("prefix")
        if archive.embedded.task_source not in built_in_tasks():
            archive.embedded.task_source = ""


def _drop_detached_pdfs(copy: Path) -> None:
    """A PDF that was attached by mistake must not travel with the project."""
    with closing(Archive(copy, create=False)) as archive:
        with archive.writing():
            in_use = {one.id: one.digest for one in archive.events(Attachment)}.values()
            archive.drop_files(unused := set(archive.file_digests()).difference(in_use))
        if unused:
            archive.compact()


def _unpack(file: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(file) as project:
            members = project.infolist()
            allowed = _ALWAYS_ALLOWED_BYTES + _MAX_PACKING_RATIO * file.stat().st_size
            if sum(one.file_size for one in members) > allowed or len(members) > _MAX_FILES:
                raise LitsiftError(f"{file} unpacks to far more than any project does")
            if (found := json.loads(project.read(_MANIFEST))["format"]) != PROJECT_FORMAT:
                raise LitsiftError(f"{file} has format {found!r:.20}; upgrade litsift")
            own = (one for one in members if one.filename.startswith(f"{OWN_TASK.parent}/"))
            project.extractall(folder, [project.getinfo(FILE_NAME), *own])
    except zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError:
        raise LitsiftError(f"{file} was not made by `litsift backup`, or is damaged") from None
