"""Checks a served prefix's running sums against the states in Redis."""

from streams.errors import LitsiftError
from streams.state.agreement_sums import AgreementSums
from streams.state.article_state import States, migrated
from streams.state.task_version import TaskVersion
from streams.storage.redis.store import RedisStore

_TRIES = 5


def wrong_partitions(store: RedisStore, task_version: TaskVersion, partitions: int) -> list[int]:
    """Return the partitions whose sums differ from a recount. Workers may run meanwhile."""
    return [
        partition for partition in range(partitions) if not _agrees(store, task_version, partition)
    ]


def _agrees(store: RedisStore, task_version: TaskVersion, partition: int) -> bool:
    for _ in range(_TRIES):
        stored = store.partitions.packed_totals().get(partition)
        recounted = _recount(store, task_version, partition).digest(learned_too=True)
        if recounted == AgreementSums.from_bytes(stored, task_version).digest(learned_too=True):
            return True
        if store.partitions.packed_totals().get(partition) == stored:
            return False
    raise LitsiftError(
        f"partition {partition} keeps changing while it is counted; pause the aggregate role"
    )


def _recount(store: RedisStore, task_version: TaskVersion, partition: int) -> AgreementSums:
    totals, seen = AgreementSums.from_bytes(None, task_version), set[str]()
    for stored in store.partitions.scan_packed(partition):
        seen.update(ids := list(stored.keys() - seen))
        # No worker may have started yet to migrate the prefix.
        packed = [migrated(stored[one], task_version) for one in ids]
        totals += AgreementSums.of(States.unpack(ids, packed, task_version), task_version)
    return totals
