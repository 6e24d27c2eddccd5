"""Cuts text before the lines that bound its records, without a step of Python for each line."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from litsift.formats.readers.content import DamagedFileError
from streams.records.article import MAX_RECORD_BYTES


class Piece(NamedTuple):
    """Some lines, each with a line break before it. `mark` is what was found on the first.

    Of a piece over the size limit, only enough text is kept to show that it is.
    """

    line: int
    mark: str
    text: str

    @property
    def is_too_large(self) -> bool:
        """Whether this is more than one record may hold."""
        return len(self.text) > MAX_RECORD_BYTES

    def joined(self, text: str) -> Piece:
        """Return this piece with the text that follows it."""
        return self if self.is_too_large else Piece(self.line, self.mark, self.text + text)

    def since(self, position: int) -> Piece:
        """Return the lines from the line break at a position on."""
        return Piece(self.line + self.text.count("\n", 0, position), "", self.text[position:])


def read_pieces(blocks: Iterable[str], bound: re.Pattern[str]) -> Iterator[Piece]:
    """Cut wherever `bound` matches, as a rule at a line break. Its first group is the mark.

    >>> list(read_pieces(["\\nabout\\n@a 1\\n2", "\\n@b"], re.compile(r"\\n@(\\w)")))[1:]
    [Piece(line=2, mark='a', text='\\n@a 1\\n2'), Piece(line=4, mark='b', text='\\n@b')]
    """
    line, mark, kept, size, lines = 1, "", list[str](), 0, 0
    try:
        for block in blocks:
            start = 0
            for found in bound.finditer(block):
                if size <= MAX_RECORD_BYTES:
                    kept.append(block[start : found.start()])
                yield Piece(line, mark, "".join(kept))
                line += lines + block.count("\n", start, found.start())
                mark, kept, size, lines, start = found[1], [], 0, 0, found.start()
            if size <= MAX_RECORD_BYTES:
                kept.append(block[start:])
                size += len(block) - start
            lines += block.count("\n", start)
    except DamagedFileError, UnicodeError:
        yield Piece(line, mark, "".join(kept))
        raise
    yield Piece(line, mark, "".join(kept))
