"""Gives a canonical article the fields in which its duplicates are fuller."""

from collections.abc import Container, Sequence

import msgspec

from lfs import Article
from streams.state.copies import Origins
from streams.steps.best_copy import improvements
from streams.steps.deduplicate import PMID, Grouped
from streams.steps.intake import Admitted
from streams.storage.protocols import MergedTexts


def all_with_best_fields(
    grouped: Grouped, texts: MergedTexts, source: str, unseen: Container[str] = ()
) -> list[Admitted]:
    """Give each canonical article the fields in which its duplicates are fuller, and no others.

    `texts` holds the duplicates that are not among the articles. Those that are `unseen` so far
    keep their first revision. `source` is where they came from.
    """
    result = {one.article.id: one for one in grouped.admitted}
    due = [key for key, one in result.items() if key in grouped.duplicates or one.is_filled]
    if not due:
        return grouped.admitted
    others = {one for own in grouped.duplicates.values() for one in own} - result.keys()
    stored, origins = texts.articles({*due, *others}), texts.origins(due)
    known = {key: Admitted.of(one) for key, one in stored.items()} | result
    for key in due:
        own = [known[one] for one in grouped.duplicates.get(key, ()) if one in known]
        first_source = stored[key].imported_from if key in stored else source
        duplicates = [one.own_text() for one in own if not one.version.deleted]
        filled = _with_best_fields(known[key], duplicates, origins.get(key, {}), first_source)
        if key in unseen:
            version = filled.version._replace(revision=known[key].version.revision)
            filled = filled._replace(version=version)
        result[key] = filled
    return list(result.values())


def _with_best_fields(
    own: Admitted, duplicates: Sequence[Article], origins: Origins, source: str
) -> Admitted:
    copies, text = own.unpacked(origins, source), own.own_text()
    better = improvements(text, duplicates)
    pmids = sorted(one.id for one in duplicates if PMID.fullmatch(one.id))
    if pmids and not PMID.fullmatch(text.id):
        better = msgspec.structs.replace(better, extra=better.extra | {"pmid": pmids[0]})
    if better == (copies.from_duplicates or Article(text.id)):
        return own
    copies.from_duplicates = better
    new = own.made_of(copies, own.version.stamp).packed(copies)
    revision, _, content, fields, *_ = new.version
    return new._replace(
        version=own.version._replace(revision=revision, content=content, fields=fields)
    )
