"""How well reviewers agree."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations

from streams.records.label import NO_DECISION
from streams.records.opinions import Said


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


def agreed_on(pairs: Iterable[tuple[int, int]]) -> int:
    """Return how often two reviewers gave the same answer."""
    return sum(first == second for first, second in pairs)


def cohens_kappa(pairs: Sequence[tuple[int, int]]) -> float | None:
    """Return two reviewers' agreement beyond chance. None: both gave one answer throughout.

    >>> cohens_kappa([(1, 1), (0, 0), (0, 0), (1, 0)])
    0.5
    """
    first, second = (sum(answers) / len(pairs) for answers in zip(*pairs, strict=True))
    by_chance = first * (1 - second) + second * (1 - first)
    observed = (len(pairs) - agreed_on(pairs)) / len(pairs)
    return 1 - observed / by_chance if by_chance else None
