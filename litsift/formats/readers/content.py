"""A file's content, unpacked: a look at its start, then its bytes or lines in constant memory."""

import codecs
import gzip
import io
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

from streams.errors import LitsiftError
from streams.records.article import MAX_RECORD_BYTES

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

STANDARD_INPUT = "-"
CHUNK_BYTES = 1 << 16
# Real exports pack 3 to 10 times. Only a file made to fill a disk or a day comes near this.
MAX_PACKING_RATIO = 500
FREELY_UNPACKED_BYTES = 100_000_000

_GZIP_MAGIC = b"\x1f\x8b"
_ENCODING_SAMPLE_BYTES = 1 << 21
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_OTHER_SCRIPTS = ("gb18030", "big5", "cp932", "cp949", "cp1251")
_LONGEST_LINE_START = 200


class DamagedFileError(Exception):
    """The rest of a file cannot be reached."""


def check_readable(path: Path) -> None:
    """Raise at once for a file that is not there, before any work is done on the others."""
    if str(path) != STANDARD_INPUT and (path.is_dir() or not path.exists()):
        raise LitsiftError(
            f"{path} is a folder, not a file" if path.is_dir() else f"{path} does not exist"
        )


class Content(io.RawIOBase):
    """A stream that can be looked into, even if it is a pipe.

    Damage that a look meets is raised when reading gets there, so all before it is read.
    """

    def __init__(
        self, stream: io.IOBase, on_read: Callable[[int], None], packed: Content | None = None
    ) -> None:
        self._read = cast("io.BufferedIOBase", stream).read1
        self._on_read, self._packed = on_read, packed
        self._ahead = bytearray()
        self._damage: DamagedFileError | None = None
        self.bytes_read = 0

    def readable(self) -> bool:
        """Return True: a file's content can always be read."""
        return True

    def peek(self, size: int = CHUNK_BYTES) -> bytes:
        """Return the first bytes, and leave them to be read."""
        try:
            while len(self._ahead) < size and (chunk := self._next_chunk()):
                self._ahead += chunk
        except DamagedFileError:
            if not self._ahead:
                raise
        return bytes(self._ahead[:size])

    def readinto(self, buffer: WriteableBuffer) -> int:
        """Fill a buffer with what has arrived."""
        view = memoryview(buffer)
        if not self._ahead:
            self._ahead += self._next_chunk()
        size = min(len(view), len(self._ahead))
        view[:size] = self._ahead[:size]
        del self._ahead[:size]
        return size

    def chunks(self) -> Iterator[bytes]:
        """Yield all the bytes, with fewer copies than `read` makes."""
        yield bytes(self._ahead)
        yield from iter(self._next_chunk, b"")

    def whole(self, limit: int) -> bytes:
        """Return all the bytes, or a little more than `limit`, without holding them twice."""
        file = io.BytesIO()
        with suppress(DamagedFileError):
            for chunk in self.chunks():
                file.write(chunk)
                if file.tell() > limit:
                    break
        return file.getvalue()

    def encoding(self) -> str:
        """Return the encoding of a format that has no rule for it."""
        import chardet  # noqa: PLC0415

        sample = self.peek(_ENCODING_SAMPLE_BYTES)
        # One stray byte rules out UTF-8, and another script's encoding would then take the file.
        valid = sample.decode(errors="ignore")
        is_utf8 = 2 * len(valid.encode()) >= len(sample) + len(valid.encode("ascii", "ignore"))
        found = chardet.detect(
            sample,
            max_bytes=_ENCODING_SAMPLE_BYTES,
            include_encodings=_ENCODINGS + (() if is_utf8 else _OTHER_SCRIPTS),
            no_match_encoding="utf-8",
        )
        return found["encoding"] or "utf-8"

    def text(self, encoding: str) -> io.TextIOWrapper:
        """Return the text. Bad bytes survive as surrogates, so that they cost only their record."""
        buffered = io.BufferedReader(self, CHUNK_BYTES)
        return io.TextIOWrapper(buffered, encoding, errors="surrogateescape")

    def lines(self, encoding: str) -> Iterator[str]:
        """Yield lines. Of one over the limit, only enough is kept to show that it is."""
        read_line, limit = self.text(encoding).readline, MAX_RECORD_BYTES + 1
        while line := read_line(limit):
            if len(line) == limit and not line.endswith("\n"):
                while (rest := read_line(limit)) and not rest.endswith("\n"):
                    pass
                yield f"{line}\n"
            else:
                # Files that were joined end to end have a byte-order mark before each part.
                yield line.lstrip("\ufeff\x1a")

    def blocks(self, encoding: str) -> Iterator[str]:
        """Yield the text with a line break before every line. No block ends early in a line."""
        decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
        decode, rest = io.IncrementalNewlineDecoder(decoder, translate=True).decode, "\n"
        for chunk in self.chunks():
            text = rest + decode(chunk)
            if "\ufeff" in text or "\x1a" in text:
                text = re.sub("\n[\ufeff\x1a]+", "\n", text)
            end = text.rfind("\n", -_LONGEST_LINE_START)
            text, rest = (text, "") if end < 0 else (text[:end], text[end:])
            yield text
        yield rest + decode(b"", final=True)

    def _next_chunk(self) -> bytes:
        if self._damage:
            raise self._damage
        try:
            chunk = self._read(CHUNK_BYTES)
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
            self._damage = DamagedFileError(error)
            raise self._damage from None
        self.bytes_read += len(chunk)
        self._on_read(self.bytes_read)
        if self._packed and is_packed_too_tightly(self._packed.bytes_read, self.bytes_read):
            self._damage = DamagedFileError(
                f"it unpacks to over {MAX_PACKING_RATIO} times its size, which is the limit"
            )
        return chunk


def is_packed_too_tightly(packed: int, unpacked: int) -> bool:
    """Whether a compressed file unpacks to more than the limits allow."""
    return unpacked > max(FREELY_UNPACKED_BYTES, MAX_PACKING_RATIO * packed)


def gunzipped(content: Content, on_read: Callable[[int], None]) -> Content:
    """Return the content of a gzipped file, and any other file's as it is."""
    if content.peek(len(_GZIP_MAGIC)) != _GZIP_MAGIC:
        return content
    unpacked = gzip.GzipFile(fileobj=io.BufferedReader(content, CHUNK_BYTES))
    return Content(unpacked, on_read, packed=content)


@contextmanager
def open_content(path: Path, on_read: Callable[[int], None]) -> Iterator[Content]:
    """Open a file, gzipped or not. `on_read` is told how many of its bytes have been read."""
    try:
        piped = str(path) == STANDARD_INPUT
        with nullcontext(sys.stdin.buffer) if piped else path.open("rb") as file:
            yield gunzipped(Content(cast("io.IOBase", file), on_read), lambda _: None)
    except OSError as error:
        raise LitsiftError(f"cannot read {path}: {error.strerror}") from error
