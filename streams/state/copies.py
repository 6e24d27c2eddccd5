"""What each import has said of an id, kept apart so that an import can be counted and undone."""

from typing import NamedTuple

import msgspec

from lfs import Article

UNNUMBERED = -1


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
    def of(cls, revision: int | None, time: int, offset: int) -> Stamp:
        """Stamp a copy as it arrives."""
        return cls(UNNUMBERED if revision is None else 2 * revision, time, offset)

    @property
    def is_numbered(self) -> bool:
        """Whether the copy came with a revision of its producer's."""
        return self.rank >= 0 and self.rank % 2 == 0

    def precedes(self, other: Stamp) -> bool:
        """Compare by the producer's revisions where both have one, else by arrival."""
        if UNNUMBERED in (self.rank, other.rank):
            return self[1:] < other[1:]
        return self < other


# The stamp of the copy that brought each part of an article, where that was not the latest copy.
Origins = dict[str, Stamp]
# Among the origins, the stamp of the last deletion of an article that has been sent again since.
LAST_DELETION = "deleted"


class Held(msgspec.Struct, array_like=True, gc=False):
    """One import's copies of an id, merged. Copies from outside any import have no `import_key`.

    `rows` holds their row numbers, negative for a deletion; an undone import has none. In a
    store, `article` is None if it equals the id's text.
    """

    import_key: str
    source: str
    corrects_all: bool
    rows: set[int]
    stamp: Stamp
    deleted: bool
    origins: Origins
    article: Article | None

    @property
    def undone(self) -> bool:
        """Whether the import has been taken back."""
        return bool(self.import_key) and not self.rows

    @property
    def deletion(self) -> Stamp | None:
        """The stamp of the last deletion among these copies."""
        return self.stamp if self.deleted else self.origins.get(LAST_DELETION)


class Copies(msgspec.Struct, array_like=True, gc=False):
    """All that an id's text is made of: what is `held`, and any better fields of its duplicates.

    An id that no import has brought and no duplicate has filled is stored without this.
    """

    held: list[Held]
    from_duplicates: Article | None = None

    @classmethod
    def from_bytes(cls, data: bytes) -> Copies:
        """Read what `to_bytes` wrote."""
        return _decode(data)

    def to_bytes(self) -> bytes:
        """Pack as JSON."""
        return _encode(self)

    @property
    def may_have_shrunk(self) -> bool:
        """Whether an undo, a deletion or a split can have taken fields from the text."""
        return self.from_duplicates is not None or any(
            one.undone or one.deletion for one in self.held
        )


_decode = msgspec.json.Decoder(Copies).decode
_encode = msgspec.json.Encoder().encode
