"""Reads each file in a zip archive, within one allowance for all that it unpacks to."""

import io
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import cast

from litsift.formats.entry import Entry, UnreadableFileError
from litsift.formats.readers.content import (
    MAX_PACKING_RATIO,
    Content,
    DamagedFileError,
    gunzipped,
    is_packed_too_tightly,
)

MAX_ARCHIVE_BYTES = 1_000_000_000
# ClinicalTrials.gov can put each study in a file of its own.
MAX_FILES = 100_000

# The others cannot be unpacked a little at a time.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# The last is the log that Rayyan puts beside its export.
_ADDED_FILES = ("Thumbs.db", "desktop.ini", "customizations_log.csv")
_WORKBOOK_PARTS = {"xl", "content.xml", "[Content_Types].xml"}

# Told how many more bytes a file of the archive unpacks to.
Spend = Callable[[int], None]
ReadMember = Callable[[Callable[[], Content], str, Spend], Iterator[Entry]]


class _OverLimitError(Exception):
    pass


def opened_zip(data: bytes) -> zipfile.ZipFile:
    """Open an archive or a workbook."""
    if len(data) > MAX_ARCHIVE_BYTES:
        raise UnreadableFileError(
            f"it is over the limit of {MAX_ARCHIVE_BYTES:,} bytes for an archive or a workbook; "
            "unpack it, or save it as CSV"
        )
    if data.count(b"PK\x01\x02") > MAX_FILES:
        raise UnreadableFileError(f"it holds over {MAX_FILES:,} files, which is the limit")
    try:
        return zipfile.ZipFile(io.BytesIO(data))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise UnreadableFileError(
            f"the archive or workbook is cut short or damaged: {error}"
        ) from None


def is_workbook(archive: zipfile.ZipFile) -> bool:
    """Whether an archive is one document of an office program."""
    return not _WORKBOOK_PARTS.isdisjoint(name.split("/")[0] for name in archive.namelist())


def read_zip(
    archive: zipfile.ZipFile, size: int, read: ReadMember, folder: str = ""
) -> Iterator[Entry]:
    """Yield the entries of a folder's files in order of name. A place starts with its file's."""
    unpacked, gunzipped_bytes = 0, 0

    def spend(count: int) -> None:
        nonlocal unpacked
        unpacked += count
        if is_packed_too_tightly(size, unpacked):
            raise _OverLimitError

    def on_gunzip(so_far: int) -> None:
        nonlocal gunzipped_bytes
        spend(so_far - gunzipped_bytes)
        gunzipped_bytes = so_far

    members = sorted(filter(_is_users_file, archive.infolist()), key=lambda one: one.filename)
    try:
        spend(sum(member.file_size for member in members))
        for member in (one for one in members if one.filename.startswith(folder)):
            gunzipped_bytes = 0
            content = partial(_content, archive, member, on_gunzip)
            for entry in read(content, PurePosixPath(member.filename).name, spend):
                place = f"line {entry.place}" if isinstance(entry.place, int) else entry.place
                yield entry._replace(place=f"{member.filename[:200]} {place}".strip())
    except _OverLimitError:
        raise UnreadableFileError(
            f"it unpacks to over {MAX_PACKING_RATIO} times its size, which is the limit"
        ) from None


def _content(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, on_gunzip: Callable[[int], None]
) -> Content:
    if member.flag_bits & 1 or member.compress_type not in _METHODS:
        raise UnreadableFileError("it has a password, or is packed in a rare way; unpack it first")
    try:
        file = cast("io.IOBase", archive.open(member))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise DamagedFileError(error) from None
    return gunzipped(Content(file, lambda _: None), on_gunzip)


def _is_users_file(member: zipfile.ZipInfo) -> bool:
    """Whether a member is no folder, and nothing that a system or a tool adds."""
    path = PurePosixPath(member.filename)
    is_hidden = path.name.startswith(".") or path.name in _ADDED_FILES
    return not (member.filename.endswith("/") or is_hidden or "__MACOSX" in path.parts)
