"""The Python API: a collection in a folder."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import date
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from lfs import Article, LabelingFunction, Task, Voter, load_task
from litsift.api.duplicates import index_view
from litsift.api.importing import FileRead, Importer, Search
from litsift.api.imports import numbered, sources_without, undoing
from litsift.api.labelling import Decided, Labelled
from litsift.api.own_task import remembered_task, stored_source
from litsift.api.sources import (
    BATCH_RECORDS,
    Batch,
    OnProgress,
    Source,
    listed_sources,
    read_sources,
)
from litsift.api.summary import Summary
from litsift.api.workflow import Workflow
from litsift.formats.readers.asreview import is_asreview_project
from litsift.workflow.event_log import log_event
from litsift.workflow.full_texts import Attached, Attacher, attachments, pdf_files, pdf_of
from litsift.workflow.known import known_labels
from litsift.workflow.settings import MAX_KNOWN, distinct_lines
from streams.errors import BadRequestError, LitsiftError
from streams.records.article import Copy, Rejection
from streams.records.events import Settings
from streams.records.imports import Import
from streams.records.label import ABSTRACT, Entry, Stage
from streams.records.pair import Answer, parse_pair
from streams.runners.embedded import EmbeddedRunner
from streams.state.task_version import TaskVersion
from streams.steps.ask import Budget
from streams.steps.intake import Admitted
from streams.steps.score import Record
from streams.steps.vote import classify
from streams.storage.sqlite.archive import Archive
from streams.storage.sqlite.database import CHUNK_ROWS, FILE_NAME

if TYPE_CHECKING:
    from litsift.api.asking import Asked, Plan

REJECTS_FILE = "rejects.jsonl"
_REJECTIONS_KEPT = 10
# Other commands wait for a batch, which must not take more than a few seconds.
_BATCHES_IN_A_COLLECTION, _LARGEST_BATCH = 20, 10_000


class Collection(Workflow):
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
        self._task = task if isinstance(task, Task | None) else load_task(os.fspath(task))
        if task is None and not Path(directory, FILE_NAME).is_file():
            raise LitsiftError(
                f"{directory} holds no collection; to make one, name a task, such as --task review"
            )
        super().__init__(Archive(Path(directory), create=task is not None))

    def add(
        self,
        *sources: Source,
        source: str | None = None,
        searched: str | date | None = None,
        strategy: str | None = None,
        on_progress: OnProgress | None = None,
        strict: bool = True,
    ) -> Summary:
        """Add and classify articles: files, data frames, dicts or `Article`s, or lists of these.

        Each file is an import from a `source`, by default its name, with the date on which that
        was `searched` and the `strategy`. The same file again changes nothing. A bad record is
        written to the rejects file, and the others go on. If all are bad, a `strict` call raises.
        """
        search = Search.checked(source, searched, strategy)
        importer = Importer(self._known_imports, search, self._put_import)
        sources = tuple(listed_sources(sources))
        announce = self._runner(voting=True).announce
        batches = read_sources(
            sources, on_progress, self._holdings, importer, self._batch_size, announce
        )
        summary = self._take(batches, importer.read)
        if strict and summary.rejected == summary.rows:
            _raise_on_rejections(summary.rejected, summary.rejections)
        with self._archive.reading():
            known = known_labels(self._archive, summary.moves.arrived)
        projects = [one for one in sources if isinstance(one, Path) and is_asreview_project(one)]
        if not (known or projects):
            return summary
        return replace(summary, labelled=self.label(known, *projects, strict=False))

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

    def label(
        self, *sources: Source, reviewer: str = "", stage: str = ABSTRACT, strict: bool = True
    ) -> Labelled:
        """Record people's decisions, from files, frames or dicts, and train on them.

        `reviewer` and `stage` are for those that name none. A folder that `litsift serve` keeps
        passes them on to its prefix's labels topic. If all are rejected, a `strict` call raises.
        """
        done = self._label(sources, reviewer, stage)
        if strict and not (done.recorded or done.unchanged):
            _raise_on_rejections(len(done.rejections), done.rejections)
        return done

    def _label(self, sources: Iterable[Source], reviewer: str, stage: str) -> Labelled:
        archive = self._archive
        with archive.reading():
            prefix, position = archive.view.prefix, archive.history_position()
        if prefix:
            # Kafka's clients are slow to load.
            from litsift.served import publish_labels  # noqa: PLC0415

            return publish_labels(*sources, prefix=prefix, reviewer=reviewer, stage=stage)
        # Labels need no rules, so a task file that is being edited does not hold them up.
        runner = self._runner(voting=self._task is not None)
        decided = Decided.read(
            sources, runner.task_version.criteria, self._logs, self._holdings, reviewer, stage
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

    def set_known(self, names: Iterable[str]) -> None:
        """Name relevant articles by id, DOI or title. Each is included once it has arrived."""
        known = distinct_lines(names, "known articles", MAX_KNOWN)
        log_event(self._archive, Settings(known=known))
        self.include_known()

    def include_known(self) -> None:
        """Include the known articles that have arrived and have no decision. `add` does so too."""
        index_view(self._archive)
        with self._archive.reading():
            labels = known_labels(self._archive, None)
        if labels:
            self.label(labels)

    def attach(
        self, *pdfs: str | os.PathLike[str], to: str | int | None = None, reviewer: str = ""
    ) -> list[Attached]:
        """Attach PDFs, or folders of them, by their DOIs or titles; or one PDF `to` an article."""
        files, key = pdf_files(pdfs), None if to is None else self._articles_named([to])[0]
        if key and len(files) != 1:
            raise BadRequestError(f"an article takes one PDF, and these are {len(files):,}")
        index_view(self._archive)
        attacher = Attacher(self._archive, reviewer)
        self._revise(lambda: attacher.attach(files, key))
        return attacher.done

    def detach(self, article: str | int, *, reviewer: str = "") -> None:
        """Take an article's PDF and its text away."""
        (key,) = self._articles_named([article])
        self._revise(lambda: [Attacher(self._archive, reviewer).detach(key)])

    def pdf(self, article: str | int) -> bytes:
        """Return the PDF that is attached to an article."""
        (key,) = self._articles_named([article])
        with self._archive.reading():
            return pdf_of(self._archive, attachments(self._archive).get(key))

    def ask(
        self,
        budget: str | float | None = None,
        *,
        server: str | None = None,
        model: str | None = None,
        confirm: Callable[[Plan], bool] = lambda _: True,
        on_progress: Callable[[int, int], None] = lambda *_: None,
    ) -> Asked:
        """Put the task's questions to a language model, until a `budget` of articles has answers.

        The budget is a number or a share. `confirm` is shown the cost before anything is sent.
        """
        # The HTTP client is slow to load.
        from lfs.models.chat import Server  # noqa: PLC0415
        from litsift.api.asking import ask  # noqa: PLC0415

        named, allowed = Server.named(server, model), Budget.parse(budget)
        return ask(self._archive, self._runner(voting=True), named, allowed, confirm, on_progress)

    def classify(self, *sources: Source) -> Iterator[Record | Rejection]:
        """Yield predictions from the model as it stands. Nothing is stored or learned."""
        archive, batches, voter = self._archive, read_sources(sources), self._voter
        with archive.reading():
            scorer = archive.scorer()
            if TaskVersion.of(voter.task.spec, scorer.task_version) != scorer.task_version:
                raise LitsiftError(
                    "the task has changed since the last run; run `litsift run` first"
                )
            classifiers = archive.classifiers(scorer.task_version)
        for _, copies, rejections in batches:
            yield from rejections
            voter.classifiers = classifiers
            yield from classify([one.article for one in copies if not one.deleted], voter, scorer)

    def _take(self, batches: Iterable[Batch], files: list[FileRead]) -> Summary:
        with self._archive.reading():
            position = self._archive.history_position()
        runner, outcomes, shown = self._runner(voting=True), Counter[str](), list[Rejection]()
        try:
            for name, copies, rejections in batches:
                self._keep_rejections(rejections)
                shown += rejections[: _REJECTIONS_KEPT - len(shown)]
                outcomes += runner.add(copies, name) + Counter(rejected=len(rejections))
            alerts = runner.finish()
        finally:
            runner.rest()
        with self._archive.reading():
            moves = self._archive.moves(after=position)
        return Summary(shown, alerts, self._voter.take_failures(), moves, files, None, **outcomes)

    def _revise(self, copies: Callable[[], Iterable[Copy]]) -> None:
        """Take in copies that are no records. They are made only once they can be taken in."""
        with self._archive.reading():
            prefix = self._archive.view.prefix
        if prefix:
            from litsift.served import publish_copies  # noqa: PLC0415

            publish_copies(copies(), prefix)
        else:
            self._runner(voting=True)
            self._take((("", [copy], []) for copy in copies()), [])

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
        task = self._task or remembered_task(self._archive, [one.name for one in self._functions])
        task = replace(task, source=stored_source(task, self.directory))
        with self._archive.reading():
            stored = self._archive.task_version()
        return Voter(task.with_lfs(*self._functions).in_use(stored.spec if stored else None))

    def _runner(self, *, voting: bool) -> EmbeddedRunner:
        if self._runner_in_use is None or (voting and self._runner_in_use.voter is None):
            self._runner_in_use = EmbeddedRunner(self._archive, self._voter if voting else None)
        return self._runner_in_use

    def _logs(self, ids: Iterable[str], stage: Stage) -> dict[str, list[Entry]]:
        with self._archive.reading():
            return self._archive.labels(ids, stage)

    def _holdings(self, ids: Iterable[str]) -> dict[str, Article]:
        with self._archive.reading():
            stored = self._archive.articles(ids)
        return {key: Admitted.of(one).own_text() for key, one in stored.items()}

    def _keep_rejections(self, rejections: list[Rejection]) -> None:
        if rejections:
            with (self.directory / REJECTS_FILE).open("ab") as file:
                file.write(msgspec.json.Encoder().encode_lines(rejections))


def _raise_on_rejections(count: int, rejections: list[Rejection]) -> None:
    if count:
        place, reason = rejections[0].place, rejections[0].reason
        raise BadRequestError(f"every record was rejected ({count:,}); {place}: {reason}")
