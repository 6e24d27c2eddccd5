"""Turns whatever users hand over (files, dicts, articles) into batches of checked records."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

import msgspec
import orjson

from lfs import Article, InvalidRecordError
from litsift.formats.jsonl import check_readable, read_jsonl
from streams.records import Copy, Rejection, decode_object, parse_copy

Item = Mapping[str, Any] | Article
File = str | os.PathLike[str]
Source = File | Item | Iterable[File] | Iterable[Item]
# Told the bytes of all files that have been read so far.
OnProgress = Callable[[int], None]

PYTHON_SOURCE = "python"
_BATCH_RECORDS = 2000
_BATCH_CHARACTERS = 20_000_000


def read_sources(
    sources: Iterable[Source], on_progress: OnProgress | None = None
) -> Iterator[tuple[str, list[Copy], list[Rejection]]]:
    """Return batches: the name of their source, the good records and the rejected ones.

    A missing file raises here, before anything is read.
    """
    listed = [part for source in sources for part in _files_or_items(source)]
    for source in listed:
        if isinstance(source, Path):
            check_readable(source)
    return _read(listed, on_progress or (lambda _: None))


def parse_item(item: Item) -> Copy:
    """Check a record from Python exactly as if it had come as JSON."""
    try:
        data = orjson.dumps(item, _plain, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError as error:
        raise InvalidRecordError(f"not JSON: {error}") from None
    return parse_copy(decode_object(data))


def _files_or_items(source: Source) -> list[Path | Iterable[Item]]:
    """An iterable holds paths if its first element is one, and records otherwise."""
    alone = isinstance(source, str | os.PathLike | Mapping | Article)
    elements = iter(cast("Iterable[Any]", [source] if alone else source))
    first = list(islice(elements, 1))
    if first and isinstance(first[0], str | os.PathLike):
        return [Path(element) for element in chain(first, elements)]
    return [chain(first, elements)]


def _read(
    sources: list[Path | Iterable[Item]], on_progress: OnProgress
) -> Iterator[tuple[str, list[Copy], list[Rejection]]]:
    done = 0
    for source in sources:
        if isinstance(source, Path):
            records = read_jsonl(source, lambda read, before=done: on_progress(before + read))  # type: ignore[misc]
            yield from _batches(os.fsencode(source.name).decode(errors="replace"), records)
            done += source.stat().st_size if source.is_file() else 0
            on_progress(done)
        else:
            yield from _batches(PYTHON_SOURCE, _parse_items(source))


def _parse_items(items: Iterable[Item]) -> Iterator[Copy | Rejection]:
    for number, item in enumerate(items, 1):
        try:
            yield parse_item(item)
        except InvalidRecordError as error:
            yield Rejection.of(error, f"record {number}", repr(item))


def _batches(
    name: str, records: Iterable[Copy | Rejection]
) -> Iterator[tuple[str, list[Copy], list[Rejection]]]:
    copies: list[Copy] = []
    rejections: list[Rejection] = []
    size = 0
    for record in records:
        if isinstance(record, Rejection):
            rejections.append(record)
            size += len(record.record)
        else:
            copies.append(record)
            size += len(record.article.abstract)
            if record.article.sections:
                size += sum(len(section.text) for section in record.article.sections)
        if len(copies) + len(rejections) >= _BATCH_RECORDS or size >= _BATCH_CHARACTERS:
            yield name, copies, rejections
            copies, rejections, size = [], [], 0
    if copies or rejections:
        yield name, copies, rejections


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else msgspec.to_builtins(value)
