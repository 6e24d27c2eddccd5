"""Counts a collection's records by import and by source, and finds the copies that undo one."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from lfs import Article
from litsift.api.labelling import labelled_at
from streams.errors import BadRequestError
from streams.records.article import Copy
from streams.records.imports import ATTACHED, UNDO, Import, Row
from streams.state.copies import Copies
from streams.steps.score import Record
from streams.storage.sqlite.archive import Archive


class Brought(NamedTuple):
    """How many records of an id one import has brought. Those from outside any have no `key`."""

    key: str
    source: str
    records: int


class Provenance:
    """Tells which imports and sources an id's records are from."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self.imports = archive, {one.key: one for one in archive.imports()}

    def all_records(self) -> Iterator[tuple[str, str, Brought]]:
        """Yield what each import has brought of each id, after its canonical id and its own."""
        canonical_ids = self._archive.all_canonical_ids()
        for key, version, imported_from, copies in self._archive.all_copies():
            for brought in () if version.deleted else self.of(imported_from, copies):
                yield canonical_ids.get(key, key), key, brought

    def of(self, imported_from: str, copies: bytes) -> list[Brought]:
        """Return an id's records, in the order in which their imports came."""
        if not copies:
            return [Brought("", imported_from, 1)]
        held = [one for one in Copies.from_bytes(copies).held if one.import_key != ATTACHED]
        brought, names = [], set()
        for one in held:
            if count := sum(row > 0 for row in one.rows):
                # A view may have an import's copies before its description.
                known = self.imports.get(one.import_key)
                names.add(known.name if known else one.source)
                source = known.source_name if known else one.source
                brought.append(Brought(one.import_key, source, count))
        # A later copy from outside any import is a correction, and no record. An earlier one may
        # be from a file that was read before imports were kept, and again since.
        if not brought or not (held[0].import_key or imported_from in names):
            brought.insert(0, Brought("", imported_from, 1))
        return brought


def imports_of(archive: Archive) -> Record:
    """Return what `litsift imports --json` prints."""
    provenance, records = Provenance(archive), Counter[tuple[str, str]]()
    of_article: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
    for article_id, _, (key, source, count) in provenance.all_records():
        records[key, source] += count
        of_article[article_id].add((key, source))
    kinds = Counter(map(frozenset, of_article.values()))
    listed = [_described(None, source) for key, source in records if not key]
    listed += [
        _described(one, one.source_name) | {"number": number}
        for number, one in enumerate(provenance.imports.values(), 1)
    ]
    for one in listed:
        own = one.pop("key"), one["source"]
        one["records"], one["only_here"] = records[own], kinds[frozenset([own])]
    identified = Counter[str]({one["source"]: 0 for one in listed if not one["undone"]})
    for (_, source), count in records.items():
        identified[source] += count
    return {
        "imports": listed,
        "identified": dict(identified),
        "duplicates": identified.total() - len(of_article),
        "articles": len(of_article),
        **_overlap(kinds, identified),
    }


def numbered(archive: Archive, number: int) -> Import:
    """Return the import with a number of the list."""
    imports = archive.imports()
    if not 1 <= number <= len(imports):
        raise BadRequestError(f"there is no import {number}; `litsift imports` lists them")
    return imports[number - 1]


def undoing(archive: Archive, key: str) -> tuple[list[Copy], int]:
    """Return a copy for each id that takes an import's rows back, and how many rows there are."""
    copies, rows, mark = [], 0, key.encode()
    for article_id, _, _, packed in archive.all_copies():
        for one in Copies.from_bytes(packed).held if mark in packed else ():
            if one.import_key == key and one.rows:
                copies.append(Copy(Article(article_id), deleted=True, row=Row(key, UNDO)))
                rows += len(one.rows)
    return copies, rows


def sources_without(archive: Archive, undone: Import, ids: Iterable[str]) -> dict[str, str]:
    """Return the file that now counts as the first for each id that an undone import brought."""
    provenance, sources = Provenance(archive), {}
    for key, stored in archive.articles(ids).items():
        if stored.imported_from == undone.name:
            first = provenance.imports.get(provenance.of("", stored.copies)[0].key)
            sources[key] = first.name if first else "" if stored.version.deleted else undone.name
    return sources


def _described(record: Import | None, source: str) -> Record:
    own = record or Import(key="", name=source, time=0)
    return {
        "key": own.key,
        "number": None,
        "name": own.name,
        "source": source,
        "searched": own.searched,
        "strategy": own.strategy,
        "imported_at": labelled_at(own.time) if record else None,
        "rows": None if own.is_stream else own.rows,
        "rejected": own.rejected,
        "complete": record is None or own.is_stream or own.rows is not None,
        "undone": own.undone,
    }


def _overlap(kinds: Counter[frozenset[tuple[str, str]]], sources: Collection[str]) -> Record:
    """Count the articles that each two sources share, and those that one source alone has."""
    shared: dict[str, Counter[str]] = {source: Counter({source: 0}) for source in sources}
    alone = dict.fromkeys(sources, 0)
    for kind, count in kinds.items():
        own = sorted({source for _, source in kind})
        alone[own[0]] += count * (len(own) == 1)
        for one, other in _both_ways(own):
            shared[one][other] += count
    return {"overlap": {source: dict(row) for source, row in shared.items()}, "only_in": alone}


def _both_ways(sources: list[str]) -> Iterator[tuple[str, str]]:
    yield from zip(sources, sources, strict=True)
    for one, other in combinations(sources, 2):
        yield from ((one, other), (other, one))
