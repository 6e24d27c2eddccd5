"""The intake step: merges an id's copies into its current version, with a revision."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

import msgspec
import xxhash

from lfs.article import CONTENT_FIELDS, Article
from streams.records.article import Copy
from streams.records.imports import UNDO, Row
from streams.state.article_version import DELETED, Stored, Version
from streams.state.copies import LAST_DELETION, UNNUMBERED, Copies, Held, Origins, Stamp
from streams.steps.best_copy import best_of, combined, improved
from streams.storage.protocols import MergedTexts

_content_of = attrgetter(*CONTENT_FIELDS)
_FIELD_BITS = tuple(1 << bit for bit in range(len(CONTENT_FIELDS)))
_encode = msgspec.json.Encoder(order="deterministic").encode


class Arrival(NamedTuple):
    """A copy, with its place in the order of its id's copies."""

    copy: Copy
    stamp: Stamp


class Admitted(NamedTuple):
    """The current version of an article, and its packed `Copies`."""

    article: Article
    version: Version
    copies: bytes = b""

    @classmethod
    def of(cls, stored: Stored) -> Admitted:
        """Return a stored article as if a copy had just confirmed it."""
        return cls(stored.article, stored.version, stored.copies)

    def unpacked(self, origins: Origins, source: str) -> Copies:
        """Return the copies with their texts. `source` names where those of no import came from."""
        if not self.copies:
            stamp, deleted = self.version.stamp, self.version.deleted
            return Copies([Held("", source, True, set(), stamp, deleted, origins, self.article)])
        copies = Copies.from_bytes(self.copies)
        for one in copies.held:
            one.article = one.article or self.article
        return copies

    @property
    def is_filled(self) -> bool:
        """Whether duplicates have ever added to the text. The JSON's end tells, undecoded."""
        return bool(self.copies) and not self.copies.endswith(b"null]")

    def own_text(self) -> Article:
        """Return the text without what its duplicates have added."""
        if not self.is_filled:
            return self.article
        return combined(self.article.id, self.unpacked({}, "").held).article

    def made_of(self, copies: Copies, stamp: Stamp) -> Admitted:
        """Return the version that follows when the copies are these. They are not packed yet."""
        copy = combined(self.article.id, copies.held)
        if copies.from_duplicates and copy.deleted:
            copies.from_duplicates = copy.article
        elif copies.from_duplicates:
            copy = Copy(improved(copy.article, copies.from_duplicates))
        return Admitted(copy.article, _next_version(self.version, stamp, copy))

    def packed(self, copies: Copies) -> Admitted:
        """Return this version with its copies, less the texts that equal its own."""
        held = [
            msgspec.structs.replace(one, article=None) if one.article == self.article else one
            for one in copies.held
        ]
        return self._replace(copies=Copies(held, copies.from_duplicates).to_bytes())


class Intake(NamedTuple):
    """The versions that a batch changes or confirms, their `origins`, and those `before` it.

    `outcomes` has each arrival's id, and what became of it.
    """

    admitted: dict[str, Admitted]
    origins: dict[str, Origins]
    before: dict[str, Stored]
    outcomes: Sequence[tuple[str, str]] = ()

    def counted(self, duplicates: Container[str]) -> Counter[str]:
        """Count each arrival once: as new, revised, deleted, unchanged, or among the duplicates."""
        return Counter(
            "duplicates" if outcome == "new" and key in duplicates else outcome
            for key, outcome in self.outcomes
        )


def intake(arrivals: Sequence[Arrival], texts: MergedTexts) -> Intake:
    """Merge copies with the texts that are held. The caller stores the result.

    The same content keeps its revision, and a copy never erases a field by lacking it. Neither the
    order in which copies are taken in nor a repeated one changes the merged text.
    """
    before = texts.articles({arrival.copy.article.id for arrival in arrivals})
    admitted, origins = dict[str, Admitted](), texts.origins(before)
    outcomes, unpacked = list[tuple[str, str]](), dict[str, Copies]()
    for arrival in arrivals:
        copy, stamp = arrival
        stored = before.get(key := copy.article.id)
        if (held := admitted.get(key) or (stored and Admitted.of(stored))) is None:
            admitted[key] = _first(arrival)
            outcomes.append((key, "unchanged" if copy.deleted else "new"))
            continue
        corrects: bool | None = True
        if key not in unpacked and (copy.row or held.copies):
            source = stored.imported_from if stored else ""
            unpacked[key], origins[key] = held.unpacked(origins.get(key, {}), source), {}
        if key in unpacked:
            corrects = _hold(arrival, unpacked[key], held.version)
            admitted[key] = held.made_of(unpacked[key], stamp)
        elif merged := _merge(arrival, held.article, held.version, origins.get(key, {})):
            copy, origins[key] = merged
            admitted[key] = Admitted(copy.article, _next_version(held.version, stamp, copy))
        outcomes.append((key, _outcome(held.version, admitted.get(key, held).version, corrects)))
    admitted |= {key: admitted[key].packed(copies) for key, copies in unpacked.items()}
    return Intake(admitted, origins, before, outcomes)


