"""The intake step: decides which copy of an article is current, and gives it its revision."""

import struct
from collections.abc import Iterable, Mapping
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

import msgspec
import xxhash

from lfs.article import CONTENT_FIELDS, Article
from streams.records.article import Copy

_UNNUMBERED = -1
_DELETED = 0
_PACKED = struct.Struct("<qqqqQH")
SIGNATURE = struct.Struct("<qqH16s16s32s")
_SIGNATURE_END = _PACKED.size + SIGNATURE.size
_content_of = attrgetter(*CONTENT_FIELDS)
_FIELD_BITS = tuple(1 << bit for bit in range(len(CONTENT_FIELDS)))
_encode = msgspec.json.Encoder(order="deterministic").encode


class Stamp(NamedTuple):
    """A copy's place in the order of its id's copies.

    `rank` is twice the producer's revision. An unnumbered copy that follows takes the odd rank
    above, so that a re-send of the numbered one cannot undo it. `time` and `offset` are the
    broker's, or the embedded runner's counters.
    """

    rank: int
    time: int
    offset: int

    @classmethod
    def of(cls, copy: Copy, time: int, offset: int) -> "Stamp":
        """Stamp a copy as it arrives."""
        return cls(_UNNUMBERED if copy.revision is None else 2 * copy.revision, time, offset)

    def precedes(self, other: "Stamp") -> bool:
        """Compare by the producer's revisions where both have one, else by arrival."""
        if _UNNUMBERED in (self.rank, other.rank):
            return self[1:] < other[1:]
        return self < other


class Version(NamedTuple):
    """What intake remembers of an id: enough to judge the next copy without the text.

    `streams.steps.deduplicate` fills in the last two.
    """

    revision: int
    stamp: Stamp
    content: int
    fields: int
    signature: bytes = b""
    duplicate_of: str = ""

    @property
    def deleted(self) -> bool:
        """Whether the current version is a deletion."""
        return self.content == _DELETED

    def to_bytes(self) -> bytes:
        """Pack for a store."""
        start = _PACKED.pack(self.revision, *self.stamp, self.content, self.fields)
        return start + self.signature + self.duplicate_of.encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Version":
        """Read what `to_bytes` wrote. Format 1 ended before the signature."""
        revision, rank, time, offset, content, fields = _PACKED.unpack_from(data)
        signature, head = data[_PACKED.size : _SIGNATURE_END], data[_SIGNATURE_END:].decode()
        return cls(revision, Stamp(rank, time, offset), content, fields, signature, head)


class Arrival(NamedTuple):
    """A stamped copy. A `complete` one was merged already, and may lack what it lacks."""

    copy: Copy
    stamp: Stamp
    complete: bool = False


class Admitted(NamedTuple):
    """The current version of an article. `merged`: no single copy could have told it."""

    article: Article
    version: Version
    merged: bool = False


# The stamp of the copy that brought each part of an article, where that was not the latest copy.
Origins = dict[str, Stamp]


class Held(NamedTuple):
    """What merging needs: stored `texts` and their `origins`, which intake brings up to date."""

    texts: Mapping[str, Article]
    origins: dict[str, Origins]


def intake(
    arrivals: Iterable[Arrival], versions: Mapping[str, Version], held: Held | None = None
) -> dict[str, Admitted]:
    """Return the current version of each id that these arrivals change or confirm.

    The same content keeps its revision. A copy never erases a field by lacking it: given what is
    `held`, copies are merged; without that, a thin copy is left to whoever has the text.
    """
    admitted: dict[str, Admitted] = {}
    for arrival in arrivals:
        key = arrival.copy.article.id
        earlier = admitted.get(key)
        if (current := earlier.version if earlier else versions.get(key)) is None:
            admitted[key] = Admitted(arrival.copy.article, _first_version(arrival))
            continue
        if held is None:
            later = _judge(arrival, current)
        else:
            text = earlier.article if earlier else held.texts[key]
            later, held.origins[key] = _merge(arrival, current, text, held.origins.get(key, {}))
        if later:
            admitted[key] = later._replace(merged=True) if earlier and earlier.merged else later
    return admitted


def _first_version(arrival: Arrival) -> Version:
    revision = 1 if arrival.stamp.rank == _UNNUMBERED else arrival.stamp.rank // 2
    return Version(revision, arrival.stamp, *_summary(arrival.copy))


def _judge(arrival: Arrival, current: Version) -> Admitted | None:
    content, fields = _summary(arrival.copy)
    if content != current.content:
        thin = current.fields & ~fields and not (arrival.copy.deleted or arrival.complete)
        if thin or arrival.stamp.precedes(current.stamp):
            return None
    return Admitted(arrival.copy.article, _next_version(current, arrival.stamp, content, fields))


def _merge(
    arrival: Arrival, current: Version, text: Article, origins: Origins
) -> tuple[Admitted | None, Origins]:
    """Take each part from the latest copy that has it, in whatever order the copies come."""
    (copy, stamp, _), late = arrival, arrival.stamp.precedes(current.stamp)
    if copy.deleted or current.deleted:
        if late:
            return None, origins
        merged, origins = not copy.deleted, {}
    else:
        brought = {part: origins.get(part, current.stamp) for part in text.parts}
        own = newer = copy.article
        if late:
            kept = {part for part, origin in brought.items() if stamp.precedes(origin)}
            newer, origins = text, origins | dict.fromkeys(won := own.parts - kept, stamp)
            copy = Copy(own.only(won).filled_from(text.filled_from(own)))
        else:
            origins = {part: brought[part] for part in brought.keys() - own.parts}
            copy = Copy(own.filled_from(text))
        merged = _content_of(copy.article) != _content_of(newer)
    return Admitted(copy.article, _next_version(current, stamp, *_summary(copy)), merged), origins


def _next_version(current: Version, stamp: Stamp, content: int, fields: int) -> Version:
    changed = content != current.content
    if stamp.precedes(current.stamp):
        stamp = current.stamp
    elif stamp.rank == _UNNUMBERED:
        stamp = stamp._replace(rank=current.stamp.rank | changed)
    revision = max(current.revision + 1, stamp.rank // 2) if changed else current.revision
    return Version(revision, stamp, content, fields)


def _summary(copy: Copy) -> tuple[int, int]:
    """Return a hash of the content, which leaves out `extra`, and a bit for each field present."""
    if copy.deleted:
        return _DELETED, 0
    content = _content_of(copy.article)
    fields = sum(compress(_FIELD_BITS, content))
    return xxhash.xxh3_64_intdigest(_encode(tuple(filter(None, content))), fields) or 1, fields
