"""Fetches articles from PubMed, and their entities from PubTator3."""

import io
from collections.abc import Iterator, Sequence

import httpx

from litsift.formats.entry import Entry, Fields
from litsift.formats.readers.bioc import bioc_json_record
from litsift.formats.readers.json_documents import read_json_documents
from litsift.formats.readers.pubmed_xml import read_pubmed_xml
from litsift.pubmed.client import Ncbi, NcbiError, PassingError

ARTICLES_PER_REQUEST = 200
ENTITIES_PER_REQUEST = 100
_ROOT = "PubmedArticleSet"


def in_batches(pmids: Sequence[str], size: int = ARTICLES_PER_REQUEST) -> Iterator[list[str]]:
    """Yield the PMIDs, a request's worth at a time."""
    return (list(pmids[start : start + size]) for start in range(0, len(pmids), size))


def fetch_articles(ncbi: Ncbi, pmids: list[str]) -> dict[str, Fields]:
    """Return those of one batch that PubMed has. Any that a reply lacks are asked for again."""
    found: dict[str, Fields] = {}
    for _ in range(2):
        if missing := [pmid for pmid in pmids if pmid not in found]:
            parameters = {"id": ",".join(missing), "retmode": "xml"}
            found |= ncbi.eutils("efetch", parameters, _parse_articles)
    return {pmid: found[pmid] for pmid in pmids if pmid in found}


def fetch_entities(ncbi: Ncbi, pmids: list[str]) -> dict[str, list[Fields]]:
    """Return the mentions in each article that PubTator has read so far."""
    found: dict[str, list[Fields]] = {}
    for batch in in_batches(sorted(pmids, key=int), ENTITIES_PER_REQUEST):
        found |= _known_entities(ncbi, batch)
    return {pmid: found[pmid] for pmid in pmids if pmid in found}


def _known_entities(ncbi: Ncbi, pmids: list[str]) -> dict[str, list[Fields]]:
    """Return the entities of the PMIDs that PubTator knows, halving a batch that it refuses.

    One unknown PMID may fail a whole batch. If the first PMID of each half is unknown too, the
    articles are taken to be too new, and the search ends.
    """
    try:
        return ncbi.pubtator(pmids, _parse_entities)
    except NcbiError as error:
        if error.status not in (httpx.codes.BAD_REQUEST, httpx.codes.NOT_FOUND):
            raise
    if len(pmids) == 1:
        return {}
    older, newer = pmids[: len(pmids) // 2], pmids[len(pmids) // 2 :]
    if len(older) > 1 and not any(_known_entities(ncbi, half[:1]) for half in (older, newer)):
        return {}
    return _known_entities(ncbi, older) | _known_entities(ncbi, newer)


def _parse_articles(body: bytes) -> dict[str, Fields]:
    if not body.rstrip().endswith((f"</{_ROOT}>".encode(), f"<{_ROOT}/>".encode())):
        raise PassingError("a reply with articles is cut short, or is not PubMed's XML")
    return _records(read_pubmed_xml([body], _ROOT))


def _parse_entities(body: bytes) -> dict[str, list[Fields]]:
    text = io.StringIO(body.decode(errors="replace"))
    entries = list(read_json_documents(text, bioc_json_record, lambda _: False))
    records = _records(iter(entries))
    if entries and not records:
        raise PassingError("a reply with entities is cut short, or is not BioC")
    return {pmid: record["entities"] for pmid, record in records.items()}


def _records(entries: Iterator[Entry]) -> dict[str, Fields]:
    """Return the readable records by id. A broken one counts as missing, and is fetched again."""
    return {record["id"]: record for _, record, *_ in entries if isinstance(record, dict)}
