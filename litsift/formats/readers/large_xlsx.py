"""Cuts a sheet of a large xlsx into small workbooks, since calamine reads a sheet only whole."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from functools import cached_property

from lxml import etree

from litsift.formats.readers.content import DamagedFileError

_BOOK, _RELATIONS, _TEXTS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/sharedStrings.xml"
_KEPT = (_BOOK, _RELATIONS, "_rels/.rels", "xl/styles.xml")
_LARGE_BYTES, _PIECE_BYTES, _LARGEST_KEPT_BYTES = 50_000_000, 1_000_000, 4_000_000
_SHARED_CELL = re.compile(rb"""(t=["']s["'][^<>]*>\s*<(?:\w+:)?v>)\s*(\d{1,9})""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b[^<>]*?(?:/>|>.*?(?:</(?:\w+:)?si>|\Z))", re.S)
_FIRST_ROW = re.compile(rb"<(?:\w+:)?row[\s>]")


class LargeWorkbook:
    """An xlsx whose parts have the usual names."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._kept = {name: archive.read(name) for name in _KEPT if name in archive.namelist()}

    @classmethod
    def of(cls, data: bytes) -> LargeWorkbook | None:
        """Return the workbook, unless it is small enough to be read whole or of another kind."""
        if not data.startswith(b"PK"):
            return None
        archive = zipfile.ZipFile(io.BytesIO(data))
        sizes = {one.filename: one.file_size for one in archive.infolist()}
        is_usual = (
            sizes.keys() >= {_BOOK, _RELATIONS}
            and all(name == _TEXTS for name in sizes if name.lower() == _TEXTS.lower())
            and sum(sizes.get(name, 0) for name in _KEPT) < _LARGEST_KEPT_BYTES
        )
        return cls(archive) if is_usual and sum(sizes.values()) > _LARGE_BYTES else None

    def without_cells(self) -> io.BytesIO:
        """Return a workbook that only lists the sheets."""
        return self._workbook({})

    def pieces(self, sheet: str) -> Iterator[io.BytesIO]:
        """Yield workbooks in which a sheet has its next rows, and only their texts."""
        part = self._part_of(sheet)
        for piece in self._cut(part, b"row>"):
            if first := _FIRST_ROW.search(piece):
                yield self._workbook_of(part, piece[first.start() :])

    def _workbook_of(self, part: str, rows: bytes) -> io.BytesIO:
        used: dict[int, int] = {}

        def renumbered(cell: re.Match[bytes]) -> bytes:
            return b"%b%d" % (cell[1], used.setdefault(int(cell[2]), len(used)))

        sheet = b"<worksheet><sheetData>%b</sheetData></worksheet>" % _SHARED_CELL.sub(
            renumbered, rows
        )
        if max(used, default=-1) >= len(self._texts):
            raise DamagedFileError("a cell's text is missing")
        texts = b"<sst>%b</sst>" % b"".join(map(self._texts.__getitem__, used))
        return self._workbook({part: sheet, _TEXTS: texts})

    def _workbook(self, parts: dict[str, bytes]) -> io.BytesIO:
        with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
            for name, content in (self._kept | parts).items():
                book.writestr(name, content)
        file.seek(0)
        return file

    def _part_of(self, sheet: str) -> str:
        parser = etree.XMLParser(resolve_entities=False, recover=True)
        book, relations = (etree.fromstring(self._kept[one], parser) for one in _KEPT[:2])
        key = book.xpath('string(//*[@name=$name]/@*[local-name()="id"])', name=sheet)
        target = relations.xpath("string(*[@Id=$key]/@Target)", key=key)
        part = posixpath.join("xl", str(target)).lstrip("/")
        if part not in self._archive.namelist():
            raise DamagedFileError(f"it lacks the sheet {sheet}")
        return part

    def _cut(self, part: str, name: bytes) -> Iterator[bytes]:
        """Yield pieces of a part that each end with a closing tag of this name."""
        closing, held = re.compile(rb"(?s:.*)</(?:\w+:)?" + name), []
        with self._archive.open(part) as file:
            rest = b""
            while more := file.read(_PIECE_BYTES):
                # The last bytes stay, in case they are the start of the tag.
                more = rest + more
                end = found.end() if (found := closing.match(more)) else max(len(more) - 100, 0)
                held.append(more[:end])
                rest = more[end:]
                if found:
                    yield b"".join(held)
                    held.clear()

    @cached_property
    def _texts(self) -> list[bytes]:
        pieces = self._cut(_TEXTS, b"si>") if _TEXTS in self._archive.namelist() else ()
        return [text for piece in pieces for text in _SHARED_TEXT.findall(piece)]
