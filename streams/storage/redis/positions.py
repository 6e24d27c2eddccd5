"""How far each reader has come in each partition."""

from collections.abc import Mapping

from streams.storage.redis import scripts
from streams.storage.redis.keyspace import Keyspace


class Positions:
    """Numbers that only grow: offsets, or the models and tasks that a backfill has reached."""

    def __init__(self, keys: Keyspace) -> None:
        self._keys = keys

    def of(self, reader: str) -> dict[int, int]:
        """Return a reader's position in each partition that it has begun."""
        stored = self._keys.hash(f"positions:{reader}")
        return {int(partition): int(position) for partition, position in stored.items()}

    def lowest(self, reader: str, partitions: int) -> int:
        """Return the position that a reader has reached in all of so many partitions."""
        positions = self.of(reader)
        return min(positions.get(partition, 0) for partition in range(partitions))

    def advance(self, reader: str, positions: Mapping[int, int], task: int | None = None) -> None:
        """Move a reader on, unless the prefix has by now another than the numbered `task`."""
        pairs = (number for pair in positions.items() for number in pair)
        self._keys.run(scripts.ADVANCE, [f"positions:{reader}", "settings"], task or "", *pairs)

    def rewind(self, reader: str, positions: Mapping[int, int]) -> None:
        """Move a reader back, while none of its workers runs."""
        if positions:
            self._keys.redis.hset(self._keys.key(f"positions:{reader}"), mapping=positions)
