"""What the page makes of an article's standing: who may see it, settlements, and agreement."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations

import msgspec
from xxhash import xxh3_64_hexdigest

from streams.records.label import NO_DECISION, Label
from streams.records.opinions import CONSENSUS, Said, Standing, key_of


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


def paired_answers(
    opinions: Iterable[dict[str, Said]], column: int = 0
) -> dict[tuple[str, str], list[tuple[int, int]]]:
    """Return each two reviewers' answers on the articles where both gave that column's."""
    answers: defaultdict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for own in opinions:
        for one, other in combinations(sorted(own), 2):
            pair = own[one].decisions[column], own[other].decisions[column]
            if NO_DECISION not in pair:
                answers[one, other].append(pair)
    return dict(sorted(answers.items()))


def cohens_kappa(pairs: Sequence[tuple[int, int]]) -> float | None:
    """Return two reviewers' agreement beyond chance. None: both gave one answer throughout.

    >>> cohens_kappa([(1, 1), (0, 0), (0, 0), (1, 0)])
    0.5
    """
    first, second = (sum(answers) / len(pairs) for answers in zip(*pairs, strict=True))
    by_chance = first * (1 - second) + second * (1 - first)
    observed = sum(one != other for one, other in pairs) / len(pairs)
    return 1 - observed / by_chance if by_chance else None
