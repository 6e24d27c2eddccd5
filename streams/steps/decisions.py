"""Keeps the label log, and the decisions that stand, in step with the groups of duplicates."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from streams.records.label import Entry, decisions_of
from streams.records.lf_output import Outputs
from streams.state.task_version import TaskVersion
from streams.steps.aggregate import Change
from streams.storage.sqlite.archive import Archive


class Regrouped(NamedTuple):
    """The `decisions` that a change of groups moves, and the `followers` to group again.

    The log has gained the entries that heirs have `inherited` from deleted articles.
    """

    decisions: Outputs
    followers: list[str]
    inherited: list[Entry]


def log_labels(archive: Archive, entries: Sequence[Entry], task_version: TaskVersion) -> Outputs:
    """Append to the label log, and return the decisions that now stand for those groups."""
    archive.put_labels(entries)
    return standing_decisions(archive, (entry.label.id for entry in entries), task_version)


def standing_decisions(archive: Archive, ids: Iterable[str], task_version: TaskVersion) -> Outputs:
    """Return what the log says of these articles and of all others in their groups."""
    heads = archive.groups(ids := list(ids))
    members = dict.fromkeys((*ids, *heads, *heads.values()))
    logs, states = archive.labels(members), archive.states(members, task_version)
    # An article that leaves a group goes back to its own labels, which may be older, or none.
    times = {
        article_id: max(decided, logs[article_id][-1].time if article_id in logs else 0)
        for article_id, decided in zip(states.ids, states.header["decided"].tolist(), strict=True)
        if decided or article_id in logs
    }
    decisions = [decisions_of(logs.get(one, ()), list(task_version.columns)) for one in times]
    return Outputs.of_decisions(list(times), list(times.values()), decisions, task_version)


def follow_groups(archive: Archive, change: Change, task_version: TaskVersion) -> Regrouped:
    """Work out what a stored change means for the groups that it touches."""
    old, new = change.before, change.states
    altered = (old.header["revision"] != new.header["revision"]) | new.header["duplicate"]
    rows = np.flatnonzero(old.header["counted"] & altered).tolist()
    followers = archive.followers([old.ids[row] for row in rows]) if rows else {}
    before, moved = old.heads(), old.heads().items() ^ new.heads().items()
    heir_of = before | {head: article_id for article_id, head in sorted(followers.items())[::-1]}
    deleted = (old.ids[row] for row in np.flatnonzero(old.present & ~new.present))
    # A group keeps its decision when the record that was labelled is deleted.
    inherited = archive.put_new_labels(
        Entry(msgspec.structs.replace(label, id=heir_of[article_id]), time, source)
        for article_id in filter(heir_of.__contains__, deleted)
        for label, time, source in archive.labels([article_id]).get(article_id, ())
        if label.id == article_id
    )
    affected = sorted({article_id for pair in moved for article_id in pair})
    decisions = (
        standing_decisions(archive, affected, task_version)
        if moved
        else Outputs.blank([], 0, task_version)
    )
    return Regrouped(decisions, list(followers), inherited)
