"""Exports a collection. Articles and decisions come out even if the model cannot be read."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from lfs import Article
from litsift.api.labelling import labelled_at, opinion_fields
from litsift.formats.own_table import Columns
from litsift.formats.writers.choices import ExportFormat
from litsift.formats.writers.export import Output, write_records
from litsift.formats.writers.selection import Selection
from litsift.workflow.export_fields import review_fields
from streams.errors import LitsiftError
from streams.records.label import ABSTRACT, FULL_TEXT, NO_DECISION, Entry, Stage
from streams.records.opinions import FINAL_SPEAKERS, Standing, decisions_of, identity
from streams.state.article_version import Stored
from streams.state.task_version import TaskVersion
from streams.steps.score import Record, decision_fields
from streams.storage.sqlite.archive import Archive

_NO_PREDICTION = dict.fromkeys(("probability", "relevant", "source", "uncertainty"))
# A full text would tell that the first reviewer has included the article.
_UNSCORED_FIELDS = (frozenset(Article.__struct_fields__) - {"sections"}).union(
    ("revision", "task", "duplicate_of", "retracted", "imported_from", "imported_at")
)

_log = logging.getLogger(__name__)


def export(
    archive: Archive,
    predictions: Callable[[Archive], Iterator[Record]],
    output: Output,
    format_name: str | None,
    selection: Selection,
    hidden_stage: Callable[[Record], Stage | None] = lambda _: None,
) -> int:
    """Write the selected records, and return how many there were.

    A record is written without what would tell its decision at the `hidden_stage`.
    """
    chosen, count = ExportFormat.chosen(format_name, output), 0
    check_output(archive, output)

    def selected(records: Iterator[Record]) -> Iterator[Record]:
        nonlocal count
        for record in records:
            if selection.takes(record, criteria):
                count += 1
                yield _without(stage, record) if (stage := hidden_stage(record)) else record

    with archive.reading():
        task_version = archive.required_task_version()
        criteria = task_version.criteria
        scored = _can_score(archive, selection)
        asked = [selection.topic] if selection.topic else criteria
        if scored and selection.by_verdict and any(map(archive.scorer().is_provisional, asked)):
            _log.warning("There are no verdicts yet, so this only divides the ranking.")
        records = predictions(archive) if scored else _unscored(archive, task_version)
        is_table = chosen in (ExportFormat.CSV, ExportFormat.XLSX, ExportFormat.PARQUET)
        write_records(selected(records), output, chosen, table_columns(archive, is_table=is_table))
    return count


def table_columns(archive: Archive, *, is_table: bool) -> Columns:
    """Return a collection's columns. Only a table needs those that take a search to find."""
    task_version = archive.required_task_version()
    reviewers = _reviewers(archive) if is_table else []
    lfs = task_version.spec.lfs
    return Columns(
        task_version.criteria,
        {name: " (model-labelled)" * bool(lfs[name].ask) for name in task_version.names},
        archive.extra_fields() if is_table else [],
        reviewers * (len(reviewers) > 1),
        is_table and archive.has_review_fields(),
    )


def check_output(archive: Archive, output: Output) -> None:
    """Refuse to write over the collection."""
    path = Path(output).resolve() if isinstance(output, str | os.PathLike) else ""
    if str(path).startswith(str(archive.path.resolve())):
        raise LitsiftError(f"{output} is the collection itself; export to another file")


def article_fields(stored: Stored) -> Record:
    """Return what an export adds to a prediction."""
    own = msgspec.to_builtins(stored.article)
    arrival = {"imported_from": stored.imported_from, "imported_at": stored.imported_at}
    return {"title": "", "abstract": "", **own, **arrival}


def log_fields(log: Sequence[Entry], task_version: TaskVersion) -> Record:
    """Return what an export says of an article's label log, beside the decision."""
    standing, fields = Standing.of(log, criteria := task_version.criteria), dict[str, object]()
    if max(standing.said.decisions) != NO_DECISION:
        last = standing.said.last.label
        fields = {"reviewer": last.reviewer, "note": last.note}
        fields |= {"maybe": True} if standing.is_maybe else {}
    fields["labelled_at"] = labelled_at(log[-1].time)
    if standing.opinions:
        fields["opinions"] = [opinion_fields(one, criteria) for one in standing.opinions.values()]
    return fields | ({"conflict": True} if standing.in_conflict else {})


def _reviewers(archive: Archive) -> list[str]:
    """Return the name of each reviewer who has an opinion, as they last spelt it."""
    if len({identity(name) for name in archive.reviewer_names()}.difference(FINAL_SPEAKERS)) < 2:
        return []
    criteria, names = archive.required_task_version().criteria, dict[str, str]()
    for log in archive.stage_logs(ABSTRACT).values():
        names |= Standing.of(log, criteria).names
    return [names[key] for key in sorted(names)]


def _without(stage: Stage, record: Record) -> Record:
    if stage == FULL_TEXT:
        return {key: value for key, value in record.items() if key not in (FULL_TEXT, "tags")}
    return {key: value for key, value in record.items() if key in _UNSCORED_FIELDS} | _NO_PREDICTION


def _can_score(archive: Archive, selection: Selection) -> bool:
    try:
        archive.scorer()
    except (ValueError, TypeError, LookupError, LitsiftError) as error:
        problem = f"the model of {archive.path.parent} is damaged ({error})"
        if selection.needs_model:
            raise LitsiftError(
                f"{problem}; only people's decisions and the time of import can select articles"
            ) from None
        _log.warning("Exporting articles and decisions without probabilities: %s.", problem)
        return False
    return True


def _unscored(archive: Archive, task_version: TaskVersion) -> Iterator[Record]:
    """Yield each article with its decision but no prediction, for when the model is damaged."""
    reviewed = review_fields(archive)
    for chunk in archive.all_articles():
        present = {one.article.id: one for one in chunk if not one.version.deleted}
        logs, canonical_ids = archive.labels(present), archive.groups(present)
        for key, stored in present.items():
            record: Record = {"id": key, "revision": stored.version.revision}
            record |= (
                {"task": task_version.spec.name}
                | _NO_PREDICTION
                | _decided(logs.get(key, []), task_version)
            )
            if canonical_id := canonical_ids.get(key):
                record["duplicate_of"] = canonical_id
            yield record | reviewed.get(canonical_id or key, {}) | article_fields(stored)


def _decided(log: list[Entry], task_version: TaskVersion) -> Record:
    decisions = decisions_of(log, task_version.criteria)
    fields = log_fields(log, task_version) if log else {}
    if max(decisions) == NO_DECISION:
        return fields
    relevant = None if decisions[0] == NO_DECISION else bool(decisions[0])
    fields |= {**decision_fields(decisions, task_version), "relevant": relevant}
    return fields | ({} if relevant is None else {"source": "human"})
