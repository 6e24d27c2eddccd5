"""Writes predictions, with their articles and decisions, as JSON Lines, CSV, xlsx or RIS."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import orjson

from litsift.formats.entry import Fields
from litsift.formats.own_table import table_rows
from litsift.formats.writers.choices import ExportFormat
from litsift.formats.writers.ris import write_ris
from litsift.formats.writers.table import write_csv, write_xlsx
from streams.errors import LitsiftError

Output = str | os.PathLike[str] | IO[bytes]


def write_records(
    records: Iterable[Fields],
    output: Output,
    chosen: ExportFormat,
    criteria: Sequence[str],
    lfs: Sequence[str],
    extras: Sequence[str],
) -> None:
    """Write to a path or a binary file. `criteria`, `lfs` and `extras` name a table's columns."""
    with opened_whole(output) as file:
        if chosen == ExportFormat.JSONL:
            file.writelines(orjson.dumps(one, option=orjson.OPT_APPEND_NEWLINE) for one in records)
        elif chosen == ExportFormat.RIS:
            write_ris(records, file, criteria)
        elif chosen == ExportFormat.XLSX:
            write_xlsx(table_rows(records, criteria, lfs, extras), file)
        else:
            # Without the mark, Excel reads UTF-8 in a local code page.
            file.write(b"" if file is output else "\ufeff".encode())
            write_csv(table_rows(records, criteria, lfs, extras), file)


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
