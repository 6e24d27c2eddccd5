"""Turns files, frames, dicts and articles into batches of checked records."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

from lfs import Article, InvalidRecordError
from lfs.text import encodable
from litsift.api.importing import Importer, Numbering, Search
from litsift.api.own_ids import Holdings, OwnIds
from litsift.formats.entry import Entry, Fields
from litsift.formats.opinions import opinion_labels, repeats
from litsift.formats.readers.content import STANDARD_INPUT, check_readable
from litsift.formats.readers.decisions import decision_fields, exported_at, full_text_fields
from litsift.formats.readers.frames import is_frame, read_frame, record_entry
from litsift.formats.readers.reading import read_entries
from streams.records.article import Copy, Rejection, parse_copy
from streams.records.label import ABSTRACT, Label, Stage, parse_label

PYTHON_SOURCE = "python"
BATCH_RECORDS = 2000
_BATCH_CHARACTERS = 20_000_000
_ENTITY_CHARACTERS = 300
_NO_DECISIONS = (
    "it has no decision column; name one `label`, `decision` or `included`, or after a criterion"
)


@dataclass(frozen=True)
class NamedSource:
    """Records with the name to store as where they came from, and any `search` of their own.

    A `file` is the one that they are read from, under another name.
    """

    name: str
    entries: Iterable[Entry]
    file: Path | None = None
    search: Search | None = None


class LabelRow(NamedTuple):
    """A label, the time of the last label that its row has `seen`, its source, and its place."""

    label: Label
    seen: int | None
    source: str
    place: str
    # One of the `opinions` that a record lists beside its own decision.
    is_listed: bool = False


Item = Mapping[str, Any] | Article
File = str | os.PathLike[str]


class Frame(Protocol):
    """A pandas or polars data frame, or an Arrow table."""

    @property
    def columns(self) -> Iterable[object]:
        """Its columns."""


Source = File | Item | Frame | NamedSource | Iterable[File] | Iterable[Item]
# Told the bytes of all files that have been read so far.
OnProgress = Callable[[int], None]
Batch = tuple[str, list[Copy], list[Rejection]]
Announce = Callable[[list[Copy]], None]


def read_sources(
    sources: Iterable[Source],
    on_progress: OnProgress | None = None,
    holdings: Holdings | None = None,
    importer: Importer | None = None,
    batch_size: Callable[[], int] = lambda: BATCH_RECORDS,
    announce: Announce | None = None,
) -> Iterator[Batch]:
    """Return batches: the name of their source, the good records and the rejected ones.

    A missing file raises here, before anything is read. With an `importer`, the copies have
    their rows, and each batch must be stored before the next is asked for. With `announce`, a
    source is read one batch ahead, and each batch is announced as soon as it is read.
    """
    own_ids, listed = OwnIds(holdings), listed_sources(sources)
    opened = zip(_opened(listed, on_progress or _ignore), listed, strict=True)
    return (
        batch
        for (name, origin, entries), source in opened
        for batch in _imported(
            name,
            origin,
            own_ids.guarded(entries),
            _begin(importer, name, source),
            batch_size,
            announce,
        )
    )


def read_label_rows(
    sources: Iterable[Source],
    criteria: Sequence[str],
    holdings: Holdings | None = None,
    stage: Stage = ABSTRACT,
) -> Iterator[LabelRow | Rejection]:
    """Return the decisions in files or dicts, in order, each under the id that `add` would give.

    `stage` is for rows that name none. A missing file raises here, before anything is read.
    """
    return (
        label
        for name, origin, entries in _opened(
            listed_sources(sources, labels=True), _ignore, labels=True
        )
        for label in _labels(name, origin, OwnIds(holdings).guarded(entries), criteria, stage)
    )


def decision_in(article: Article, criteria: Sequence[str]) -> Label | None:
    """Return the decision among an article's own fields, if it has one that is clear.

    >>> decision_in(Article("7", extra={"included": "no"}), ["topic"])
    Label(id='7', label=0, ...)
    """
    try:
        found = decision_fields(article.extra, criteria) or {}
        # A file that was labelled for more criteria than the task has can still be simulated.
        known = {name: one for name, one in found.get("labels", {}).items() if name in criteria}
        label = parse_label(found | {"id": article.id, "labels": known}, criteria)
        return label if label and label.stage == ABSTRACT else None
    except InvalidRecordError:
        return None


def listed_sources(sources: Iterable[Source], *, labels: bool = False) -> list[Path | NamedSource]:
    """Return each file and each run of records by itself. A missing file raises."""
    listed = [part for source in sources for part in _files_or_items(source, labels=labels)]
    for source in listed:
        if isinstance(source, Path):
            check_readable(source)
    return listed


def _files_or_items(source: Source, *, labels: bool) -> list[Path | NamedSource]:
    """An iterable holds paths if its first element is one, and records otherwise."""
    if isinstance(source, NamedSource):
        return [source]
    if is_frame(source):
        return [NamedSource(PYTHON_SOURCE, read_frame(source, labels=labels))]
    alone = isinstance(source, str | os.PathLike | Mapping | Article)
    elements = iter(cast("Iterable[Any]", [source] if alone else source))
    first = list(islice(elements, 1))
    if first and isinstance(first[0], str | os.PathLike):
        return [Path(element) for element in chain(first, elements)]
    return [NamedSource(PYTHON_SOURCE, _item_entries(chain(first, elements)))]


def _opened(
    sources: list[Path | NamedSource], on_progress: OnProgress, *, labels: bool = False
) -> Iterator[tuple[str, str, Iterable[Entry]]]:
    """Yield each source's name, the path that its places start with, and its entries."""

    def report(before: int, read: int) -> None:
        on_progress(before + read)

    done = 0
    for source in sources:
        if isinstance(source, NamedSource):
            yield source.name, "", source.entries
            continue
        entries = read_entries(source, partial(report, done), labels=labels)
        yield encodable(source.name), encodable(str(source)), entries
        done += source.stat().st_size if source.is_file() else 0
        on_progress(done)


