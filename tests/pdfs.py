"""Invented PDFs."""

import textwrap

from pypdf import PdfWriter
from pypdf.actions import JavaScript
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def write_pdf(path, *pages, password=None, script=None):
    writer = PdfWriter()
    font = _named(
        Type="/Font", Subtype="/Type1", BaseFont="/Helvetica", Encoding="/WinAnsiEncoding"
    )
    for text in pages:
        lines = [part for line in text.splitlines() for part in textwrap.wrap(line, 85)]
        shown = "".join(f"<{line.encode('cp1252', 'replace').hex()}> Tj T* " for line in lines)
        (content := DecodedStreamObject()).set_data(
            f"BT /F 11 Tf 15 TL 60 780 Td {shown}ET".encode()
        )
        page = writer.add_blank_page(595, 842)
        page[NameObject("/Resources")] = _named(Font=_named(F=font))
        page.replace_contents(content)
    if script:
        writer.add_open_action(JavaScript(script))
    if password is not None:
        writer.encrypt(password, "an invented owner's password")
    path.parent.mkdir(exist_ok=True)
    writer.write(path)
    return path


def _named(**entries):
    return DictionaryObject(
        {
            NameObject(f"/{key}"): NameObject(value) if isinstance(value, str) else value
            for key, value in entries.items()
        }
    )
