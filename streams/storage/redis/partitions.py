"""Each partition's states and sums, and the fenced commit that changes them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import orjson

from streams.state.agreement_sums import AgreementSums
from streams.state.article_state import States
from streams.state.task_version import TaskVersion
from streams.storage.redis import scripts
from streams.storage.redis.keyspace import Command, Keyspace

_POSITIONS = "positions:aggregate"
_CHUNK = 1000


class Fence(NamedTuple):
    """The right to make a partition's next commit, until someone takes a later fencing token.

    `outbox` holds alerts that were committed but are not known to be published. The states record
    every prediction with a sequence up to `settled`.
    """

    partition: int
    token: int
    position: int | None
    totals: bytes | None
    outbox: bytes | None
    previous: int
    settled: int | None


class Partitions:
    """While workers run, only the aggregate role writes here."""

    def __init__(self, keys: Keyspace) -> None:
        self._keys = keys

    def take_fence(self, partition: int) -> Fence:
        """Take a partition's next fencing token, and read what the next commit builds on."""
        names = [f"partition:{partition}", _POSITIONS, "totals"]
        token, position, totals, outbox, previous, settled = self._keys.run(
            scripts.TAKE_FENCE, names, partition
        )
        position, settled = position and int(position), settled and int(settled)
        return Fence(partition, token, position, totals, outbox, previous, settled)

    def latest_token(self, partition: int) -> int:
        """Return the fencing token that was taken last."""
        return int(self._keys.values(f"partition:{partition}", ["turn"])[0] or 0)

    def commit(
        self, fence: Fence, task: int, states: Mapping[str, bytes], commands: Sequence[Command]
    ) -> bool:
        """Store a fence's position, totals and outbox with states, and run further commands.

        Does nothing, and returns False, if the token or the number of the `task` is outdated.
        """
        number = fence.partition
        names = [f"partition:{number}", "settings", f"states:{number}", "totals", _POSITIONS]
        values = ("" if value is None else value for value in fence[2:5])
        fields = chain.from_iterable(states.items())
        arguments = fence.token, task, number, *values, orjson.dumps(commands), *fields
        return bool(self._keys.run(scripts.COMMIT, names, *arguments))

    def clear_outbox(self, partition: int, outbox: bytes) -> None:
        """Note that the alerts of an outbox are published."""
        self._keys.compare_and_set(f"partition:{partition}", {"outbox": outbox}, {"outbox": b""})

    def put(self, partition: int, states: Mapping[str, bytes], totals: bytes | None = None) -> None:
        """Store states, and their partition's totals, while no worker runs."""
        if states:
            self._keys.redis.hset(self._keys.key(f"states:{partition}"), mapping=states)
        if totals:
            self._keys.redis.hset(self._keys.key("totals"), partition, totals)

    def packed(self, partition: int, ids: Sequence[str]) -> list[bytes | None]:
        """Return the stored state of each id."""
        return self._keys.values(f"states:{partition}", ids)

    def scan_packed(self, partition: int) -> Iterator[dict[str, bytes]]:
        """Yield a partition's stored states, each chunk when it is asked for. Some may repeat."""
        cursor, key = 0, self._keys.key(f"states:{partition}")
        while True:
            cursor, states = self._keys.redis.hscan(key, cursor, count=_CHUNK)
            yield {article_id.decode(): state for article_id, state in states.items()}
            if not cursor:
                return

    def scan(self, partition: int, task_version: TaskVersion) -> Iterator[States]:
        """Yield the chunks of `scan_packed`, unpacked."""
        for stored in self.scan_packed(partition):
            yield States.unpack(list(stored), list(stored.values()), task_version)

    def packed_totals(self) -> dict[int, bytes]:
        """Return each partition's stored sums."""
        return {int(partition): totals for partition, totals in self._keys.hash("totals").items()}

    def article_count(self) -> int:
        """Return how many articles the sums count."""
        return sum(map(AgreementSums.articles_in, self.packed_totals().values()))
