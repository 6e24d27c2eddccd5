"""Reads the records of one large JSON value, such as an array, one at a time."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from litsift.formats.entry import CUT_SHORT, MAX_DOCUMENT_BYTES, Corrects, Entry, Fields, too_large
from litsift.formats.readers.content import CHUNK_BYTES

_decode = json.JSONDecoder(strict=False, parse_constant=lambda _: None).raw_decode
_STRING = r'"(?:[^"\\]++|\\.)*+"'
# How the lists in the replies of OpenAlex, ClinicalTrials.gov and Lens start.
VENDOR_LIST = (
    r'"(?:results|studies|data)"\s*:\s*\[(?=\s*\{\s*'
    r'"(?:id"\s*:\s*"https://openalex|protocolSection"|lens_id"))'
)
# An object that only holds the list of documents: such a reply, PubTator3's or a BioC collection.
_WRAPPER = re.compile(
    rf'\{{(?:{_STRING}|[^][{{}}"]++|\{{(?:{_STRING}|[^{{}}"]++)*+\}})*?'
    rf'(?:"(?:documents|PubTator3)"\s*:\s*\[|{VENDOR_LIST})'
)
_GAP = re.compile(r"[\s,\ufeff\x1a]*")
_FIRST_KEY = re.compile(rf"\{{\s*({_STRING})")
_RECORD_KEYS = ("passages", "title", "protocolSection")
# A value that the buffer cuts off fails no further than this from its end, or within a string.
_LONGEST_TOKEN = 20


class _Scanner:
    """A window on the text, with a position in it."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream, self.text, self.at = stream, "", 0
        self._line, self._counted = 1, 0
        self.ended = False

    def line(self) -> int:
        self._line += self.text.count("\n", self._counted, self.at)
        self._counted = self.at
        return self._line

    def fill(self, size: int = CHUNK_BYTES) -> bool:
        """Have at least this much ahead. False: the file ended first."""
        if len(self.text) - self.at < size and not self.ended:
            self.line()
            more = self._stream.read(2 * size)
            self.text, self.at, self._counted = self.text[self.at :] + more, 0, 0
            self.ended = len(more) < 2 * size
        return len(self.text) - self.at >= size

    def peek(self) -> str:
        """Return the next character that is no space or comma."""
        while True:
            self.fill()
            gap = _GAP.match(self.text, self.at)
            assert gap
            if gap.end() == self.at:
                return self.text[self.at : self.at + 1]
            self.at = gap.end()

    def value(self) -> tuple[Any, int, str]:
        """Return the value here and its end, or what is wrong with it."""
        while True:
            try:
                return *_decode(self.text, self.at), ""
            except json.JSONDecodeError as error:
                near_end = error.pos > len(self.text) - _LONGEST_TOKEN
                if not (near_end or error.msg.startswith("Unterminated")):
                    return None, error.pos, f"not JSON: {error.msg.removesuffix(' at')}"
            except RecursionError, ValueError:
                return None, self.at, "not JSON: nested too deeply, or a number is too long"
            if self.ended:
                return None, len(self.text), CUT_SHORT
            if (ahead := len(self.text) - self.at) > MAX_DOCUMENT_BYTES:
                return None, len(self.text), too_large(MAX_DOCUMENT_BYTES)
            self.fill(min(ahead + 1, MAX_DOCUMENT_BYTES // 4) + ahead)

    def skip_to_record(self, first_key: str) -> bool:
        """Move past a broken record, to the next object that starts with the same key."""
        start = re.compile(rf"\{{\s*{re.escape(first_key)}\s*:")
        self.at += 1
        while self.fill() or self.at < len(self.text):
            if not (found := start.search(self.text, self.at)):
                self.at = len(self.text) - (0 if self.ended else 1000)
                continue
            self.at = found.start()
            value, end, problem = self.value()
            if not problem and any(key in value for key in _RECORD_KEYS):
                return True
            # A later record that is broken too must be reported, and an inner object passed over.
            if problem and any(f'"{key}"' in self.text[self.at : end] for key in _RECORD_KEYS):
                return True
            self.at = max(end, self.at + 1)
        return False


def read_json_documents(
    stream: IO[str],
    parse: Callable[[Fields], Fields],
    is_notice: Callable[[Fields], bool],
    corrects: Callable[[Fields], Corrects] = lambda _: "",
) -> Iterator[Entry]:
    """Yield the objects in any nest of arrays and wrappers, and go on after a broken one."""
    scanner, depth, first_key = _Scanner(stream), 0, '"id"'
    while character := scanner.peek():
        if character in "[]}":
            depth += 1 if character == "[" else -1
            scanner.at += 1
        elif depth < 2 and (wrapper := _WRAPPER.match(scanner.text, scanner.at)):
            depth, scanner.at = depth + 2, wrapper.end()
        else:
            line, (value, end, problem) = scanner.line(), scanner.value()
            text = scanner.text[scanner.at : end]
            if key := _FIRST_KEY.match(text):
                first_key = key[1]
            if problem:
                yield Entry.broken(line, problem, text)
                if problem == CUT_SHORT or not scanner.skip_to_record(first_key):
                    return
                continue
            scanner.at = end
            if isinstance(value, str) and scanner.peek() == ":":
                # A member of a wrapper, after its documents.
                scanner.at += 1
                scanner.peek()
                scanner.at = scanner.value()[1]
            elif not isinstance(value, dict):
                yield Entry.broken(line, "wrong type: a record must be a JSON object", text)
            elif not is_notice(value):
                yield Entry.parsed(line, text, partial(parse, value))._replace(
                    corrects=corrects(value)
                )
    if depth > 0:
        yield Entry.broken(scanner.line(), "the file is cut short: its JSON is never closed")
