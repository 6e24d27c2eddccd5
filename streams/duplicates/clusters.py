"""Turns the verdicts on pairs into groups, in a way that depends on no order of arrival."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from streams.duplicates.comparison import Comparison, Verdict, are_strangers
from streams.duplicates.signature import unpack
from streams.records.pair import Pair

# Bounds the work on an article of which there are thousands of records.
_MAX_COMPARED = 20

Edge = tuple[str, str]


class Comparer:
    """Compares packed signatures, and remembers its answers."""

    def __init__(self) -> None:
        self._signature = signature = cache(unpack)
        self._ordered = cache(lambda one, other: Comparison.of(signature(one), signature(other)))

    def __call__(self, one: bytes, other: bytes) -> Comparison:
        """Compare two signatures, field by field."""
        return self._ordered(one, other) if one <= other else self._ordered(other, one)

    def verdict(self, one: bytes, other: bytes, *, two_pmids: bool) -> Verdict:
        """Judge a pair. Most share a key by chance, which is quick to see."""
        if are_strangers(self._signature(one), self._signature(other)):
            return Verdict.UNRELATED
        return self(one, other).verdict(two_pmids=two_pmids)


class Clusters:
    """Sets of ids that grow by joining. Two ids that are kept `apart` never share one."""

    def __init__(self, ids: Iterable[str]) -> None:
        self.members = {one: [one] for one in ids}
        self.apart: defaultdict[str, set[str]] = defaultdict(set)

    def together(self, one: str, other: str) -> bool:
        """Tell whether two ids are in one set."""
        return self.members[one] is self.members[other]

    def join(self, one: str, other: str) -> None:
        """Join the sets of two ids, if they may be."""
        smaller, larger = sorted((self.members[one], self.members[other]), key=len)
        barred = (self.members[rival] for own in smaller for rival in self.apart.get(own, ()))
        if smaller is not larger and not any(rivals is larger for rivals in barred):
            larger += smaller
            self.members.update(dict.fromkeys(smaller, larger))

    def keep_apart(self, one: str, other: str) -> None:
        """Bar two ids from one set, unless they are in one already."""
        if not self.together(one, other):
            self.apart[one].add(other)
            self.apart[other].add(one)


def cluster(
    signatures: Mapping[str, bytes],
    edges: Mapping[Edge, Verdict],
    pairs: Sequence[Pair],
    compare: Comparer,
) -> Clusters:
    """Group records by their certain `edges`, and by people's `pairs`, which come newest first.

    People's merges must not make the records around them look contradictory. So the rules are
    applied first, and their groups are then joined again around what people have said.
    """
    ordered = sorted(
        edges, key=lambda edge: (-edges[edge], sorted(map(signatures.__getitem__, edge)), edge)
    )
    by_rules = Clusters(signatures)
    for pair in pairs:
        if pair.pair == "split":
            by_rules.keep_apart(pair.id, pair.other_id)
    for one, other in ordered:
        if signatures[one] == signatures[other] or not signatures[other]:
            by_rules.join(one, other)
    for verdict in (Verdict.SAME_PLACE, Verdict.SAME_TEXT):
        own = [edge for edge in ordered if edges[edge] == verdict and not by_rules.together(*edge)]
        if own:
            _join_unambiguous(by_rules, own, signatures, compare)
    if not pairs:
        return by_rules
    result = Clusters(signatures)
    for pair in pairs:
        (result.join if pair.pair == "merge" else result.keep_apart)(pair.id, pair.other_id)
    for edge in ordered:
        if by_rules.together(*edge):
            result.join(*edge)
    return result


def _join_unambiguous(
    clusters: Clusters, edges: list[Edge], signatures: Mapping[str, bytes], compare: Comparer
) -> None:
    """A record that fits both a conference abstract and its paper joins neither."""

    def sample(one: str) -> tuple[bytes, ...]:
        own = set(map(signatures.__getitem__, clusters.members[one])) - {b""}
        return tuple(sorted(own)[:_MAX_COMPARED])

    @cache
    def contradict(own: tuple[bytes, ...], others: tuple[bytes, ...]) -> bool:
        return own != others and any(compare(a, b).contradicts for a in own for b in others)

    first = {one: clusters.members[one][0] for edge in edges for one in edge}
    samples = {one: sample(one) for one in set(first.values())}
    neighbours: defaultdict[str, set[tuple[bytes, ...]]] = defaultdict(set)
    for one, other in edges:
        neighbours[first[one]].add(samples[first[other]])
        neighbours[first[other]].add(samples[first[one]])
    rivals = {one: sorted(own)[:_MAX_COMPARED] for one, own in neighbours.items()}
    for edge in edges:
        if clusters.together(*edge):
            continue
        one, other = first[edge[0]], first[edge[1]]
        is_ambiguous = any(
            contradict(samples[end], rival)
            for start, end in ((one, other), (other, one))
            for rival in rivals[start]
        )
        if not is_ambiguous and not contradict(sample(one), sample(other)):
            clusters.join(one, other)
