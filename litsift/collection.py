"""The Python API: a collection in a folder."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from lfs import LabelingFunction, Task, built_in_tasks, load_task
from lfs.voter import Failure
from litsift.results import Results
from litsift.sources import OnProgress, Source, read_sources
from streams.archive import FILE_NAME, Archive
from streams.embedded import EmbeddedRunner
from streams.errors import LitsiftError
from streams.records import Rejection
from streams.scoring import Record

REJECTS_FILE = "rejects.jsonl"
_REJECTIONS_KEPT = 10


@dataclass(frozen=True)
class Summary:
    """What one `add` did. `rejections` has the first few; the rejects file has them all."""

    rejections: list[Rejection]
    alerts: list[Record]
    lf_failures: dict[str, Failure]
    new: int = 0
    revised: int = 0
    unchanged: int = 0
    deleted: int = 0
    rejected: int = 0


class Collection(Results):
    """Articles, and their predictions for one task, kept in a folder.

    `task` is a built-in name, a task file or a `Task`, and is needed only the first time. `lfs`
    adds Python LFs to it. If the LFs differ from last time, `add` votes on earlier articles again.

    >>> folder = getfixture("tmp_path")
    >>> with Collection(folder, task="longcovid") as collection:
    ...     summary = collection.add({"id": 1, "title": "Long COVID: persistent fatigue at 1 year"})
    ...     [(article["id"], article["relevant"]) for article in collection.predictions()]
    [('1', True)]
    """

    def __init__(
        self,
        directory: str | os.PathLike[str],
        task: str | os.PathLike[str] | Task | None = None,
        lfs: Iterable[LabelingFunction] = (),
    ) -> None:
        self._functions = tuple(lfs)
        self._task = task if isinstance(task, Task | None) else load_task(os.fspath(task))
        if task is None and not Path(directory, FILE_NAME).is_file():
            raise LitsiftError(f"{directory} holds no collection; a new one needs a task")
        super().__init__(Archive(Path(directory), create=task is not None))

    def add(self, *sources: Source, on_progress: OnProgress | None = None) -> Summary:
        """Add and classify articles: JSON Lines files, dicts or `Article`s, or iterables of these.

        Sending an article again changes nothing, and a changed one replaces itself. A bad record
        is written to the rejects file, and the others go on.
        """
        batches = read_sources(sources, on_progress)
        runner, outcomes, shown = self._runner, Counter[str](), list[Rejection]()
        for name, copies, rejections in batches:
            self._keep_rejections(rejections)
            shown += rejections[: _REJECTIONS_KEPT - len(shown)]
            outcomes += runner.add(copies, name) + Counter(rejected=len(rejections))
        return Summary(shown, runner.finish(), runner.voter.take_failures(), **outcomes)

    @cached_property
    def _runner(self) -> EmbeddedRunner:
        task = (self._task or self._remembered_task()).with_lfs(*self._functions)
        return EmbeddedRunner(self._archive, task)

    def _remembered_task(self) -> Task:
        """Return the last task as its file now stands, or as stored if the file is gone."""
        with self._archive.reading():
            spec, source = (
                self._archive.required_lineup().spec,
                self._archive.get("task_source") or "",
            )
        if source in built_in_tasks() or Path(source).is_file():
            task = load_task(source)
        else:
            without_code = {name: lf for name, lf in spec.lfs.items() if not lf.code}
            task = Task(msgspec.structs.replace(spec, lfs=without_code), source)
        at_hand = task.spec.lfs.keys() | {function.name for function in self._functions}
        if lost := [name for name, lf in spec.lfs.items() if lf.code and name not in at_hand]:
            raise LitsiftError(
                f"the Python LF {lost[0]} is not at hand; pass it again, or name the task to go on "
                "without it"
            )
        return task

    def _keep_rejections(self, rejections: list[Rejection]) -> None:
        if rejections:
            with (self.directory / REJECTS_FILE).open("ab") as file:
                file.write(msgspec.json.Encoder().encode_lines(rejections))
