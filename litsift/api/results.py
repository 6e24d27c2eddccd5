"""Reading a collection, whichever runner keeps it."""

import heapq
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import date
from pathlib import Path
from typing import Any, Literal, Self, cast

from labelmodel.analysis import Drift, drift
from labelmodel.stopping import DEFAULT_CONFIDENCE, DEFAULT_RECALL
from labelmodel.votes import has_evidence
from lfs import Task, Voter
from lfs.article import parse_id
from lfs.plain import bare_doi
from litsift.api.changes import changed_ids, changes_of, moves_since
from litsift.api.duplicates import (
    groups_of,
    index_view,
    open_pairs,
    record_named,
    side_by_side,
    to_look_at_again,
)
from litsift.api.explanation import Explanation
from litsift.api.exporting import article_fields, check_output, export, log_fields, table_columns
from litsift.api.imports import imports_of
from litsift.api.labelling import log_records
from litsift.api.second_look import disputed_exclusions
from litsift.api.status import status_of
from litsift.api.stopping import stopping_of
from litsift.api.topics import topic_members, topic_named
from litsift.authoring.strategies import try_on_collection
from litsift.evaluation.held_out import evaluate
from litsift.formats.own_table import table_rows
from litsift.formats.writers.export import Output
from litsift.formats.writers.frames import Library, frame_of_records, frame_of_rows
from litsift.formats.writers.selection import Selection
from litsift.prisma.flow import Flow
from litsift.report.parts import Report
from litsift.workflow.export_fields import review_fields
from litsift.workflow.tags import Tags
from streams.errors import BadRequestError, LitsiftError
from streams.records.alert import Alert
from streams.records.label import NO_DECISION
from streams.state.agreement_sums import AgreementSums
from streams.state.article_state import States
from streams.state.article_version import Stored
from streams.state.task_version import TaskVersion
from streams.steps.score import Record, Scorer
from streams.storage.sqlite.archive import Archive
from streams.training.examples import decided

_RECENT_SHARE = 0.2

Table = Literal["predictions", "lfs", "decisions", "alerts"]


