"""Runs a search strategy line by line: each line's hits, and where a known article is lost."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from lfs import Article
from lfs.plain import bare_doi
from lfs.queries.batch import Batch, vocabulary_of
from lfs.queries.evaluation import Search
from lfs.queries.headings import likely_slips, narrower_headings, warnings_on
from lfs.queries.nodes import Combination, Item, Node, Query, QueryError, Reference
from lfs.queries.parsing import parse_query
from litsift.api.sources import Source, read_sources
from streams.errors import BadRequestError
from streams.steps.score import Record
from streams.storage.sqlite.archive import Archive
from streams.training.examples import decided


def checked_strategy(text: str) -> Query:
    """Parse a strategy, or raise `BadRequestError`."""
    try:
        return parse_query(text)
    except QueryError as error:
        raise BadRequestError(str(error)) from None


def notes_on(query: Query) -> list[str]:
    """Return what a searcher should know before relying on a strategy's hits."""
    return [*warnings_on(query, narrower_headings(query)), *likely_slips(query)]


def try_strategy(strategy: str, *sources: Source, known: Iterable[str | int] = ()) -> Record:
    """Run a strategy on files, frames or records. `known` names articles by their ids or DOIs.

    >>> article = {"id": 7, "title": "An apple"}
    >>> trial = try_strategy("apple.ti.\\npear.ti.\\n1 and 2", article, known=[7])
    >>> [line["hits"] for line in trial["lines"]], trial["known"][0]["lost_by"]
    ([1, 0, 0], [2])
    """
    rejected = 0

    def batches() -> Iterator[list[Article]]:
        nonlocal rejected
        for _, copies, rejections in read_sources(sources):
            rejected += len(rejections)
            yield [one.article for one in copies if not one.deleted]

    return _tried(checked_strategy(strategy), batches(), known) | {"rejected": rejected}


def try_on_collection(strategy: str, archive: Archive, known: Iterable[str | int]) -> Record:
    """Run a strategy on a collection. Unless some are named, its included articles are known."""
    query = checked_strategy(strategy)
    with archive.reading():
        if not (names := _names(known)):
            states = decided(archive, archive.required_task_version())
            names = states.take((states.decisions[:, 0] == 1).nonzero()[0]).ids
        chunks = (
            [one.article for one in chunk if not one.version.duplicate_of]
            for chunk in archive.all_articles()
        )
        return _tried(query, chunks, archive.article_ids(names))


def _names(known: Iterable[str | int]) -> list[str]:
    return [str(one).strip() for one in ([known] if isinstance(known, str) else known)]


def _tried(
    query: Query, batches: Iterable[Sequence[Article]], known: Iterable[str | int]
) -> Record:
    narrower, vocabulary = narrower_headings(query), vocabulary_of([query])
    names = {bare_doi(name) or name: name for name in _names(known)}
    hits, traced, count, unsure = Counter[int](), dict[str, Record](), 0, 0
    has_headings = any(isinstance(one, Item) and one.kind == "mesh" for one in query.terms())
    unindexed = 0
    for articles in batches:
        search = Search(query, narrower, batch := Batch(articles, vocabulary))
        unindexed += int((~batch.marked(batch.items("mesh").values())).sum()) if has_headings else 0
        hits.update({number: int(one.found.sum()) for number, one in search.lines.items()})
        count += len(articles)
        unsure += int((search.found & ~search.lines[query.last.number].sure).sum())
        for row, article in enumerate(articles if names else ()):
            for name in names.keys() & {article.id, article.doi.lower()}:
                traced[name] = _traced(article, query, search, row)
    return {
        "articles": count,
        "hits": hits[query.last.number],
        "unsure": unsure,
        "without_mesh": unindexed,
        "lines": [
            {"line": number, "search": line.text, "hits": hits[number]}
            for number, line in query.lines.items()
        ],
        "known": list(traced.values()),
        "absent": [name for key, name in names.items() if key not in traced],
        "notes": notes_on(query),
    }


def _traced(article: Article, query: Query, search: Search, row: int) -> Record:
    """Follow AND and NOT back from the last line, to the lines that turn an article away."""
    lost_by, excluded_by, seen = set[int](), set[int](), set[int]()
    waiting: list[tuple[int, Node]] = (
        [] if search.found[row] else [(query.last.number, query.last.node)]
    )
    while waiting:
        number, node = waiting.pop()
        if isinstance(node, Reference):
            if node.number not in seen:
                waiting.append((node.number, query.lines[node.number].node))
            seen.add(node.number)
        elif isinstance(node, Combination) and all(step[0] != "OR" for step in node.steps[1:]):
            before = len(waiting), len(excluded_by)
            for operator, operand in node.steps:
                hits = search.hits(operand)
                if operator == "NOT" and hits.sure[row]:
                    excluded_by.add(operand.number if isinstance(operand, Reference) else number)
                elif operator != "NOT" and not hits.possibly[row]:
                    waiting.append((number, operand))
            if before == (len(waiting), len(excluded_by)):
                lost_by.add(number)
        else:
            lost_by.add(number)
    return {
        "id": article.id,
        "title": article.title,
        "found": bool(search.found[row]),
        "lost_by": sorted(lost_by),
        "excluded_by": sorted(excluded_by),
    }
