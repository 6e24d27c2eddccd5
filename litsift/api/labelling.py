"""What is common to labelling a folder and a served prefix: reading decisions, and the report."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from litsift.api.own_ids import Holdings
from litsift.api.sources import PYTHON_SOURCE, Source, read_labels
from streams.records.alert import Alert
from streams.records.article import Rejection
from streams.records.label import Entry, Label, label_record
from streams.steps.score import Record
from streams.storage.sqlite.history import Moves


@dataclass(frozen=True)
class Labelled:
    """What one `label` did.

    `conflicts` are the ids that it gave differing decisions, of which the last counts. `unknown`
    are those whose article has not arrived; their labels wait for it. Labels sent to a served
    `prefix` take effect when its workers read them. `moves` holds the ids that entered and left
    the relevant set.
    """

    recorded: int
    rejections: list[Rejection]
    conflicts: list[str]
    unchanged: int = 0
    unknown: list[str] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    prefix: str | None = None
    moves: Moves | None = None


class Decided(NamedTuple):
    """The labels of some sources, each with the name of its source, and the rejected records."""

    labels: list[Label]
    sources: list[str]
    rejections: list[Rejection]

    @classmethod
    def read(
        cls, sources: Iterable[Source], criteria: Sequence[str], holdings: Holdings | None = None
    ) -> Decided:
        """Read all sources before any is used, so that a missing file changes nothing."""
        decided = cls([], [], [])
        for source in sources:
            name = Path(source).name if isinstance(source, str | Path) else PYTHON_SOURCE
            for record in read_labels([source], criteria, holdings):
                if isinstance(record, Rejection):
                    decided.rejections.append(record)
                else:
                    decided.labels.append(record)
                    decided.sources.append(name.encode(errors="replace").decode())
        return decided

    def conflicts(self) -> list[str]:
        """Return the ids that are both included and excluded, as a whole or on one criterion."""
        said: dict[tuple[str, str | None], set[int | None]] = {}
        for label in self.labels:
            for part, decision in ((None, label.label), *label.labels.items()):
                said.setdefault((label.id, part), set()).add(decision)
        return list(dict.fromkeys(key for (key, _), values in said.items() if values >= {0, 1}))


def log_records(log: Iterable[Entry]) -> Iterator[Record]:
    """Yield the log's entries as label records, which `label` would take again."""
    for label, time, source in log:
        yield label_record(label) | {"labelled_at": labelled_at(time), "labelled_from": source}


def labelled_at(milliseconds: int) -> str:
    """Return a log entry's time in ISO form."""
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="milliseconds")
