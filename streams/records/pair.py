"""A person's word on two records: they are one article, or they are not."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import msgspec

from lfs import InvalidRecordError
from lfs.article import parse_id
from streams.records.label import MAX_REVIEWER_LENGTH, limited_text

Answer = Literal["merge", "split", "retract"]


class Pair(msgspec.Struct, frozen=True):
    """An entry of the log of merges and splits. `retract` leaves the pair to litsift again."""

    id: str
    other_id: str
    pair: Answer
    reviewer: str = ""
    time: int = 0


def parse_pair(record: Mapping[str, Any], time: int) -> Pair:
    """Check a decoded record, or raise `InvalidRecordError`."""
    one, other = parse_id(record.get("id")), parse_id(record.get("other_id"))
    if record.get("pair") not in ("merge", "split", "retract"):
        raise InvalidRecordError('`pair` must be "merge", "split" or "retract"')
    if one == other:
        raise InvalidRecordError("a merge or a split needs two different ids")
    reviewer = limited_text(record, "reviewer", MAX_REVIEWER_LENGTH)
    return Pair(one, other, record["pair"], reviewer, time)


def standing_pairs(log: Iterable[Pair]) -> list[Pair]:
    """Return the last word on each pair, the newest first, without those that were retracted."""
    latest = {frozenset((one.id, one.other_id)): one for one in sorted(log, key=_order)}
    return sorted((one for one in latest.values() if one.pair != "retract"), key=_order)[::-1]


def _order(pair: Pair) -> tuple[int, str, str, str]:
    return pair.time, pair.pair, pair.id, pair.other_id
