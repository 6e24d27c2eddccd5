"""The intake step: merges an article's copies into its current version, with a revision."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

import msgspec
import xxhash

from lfs.article import CONTENT_FIELDS, Article
from streams.records.article import Copy
from streams.state.article_version import (
    DELETED,
    LAST_DELETION,
    UNNUMBERED,
    Origins,
    Stamp,
    Stored,
    Version,
)
from streams.storage.protocols import MergedTexts

_content_of = attrgetter(*CONTENT_FIELDS)
_FIELD_BITS = tuple(1 << bit for bit in range(len(CONTENT_FIELDS)))
_encode = msgspec.json.Encoder(order="deterministic").encode


class Arrival(NamedTuple):
    """A copy, with its place in the order of its id's copies."""

    copy: Copy
    stamp: Stamp


class Admitted(NamedTuple):
    """The current version of an article."""

    article: Article
    version: Version


class Intake(NamedTuple):
    """The versions that a batch changes or confirms, their `origins`, and those `before` it."""

    admitted: dict[str, Admitted]
    origins: dict[str, Origins]
    before: dict[str, Stored]

    def outcomes(self, arrivals: int) -> Counter[str]:
        """Count how many of so many arrivals are new, revised, deleted and unchanged."""
        outcomes: Counter[str] = Counter()
        for article, version in self.admitted.values():
            earlier = self.before.get(article.id)
            if earlier is None or earlier.version.deleted:
                outcomes["new"] += not version.deleted
            elif version.deleted:
                outcomes["deleted"] += 1
            else:
                outcomes["revised"] += earlier.version.revision != version.revision
        outcomes["unchanged"] = arrivals - outcomes.total()
        return outcomes


def intake(arrivals: Sequence[Arrival], texts: MergedTexts) -> Intake:
    """Merge copies with the texts that are held. The caller stores the result.

    The same content keeps its revision, and a copy never erases a field by lacking it. Neither the
    order in which copies are taken in nor a repeated one changes the merged text.
    """
    before = texts.articles({arrival.copy.article.id for arrival in arrivals})
    admitted, origins = dict[str, Admitted](), texts.origins(before)
    for arrival in arrivals:
        copy, stamp = arrival
        if (held := admitted.get(key := copy.article.id) or before.get(key)) is None:
            revision = 1 if stamp.rank == UNNUMBERED else stamp.rank // 2
            admitted[key] = Admitted(copy.article, Version(revision, stamp, *_summary(copy)))
        elif merged := _merge(arrival, held.article, held.version, origins.get(key, {})):
            copy, origins[key] = merged
            admitted[key] = Admitted(copy.article, _next_version(held.version, stamp, copy))
    return Intake(admitted, origins, before)


def _merge(
    arrival: Arrival, text: Article, current: Version, origins: Origins
) -> tuple[Copy, Origins] | None:
    """Take each part from the latest copy that has it. None: the copy is from before a deletion."""
    (copy, stamp), own = arrival, arrival.copy.article
    deletion = current.stamp if current.deleted else origins.get(LAST_DELETION)
    if deletion and stamp.precedes(deletion):
        return None
    brought = {part: origins.get(part, current.stamp) for part in text.parts}
    if not stamp.precedes(current.stamp):
        if copy.deleted:
            return copy, {}
        origins = {part: brought[part] for part in brought.keys() - own.parts}
        return Copy(own.filled_from(text)), origins | (
            {LAST_DELETION: deletion} if deletion else {}
        )
    later = {part for part, origin in brought.items() if stamp.precedes(origin)}
    if copy.deleted:
        origins = {part: origins[part] for part in later & origins.keys()}
        left = msgspec.structs.replace(text.only(later), extra=text.extra)
        return Copy(left), origins | {LAST_DELETION: stamp}
    won = own.parts - later
    return Copy(own.only(won).filled_from(text.filled_from(own))), origins | dict.fromkeys(
        won, stamp
    )


def _next_version(current: Version, stamp: Stamp, merged: Copy) -> Version:
    content, fields = _summary(merged)
    changed = content != current.content
    if stamp.precedes(current.stamp):
        stamp = current.stamp
    elif stamp.rank == UNNUMBERED:
        stamp = stamp._replace(rank=current.stamp.rank | changed)
    revision = max(current.revision + 1, stamp.rank // 2) if changed else current.revision
    return Version(revision, stamp, content, fields)


def _summary(copy: Copy) -> tuple[int, int]:
    """Return a hash of the content, which leaves out `extra`, and a bit for each field present."""
    if copy.deleted:
        return DELETED, 0
    content = _content_of(copy.article)
    fields = sum(compress(_FIELD_BITS, content))
    return xxhash.xxh3_64_intdigest(_encode(tuple(filter(None, content))), fields) or 1, fields