class Results:
    """Reads a collection. Predictions are computed from the stored votes, so none is stale."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self.directory = archive.path.parent
        self._matcher: tuple[int, Voter] | None = None

    def predictions(self) -> Iterator[Record]:
        """Yield every article with its current prediction, in order of first arrival."""
        return self._read_apart(all_predictions)

    def best(self, count: int = 10) -> tuple[list[Record], int]:
        """Return the most probable of the relevant articles, and how many are relevant in all.

        While verdicts are provisional, the first are the top of the ranking, relevant or not.
        """
        archive, top, relevant = self._archive, list[tuple[float, str]](), 0
        with archive.reading():
            scorer = archive.scorer()
            for states in archive.all_states(scorer.task_version):
                scores = scorer.score_states(states)
                counted = states.counted
                ranked = scorer.provisional & has_evidence(states.votes)
                rows = ((scores.relevant | ranked) & counted).nonzero()[0].tolist()
                probability = scores.probability.tolist()
                top = heapq.nlargest(count, top + [(probability[n], states.ids[n]) for n in rows])
                relevant += int((scores.relevant & counted).sum())
            stored = archive.articles(ids := [article_id for _, article_id in top])
            articles = [stored[article_id] for article_id in ids if article_id in stored]
            return list(_with_predictions(articles, archive, scorer)), relevant

    def changes(self, since: str | date | None = None) -> list[Record]:
        """Return the articles that have entered or left the relevant set, and why.

        By default these are the last update's, or in a served folder the last day's.
        """
        with self._archive.reading():
            return changes_of(self._archive, moves_since(self._archive, since))

    def alerts(self, topic: str | None = None) -> list[Record]:
        """Return every alert raised so far, oldest first, and whether it is `decided` by now.

        With a `topic`, these are the alerts on articles that are uncertain for it.
        """
        archive = self._archive
        with archive.reading():
            if not (alerts := archive.alerts()) and not topic:
                return []
            task_version = archive.required_task_version()
            states = archive.states({alert["id"] for alert in alerts}, task_version)
        if topic:
            named = topic_named(task_version, topic)
            alerts = [alert for alert in alerts if named in alert.get("topics", ())]
        done = dict(zip(states.ids, (states.decisions != NO_DECISION).tolist(), strict=True))
        columns = {name: 1 + at for at, name in enumerate(task_version.criteria)}

        def is_decided(alert: Alert) -> bool:
            asked = [named] if topic else alert.get("topics", ())
            return all(
                done[alert["id"]][at] for at in [columns.get(one, 0) for one in asked] or [0]
            )

        return [{**alert, "decided": is_decided(alert)} for alert in alerts]

    def topics(self) -> dict[str, int]:
        """Return how many articles are relevant to each topic, if the task has topics."""
        with self._archive.reading():
            if not self._archive.required_task_version().spec.independent:
                return {}
            return {name: len(ids) for name, ids in topic_members(self._archive).items()}

    def explain(self, article_id: str | int) -> Explanation:
        """Return each LF's vote, weight and matched words for the article with an id or DOI."""
        archive, article_id = self._archive, self._record_named(article_id)
        with archive.reading():
            scorer = archive.scorer()
            stored = archive.articles([article_id]).get(article_id)
            states = _current_states([article_id], archive, scorer.task_version)
            answers = archive.answers([article_id])
            if self._matcher is None or self._matcher[0] != scorer.model:
                self._matcher = scorer.model, Voter(Task(scorer.task_version.spec))
                self._matcher[1].classifiers = archive.classifiers(scorer.task_version)
        if stored is None or not states.ids:
            raise LitsiftError(f"{self.directory} has no article {article_id}")
        prediction = dict(next(scorer.predictions(states)))
        return Explanation.of(
            stored.article, states.votes, prediction, scorer, self._matcher[1], answers
        )

    def try_strategy(self, strategy: str, known: Iterable[str | int] = ()) -> Record:
        """Return each line's hits, and the lines that lose the `known` or included articles."""
        return try_on_collection(strategy, self._archive, known)

    def frame(self, table: Table = "predictions", library: Library = "pandas") -> Any:  # noqa: ANN401
        """Return the predictions, the LF table, the label log or the alerts as a data frame.

        The predictions have the columns of a CSV export, and `label` takes them back.
        """
        if table == "predictions":
            with self._archive.reading():
                columns = table_columns(self._archive, is_table=True)
                return frame_of_rows(table_rows(all_predictions(self._archive), columns), library)
        tables: dict[str, Callable[[], Iterable[Record]]] = {
            "lfs": lambda: self.status()["lfs"],
            "decisions": self.decisions,
            "alerts": self.alerts,
        }
        if table not in tables:
            raise BadRequestError(f"the table must be one of predictions, {', '.join(tables)}")
        return frame_of_records(tables[table](), library)

    def has_questions(self) -> bool:
        """Tell whether the task has any `ask` LF."""
        with self._archive.reading():
            return bool(self._archive.required_task_version().is_asked.any())

    def second_look(self) -> list[Record]:
        """Return the articles that people have excluded, though every model's answer is a yes."""
        with self._archive.reading():
            stored = self._archive.articles(ids := disputed_exclusions(self._archive))
            articles = [stored[key] for key in ids if key in stored]
            return list(_with_predictions(articles, self._archive, self._archive.scorer()))

    def status(self) -> Record:
        """Return the counts, what the label model rests on, and the LF table."""
        archive = self._archive
        with archive.reading():
            task_version, alerts = archive.required_task_version(), archive.alerts_granted()
            status = status_of(
                task_version,
                archive.totals(task_version),
                archive.training(),
                alerts,
                decided(archive, task_version),
            )
            return status | {"duplicates": archive.duplicate_count()}

    def imports(self) -> Record:
        """Return the imports, each source's records, the duplicates and the sources' overlap."""
        with self._archive.reading():
            return imports_of(self._archive)

    def duplicates(self) -> list[Record]:
        """Return each article that has several ids, with its records."""
        with self._archive.reading():
            return groups_of(self._archive, self._archive.all_canonical_ids())

    def possible_duplicates(self) -> list[Record]:
        """Return the pairs of records that a person should `merge` or `split`."""
        index_view(self._archive)
        with self._archive.reading():
            return side_by_side(self._archive, open_pairs(self._archive))

    def possible_duplicate_count(self) -> int:
        """Return how many pairs wait. A served folder counts those that it has found so far."""
        with self._archive.reading():
            return len(open_pairs(self._archive))

    def to_look_at_again(self) -> list[Record]:
        """Return the articles that a merge or a split has left without a decision."""
        with self._archive.reading():
            return to_look_at_again(self._archive)

    def stopping(
        self, recall_target: float = DEFAULT_RECALL, confidence: float = DEFAULT_CONFIDENCE
    ) -> Record:
        """Test whether people have found the target share of the relevant articles."""
        with self._archive.reading():
            return stopping_of(self._archive, recall_target, confidence)

    def decisions(self) -> Iterator[Record]:
        """Yield the whole label log, oldest first. It needs neither the sums nor the model."""
        return self._read_apart(lambda archive: log_records(archive.label_log()))

    def evaluate(self) -> Record:
        """Measure the model on the audit sample and on the held-out labels, each by itself."""
        with self._archive.reading():
            return evaluate(self._archive)

    def drift(self) -> list[Drift]:
        """Return the LFs that behave otherwise on the latest fifth of the articles than before."""
        archive = self._archive
        with archive.reading():
            task_version = archive.required_task_version()
            totals, recent = (
                archive.totals(task_version),
                AgreementSums.from_bytes(None, task_version),
            )
            for ids in archive.latest_ids(int(_RECENT_SHARE * totals.articles)):
                recent += AgreementSums.of(archive.states(ids, task_version), task_version)
        past = totals - recent
        return [
            found
            for criterion, columns in task_version.rule_columns.items()
            for found in drift(
                task_version.names[columns], past.sums[criterion], recent.sums[criterion]
            )
        ]

    def export(
        self,
        output: Output,
        format: str | None = None,
        *,
        decision: str | None = None,
        min_probability: float | None = None,
        max_probability: float | None = None,
        since: str | date | None = None,
        duplicates: bool = True,
        changed: str | None = None,
        changed_since: str | date | None = None,
        box: str | None = None,
        tag: str | None = None,
        topic: str | None = None,
    ) -> int:
        """Write articles with their predictions to a path or a binary file, and return how many.

        `format` is jsonl, csv, xlsx, parquet, ris, bibtex or endnote-xml; by default the suffix, or
        jsonl. `decision` keeps the relevant or irrelevant, or those that people have included,
        excluded, decided or left undecided. `since` is on the time of import. `changed` keeps the
        `changes` that have entered, left or done any of the two, `changed_since` some time.
        `box` keeps the articles in a box of the `prisma` flow, and `tag` those with a tag.
        `topic` keeps those relevant to it, or makes the decision and the probabilities its own.
        """
        chosen = [changed_ids(self._archive, changed, changed_since)]
        with self._archive.reading():
            chosen.append(Flow(self._archive).members(box) if box else None)
            chosen.append(Tags(self._archive).tagged(tag) if tag else None)
            topic = topic and topic_named(self._archive.required_task_version(), topic)
        given = [one for one in chosen if one is not None]
        ids = set.intersection(*given) if given else None
        selection = Selection(
            decision, min_probability, max_probability, since, duplicates, ids, topic
        )
        return export(self._archive, all_predictions, output, format, selection)

    def report(
        self,
        output: Output,
        *,
        figures: str | os.PathLike[str] | None = None,
        since: str | date | None = None,
        mesh_tree: str | os.PathLike[str] | int | None = None,
        names: str | None = None,
    ) -> Report:
        """Write the collection report as one HTML page, and return its findings and tables.

        `figures` is a folder for each figure's SVG and CSV. `since` is on the time of import.
        `mesh_tree` is NLM's tree file, or the year of one to fetch. `names` is the rule whose
        matches are the concept's names, if not the task's grammar.
        """
        # matplotlib is slow to load.
        from litsift.report import analysis, page  # noqa: PLC0415

        check_output(self._archive, output)
        report = analysis.analyse(self._archive, since, mesh_tree, names)
        page.write_report(report, output, Path(figures) if figures else None)
        return report

    def close(self) -> None:
        """Close the collection's file. Everything added is already stored."""
        self._archive.close()

    def _read_apart(self, read: Callable[[Archive], Iterable[Record]]) -> Iterator[Record]:
        """Leave the collection free for use between two records."""
        with closing(Archive(self.directory, create=False)) as archive, archive.reading():
            if archive.has_log:
                yield from read(archive)
                return
            records = list(read(archive))
        yield from records

    def _record_named(self, name: str | int) -> str:
        if bare_doi(name := parse_id(name)):
            index_view(self._archive)
        with self._archive.reading():
            return record_named(self._archive, name)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.directory)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def all_predictions(archive: Archive) -> Iterator[Record]:
    """Yield every article with its prediction, within the caller's reading of the archive."""
    scorer, reviewed = archive.scorer(), review_fields(archive)
    for chunk in archive.all_articles():
        for record in _with_predictions(chunk, archive, scorer):
            if reviewed:
                record.update(reviewed.get(record.get("duplicate_of") or record["id"], ()))
            yield record


def _with_predictions(articles: list[Stored], archive: Archive, scorer: Scorer) -> Iterator[Record]:
    by_id = {stored.article.id: stored for stored in articles}
    states = _current_states(list(by_id), archive, scorer.task_version)
    logs = archive.labels(states.ids[row] for row in states.decided_at.nonzero()[0])
    asked = [name for name, lf in scorer.task_version.spec.lfs.items() if lf.ask]
    for prediction in scorer.predictions(states):
        # Adding to the same dict is quicker than making another.
        record = cast("Record", prediction)
        if asked:
            record["model_labelled"] = asked
        if log := logs.get(prediction["id"]):
            record.update(log_fields(log, scorer.task_version))
        record.update(article_fields(by_id[prediction["id"]]))
        yield record


def _current_states(ids: list[str], archive: Archive, task_version: TaskVersion) -> States:
    """Return the states of those of these articles that are present.

    An embedded collection scores them as they are read, so they get its latest sequence.
    """
    states = archive.states(ids, task_version)
    states = states.take(states.present.nonzero()[0])
    return states.at_sequence(sequence) if (sequence := archive.embedded.sequence) else states
