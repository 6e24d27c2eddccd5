"""Cuts an XML file into records and parses each alone, so that a broken one costs only itself.

No parser sees the DOCTYPE. So no DTD is fetched, and no entity can be declared or expanded.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from lxml import etree

from lfs import InvalidRecordError
from lfs.plain import one_line
from litsift.formats.entry import CUT_SHORT, MAX_DOCUMENT_BYTES, Entry, Fields, too_large

Element = etree._Element
Parse = Callable[[Element], Iterable[Fields]]

# PubMed's DTD declares these prefixes, so its records need not.
_OPENING = (
    b'<r xmlns:mml="http://www.w3.org/1998/Math/MathML" xmlns:xlink="http://www.w3.org/1999/xlink">'
)
_LONGEST_TAG = 100


def xml_parser(encoding: str | None = None) -> etree.XMLParser:
    """Return a parser that touches neither the network nor the disk."""
    return etree.XMLParser(
        encoding=encoding,
        resolve_entities=False,
        no_network=True,
        collect_ids=False,
        remove_comments=True,
        remove_pis=True,
    )


def whole_text(element: Element | None) -> str:
    """Return an element's text with that of its markup, such as italics and MathML."""
    if element is None:
        return ""
    if len(element):
        return tidied(etree.tostring(element, method="text", encoding="unicode", with_tail=False))
    return tidied(element.text or "")


def tidied(text: str) -> str:
    """Return text on one line, with plain spaces."""
    return one_line(text.replace("\xa0", " "))


def read_xml(
    chunks: Iterable[bytes],
    root: str,
    parsers: Mapping[str, Parse],
    encoding: str = "utf-8",
    trim: Callable[[bytes], bytes] = bytes,
) -> Iterator[Entry]:
    """Yield what `parsers` make of the elements with their names, after `trim`."""
    parser = xml_parser(encoding)
    for line, name, data, problem in _split(chunks, root, parsers):
        if problem:
            yield Entry.broken(line, problem, data)
            continue
        try:
            element = etree.fromstring(b"%b%b</r>" % (_OPENING, trim(data)), parser)[0]
            records = list(parsers[name](element))
        except etree.XMLSyntaxError as error:
            # The parser's own line numbers count from the record's start.
            reason = re.sub(r",? line \d+(?:, column \d+)?", "", error.msg or "")
            yield Entry.broken(line, f"not well-formed XML: {one_line(reason)}", data)
        except InvalidRecordError as error:
            yield Entry(line, error, data)
        else:
            for record in records:
                yield Entry(line, record, data if len(records) == 1 else b"")


class _Window:
    """The unread part of a stream, and the line on which it starts."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self.data, self.line = iter(chunks), bytearray(), 1

    def grow(self) -> bool:
        for chunk in self._chunks:
            self.data += chunk
            return True
        return False

    def take(self, size: int) -> bytes:
        taken = bytes(memoryview(self.data)[:size])
        del self.data[:size]
        self.line += taken.count(b"\n")
        return taken

    def find(self, pattern: re.Pattern[bytes], start: int) -> re.Match[bytes] | None:
        """Read on until the pattern is found, the file ends, or the limit is passed."""
        while not (found := pattern.search(self.data, start)):
            start = max(start, len(self.data) - _LONGEST_TAG)
            if len(self.data) > MAX_DOCUMENT_BYTES or not self.grow():
                return None
        return found


def _split(
    chunks: Iterable[bytes], root: str, names: Iterable[str]
) -> Iterator[tuple[int, str, bytes, str]]:
    """Yield each record's line, name and bytes, and what is wrong with its bounds."""
    either = "|".join(names)
    between = re.compile(rf"<(?:(/?)({either}|{root})(?=[\s/>])(\s*/>)?|!--)".encode())
    bounds = {name: re.compile(rf"{name}(?=[\s>])".encode()) for name in names}
    window, is_open = _Window(chunks), False
    while (found := window.find(between, 0)) or len(window.data) > MAX_DOCUMENT_BYTES:
        if not found:
            window.take(len(window.data) - _LONGEST_TAG)
            continue
        closing, name, empty = found[1], (found[2] or b"").decode(), found[3]
        if not name:
            comment_end = window.find(re.compile(b"-->"), found.end())
            window.take(comment_end.end() if comment_end else len(window.data))
        elif name == root and name not in bounds:
            is_open = not (closing or empty)
            window.take(found.end())
        elif closing:
            line, text = window.line, window.take(found.end())
            yield line, name, text, f"the record has no <{name}> at its start"
        else:
            window.take(found.start())
            line, (size, problem) = window.line, _extent(window, name, bounds[name], bool(empty))
            is_open = is_open and problem != CUT_SHORT
            yield line, name, window.take(size), problem
    if is_open:
        yield window.line, root, b"", f"the file is cut short: it does not end with </{root}>"


def _extent(window: _Window, name: str, bound: re.Pattern[bytes], empty: bool) -> tuple[int, str]:
    """Return the size of the record at the window's start, and its problem, if it has one."""
    data, position = window.data, len(name)
    if empty:
        return data.index(b">") + 1, ""
    while found := window.find(bound, position):
        start, position = found.span()
        if data[start - 2 : start] == b"</" and (end := window.find(re.compile(b">"), position)):
            return end.end(), ""
        if data[start - 1 : start] == b"<":
            return start - 1, f"the record has no </{name}> at its end"
    if len(data) <= MAX_DOCUMENT_BYTES:
        return len(data), CUT_SHORT
    return len(data) - _LONGEST_TAG, too_large(MAX_DOCUMENT_BYTES)
