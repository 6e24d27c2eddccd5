"""The Python API: a collection in a folder."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from datetime import date
from functools import cached_property
from itertools import batched
from pathlib import Path

import msgspec

from lfs import Article, LabelingFunction, Task, Voter, built_in_tasks, load_task
from lfs.learned.classifiers import Classifiers
from lfs.voter import Failure
from litsift.api.importing import FileRead, Importer, Search
from litsift.api.imports import numbered, sources_without, undoing
from litsift.api.labelling import Decided, Labelled
from litsift.api.results import Results
from litsift.api.sources import BATCH_RECORDS, Batch, OnProgress, Source, read_sources
from streams.errors import LitsiftError
from streams.records.alert import Alert
from streams.records.article import Rejection
from streams.records.imports import Import
from streams.records.label import Entry
from streams.records.pair import Answer, parse_pair
from streams.runners.embedded import EmbeddedRunner
from streams.state.task_version import TaskVersion
from streams.steps.intake import Admitted
from streams.steps.score import Record
from streams.steps.vote import classify
from streams.storage.sqlite.archive import Archive
from streams.storage.sqlite.database import CHUNK_ROWS, FILE_NAME
from streams.storage.sqlite.history import Moves

REJECTS_FILE = "rejects.jsonl"
_REJECTIONS_KEPT = 10
# Other commands wait for a batch, which must not take more than a few seconds.
_BATCHES_IN_A_COLLECTION, _LARGEST_BATCH = 20, 10_000


@dataclass(frozen=True, kw_only=True)
class ImportCounts:
    """How many rows had each outcome. Each row has exactly one.

    `new` ones are new articles, and `duplicates` are further records of an article.
    """

    new: int = 0
    revised: int = 0
    unchanged: int = 0
    deleted: int = 0
    duplicates: int = 0
    rejected: int = 0

    @property
    def rows(self) -> int:
        """How many rows were read."""
        return sum(getattr(self, one.name) for one in fields(ImportCounts))


@dataclass(frozen=True)
class Summary(ImportCounts):
    """What one `add` did. `rejections` has the first few; the rejects file has them all.

    `moves` holds the ids that entered and left the relevant set, and `files` what each one held.
    """

    rejections: list[Rejection]
    alerts: list[Alert]
    lf_failures: dict[str, Failure]
    moves: Moves
    files: list[FileRead]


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
        self._runner_in_use: EmbeddedRunner | None = None
        self._classifiers = 0, Classifiers()
        self._task = task if isinstance(task, Task | None) else load_task(os.fspath(task))
        if task is None and not Path(directory, FILE_NAME).is_file():
            raise LitsiftError(f"{directory} holds no collection; a new one needs a task")
        super().__init__(Archive(Path(directory), create=task is not None))

    def add(
        self,
        *sources: Source,
        source: str | None = None,
        searched: str | date | None = None,
        strategy: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> Summary:
        """Add and classify articles: files, dicts or `Article`s, or iterables of these.

        Each file is an import from a `source`, by default its name, with the date on which that
        was `searched` and the `strategy`. The same file again changes nothing. A bad record is
        written to the rejects file, and the others go on.
        """
        search = Search.checked(source, searched, strategy)
        importer = Importer(self._known_imports, search, self._put_import)
        batches = read_sources(sources, on_progress, self._holdings, importer, self._batch_size)
        return self._take(batches, importer.read)

    def undo_import(self, number: int) -> Summary | None:
        """Take back the import with a number of `imports`. Decisions stay in the log.

        A folder that `litsift serve` keeps passes this on to its prefix, and returns None.
        """
        with self._archive.reading():
            record, prefix = numbered(self._archive, number), self._archive.view.prefix
            copies, rows = undoing(self._archive, record.key)
        if prefix:
            from litsift.served import publish_undo  # noqa: PLC0415

            publish_undo(record, copies, rows, prefix)
            return None
        chunks = batched(copies, CHUNK_ROWS, strict=False)
        summary = self._take(((record.name, list(chunk), []) for chunk in chunks), [])
        with (archive := self._archive).writing():
            archive.put_import(msgspec.structs.replace(record, undone=True))
            for chunk in batched(copies, CHUNK_ROWS, strict=False):
                ids = (copy.article.id for copy in chunk)
                archive.put_sources(sources_without(archive, record, ids))
        return summary

    def merge(self, one: str | int, other: str | int, *, reviewer: str = "") -> None:
        """Say that two records are one article. That stands until a person says otherwise."""
        self.judge([(one, other)], "merge", reviewer)

    def split(self, one: str | int, other: str | int, *, reviewer: str = "") -> None:
        """Say that two records are different articles. That stands like a merge."""
        self.judge([(one, other)], "split", reviewer)

    def judge(
        self, pairs: Iterable[tuple[str | int, str | int]], answer: Answer, reviewer: str = ""
    ) -> None:
        """Merge or split pairs of records, or with "retract" leave them to litsift again."""
        archive, given = self._archive, {"pair": answer, "reviewer": reviewer}
        named = [[self._record_named(one) for one in pair] for pair in pairs]
        checked = [parse_pair(given | {"id": one, "other_id": other}, 0) for one, other in named]
        with archive.reading():
            prefix = archive.view.prefix
        if prefix:
            from litsift.served import publish_pairs  # noqa: PLC0415

            publish_pairs(checked, prefix)
        else:
            runner = self._runner(voting=True)
            runner.judge(checked)
            runner.finish()

    def regroup(self) -> None:
        """Group the articles again, if an earlier release has grouped them."""
        with self._archive.reading():
            is_due = self._archive.embedded.voted_with < 0 and not self._archive.view.prefix
        if is_due:
            self.add()

    def label(self, *sources: Source, reviewer: str = "") -> Labelled:
        """Record people's decisions, from files or dicts, and train on them before returning.

        `reviewer` signs those that have no name. A folder that `litsift serve` keeps passes them on
        to its prefix's labels topic.
        """
        archive = self._archive
        with archive.reading():
            prefix, position = archive.view.prefix, archive.history_position()
        if prefix:
            # Kafka's clients are slow to load.
            from litsift.served import publish_labels  # noqa: PLC0415

            return publish_labels(*sources, prefix=prefix, reviewer=reviewer)
        # Labels need no rules, so a task file that is being edited does not hold them up.
        runner = self._runner(voting=self._task is not None)
        decided = Decided.read(
            sources, list(runner.task_version.columns), self._logs, self._holdings, reviewer
        )
        self._keep_rejections(decided.rejections)
        recorded = runner.label(decided.labels, decided.sources)
        alerts = runner.finish()
        with archive.reading():
            states = archive.states(
                dict.fromkeys(one.id for one in decided.labels), runner.task_version
            )
            moves = archive.moves(after=position)
        unknown = [states.ids[row] for row in (~states.present).nonzero()[0]]
        return replace(decided.report(recorded), unknown=unknown, alerts=alerts, moves=moves)

    def classify(self, *sources: Source) -> Iterator[Record | Rejection]:
        """Yield predictions from the model as it stands. Nothing is stored or learned."""
        archive, batches, voter = self._archive, read_sources(sources), self._voter
        with archive.reading():
            scorer = archive.scorer()
            if TaskVersion.of(voter.task.spec, scorer.task_version) != scorer.task_version:
                raise LitsiftError("the task has changed since this model was made; run it first")
            if self._classifiers[0] != scorer.model:
                self._classifiers = scorer.model, archive.classifiers(scorer.task_version)
        for _, copies, rejections in batches:
            yield from rejections
            voter.classifiers = self._classifiers[1]
            yield from classify([one.article for one in copies if not one.deleted], voter, scorer)

    def _take(self, batches: Iterable[Batch], files: list[FileRead]) -> Summary:
        with self._archive.reading():
            position = self._archive.history_position()
        runner, outcomes, shown = self._runner(voting=True), Counter[str](), list[Rejection]()
        for name, copies, rejections in batches:
            self._keep_rejections(rejections)
            shown += rejections[: _REJECTIONS_KEPT - len(shown)]
            outcomes += runner.add(copies, name) + Counter(rejected=len(rejections))
        alerts = runner.finish()
        with self._archive.reading():
            moves = self._archive.moves(after=position)
        return Summary(shown, alerts, self._voter.take_failures(), moves, files, **outcomes)

    def _batch_size(self) -> int:
        """A commit rewrites much of each index, so batches grow with the collection."""
        with self._archive.reading():
            share = self._archive.text_count() // _BATCHES_IN_A_COLLECTION
        return min(max(share, BATCH_RECORDS), _LARGEST_BATCH)

    def _known_imports(self) -> list[Import]:
        with self._archive.reading():
            return self._archive.imports()

    def _put_import(self, record: Import) -> None:
        with self._archive.writing():
            self._archive.put_import(record)

    @cached_property
    def _voter(self) -> Voter:
        return Voter((self._task or self._remembered_task()).with_lfs(*self._functions))

    def _runner(self, *, voting: bool) -> EmbeddedRunner:
        if self._runner_in_use is None or (voting and self._runner_in_use.voter is None):
            self._runner_in_use = EmbeddedRunner(self._archive, self._voter if voting else None)
        return self._runner_in_use

    def _remembered_task(self) -> Task:
        """Return the last task as its file now stands, or as stored if the file is gone."""
        with self._archive.reading():
            spec, source = (
                self._archive.required_task_version().spec,
                self._archive.embedded.task_source,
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

    def _logs(self, ids: Iterable[str]) -> dict[str, list[Entry]]:
        with self._archive.reading():
            return self._archive.labels(ids)

    def _holdings(self, ids: Iterable[str]) -> dict[str, Article]:
        with self._archive.reading():
            stored = self._archive.articles(ids)
        return {key: Admitted.of(one).own_text() for key, one in stored.items()}

    def _keep_rejections(self, rejections: list[Rejection]) -> None:
        if rejections:
            with (self.directory / REJECTS_FILE).open("ab") as file:
                file.write(msgspec.json.Encoder().encode_lines(rejections))
