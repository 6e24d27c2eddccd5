"""Duplicates as people see them: groups, possible ones, and what to look at again."""

from collections.abc import Iterable, Mapping
from itertools import batched

from lfs.plain import bare_doi
from litsift.api.imports import Provenance
from streams.duplicates.clusters import Comparer
from streams.duplicates.comparison import Comparison
from streams.duplicates.fields import Titles
from streams.duplicates.signature import details_of
from streams.errors import BadRequestError
from streams.records.label import NO_DECISION
from streams.records.opinions import Standing
from streams.records.pair import standing_pairs
from streams.state.article_version import Stored
from streams.steps.deduplicate import group
from streams.steps.intake import Admitted
from streams.steps.score import Record
from streams.storage.sqlite.archive import Archive
from streams.storage.sqlite.database import CHUNK_ROWS


def index_view(archive: Archive) -> None:
    """Index the texts that a served folder has gained. Its workers keep their index in Redis."""
    with archive.reading():
        waiting = archive.unindexed() if archive.view.prefix else []
    for ids in batched(waiting, CHUNK_ROWS, strict=False):
        with archive.writing():
            grouped = group(list(map(Admitted.of, archive.articles(ids).values())), archive)
            archive.put_index(grouped)
            archive.put_signatures(grouped)


def open_pairs(archive: Archive) -> list[tuple[str, str]]:
    """Return a pair of records for each two articles that may be one, unless someone has said."""
    similar = archive.similar()
    ids = {one for pair in similar for one in pair}
    answers = standing_pairs(archive.pair_log())
    canonical = archive.canonical_ids(ids.union(*((one.id, one.other_id) for one in answers)))
    present = {key for key, version in archive.versions(ids).items() if not version.deleted}

    def articles(*pair: str) -> frozenset[str]:
        return frozenset(canonical.get(one, one) for one in pair)

    found = {articles(*pair): pair for pair in similar if present.issuperset(pair)}
    judged = {articles(one.id, one.other_id) for one in answers}
    return [pair for key, pair in found.items() if len(key) == 2 and key not in judged]


def side_by_side(archive: Archive, pairs: list[tuple[str, str]]) -> list[Record]:
    """Return both records of each pair, and the fields in which they differ."""
    stored = archive.articles(one for pair in pairs for one in pair)
    compare, provenance = Comparer(), Provenance(archive)
    return [
        {
            "records": [citation(stored[one], provenance) for one in pair],
            "differ": _differences(compare(*signatures))
            if all(signatures := [stored[one].version.signature for one in pair])
            else [],
        }
        for pair in pairs
    ]


def groups_of(archive: Archive, canonical_ids: Mapping[str, str]) -> list[Record]:
    """Return the groups of these duplicates, each with its records, the canonical one first."""
    members: dict[str, list[str]] = {}
    for duplicate, canonical in sorted(canonical_ids.items()):
        members.setdefault(canonical, [canonical]).append(duplicate)
    stored, provenance = archive.articles({*members, *canonical_ids}), Provenance(archive)
    return [
        {"id": key, "records": [citation(stored[one], provenance) for one in own if one in stored]}
        for key, own in members.items()
    ]


def to_look_at_again(archive: Archive) -> list[Record]:
    """Return the articles that a merge or a split has left without a decision."""
    ids = archive.regrouped()
    ids = list(dict.fromkeys(archive.article_ids(ids)))
    states = archive.states(ids, task_version := archive.required_task_version())
    criteria = task_version.criteria
    rows = (states.counted & (states.decisions[:, 0] == NO_DECISION)).nonzero()[0]
    stored = archive.articles(ids := states.take(rows).ids)
    logs, found = archive.labels(ids), []
    for key in filter(stored.__contains__, ids):
        last = Standing.of(logs[key], criteria).said.last.label if key in logs else None
        if last is None or last.conflicts_with:
            reason = last.note if last else "Its decision was made on another article."
            cause = "conflict" if last else "split"
            title = stored[key].article.title
            found.append({"id": key, "title": title, "cause": cause, "reason": reason})
    return found


def citation(stored: Stored, provenance: Provenance) -> Record:
    """Return what tells a record from another: its own fields, and none of its duplicates'."""
    own = Admitted.of(stored).own_text()
    details = details_of(own.extra)
    brought = provenance.of(stored.imported_from, stored.copies)
    return {
        **{name: getattr(own, name) for name in ("id", "title", "authors", "journal", "date")},
        **{name: details.get(name, "") for name in ("volume", "issue", "pages")},
        "doi": own.doi,
        "abstract": own.abstract,
        "sources": list(dict.fromkeys(one.source for one in brought)),
    }


def record_named(archive: Archive, name: str) -> str:
    """Return the id of the record with this id or DOI, or raise `BadRequestError`."""
    if (version := archive.versions([name]).get(name)) and not version.deleted:
        return name
    found = archive.with_doi(doi) if (doi := bare_doi(name)) else []
    if len(articles := set(archive.article_ids(found))) == 1:
        return articles.pop()
    if articles:
        raise BadRequestError(f"several articles have the DOI {doi}: {_some(sorted(articles))}")
    raise BadRequestError(f"{archive.path.parent} has no article {name}")


def _some(ids: Iterable[str]) -> str:
    return ", ".join(list(ids)[:5])


def _differences(comparison: Comparison) -> list[str]:
    agrees = {
        "title": comparison.titles in (Titles.UNKNOWN, Titles.EQUAL),
        "authors": comparison.authors,
        "journal": comparison.journal,
        "date": not comparison.years,
        "volume": comparison.volume,
        "issue": comparison.issue,
        "pages": comparison.page,
        "doi": comparison.doi,
    }
    return [name for name, agreement in agrees.items() if agreement is False]
