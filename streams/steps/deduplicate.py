"""Groups the records of one article that came under different ids.

The groups follow from the records and from people's merges and splits, whatever their order. A
group keeps its canonical id for as long as it can, since decisions and alerts go by that id.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from streams.duplicates.clusters import Comparer, Edge, cluster
from streams.duplicates.comparison import Verdict
from streams.duplicates.signature import unpack
from streams.records.pair import Pair, standing_pairs
from streams.state.article_version import Version
from streams.steps.intake import Admitted
from streams.steps.prepared import UNPREPARED, Prepared
from streams.storage.protocols import DuplicateIndex

# Titles such as "Editorial" belong to thousands of articles, and each key holds only the first.
MAX_CANDIDATES = 20
PMID = re.compile(r"[1-9]\d{4,7}", re.ASCII)


class Grouped(NamedTuple):
    """The articles with their groups, and the keys whose `candidates` a store must replace.

    `duplicates` lists those of each canonical article among them, and `similar` the possible ones
    of any. The result holds while the `compared` ids stay as they are. Of those, the `moved` must
    be grouped again.
    """

    admitted: list[Admitted]
    candidates: dict[int, Sequence[str]]
    duplicates: dict[str, list[str]]
    similar: dict[str, list[str]]
    compared: list[str]
    moved: list[str]

    def canonical_ids(self) -> set[str]:
        """Return the canonical ids of the duplicates among the articles."""
        return {one.version.duplicate_of for one in self.admitted} - {""}


def group(
    admitted: Collection[Admitted], index: DuplicateIndex, prepared: Prepared = UNPREPARED
) -> Grouped:
    """Give each article its signature, and the canonical id that it duplicates, if there is one."""
    search = _Search(index, admitted, prepared)
    search.run()
    versions, found = search.versions, search.found
    members = cluster(
        {one: versions[one].signature for one in found},
        search.edges,
        standing_pairs(one for one in search.pairs if {one.id, one.other_id} <= found.keys()),
        search.compare,
    ).members
    groups = {own[0]: own for own in members.values() if len(own) > 1}.values()
    duplicates, canonical_of = dict[str, list[str]](), dict[str, str]()
    for own in groups:
        canonical, *others = sorted(own, key=search.seniority)
        duplicates[canonical] = others
        canonical_of |= dict.fromkeys(others, canonical)
    result = Grouped([], search.changed_keys, {}, {}, [], [])
    for article, version, copies in admitted:
        group_of = versions[key := article.id].signature, canonical_of.get(key, "")
        result.admitted.append(Admitted(article, Version(*version[:4], *group_of), copies))
        if key in duplicates:
            result.duplicates[key] = duplicates[key]
        if key in search.similar:
            own = members[key]
            result.similar[key] = [
                one for one in search.similar[key] if members.get(one) is not own
            ]
    result.compared.extend(one for one in found if one not in search.order)
    result.moved.extend(
        one for one in result.compared if versions[one].duplicate_of != canonical_of.get(one, "")
    )
    return result


def precedence(article_id: str) -> tuple[bool, str]:
    """Rank the ids of which one must become canonical: a PMID comes first."""
    return not PMID.fullmatch(article_id), article_id


class _Search:
    """Enters a batch in the index, and finds all records that are linked to it."""

    def __init__(
        self, index: DuplicateIndex, admitted: Collection[Admitted], prepared: Prepared
    ) -> None:
        self._index, self.compare = index, Comparer()
        self.order = {one.article.id: at for at, one in enumerate(admitted)}
        self._before = dict(index.versions(self.order))
        self.versions, self._keys = dict[str, Version](), dict[str, list[int]]()
        present = [one for one in admitted if not one.version.deleted]
        signed = prepared.signed([one.own_text() for one in present])
        for (article, version, _), (signature, keys) in zip(present, signed, strict=True):
            earlier = self._before.get(article.id)
            canonical = earlier.duplicate_of if earlier else ""
            self.versions[article.id] = Version(*version[:4], signature, canonical)
            self._keys[article.id] = keys
        for article, version, _ in admitted:
            if version.deleted:
                self.versions[article.id] = Version(*version[:4])
        self._candidates: dict[int, Sequence[str]] = {}
        self.changed_keys: dict[int, Sequence[str]] = {}
        # A dict as a set that keeps its order.
        self.found: dict[str, None] = {}
        self.edges: dict[Edge, Verdict] = {}
        self.similar: dict[str, list[str]] = {}
        self.pairs: list[Pair] = []

    def seniority(self, article_id: str) -> tuple[int, bool, str]:
        """Rank a group's canonical ids first, then its other earlier records, then new ones."""
        earlier = (self._before if article_id in self.order else self.versions).get(article_id)
        if earlier is None or earlier.deleted:
            return 2 + self.order[article_id], False, article_id
        return bool(earlier.duplicate_of), *precedence(article_id)

    def run(self) -> None:
        """Follow certain matches and people's merges, until they lead to no further record."""
        former_neighbours = self._enter()
        self._load(former_neighbours)
        frontier, searched = [*self._keys, *former_neighbours], set[str]()
        while frontier := [
            one for one in dict.fromkeys(frontier) if one not in searched and self._is_present(one)
        ]:
            searched.update(frontier)
            frontier = self._step(frontier)

    def _enter(self) -> set[str]:
        """Put the batch under its keys. Returns the ids beside which changed records stood."""
        earlier = {
            key: unpack(old.signature).keys()
            for key, old in self._before.items()
            if old.signature and key in self.order and old.signature != self.versions[key].signature
        }
        self._fetch(key for own in (*earlier.values(), *self._keys.values()) for key in own)
        candidates, neighbours = self._candidates, set[str]()
        for article_id, keys in earlier.items():
            for key in keys:
                neighbours.update(listed := candidates[key])
                if key not in self._keys.get(article_id, ()) and article_id in listed:
                    kept = [one for one in listed if one != article_id]
                    candidates[key] = self.changed_keys[key] = kept
        for article_id, keys in self._keys.items():
            for key in keys:
                if len(listed := candidates[key]) < MAX_CANDIDATES and article_id not in listed:
                    candidates[key] = self.changed_keys[key] = [*listed, article_id]
        return neighbours

    def _step(self, frontier: list[str]) -> list[str]:
        """Compare some records with their candidates, and return those to be searched next."""
        versions, candidates = self.versions, self._candidates
        earlier = [one for one in frontier if one not in self._keys]
        for one in earlier:
            self._keys[one] = unpack(own).keys() if (own := versions[one].signature) else []
        self._fetch(key for one in earlier for key in self._keys[one])
        others = {}
        for one in frontier:
            listed = {other for key in self._keys[one] for other in candidates[key]}
            # A canonical article may be beyond its keys' limit.
            if listed := (listed | {versions[one].duplicate_of}) - {one, ""}:
                others[one] = listed
        pairs = self._index.pairs(frontier)
        following = [one for pair in pairs for one in (pair.id, pair.other_id)]
        self._load({*following, *(other for listed in others.values() for other in listed)})
        self.pairs += pairs
        self.found |= dict.fromkeys(filter(self._is_present, following))
        self.found |= dict.fromkeys(
            one for one in frontier if one in others or one not in self.order
        )
        for one, listed in others.items():
            for other in filter(self._is_present, sorted(listed)):
                verdict = self._verdict(one, other)
                if verdict >= Verdict.POSSIBLE:
                    self.similar.setdefault(one, []).append(other)
                if verdict >= Verdict.SAME_TEXT:
                    self.edges[one, other] = verdict
                if verdict >= Verdict.SAME_TEXT or versions[other].duplicate_of == one:
                    following.append(other)
                    self.found[other] = None
        return following

    def _verdict(self, one: str, other: str) -> Verdict:
        own, others = self.versions[one].signature, self.versions[other].signature
        if not (own and others):
            # After a migration or a rebuild, a group holds until its canonical article is indexed.
            return Verdict.SAME_PLACE if not others else Verdict.UNRELATED
        two_pmids = bool(PMID.fullmatch(one) and PMID.fullmatch(other))
        return self.compare.verdict(own, others, two_pmids=two_pmids)

    def _is_present(self, article_id: str) -> bool:
        return article_id in self.versions and not self.versions[article_id].deleted

    def _load(self, ids: Iterable[str]) -> None:
        if unread := [one for one in ids if one not in self.versions]:
            self.versions |= self._index.versions(unread)

    def _fetch(self, keys: Iterable[int]) -> None:
        if unread := set(keys).difference(self._candidates):
            self._candidates.update(dict.fromkeys(unread, ()))
            self._candidates.update(self._index.candidates(unread))
