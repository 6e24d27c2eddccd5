"""Splits the formats that have a tag on each line, such as RIS, MEDLINE and EndNote's."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

from litsift.formats.entry import CUT_SHORT, Entry, Fields, too_large
from litsift.formats.readers.pieces import Piece, read_pieces
from streams.records.article import MAX_RECORD_BYTES

Tags = dict[str, list[str]]

_MOST_STRAY_TAGS = 3


@dataclass(frozen=True)
class Dialect:
    """How a format marks its fields and records. `tag` is an expression with the tag as its group.

    Each record has one `start` tag, and without an `end` tag it runs to the next record. Where
    tags come in `any_order`, the start tag may stand anywhere, or be missing if there is a title.
    If records have `last` tags, a final record that stops short of them was cut off.
    """

    tag: str
    start: str
    end: str | None
    record: Callable[[Tags], Fields]
    titles: str = "TI"
    any_order: bool = False
    last: frozenset[str] = frozenset()
    notes: str = "N1"

    @cached_property
    def tag_line(self) -> re.Pattern[str]:
        """The start of any tagged line."""
        return re.compile(rf"\n{self.tag}")

    @cached_property
    def title_line(self) -> re.Pattern[str]:
        """The start of a line with a title."""
        return self._line_of(self.titles)

    @cached_property
    def bound_line(self) -> re.Pattern[str]:
        """The start of a line that starts or ends a record."""
        return self._line_of(f"{self.start}|{self.end or self.start}")

    def _line_of(self, tags: str) -> re.Pattern[str]:
        indent = r"[ \t]*" if self.tag.startswith(r"[ \t]*") else ""
        return re.compile(rf"\n(?={indent}(?:{tags})\b){self.tag}")


def read_tagged(blocks: Iterable[str], dialect: Dialect) -> Iterator[Entry]:
    """Yield each record. Text between records, such as Ovid's numbers and links, is passed over."""
    complete = False
    for piece, unended, is_final in _records(read_pieces(blocks, dialect.bound_line), dialect):
        text = piece.text[1:]
        if piece.is_too_large:
            yield Entry.broken(piece.line, too_large(MAX_RECORD_BYTES), text)
            continue
        tags, problem = _tags(piece.text, dialect), unended
        if dialect.start not in tags and not (dialect.any_order and _has_title(piece, dialect)):
            # A file's heading and Ovid's stray lines make no record.
            if problem and len(tags) <= _MOST_STRAY_TAGS:
                continue
            problem = problem or f"the record has no {dialect.start} line at its start"
        stops_short = dialect.last.isdisjoint(tags)
        if is_final and complete and stops_short and not text.endswith("\n"):
            problem = CUT_SHORT
        complete = not stops_short
        if problem:
            yield Entry.broken(piece.line, problem, text)
        else:
            entry = Entry.parsed(piece.line, text, partial(dialect.record, tags))
            yield entry._replace(decided={"notes": "\n".join(tags.get(dialect.notes, ()))})


def _tags(text: str, dialect: Dialect) -> Tags:
    tags: Tags = {}
    parts = dialect.tag_line.split(text)
    for tag, raw in zip(parts[1::2], parts[2::2], strict=True):
        value = raw.strip()
        if "\n" in value:
            value = "\n".join(filter(None, map(str.strip, value.split("\n"))))
        if tag in tags:
            tags[tag].append(value)
        else:
            tags[tag] = [value]
    return tags


def _records(pieces: Iterable[Piece], dialect: Dialect) -> Iterator[tuple[Piece, str, bool]]:
    """Yield each record's lines, what is wrong with its end, and whether the file ends with it."""
    unended = f"the record has no {dialect.end} line at its end" if dialect.end else ""
    held, started = None, False

    def parts(piece: Piece, problem: str, final: bool = False) -> Iterator[tuple[Piece, str, bool]]:
        *others, last = _separated(piece, dialect)
        yield from ((other, unended, False) for other in others)
        yield last, problem, final

    for piece in pieces:
        if piece.mark != dialect.start:
            if held:
                yield from parts(held, "")
            held, started = _tagged_lines(piece, dialect), False
            continue
        lead = None
        if held:
            held, lead = _without_lead(held, piece, dialect, started=started)
        if held:
            stray = "" if started else f"the record has no {dialect.start} line at its start"
            yield from parts(held, unended or stray)
        held, started = lead.joined(piece.text) if lead else piece, True
    if held:
        yield from parts(held, CUT_SHORT if dialect.end else "", final=True)


def _tagged_lines(piece: Piece, dialect: Dialect) -> Piece | None:
    """Return what follows an end tag, or the top of the file, from its first tag on."""
    found = dialect.tag_line.search(piece.text, 1 if piece.mark else 0)
    if piece.is_too_large:
        return piece._replace(mark="")
    return piece.since(found.start()) if found else None


def _without_lead(
    held: Piece, following: Piece, dialect: Dialect, *, started: bool
) -> tuple[Piece | None, Piece | None]:
    """Divide the lines above a start tag into those of earlier records and those of its own."""
    if not dialect.any_order or held.is_too_large:
        return held, None
    if not started:
        # Some files have a blank line after every line.
        is_spaced = following.text.startswith("\n\n", following.text.find("\n", 1))
        is_apart = ("\n\n\n" if is_spaced else "\n\n") in f"{held.text}\n"
        return (held, None) if is_apart and not _has_title(held, dialect) else (None, held)
    # No gap within the record is wider than the one after it.
    lines = held.text.rstrip("\n")
    is_closed = dialect.end or "\n" * (len(held.text) - len(lines) + 2) not in lines
    if held.mark and is_closed and len(dialect.title_line.findall(held.text)) < 2:
        return held, None
    text = f"{held.text}\n{following.text[1:].partition('\n')[0]}"
    own_start = dialect.bound_line.search(text)
    cut, _ = _widest_gap(text, own_start.end() if own_start else 1, len(text), dialect)
    if cut >= len(held.text):
        return held, None
    return held._replace(text=held.text[:cut]), held.since(cut)


def _separated(piece: Piece, dialect: Dialect) -> list[Piece]:
    """Cut between titles that stand together only because a start or an end tag is missing."""
    if piece.is_too_large or (piece.mark and dialect.end):
        return [piece]
    titles = list(dialect.title_line.finditer(piece.text))
    cuts = [0]
    for one, other in pairwise(title for title in titles if title[1] == titles[0][1]):
        cut, gap = _widest_gap(piece.text, one.end(), other.end(), dialect)
        if gap or not piece.mark or not dialect.any_order:
            cuts.append(cut)
    parts, line = [], piece.line
    for start, end in pairwise([*cuts, len(piece.text)]):
        parts.append(Piece(line, "", piece.text[start:end]))
        line += piece.text.count("\n", start, end)
    return parts


def _widest_gap(text: str, start: int, end: int, dialect: Dialect) -> tuple[int, int]:
    """Return where a record most likely begins in a stretch, and the blank lines before it.

    That is after the most blank lines, and among equals at the tag that the text itself opens with.
    """
    opening = dialect.tag_line.match(text)
    best, previous = (0, False, end), None
    for found in dialect.tag_line.finditer(text, start, end):
        before = text[max(0, found.start() - 20) : found.start()]
        gap = before.count("\n", len(before.rstrip()))
        opens = opening is not None and found[1] == opening[1] != previous
        best = max(best, (gap, opens, found.start())) if previous else (gap, opens, found.start())
        previous = found[1]
    return best[2], best[0]


def _has_title(piece: Piece, dialect: Dialect) -> bool:
    return bool(dialect.title_line.search(piece.text))
