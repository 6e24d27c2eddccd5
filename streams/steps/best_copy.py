"""Makes one text of several records, field by field, whatever their order."""

from collections.abc import Iterable, Sequence
from functools import cmp_to_key
from typing import Any

import msgspec

from lfs import Article
from lfs.article import CONTENT_FIELDS, RETRACTED, entity_view
from streams.duplicates.signature import bare_title
from streams.records.article import Copy
from streams.records.imports import ATTACHED
from streams.state.copies import Held, Stamp

_encode = msgspec.json.Encoder(order="deterministic").encode

# An article's filled fields. Each annotator's entities are a part of their own.
_Parts = dict[str, Any]


def best_of(article_id: str, articles: Sequence[Article]) -> Article:
    """Return the fullest value of each field. A retraction in any record holds.

    >>> best_of("1", [Article("1", "A title", date="2004"), Article("2", date="2004-04-15")])
    Article(id='1', title='A title', abstract='', date='2004-04-15', ...)
    """
    offers: dict[str, list[Any]] = {}
    for article in articles:
        for part, value in _parts(article).items():
            offers.setdefault(part, []).append(value)
    parts = {part: _fullest(part, values) for part, values in offers.items()}
    return _article(article_id, parts, _fullest_extra(one.extra for one in articles), articles)


def improvements(own: Article, others: Sequence[Article]) -> Article:
    """Return the fields in which other records are fuller, and their `extra` that one lacks."""
    held, best = _parts(own), best_of(own.id, [own, *others])
    better = {part: value for part, value in _parts(best).items() if value != held.get(part)}
    extra = _fullest_extra(one.extra for one in others)
    lacking = {key: value for key, value in extra.items() if own.extra.get(key) in (None, "")}
    return _article(own.id, better, lacking, ())


def improved(own: Article, better: Article) -> Article:
    """Return a record with its `improvements`, as far as they still are any."""
    extra = {key: value for key, value in own.extra.items() if value not in (None, "")}
    return msgspec.structs.replace(
        best_of(own.id, [own, better]), extra=own.extra | better.extra | extra
    )


def combined(article_id: str, held: Sequence[Held]) -> Copy:
    """Return what all imports amount to: each source's latest word, and of those the fullest."""
    live = [(one, one.article) for one in held if one.article and not one.undone]
    if len(live) == 1 and not live[0][0].deleted and live[0][0].import_key != ATTACHED:
        return Copy(live[0][1])
    deletions = [stamp for one, _ in live if (stamp := one.deletion)]

    def survives(stamp: Stamp) -> bool:
        return not any(stamp.precedes(deletion) for deletion in deletions)

    live = [(one, text) for one, text in live if not one.deleted and survives(one.stamp)]
    if all(one.import_key == ATTACHED for one, _ in live):
        return Copy(Article(article_id), deleted=True)
    offers: dict[str, list[tuple[Stamp, Held, Any]]] = {}
    for one, text in live:
        for part, value in _parts(text).items():
            if survives(stamp := one.origins.get(part, one.stamp)):
                offers.setdefault(part, []).append((stamp, one, value))
    parts = {part: _fullest(part, _standing(own)) for part, own in offers.items()}
    extras: dict[str, dict[str, Any]] = {}
    for stamp, one, extra in sorted(((one.stamp, one, text.extra) for one, text in live), key=_AGE):
        if one.corrects_all or stamp.is_numbered:
            extras = {one.source: _fullest_extra(extras.values())}
        extras[one.source] = extras.get(one.source, {}) | extra
    texts = [text for _, text in live]
    return Copy(_article(article_id, parts, _fullest_extra(extras.values()), texts))


def _compare_ages(one: tuple[Stamp, Held, Any], other: tuple[Stamp, Held, Any]) -> int:
    return other[0].precedes(one[0]) - one[0].precedes(other[0])


_AGE = cmp_to_key(_compare_ages)


def _standing(offers: list[tuple[Stamp, Held, Any]]) -> list[Any]:
    """Return the values of one part that no later copy has corrected."""
    by_source: dict[str, Any] = {}
    for stamp, one, value in sorted(offers, key=_AGE):
        if stamp.is_numbered or not one.import_key:
            by_source = {}
        elif one.corrects_all:
            by_source = {key: old for key, old in by_source.items() if _is_cut(value, old)}
        by_source[one.source] = value
    return list(by_source.values())


def _is_cut(value: str | tuple[Any, ...], whole: str | tuple[Any, ...]) -> bool:
    start = value.rstrip(". \u2026") if isinstance(value, str) else value
    return len(value) < len(whole) and whole[: len(start)] == start


def _fullest(part: str, values: list[Any]) -> Any:  # noqa: ANN401
    if all(value == values[0] for value in values):
        return values[0]
    if part == "title":
        # A database's note, such as "[Review]", makes a title no better.
        return max(
            values,
            key=lambda title: (
                not title.isupper(),
                _letters(bare_title(title)),
                -len(title),
                title,
            ),
        )
    if isinstance(values[0], str):
        return max(values, key=lambda text: (len(text), not text.isupper(), text))
    return max(values, key=lambda items: (len(items), len(text := _encode(items)), text))


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _fullest_extra(extras: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Where records differ, the fullest one wins throughout, so that its fields fit together."""
    distinct = list(filter(None, extras))
    if len(distinct) > 1:
        distinct.sort(key=lambda extra: (len(text := _encode(extra)), text))
    merged: dict[str, Any] = {}
    for extra in distinct:
        merged |= {
            key: value
            for key, value in extra.items()
            if value not in (None, "") or key not in merged
        }
    return merged


def _parts(article: Article) -> _Parts:
    parts = {name: value for name in CONTENT_FIELDS if (value := getattr(article, name))}
    views: dict[str, list[Any]] = {}
    for entity in parts.pop("entities", ()):
        views.setdefault(entity_view(entity), []).append(entity)
    return parts | {view: tuple(entities) for view, entities in views.items()}


def _article(
    article_id: str, parts: _Parts, extra: dict[str, Any], records: Iterable[Article]
) -> Article:
    views = sorted(part for part in parts if part.endswith("entities"))
    entities = tuple(entity for view in views for entity in parts.pop(view))
    article = Article(article_id, **parts, entities=entities, extra=extra)
    if not article.retracted and any(one.retracted for one in records):
        types = (*article.publication_types, RETRACTED)
        return msgspec.structs.replace(article, publication_types=types)
    return article
