"""Tells the edited rows of an export that is handed back from those that only repeat the past."""

from collections.abc import Sequence
from enum import Enum, auto

from litsift.formats.opinions import has_same_remark, repeats
from streams.records.label import Entry, Label, folded
from streams.records.opinions import FINAL_SPEAKERS, Log, Standing, identity


class Row(Enum):
    """What a row is to an article's log."""

    NEWS = auto()
    REPEATED = auto()
    # It would replace a decision that its author has not seen.
    STALE = auto()


def kind_of_row(
    label: Label, seen: int | None, source: str, log: Log, criteria: Sequence[str]
) -> Row:
    """Judge a row. `seen` is the time of the log's last entry when it was exported, or 0."""
    if not log:
        return Row.NEWS
    if seen is None or (seen and all(entry.time != seen for entry in log)):
        return Row.REPEATED if _was_overtaken(label, source, log) else Row.NEWS
    then, later = [one for one in log if one.time <= seen], [one for one in log if one.time > seen]
    if any(one.time == seen and one.label == label for one in then) or _says(label, then, criteria):
        return Row.REPEATED
    speaker = identity(label.reviewer)
    replaced = (
        one
        for one in later
        if speaker in FINAL_SPEAKERS or identity(one.label.reviewer) in (speaker, *FINAL_SPEAKERS)
    )
    if all(one.source == source for one in replaced):
        return Row.NEWS
    return Row.REPEATED if _says(label, log, criteria) else Row.STALE


def shows_opinion(label: Label, seen: int | None, log: Log, criteria: Sequence[str]) -> bool:
    """Tell whether an opinion that an export lists is unedited, or is its reviewer's already."""
    for past in filter(None, (log, [one for one in log if seen and one.time <= seen])):
        if said := Standing.of(past, criteria).opinions.get(identity(label.reviewer)):
            exported = Label(label.id, said.decisions[0], {}, label.reviewer, said.last.label.note)
            if repeats(label, exported, criteria) and label.maybe == said.last.label.maybe:
                return True
    return False


def _says(label: Label, log: Log, criteria: Sequence[str]) -> bool:
    """Tell whether a label says what an export of this log would."""
    if not log:
        return False
    standing = Standing.of(log, criteria)
    decisions, last = standing.said
    reasons = {
        identity(one.last.label.reason) for one in (standing.said, *standing.opinions.values())
    }
    return (
        folded([Entry(label, 0, "")], criteria) == decisions
        and has_same_remark(label, last.label)
        and label.maybe == standing.is_maybe
        and identity(label.reason) in {"", *reasons}
    )


def _was_overtaken(label: Label, source: str, log: Log) -> bool:
    """Tell whether a file has said this before, and someone has decided on the page since."""
    place = source, label.id, identity(label.reviewer)
    own = [
        at
        for at, one in enumerate(log)
        if (one.source, one.label.id, identity(one.label.reviewer)) == place
    ]
    is_repeat = bool(source and own) and log[own[-1]].label == label
    return is_repeat and any(one.label.key for one in log[own[-1] + 1 :])
