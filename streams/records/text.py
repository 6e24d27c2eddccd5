"""The record of the texts topic: an article's current version, merged from all of its copies."""

import struct
from datetime import datetime
from typing import Annotated

import msgspec

from lfs import Article
from streams.errors import LitsiftError
from streams.records.article import MAX_REVISION
from streams.state.article_version import Stored, Version
from streams.state.copies import LAST_DELETION, Copies, Origins, Stamp

TEXT_FORMAT = 2
_NO_COPIES = b"null"
_decode_article = msgspec.json.Decoder(Article).decode
_encode = msgspec.json.Encoder().encode


class Text(msgspec.Struct, frozen=True):
    """All that is needed to vote on an article, and to merge its next copy with it."""

    id: str
    revision: Annotated[int, msgspec.Meta(ge=0, lt=MAX_REVISION)]
    stamp: Stamp
    content: Annotated[int, msgspec.Meta(ge=0)]
    fields: Annotated[int, msgspec.Meta(ge=0, lt=2**16)]
    imported_from: str
    imported_at: str
    origins: Origins
    article: msgspec.Raw
    # Format 1 had none.
    copies: msgspec.Raw = msgspec.Raw(_NO_COPIES)
    format: int = TEXT_FORMAT

    @classmethod
    def of(cls, stored: Stored, origins: Origins) -> Text:
        """Return the record for a current version."""
        article, version, source, time, copies = stored
        return cls.packed(article.id, version, source, time, origins, _encode(article), copies)

    @classmethod
    def packed(
        cls, key: str, version: Version, source: str, time: str, origins: Origins, *parts: bytes
    ) -> Text:
        """Return the record for an article and its copies, both as they are stored."""
        article, copies = (msgspec.Raw(part or _NO_COPIES) for part in parts)
        return cls(key, *version[:4], source, time, origins, article, copies)

    @property
    def packed_copies(self) -> bytes:
        """The `Copies` as a store holds them."""
        return b"" if (copies := bytes(self.copies)) == _NO_COPIES else copies

    @property
    def version(self) -> Version:
        """The version, without its group of duplicates."""
        return Version(self.revision, self.stamp, self.content, self.fields)

    def stored(self) -> Stored:
        """Decode the article."""
        article = _decode_article(self.article)
        return Stored(
            article, self.version, self.imported_from, self.imported_at, self.packed_copies
        )

    def replaces(self, held: Version) -> bool:
        """Tell whether this is a version that is held, or a later one that has lost nothing."""
        if self.stamp.precedes(held.stamp) or self.version.lacks_fields_of(
            held, self.origins, self.packed_copies
        ):
            return False
        return held.stamp.precedes(self.stamp) or self.revision >= held.revision

    def has_older_part(self, held: Version, origins: Origins) -> bool:
        """Tell whether a part is from an earlier copy than in a version with these `origins`."""
        return any(
            stamp.precedes(origins.get(part, held.stamp))
            for part, stamp in self.origins.items()
            if part != LAST_DELETION
        )


_decode = msgspec.json.Decoder(Text).decode


def parse_text(data: bytes | None) -> Text | None:
    """Return the text that these bytes hold, or None if they hold anything else."""
    try:
        text = _decode(data or b"")
        if text.format > TEXT_FORMAT:
            raise LitsiftError(f"the texts topic has format {text.format}; upgrade litsift")
        datetime.fromisoformat(text.imported_at)
        # Only numbers that fit can be stored.
        text.version.to_bytes()
        if copies := text.packed_copies:
            Copies.from_bytes(copies)
        return text if _decode_article(text.article).id == text.id else None
    except ValueError, RecursionError, struct.error:
        return None