def arrivals_of(text: Admitted, origins: Origins) -> Iterator[Arrival]:
    """Yield copies that would bring all that a text is made of."""
    for one in text.unpacked(origins, "").held:
        article = one.article or text.article
        if not one.import_key:
            # Each part keeps its own stamp, or an old part would pass for the latest.
            for part, stamp in one.origins.items():
                yield Arrival(Copy(article.only([part]), deleted=part == LAST_DELETION), stamp)
            latest = article.only(article.parts - one.origins.keys())
            latest = msgspec.structs.replace(latest, extra=article.extra)
            yield Arrival(Copy(latest, deleted=one.deleted), one.stamp)
            continue
        for number in one.rows or (UNDO,):
            row = Row(one.import_key, abs(number), one.source, True, one.corrects_all)
            yield Arrival(Copy(article, None, one.deleted, row), one.stamp)


def _first(arrival: Arrival) -> Admitted:
    copy, stamp = arrival
    version = Version(1 if stamp.rank == UNNUMBERED else stamp.rank // 2, stamp, *_summary(copy))
    copies = Copies([_held(arrival, None)]).to_bytes() if copy.row else b""
    return Admitted(copy.article, version, copies)


def _held(arrival: Arrival, article: Article | None) -> Held:
    copy, stamp = arrival
    if (row := copy.row) is None:
        return Held("", "", True, set(), stamp, copy.deleted, {}, article)
    rows = {-row.number if copy.deleted else row.number} - {UNDO}
    return Held(
        row.import_key, row.source, row.corrects_all, rows, stamp, copy.deleted, {}, article
    )


def _hold(arrival: Arrival, copies: Copies, current: Version) -> bool | None:
    """Enter a copy under its import.

    Returns True if it is a correction, False if it is a further record, and None if it is both.
    """
    copy, stamp = arrival
    if stamp.rank == UNNUMBERED != current.stamp.rank and not stamp.precedes(current.stamp):
        stamp = stamp._replace(rank=current.stamp.rank | 1)
    new, row = _held(Arrival(copy, stamp), copy.article), copy.row
    if copy.deleted and not row:
        # No undo can bring these back, so their texts need no keeping.
        for one in copies.held:
            if one.import_key and one.stamp.precedes(stamp):
                one.rows, one.stamp, one.article = set(), stamp, copy.article
    is_stream = not row or (row.in_order and row.corrects_all)
    old = next((one for one in copies.held if one.import_key == new.import_key), None)
    if old is None or old.undone or new.undone:
        if old and stamp[1:] < old.stamp[1:]:
            return True
        others = [one for one in copies.held if one is not old]
        copies.held = [*others, new]
        if is_stream or stamp.is_numbered:
            return True
        corrects = new.corrects_all or any(one.source == new.source for one in others)
        return None if corrects else False
    is_repeat, text = new.rows <= old.rows, old.article or copy.article
    old.rows |= new.rows
    if row:
        old.source, old.corrects_all = row.source, row.corrects_all
    if is_stream or current.deleted or (row and row.in_order and not is_repeat):
        version = Version(0, old.stamp, *_summary(Copy(text, deleted=old.deleted)))
        if merged := _merge(Arrival(copy, stamp), text, version, old.origins):
            old.stamp = _next_version(version, stamp, merged[0]).stamp
            old.article, old.deleted, old.origins = merged[0].article, merged[0].deleted, merged[1]
        return is_stream or None
    if row and not row.in_order:
        old.article = best_of(text.id, [text, copy.article])
    return is_repeat


def _outcome(old: Version, new: Version, corrects: bool | None) -> str:
    if old.deleted != new.deleted:
        return "deleted" if new.deleted else "new"
    if corrects is not False and old.content != new.content:
        return "revised"
    return "unchanged" if corrects or new.deleted else "duplicates"


def _merge(
    arrival: Arrival, text: Article, current: Version, origins: Origins
) -> tuple[Copy, Origins] | None:
    """Take each part from the latest copy that has it. None: the copy is from before a deletion."""
    (copy, stamp), own = arrival, arrival.copy.article
    deletion = current.stamp if current.deleted else origins.get(LAST_DELETION)
    if deletion and stamp.precedes(deletion):
        return None
    brought = {part: origins.get(part, current.stamp) for part in text.parts}
    if not stamp.precedes(current.stamp):
        if copy.deleted:
            return copy, {}
        origins = {part: brought[part] for part in brought.keys() - own.parts}
        return Copy(own.filled_from(text)), origins | (
            {LAST_DELETION: deletion} if deletion else {}
        )
    later = {part for part, origin in brought.items() if stamp.precedes(origin)}
    if copy.deleted:
        origins = {part: origins[part] for part in later & origins.keys()}
        left = msgspec.structs.replace(text.only(later), extra=text.extra)
        return Copy(left), origins | {LAST_DELETION: stamp}
    won = own.parts - later
    return Copy(own.only(won).filled_from(text.filled_from(own))), origins | dict.fromkeys(
        won, stamp
    )


def _next_version(current: Version, stamp: Stamp, merged: Copy) -> Version:
    content, fields = _summary(merged)
    changed = content != current.content
    if stamp.precedes(current.stamp):
        stamp = current.stamp
    elif stamp.rank == UNNUMBERED:
        stamp = stamp._replace(rank=current.stamp.rank | changed)
    revision = max(current.revision + 1, stamp.rank // 2) if changed else current.revision
    return Version(revision, stamp, content, fields)


def _summary(copy: Copy) -> tuple[int, int]:
    """Return a hash of the content, which leaves out `extra`, and a bit for each field present."""
    if copy.deleted:
        return DELETED, 0
    content = _content_of(copy.article)
    fields = sum(compress(_FIELD_BITS, content))
    return xxhash.xxh3_64_intdigest(_encode(tuple(filter(None, content))), fields) or 1, fields
