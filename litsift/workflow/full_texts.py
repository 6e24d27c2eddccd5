"""Attaches PDFs to articles. An article's text gains the PDF's as its `sections`."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from lfs import Article
from lfs.text import encodable
from litsift.workflow.event_log import log_event
from litsift.workflow.finding import Finder
from litsift.workflow.outcomes import SOUGHT, Outcomes
from litsift.workflow.pdf import PdfText, read_pdf
from streams.errors import BadRequestError, LitsiftError
from streams.records.article import Copy
from streams.records.events import Attachment, FilePart
from streams.records.imports import ATTACHED, UNDO, Row
from streams.storage.sqlite.archive import Archive

_PART_BYTES = 900_000
_READERS = min(os.process_cpu_count() or 1, 4)


class Attached(NamedTuple):
    """What became of a `file`: the `id` of its article, or the `problem`. A scan has no text."""

    file: str
    id: str = ""
    title: str = ""
    problem: str = ""
    has_text: bool = False


def attachments(archive: Archive) -> dict[str, Attachment]:
    """Return the PDF of each article that has one, by its canonical id."""
    log = archive.events(Attachment)
    canonical = archive.canonical_ids({one.id for one in log})
    latest = {one.id: one for one in log}.values()
    return {
        canonical.get(one.id, one.id): one
        for one in sorted(latest, key=lambda one: one.time)
        if one.digest
    }


def pdf_of(archive: Archive, attachment: Attachment | None) -> bytes:
    """Return an attached file as it was given."""
    if attachment is None:
        raise BadRequestError("this article has no PDF")
    data = b"".join(part.data for part in archive.file_parts(attachment.digest))
    if len(data) != attachment.size:
        raise LitsiftError(
            f"{attachment.name} is still on its way; check that `litsift serve` runs"
        )
    return data


def pdf_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Return the files, and the PDFs in the folders and below them."""
    files: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise LitsiftError(f"there is no file or folder {path}")
        within = sorted(path.rglob("[!.]*.pdf", case_sensitive=False)) if path.is_dir() else [path]
        files += filter(Path.is_file, within)
    return files


class Attacher:
    """Stores PDFs, and tells in `done` what became of each."""

    def __init__(self, archive: Archive, reviewer: str) -> None:
        self._archive, self._reviewer = archive, reviewer
        self.done: list[Attached] = []
        with archive.reading():
            self._held = attachments(archive)
            self._finder = Finder(archive, Outcomes(archive).at(*SOUGHT))

    def attach(self, files: list[Path], article_id: str | None) -> Iterator[Copy]:
        """Yield the copy that brings each PDF's text. Without an id, each is matched."""
        with ThreadPoolExecutor(_READERS) as pool:
            for file, read in zip(files, pool.map(_read, files, buffersize=_READERS), strict=True):
                name = encodable(file.name)
                try:
                    if isinstance(read, Exception):
                        raise read
                    yield self._store(name, *read, article_id)
                except (BadRequestError, OSError) as error:
                    self.done.append(Attached(name, problem=str(error)))

    def detach(self, article_id: str) -> Copy:
        """Take an article's PDF away, and return the copy that takes its text back."""
        if (held := self._held.get(article_id)) is None:
            raise BadRequestError(f"{article_id} has no PDF")
        log_event(self._archive, Attachment(held.id, reviewer=self._reviewer))
        return _text_copy(Article(held.id))

    def _store(self, name: str, data: bytes, text: PdfText, given: str | None) -> Copy:
        digest, archive = sha256(data).hexdigest(), self._archive
        with archive.reading():
            first_page = "\n".join([one for one in text.pages if one.strip()][:1])
            key = given or self._finder.article_of(name, first_page, text.details)
            title = archive.articles([key])[key].article.title
        held = self._held.get(key)
        if held and held.digest != digest and not given:
            raise BadRequestError(f"its article {key} has {held.name} already")
        # The text stays with the record that first got one.
        record = held.id if held else key
        if not held or held.digest != digest:
            starts = enumerate(range(0, len(data), _PART_BYTES))
            parts = [FilePart(digest, n, data[at : at + _PART_BYTES]) for n, at in starts]
            self._held[key] = Attachment(
                record, digest, name, len(text.pages), len(data), reviewer=self._reviewer
            )
            log_event(archive, self._held[key], parts)
        sections = text.sections()
        self.done.append(Attached(name, key, title, has_text=bool(sections)))
        return _text_copy(Article(record, sections=sections))


def _read(file: Path) -> tuple[bytes, PdfText] | BadRequestError | OSError:
    try:
        return read_pdf(file)
    except (BadRequestError, OSError) as error:
        return error


def _text_copy(article: Article) -> Copy:
    row = Row(ATTACHED, 1 if article.sections else UNDO, ATTACHED, in_order=True, corrects_all=True)
    return Copy(article, deleted=not article.sections, row=row)
