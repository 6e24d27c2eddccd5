"""Checks a served prefix's running sums against the states in Redis."""

from streams.errors import LitsiftError
from streams.kafka.store import RedisStore
from streams.lineup import Lineup
from streams.states import States
from streams.totals import Totals

_CHUNK = 4096
_TRIES = 5


def wrong_partitions(store: RedisStore, lineup: Lineup, partitions: int) -> list[int]:
    """Return the partitions whose sums differ from a recount. Workers may run meanwhile."""
    return [partition for partition in range(partitions) if not _agrees(store, lineup, partition)]


def _agrees(store: RedisStore, lineup: Lineup, partition: int) -> bool:
    for _ in range(_TRIES):
        stored = store.totals().get(partition)
        recounted = _recount(store, lineup, partition).digest(learned_too=True)
        if recounted == Totals.from_bytes(stored, lineup).digest(learned_too=True):
            return True
        if store.totals().get(partition) == stored:
            return False
    raise LitsiftError(
        f"partition {partition} keeps changing while it is counted; pause the aggregate role"
    )


def _recount(store: RedisStore, lineup: Lineup, partition: int) -> Totals:
    totals, cursor, seen = Totals.from_bytes(None, lineup), 0, set[str]()
    while True:
        cursor, stored = store.scan_states(partition, cursor, _CHUNK)
        # Redis may return an entry twice in one scan.
        ids = list(stored.keys() - seen)
        seen.update(ids)
        totals += Totals.of(States.unpack(ids, [stored[one] for one in ids], lineup), lineup)
        if not cursor:
            return totals
