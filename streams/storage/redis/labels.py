"""An index of the labels topic by article, and the groups of duplicates that share labels."""

from collections.abc import Collection, Iterable, Iterator, Mapping

import msgspec

from streams.records.label import Entry, Label
from streams.state.task_version import TaskVersion
from streams.storage.redis.keyspace import Command, Keyspace

# An entry's time, its partition and offset, and its label.
_decode = msgspec.json.Decoder(tuple[int, int, int, Label]).decode


class LabelIndex:
    """Adding a topic's record twice changes nothing."""

    def __init__(self, keys: Keyspace) -> None:
        self._keys = keys

    def adding(self, entry: Entry, partition: int, offset: int) -> Command:
        """Return the command that adds a record of the labels topic."""
        encoded = msgspec.json.encode((entry.time, partition, offset, entry.label)).decode()
        return "SADD", self._keys.key(f"labels:{entry.label.id}"), encoded

    def entries(self, ids: Iterable[str]) -> list[Entry]:
        """Return the labels that name these ids, oldest first."""
        logs = self._keys.execute(("SMEMBERS", self._keys.key(f"labels:{one}")) for one in ids)
        rows = sorted((_decode(row) for log in logs for row in log), key=lambda row: row[:3])
        return [Entry(label, time, "") for time, _, _, label in rows]

    def decision_times(self, ids: Collection[str], _: TaskVersion) -> dict[str, int]:
        """Return the time that each of these articles' decisions has, if one was ever made."""
        return {one: int(time) for one, time in self._keys.found("decided", ids).items()}

    def put_decision_times(self, times: Mapping[str, int]) -> None:
        """Note the times of decisions."""
        if times:
            self._keys.redis.hset(self._keys.key("decided"), mapping=times)

    def decided_ids(self) -> list[str]:
        """Return the ids on which a decision was ever made."""
        return [one.decode() for one in self._keys.redis.hkeys(self._keys.key("decided"))]

    def canonical_ids(self, ids: Iterable[str]) -> dict[str, str]:
        """Return the canonical id of each of these articles that is a duplicate."""
        found = self._keys.found("canonical", list(ids))
        return {one: canonical.decode() for one, canonical in found.items()}

    def duplicates_of(self, canonical_ids: Iterable[str]) -> dict[str, str]:
        """Return the duplicates of these articles, each with its canonical id."""
        key = self._keys.key("duplicates")
        # Each member is a canonical id, a line break and a duplicate's id.
        ranges = (("ZRANGEBYLEX", key, f"[{one}\n", f"({one}\v") for one in set(canonical_ids))
        members = (
            one.decode().split("\n") for found in self._keys.execute(ranges) for one in found
        )
        return {duplicate: canonical for canonical, duplicate in members}

    def regrouping(self, before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[Command]:
        """Yield the commands that replace some duplicates' canonical ids."""
        by_id, by_group = self._keys.key("canonical"), self._keys.key("duplicates")
        for one, canonical in before.items() - after.items():
            yield from (("HDEL", by_id, one), ("ZREM", by_group, f"{canonical}\n{one}"))
        for one, canonical in after.items() - before.items():
            yield ("HSET", by_id, one, canonical)
            yield ("ZADD", by_group, "0", f"{canonical}\n{one}")
