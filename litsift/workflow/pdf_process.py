"""Opens the PDF on standard input, and writes its text or the picture of one page.

This runs as a process of its own, so that no file can crash or hang litsift. PDFium is built
without JavaScript, and nothing but text and pixels leaves it.
"""

import json
import sys
from contextlib import suppress

import pypdfium2 as pdfium

MAX_PAGES = 2000
# Well within the limit for a record, whatever the letters.
MAX_CHARACTERS = 1_000_000
REFUSED = 3
_MEMORY_BYTES = 2 << 30
_PAGE_WIDTH, _MAX_PAGE_HEIGHT = 1400, 4000


def _texts(document: pdfium.PdfDocument) -> None:
    pages, left = [], MAX_CHARACTERS
    for number in range(len(document)):
        text = document[number].get_textpage().get_text_bounded()[:left] if left else ""
        pages.append(text)
        left -= len(text)
    json.dump(
        {"pages": pages, "details": " ".join(document.get_metadata_dict().values())}, sys.stdout
    )


def _picture(page: pdfium.PdfPage) -> None:
    width, height = page.get_size()
    scale = min(_PAGE_WIDTH / width, _MAX_PAGE_HEIGHT / height)
    page.render(scale, may_draw_forms=False).to_pil().save(sys.stdout.buffer, "JPEG", quality=85)


def _main(*page: str) -> str:
    """Return why the file cannot be used, if it cannot."""
    with suppress(ImportError, ValueError):
        # Only some systems have this limit.
        import resource  # noqa: PLC0415

        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    try:
        document = pdfium.PdfDocument(sys.stdin.buffer.read())
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            return "it is encrypted; open it with its password, and save a copy without one"
        raise
    if len(document) > MAX_PAGES:
        return f"it has more than {MAX_PAGES:,} pages, which is the limit"
    if page:
        _picture(document[int(page[0]) - 1])
    else:
        _texts(document)
    return ""


if __name__ == "__main__" and (_reason := _main(*sys.argv[1:])):
    sys.stdout.write(_reason)
    sys.exit(REFUSED)
