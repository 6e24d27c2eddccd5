"""Reads articles from JSON Lines, plain or gzipped, in constant memory."""

import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, cast

from lfs import InvalidRecordError
from streams.errors import LitsiftError
from streams.records import MAX_RECORD_BYTES, Copy, Rejection, decode_object, parse_copy

STANDARD_INPUT = "-"
_GZIP_MAGIC = b"\x1f\x8b"
_BUFFER_BYTES = 1 << 16
_LINES_PER_REPORT = 500
_LINE_WITH_OBJECT = re.compile(r"^\s*\{.*\S", re.MULTILINE)
# Files that were joined end to end have a byte-order mark before each part.
_PADDING = " \t\n\x0c\x1a\ufeff"


def check_readable(path: Path) -> None:
    """Raise at once for a file that is not there, before any work is done on the others."""
    if str(path) != STANDARD_INPUT and (path.is_dir() or not path.exists()):
        raise LitsiftError(
            f"{path} is a folder, not a file" if path.is_dir() else f"{path} does not exist"
        )


def read_jsonl(
    path: Path, on_read: Callable[[int], None] | None = None
) -> Iterator[Copy | Rejection]:
    """Yield each line as a copy or a rejection. `on_read` is told the file's bytes read so far."""
    number = 0
    with ExitStack() as stack:
        try:
            file = (
                sys.stdin.buffer
                if str(path) == STANDARD_INPUT
                else stack.enter_context(path.open("rb"))
            )
            text, head = _open_text(cast("io.RawIOBase", file), stack)
            if problem := _not_json_lines(head):
                yield Rejection.of(problem, str(path), head[:200])
                return
            for number, line in enumerate(_lines(text), 1):
                if on_read and number % _LINES_PER_REPORT == 0 and file.seekable():
                    on_read(file.tell())
                if line:
                    yield _parse(line, path, number)
        except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
            reason = f"the file is cut short or damaged, and the rest of it is unread: {error}"
            yield Rejection(reason, f"{path} line {number + 1}")
        except OSError as error:
            raise LitsiftError(f"cannot read {path}: {error.strerror}") from error


def _open_text(file: io.RawIOBase, stack: ExitStack) -> tuple[IO[str], str]:
    """Return a file as text, and its start."""
    stream = io.BufferedReader(file, _BUFFER_BYTES)
    stack.callback(stream.detach)
    content: io.BufferedReader[io.RawIOBase] | gzip.GzipFile = stream
    if stream.peek().startswith(_GZIP_MAGIC):
        content = gzip.GzipFile(fileobj=stream)
    head = content.peek(_BUFFER_BYTES)
    encoding = json.detect_encoding(head)
    # Undecodable bytes survive as surrogates, so that only their own line is rejected.
    text = io.TextIOWrapper(content, encoding, errors="surrogateescape")
    stack.callback(text.detach)
    return text, head.decode(encoding, errors="replace")


def _not_json_lines(head: str) -> str | None:
    lines = head.replace("\r", "\n").strip(_PADDING)
    first, _, rest = lines.partition("\n")
    # An array that ends on the first line, with more to follow, is only one bad record.
    if re.match(r"\[\s*\{", lines) and not (rest and first.rstrip().endswith("]")):
        return "the file is one JSON array; write one object on each line, as `jq -c '.[]'` does"
    if re.match(r'\{\s*\n\s*"', lines):
        return "its JSON is spread over lines; write one object on each line, as `jq -c .` does"
    if lines.startswith(("%PDF", "PK\x03\x04")) or (
        lines.count("\n") > 3 and not _LINE_WITH_OBJECT.search(lines)
    ):
        return "the file is not JSON Lines: no line at its start holds a JSON object"
    return None


def _lines(text: IO[str]) -> Iterator[str]:
    """Yield stripped lines. Of one over the limit, only enough is kept to show that it is."""
    limit = MAX_RECORD_BYTES + 1
    while line := text.readline(limit):
        if len(line) < limit or line.endswith("\n"):
            yield line.strip(_PADDING)
            continue
        while (rest := text.readline(limit)) and not rest.endswith("\n"):
            pass
        yield line


def _parse(line: str, path: Path, number: int) -> Copy | Rejection:
    try:
        return parse_copy(decode_object(line))
    except InvalidRecordError as error:
        return Rejection.of(error, f"{path} line {number}", line)
