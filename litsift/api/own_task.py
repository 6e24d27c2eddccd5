"""Where a collection finds its task: in the file that was last named, or in its own folder."""

from collections.abc import Collection
from pathlib import Path

import msgspec

from lfs import Task, built_in_tasks, load_task
from lfs.tasks.loading import python_files
from streams.errors import LitsiftError
from streams.storage.sqlite.archive import Archive

OWN_TASK = Path("task", "task.toml")


def task_source(archive: Archive) -> str:
    """Return the built-in name or the path of a collection's task, or "" if its file is gone."""
    with archive.reading():
        named = archive.embedded.task_source
    if named in built_in_tasks() or Path(named).is_file():
        return named
    own = archive.path.parent / OWN_TASK
    return str(own) if own.is_file() else ""


def remembered_task(archive: Archive, at_hand: Collection[str] = ()) -> Task:
    """Return the last task as its file now stands, or as stored if the file is gone.

    A folder may be someone else's, so Python in it runs only once its task file has been named.
    """
    source = task_source(archive)
    with archive.reading():
        spec, named = archive.required_task_version().spec, archive.embedded.task_source
    if source not in ("", named) and (files := python_files(Path(source))):
        raise LitsiftError(
            f"this collection came with Python LFs, in {', '.join(map(str, files))}; read them, "
            f"and if you trust them, name the task once with --task {source}"
        )
    if source:
        task = load_task(source)
    else:
        without_code = {name: lf for name, lf in spec.lfs.items() if not lf.code}
        task = Task(msgspec.structs.replace(spec, lfs=without_code), named)
    known = {*task.spec.lfs, *at_hand}
    if lost := [name for name, lf in spec.lfs.items() if lf.code and name not in known]:
        raise LitsiftError(
            f"the Python LF {lost[0]} is not at hand; pass it again, or name the task with "
            "--task to go on without it"
        )
    return task


def stored_source(task: Task, directory: Path) -> str:
    """Return what a collection remembers of its task. Its own file is found wherever it moves."""
    is_own = task.source == str((directory / OWN_TASK).resolve())
    return "" if is_own and not task.spec.python else task.source
