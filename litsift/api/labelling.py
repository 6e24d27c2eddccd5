"""What is common to labelling a folder and a served prefix: reading decisions, and the report."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import msgspec
import orjson

from litsift.api.handed_back import Row, kind_of_row, shows_opinion
from litsift.api.own_ids import Holdings
from litsift.api.sources import PYTHON_SOURCE, LabelRow, Source, read_label_rows
from litsift.wording import briefly
from streams.records.alert import Alert
from streams.records.article import Rejection
from streams.records.label import (
    ABSTRACT,
    MAX_REVIEWER_LENGTH,
    NO_DECISION,
    STAGES,
    Entry,
    Label,
    Stage,
    label_record,
    limited_text,
    parse_stage,
)
from streams.records.opinions import Said, Standing, decisions_of, identity
from streams.steps.score import Record
from streams.storage.sqlite.history import Moves


@dataclass(frozen=True)
class Labelled:
    """What one `label` did.

    `conflicts` are the ids that it gave differing decisions, of which the last counts. `unknown`
    are those whose article has not arrived; their labels wait for it. Labels sent to a served
    `prefix` take effect when its workers read them. `moves` holds the ids that entered and left
    the relevant set. It has `replaced` some articles' decisions, and left some `disputed` between
    reviewers. So many of its labels are on `full_texts`, and teach the model nothing.
    """

    recorded: int
    rejections: list[Rejection]
    conflicts: list[str]
    unchanged: int = 0
    unknown: list[str] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    prefix: str | None = None
    moves: Moves | None = None
    replaced: list[str] = field(default_factory=list)
    disputed: list[str] = field(default_factory=list)
    full_texts: int = 0

    def __repr__(self) -> str:
        listed = ("rejections", "conflicts", "unknown", "replaced", "disputed", "alerts")
        counts = {name: len(getattr(self, name)) for name in listed}
        return briefly(self, recorded=self.recorded, unchanged=self.unchanged, **counts)


@dataclass
class Decided:
    """The labels of some sources, each with the name of its source, and the rejected records.

    `repeated` rows of an export are left out. `logs` are those of the labels' articles, as before.
    """

    criteria: Sequence[str]
    logs: Mapping[Stage, Mapping[str, Sequence[Entry]]]
    labels: list[Label] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    repeated: int = 0

    @classmethod
    def read(
        cls,
        sources: Iterable[Source],
        criteria: Sequence[str],
        logs_of: Callable[[set[str], Stage], Mapping[str, Sequence[Entry]]],
        holdings: Holdings | None,
        reviewer: str,
        stage: str,
    ) -> Decided:
        """Read all sources before any is used, so that a missing file changes nothing.

        `reviewer` signs the labels that have no name, and those edited in an export.
        """
        name = limited_text({"reviewer": reviewer}, "reviewer", MAX_REVIEWER_LENGTH)
        rows = list(read_label_rows(sources, criteria, holdings, parse_stage(stage)))
        labels = [one.label for one in rows if isinstance(one, LabelRow)]
        logs = {at: logs_of({one.id for one in labels if one.stage == at}, at) for at in STAGES}
        decided = cls(criteria, logs)
        for row in rows:
            if isinstance(row, Rejection):
                decided.rejections.append(row)
            else:
                decided._add(row, name)
        return decided

    def _add(self, row: LabelRow, reviewer: str) -> None:
        label, seen, source, place, is_listed = row
        log, file = self.logs[label.stage].get(label.id, ()), source * (source != PYTHON_SOURCE)
        if is_listed and shows_opinion(label, seen, log, self.criteria):
            return
        kind = kind_of_row(label, seen, file, log, self.criteria)
        needs_name = not label.reviewer or (seen and log and not is_listed)
        if reviewer and kind != Row.REPEATED and needs_name:
            label = msgspec.structs.replace(label, reviewer=reviewer)
            kind = kind_of_row(label, seen, file, log, self.criteria)
        if kind == Row.NEWS:
            self.labels.append(label)
            self.sources.append(source)
        elif kind == Row.STALE:
            reason = (
                f"{label.id} was decided again after this was exported, and keeps that decision; "
                "to change it, edit a new export"
            )
            self.rejections.append(Rejection.of(reason, place, orjson.dumps(label_record(label))))
        elif not is_listed:
            self.repeated += 1

    def report(self, recorded: int) -> Labelled:
        """Tell what the labels do, of which so many were `recorded`."""
        added: dict[tuple[Stage, str], list[Entry]] = {}
        for label in self.labels:
            added.setdefault((label.stage, label.id), []).append(Entry(label, 0, ""))
        replaced, disputed = [], []
        for (stage, key), entries in added.items():
            if len(log := [*(before := self.logs[stage].get(key, ())), *entries]) > 1:
                standing = Standing.of(log, self.criteria)
                if standing.in_conflict:
                    disputed.append(key)
                elif decisions_of(before, self.criteria)[0] not in (NO_DECISION, standing.decision):
                    replaced.append(key)
        unchanged = self.repeated + len(self.labels) - recorded
        return Labelled(
            recorded,
            self.rejections,
            self.conflicts(),
            unchanged,
            replaced=replaced,
            disputed=disputed,
            full_texts=sum(label.stage != ABSTRACT for label in self.labels),
        )

    def conflicts(self) -> list[str]:
        """Return the ids that one reviewer both includes and excludes, wholly or on a criterion."""
        said: dict[tuple[str, Stage, str, str | None], set[int | None]] = {}
        for label in self.labels:
            for part, decision in ((None, label.label), *label.labels.items()):
                said.setdefault((label.id, label.stage, identity(label.reviewer), part), set()).add(
                    decision
                )
        return list(dict.fromkeys(key for (key, *_), values in said.items() if values >= {0, 1}))


def log_records(log: Iterable[Entry]) -> Iterator[Record]:
    """Yield the log's entries as label records, which `label` would take again."""
    for label, time, source in log:
        yield label_record(label) | {"labelled_at": labelled_at(time), "labelled_from": source}


def labelled_at(milliseconds: int) -> str:
    """Return a log entry's time in ISO form."""
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="milliseconds")


def opinion_fields(said: Said, criteria: Sequence[str]) -> Record:
    """Return a reviewer's opinion, or the decision that stands."""
    (whole, *parts), (label, time, _) = said
    named = zip(criteria, parts, strict=True) if len(criteria) > 1 else ()
    return {
        "reviewer": label.reviewer,
        "label": None if whole == NO_DECISION else whole,
        "labels": {name: part for name, part in named if part != NO_DECISION},
        "note": label.note,
        "labelled_at": labelled_at(time),
    } | {name: value for name in ("maybe", "reason") if (value := getattr(label, name))}
