"""What intake remembers of each id: its current version, and where its text came from."""

import struct
from typing import NamedTuple

from lfs import Article
from streams.state.copies import LAST_DELETION, Copies, Origins, Stamp

# The content hash of a deletion.
DELETED = 0
_PACKED = struct.Struct("<qqqqQH")
_EARLIER_SIGNATURE_BYTES = 82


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

    def lacks_fields_of(self, earlier: Version, origins: Origins, copies: bytes) -> bool:
        """Whether fields are missing that an earlier version had, and that nothing erased."""
        if not earlier.fields & ~self.fields or self.deleted or LAST_DELETION in origins:
            return False
        return not (copies and Copies.from_bytes(copies).may_have_shrunk)

    def to_bytes(self) -> bytes:
        """Pack for a store."""
        start = _PACKED.pack(self.revision, *self.stamp, self.content, self.fields)
        return start + self.duplicate_of.encode() + (self.signature and b"\n" + self.signature)

    @classmethod
    def from_bytes(cls, data: bytes) -> Version:
        """Read what `to_bytes` wrote. A version that was never grouped has no signature."""
        revision, rank, time, offset, content, fields = _PACKED.unpack_from(data)
        canonical, _, signature = data[_PACKED.size :].partition(b"\n")
        stamp = Stamp(rank, time, offset)
        return cls(revision, stamp, content, fields, signature, canonical.decode())


def migrated_version(data: bytes) -> bytes:
    """Drop the signature that collection format 4 and Redis format 3 had, and keep the group."""
    return data[: _PACKED.size] + data[_PACKED.size + _EARLIER_SIGNATURE_BYTES :]


class Stored(NamedTuple):
    """An article's current version, where and when it first arrived, and its packed `Copies`."""

    article: Article
    version: Version
    imported_from: str
    imported_at: str
    copies: bytes = b""
