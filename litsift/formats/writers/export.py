"""Writes predictions, with their articles and decisions, in any of the export formats."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import orjson

from litsift.formats.entry import Fields
from litsift.formats.own_table import Columns, table_rows
from litsift.formats.writers.bibtex import bibtex_bytes
from litsift.formats.writers.choices import ExportFormat
from litsift.formats.writers.endnote_xml import XML_END, XML_START, endnote_xml_bytes
from litsift.formats.writers.frames import write_parquet
from litsift.formats.writers.reference import reference_tags
from litsift.formats.writers.ris import ris_bytes
from litsift.formats.writers.table import write_csv
from litsift.formats.writers.xlsx import write_xlsx
from streams.errors import LitsiftError

Output = str | os.PathLike[str] | IO[bytes]

# What comes before the records, what encodes each, and what comes after them.
_REFERENCE_FORMATS = {
    ExportFormat.RIS: (b"", ris_bytes, b""),
    ExportFormat.BIBTEX: (b"", bibtex_bytes, b""),
    ExportFormat.ENDNOTE_XML: (XML_START, endnote_xml_bytes, XML_END),
}


def write_records(
    records: Iterable[Fields], output: Output, chosen: ExportFormat, columns: Columns
) -> None:
    """Write to a path or a binary file."""
    with opened_whole(output) as file:
        if chosen == ExportFormat.JSONL:
            file.writelines(orjson.dumps(one, option=orjson.OPT_APPEND_NEWLINE) for one in records)
        elif chosen in _REFERENCE_FORMATS:
            start, encode, end = _REFERENCE_FORMATS[chosen]
            file.write(start)
            file.writelines(encode(reference_tags(record, columns.criteria)) for record in records)
            file.write(end)
        elif chosen == ExportFormat.PARQUET:
            write_parquet(table_rows(records, columns), file)
        elif chosen == ExportFormat.XLSX:
            write_xlsx(table_rows(records, columns), file)
        else:
            # Without the mark, Excel reads UTF-8 in a local code page.
            file.write(b"" if file is output else "\ufeff".encode())
            write_csv(table_rows(records, columns), file)


@contextmanager
def opened_whole(output: Output) -> Iterator[IO[bytes]]:
    """Open a path for writing. An earlier file is replaced only by a complete one."""
    if not isinstance(output, str | os.PathLike):
        yield output
        return
    if Path(output).exists() and not Path(output).is_file():
        with Path(output).open("wb") as device:
            yield device
        return
    path = Path(output).resolve()
    unfinished = path.with_name(f".{path.name[:100]}.{os.getpid()}.part")
    try:
        with unfinished.open("wb") as file:
            if path.exists():
                shutil.copymode(path, unfinished)
            yield file
        unfinished.replace(path)
    except OSError as error:
        raise LitsiftError(f"cannot write {output}: {error.strerror}") from error
    finally:
        unfinished.unlink(missing_ok=True)
