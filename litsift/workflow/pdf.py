"""A PDF's text and pictures of its pages."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from lfs.article import Section
from lfs.text import encodable
from litsift.workflow import pdf_process
from streams.errors import BadRequestError

MAX_PDF_BYTES = 100_000_000
_SECONDS = 60
_HEADING = r"^[ \t]*(?:\d+\.?[ \t]*)?(?:{})[ \t]*:?$"
_REFERENCES = re.compile(_HEADING.format("references|bibliography|literature cited"), re.I | re.M)
_AFTER_REFERENCES = re.compile(r"^[ \t]*(?:appendix|supplementary|table \d|figure \d)", re.I | re.M)
# PDFium marks a hyphen that breaks a word at the end of a line.
_BROKEN_WORD = re.compile("[\x02\ufffe\xad]\n?")
_PAGE_BREAK = "\n\f\n"


class PdfText(NamedTuple):
    """The text of each page, and the `details` that the file gives of itself."""

    pages: list[str]
    details: str

    def sections(self) -> tuple[Section, ...]:
        """Return the pages without the reference list, whose words are about other articles."""
        text = _PAGE_BREAK.join(self.pages)
        if starts := [found.start() for found in _REFERENCES.finditer(text)]:
            after = _AFTER_REFERENCES.search(text, starts[-1])
            end = after.start() if after else len(text)
            breaks = _PAGE_BREAK * text.count(_PAGE_BREAK, starts[-1], end)
            text = text[: starts[-1]] + breaks + text[end:]
        pages = enumerate(map(str.strip, text.split("\f")), 1)
        return tuple(Section(f"Page {number}", page) for number, page in pages if page)


def read_pdf(path: Path) -> tuple[bytes, PdfText]:
    """Return a file's bytes and its text, or raise `BadRequestError` with the reason."""
    if path.stat().st_size > MAX_PDF_BYTES:
        raise BadRequestError(f"it is larger than {MAX_PDF_BYTES // 10**6} MB, which is the limit")
    if b"%PDF-" not in (data := path.read_bytes())[:1024]:
        raise BadRequestError("it is not a PDF" if data else "it is empty")
    found = json.loads(_run(data))
    return data, PdfText(list(map(_cleaned, found["pages"])), _cleaned(found["details"]))


def page_picture(data: bytes, number: int) -> bytes:
    """Return a page, counted from 1, as a JPEG."""
    return _run(data, str(number))


def _run(data: bytes, *arguments: str) -> bytes:
    command = [sys.executable, "-P", pdf_process.__file__, *arguments]
    try:
        done = subprocess.run(  # noqa: S603
            command, input=data, capture_output=True, timeout=_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise BadRequestError(f"it could not be read within {_SECONDS} seconds") from None
    if done.returncode == pdf_process.REFUSED:
        raise BadRequestError(done.stdout.decode())
    if done.returncode:
        raise BadRequestError("it is damaged or cut short; download it again")
    return done.stdout


def _cleaned(text: str) -> str:
    text = _BROKEN_WORD.sub("", re.sub(r"\r\n?|\f", "\n", text))
    return encodable(text).replace("\0", "")
