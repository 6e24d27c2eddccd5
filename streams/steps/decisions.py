"""The decisions step: what the label log amounts to, for each article of a group of duplicates."""

from collections.abc import Iterable, Iterator

import msgspec
import numpy as np

from streams.records.label import Entry, decisions_of
from streams.records.lf_output import Outputs
from streams.state.task_version import TaskVersion
from streams.steps.aggregate import Change
from streams.storage.protocols import Labels


class Regrouping(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a change means for groups of duplicates.

    The duplicates of the `altered` articles must be grouped again, and the decisions of those
    `to_decide` worked out again. `deleted` and `joined` give each id with its canonical one.
    """

    altered: list[str] = []
    to_decide: list[str] = []
    deleted: dict[str, str] = {}
    joined: dict[str, str] = {}

    @classmethod
    def of(cls, change: Change) -> Regrouping:
        """Read a change of states."""
        old, new = change.before, change.states
        before, after = old.canonical_ids(), new.canonical_ids()
        altered = (old.revisions != new.revisions) | (old.duplicate != new.duplicate)
        # Only an article that is counted in its first revision is sure to be what it was.
        altered &= old.counted | ~new.counted | (new.revisions > 1)
        deleted = (old.ids[row] for row in np.flatnonzero(old.present & ~new.present))
        return cls(
            [new.ids[row] for row in np.flatnonzero(altered).tolist()],
            sorted({one for pair in before.items() ^ after.items() for one in pair}),
            {one: before.get(one, one) for one in deleted},
            dict(after.items() - before.items()),
        )

    def __bool__(self) -> bool:
        return any(msgspec.structs.astuple(self))


def groups(labels: Labels, ids: Iterable[str]) -> dict[str, str]:
    """Return every duplicate in the groups of these articles, with its canonical id."""
    return labels.duplicates_of([*(ids := list(ids)), *labels.canonical_ids(ids).values()])


def shared_logs(labels: Labels, ids: Iterable[str]) -> dict[str, list[Entry]]:
    """Return the log of each of these articles that has one. A group of duplicates shares one."""
    canonical = groups(labels, ids := list(ids))
    logs: dict[str, list[Entry]] = {}
    for entry in labels.entries({*ids, *canonical, *canonical.values()}):
        logs.setdefault(canonical.get(entry.label.id, entry.label.id), []).append(entry)
    return {one: log for one in ids if (log := logs.get(canonical.get(one, one)))}


def standing_decisions(labels: Labels, ids: Iterable[str], task_version: TaskVersion) -> Outputs:
    """Return what the log says of these articles and of all others in their groups."""
    canonical = groups(labels, ids := list(ids))
    members = dict.fromkeys((*ids, *canonical, *canonical.values()))
    logs, decided = shared_logs(labels, members), labels.decision_times(members, task_version)
    # An article that leaves a group goes back to its own labels, which may be older, or none.
    times = {
        one: max(decided.get(one, 0), logs[one][-1].time if one in logs else 0)
        for one in members
        if one in decided or one in logs
    }
    decisions = [decisions_of(logs.get(one, ()), list(task_version.columns)) for one in times]
    return Outputs.of_decisions(list(times), list(times.values()), decisions, task_version)


def inherited_labels(labels: Labels, deleted: dict[str, str]) -> Iterator[Entry]:
    """Yield deleted articles' labels under the id of an heir, so that their group keeps them."""
    remaining = labels.duplicates_of(deleted.values())
    heirs = {canonical: one for one, canonical in sorted(remaining.items(), reverse=True)}
    heirs |= {canonical: canonical for canonical in deleted.values() if canonical not in deleted}
    for label, time, source in labels.entries(one for one in deleted if deleted[one] in heirs):
        yield Entry(msgspec.structs.replace(label, id=heirs[deleted[label.id]]), time, source)
