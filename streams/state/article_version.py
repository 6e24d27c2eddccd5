"""What intake remembers of each article: its current version, and the order of its copies."""

import struct
from typing import NamedTuple

from lfs import Article
from streams.records.article import Copy

UNNUMBERED = -1
# The content hash of a deletion.
DELETED = 0
SIGNATURE = struct.Struct("<qqH16s16s32s")
_PACKED = struct.Struct("<qqqqQH")
_SIGNATURE_END = _PACKED.size + SIGNATURE.size


class Stamp(NamedTuple):
    """A copy's place in the order of its id's copies.

    `rank` is twice the producer's revision. An unnumbered copy that follows takes the odd rank
    above, so that a re-send of the numbered one cannot undo it. `time` and `offset` follow
    the broker's, or are the embedded runner's counters.
    """

    rank: int
    time: int
    offset: int

    @classmethod
    def of(cls, copy: Copy, time: int, offset: int) -> Stamp:
        """Stamp a copy as it arrives."""
        return cls(UNNUMBERED if copy.revision is None else 2 * copy.revision, time, offset)

    def precedes(self, other: Stamp) -> bool:
        """Compare by the producer's revisions where both have one, else by arrival."""
        if UNNUMBERED in (self.rank, other.rank):
            return self[1:] < other[1:]
        return self < other


# The stamp of the copy that brought each part of an article, where that was not the latest copy.
Origins = dict[str, Stamp]
# Among the origins, the stamp of the last deletion of an article that has been sent again since.
LAST_DELETION = "deleted"


class Version(NamedTuple):
    """An article's revision, its latest stamp, a hash of its content and a bit for each field.

    `streams.steps.deduplicate` fills in the `signature` and `duplicate_of`.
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
        return self.content == DELETED

    def lacks_fields_of(self, earlier: Version, origins: Origins) -> bool:
        """Whether fields are missing that an earlier version had, and that no deletion erased."""
        erased = self.deleted or LAST_DELETION in origins
        return bool(earlier.fields & ~self.fields) and not erased

    def to_bytes(self) -> bytes:
        """Pack for a store."""
        start = _PACKED.pack(self.revision, *self.stamp, self.content, self.fields)
        return start + self.signature + self.duplicate_of.encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Version:
        """Read what `to_bytes` wrote. A version that was never grouped has no signature."""
        revision, rank, time, offset, content, fields = _PACKED.unpack_from(data)
        signature, canonical = data[_PACKED.size : _SIGNATURE_END], data[_SIGNATURE_END:].decode()
        return cls(revision, Stamp(rank, time, offset), content, fields, signature, canonical)


class Stored(NamedTuple):
    """An article's current version, and where and when it first arrived."""

    article: Article
    version: Version
    imported_from: str
    imported_at: str