def _item_entries(items: Iterable[Item]) -> Iterator[Entry]:
    return (record_entry(f"record {number}", item) for number, item in enumerate(items, 1))


def _begin(importer: Importer | None, name: str, source: Path | NamedSource) -> Numbering | None:
    """Records from Python are an import only if their search is described."""
    if importer is None:
        return None
    if isinstance(source, Path):
        is_file = str(source) != STANDARD_INPUT and source.is_file()
        return importer.begin(name, source if is_file else None, importer.search)
    search = source.search or importer.search
    return importer.begin(name, source.file, search) if source.file or search != Search() else None


def _imported(
    name: str,
    origin: str,
    entries: Iterable[Entry],
    numbering: Numbering | None,
    size: Callable[[], int],
    announce: Announce | None,
) -> Iterator[Batch]:
    rows = rejected = 0
    batches = _batches(name, _copies(origin, entries, numbering), size)
    for batch in _read_ahead(batches, announce) if announce else batches:
        _, copies, rejections = batch
        rows, rejected = rows + len(copies) + len(rejections), rejected + len(rejections)
        if numbering and copies:
            numbering.announce()
        yield batch
    if numbering:
        numbering.end(rows, rejected)


def _read_ahead(batches: Iterable[Batch], announce: Announce) -> Iterator[Batch]:
    """If reading fails, the batch that was held back still comes before the error."""
    held: list[Batch] = []
    try:
        for batch in batches:
            announce(batch[1])
            yield from held
            held = [batch]
    except Exception:
        yield from held
        raise
    yield from held


def _copies(
    origin: str, entries: Iterable[Entry], numbering: Numbering | None
) -> Iterator[Copy | Rejection]:
    for entry in entries:
        row = numbering.row(entry) if numbering else None
        try:
            yield parse_copy(_checked(entry), row)
        except InvalidRecordError as error:
            yield _rejection(error, origin, entry)


def _labels(
    name: str, origin: str, entries: Iterable[Entry], criteria: Sequence[str], stage: Stage
) -> Iterator[LabelRow | Rejection]:
    has_records, has_decisions = False, False
    for entry in entries:
        try:
            record = _checked(entry)
            has_records = True
            fields = record if entry.decided is None else entry.decided
            own, in_full = decision_fields(fields, criteria, stage), full_text_fields(fields)
            for found, dated in ((own, fields), (in_full, in_full or {})):
                if found is not None:
                    has_decisions, seen, place = True, exported_at(dated), _place(origin, entry)
                    for label, is_listed in _labels_of(found, _id_of(record), criteria):
                        yield LabelRow(label, seen, name, place, is_listed)
        except InvalidRecordError as error:
            has_decisions |= not isinstance(entry.record, InvalidRecordError)
            yield _rejection(error, origin, entry)
    if has_records and not has_decisions:
        yield Rejection(_NO_DECISIONS, origin or name)


def _labels_of(found: Fields, key: object, criteria: Sequence[str]) -> list[tuple[Label, bool]]:
    """Return a record's listed opinions, and then its own decision, which may settle them."""
    own = parse_label(found | {"id": key}, criteria)
    shared = {"id": key, "stage": found["stage"]}
    listed = opinion_labels(found["opinions"], shared, criteria) if "opinions" in found else ()
    others = [(one, True) for one in listed if not (own and repeats(one, own, criteria))]
    return others + ([(own, False)] if own else [])


def _id_of(record: Fields) -> object:
    if "id" in record:
        return record["id"]
    keyed = {name.strip().lower(): value for name, value in record.items()}
    return keyed.get("id", keyed.get("pmid"))


def _checked(entry: Entry) -> Fields:
    if isinstance(entry.record, InvalidRecordError):
        raise entry.record
    return entry.record


def _rejection(error: InvalidRecordError, origin: str, entry: Entry) -> Rejection:
    return Rejection.of(encodable(str(error)), _place(origin, entry), entry.text)


def _place(origin: str, entry: Entry) -> str:
    place = f"line {entry.place}" if isinstance(entry.place, int) else entry.place
    return f"{origin} {place}".strip()


def _ignore(_: int) -> None:
    pass


def _batches(
    name: str, records: Iterable[Copy | Rejection], limit: Callable[[], int]
) -> Iterator[Batch]:
    copies: list[Copy] = []
    rejections: list[Rejection] = []
    size, count = 0, limit()
    for record in records:
        if isinstance(record, Rejection):
            rejections.append(record)
            size += len(record.record)
        else:
            copies.append(record)
            size += len(record.article.abstract) + _ENTITY_CHARACTERS * len(record.article.entities)
            if record.article.sections:
                size += sum(len(section.text) for section in record.article.sections)
        if len(copies) + len(rejections) >= count or size >= _BATCH_CHARACTERS:
            yield name, copies, rejections
            copies, rejections, size, count = [], [], 0, limit()
    if copies or rejections:
        yield name, copies, rejections
