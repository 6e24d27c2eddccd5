"""What the page makes of an article's standing: who may see it, and settlements."""

import msgspec
from xxhash import xxh3_64_hexdigest

from streams.records.label import NO_DECISION, Label
from streams.records.opinions import CONSENSUS, Standing, key_of


def is_hidden(standing: Standing | None, reviewer: str, *, double: bool) -> bool:
    """Tell whether an article has a first opinion that a reviewer must not know yet."""
    return bool(double and standing and standing.only_reviewer not in (None, reviewer))


def state_seen(standing: Standing | None, reviewer: str, *, double: bool) -> str:
    """Return a name for all that a reviewer can see of an article's decisions, and no more."""
    if standing is None or is_hidden(standing, reviewer, double=double):
        return ""
    shown = list(standing.opinions.values())
    if standing.decision != NO_DECISION or standing.in_conflict:
        shown.append(standing.said)
    keys = "\n".join(key_of(one.last) for one in shown)
    return keys and xxh3_64_hexdigest(keys.encode())


def merge_conflict(standing: Standing) -> str:
    """Return how the parts of a merged article were decided, if that is why it is in conflict."""
    label = standing.said.last.label
    return label.note if standing.in_conflict and label.conflicts_with else ""


def settling(label: Label) -> Label:
    """Return a reviewer's label as the team's."""
    done = "Reopened" if label.label == NO_DECISION else "Settled"
    note = f"{done} by {label.reviewer or 'a reviewer'}. {label.note}".strip()
    return msgspec.structs.replace(label, reviewer=CONSENSUS, note=note)
