"""The index in which the vote workers find each other's duplicates."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import batched

import msgspec

from streams.records.pair import Pair
from streams.state.article_version import Version, migrated_version
from streams.storage.redis.keyspace import Command, Keyspace

_INDEX, _EARLIER_INDEX = "index", "versions"
_MIGRATED_AT_ONCE = 1000

Candidates = Mapping[int, Sequence[str]]


class Versions:
    """Each id's version, the ids under each key of a signature, and people's merges and splits."""

    def __init__(self, keys: Keyspace) -> None:
        self._keys = keys

    def versions(self, ids: Collection[str]) -> dict[str, Version]:
        """Return the versions of those of these ids that have been seen."""
        stored = self._keys.found(_INDEX, ids)
        return {article_id: Version.from_bytes(data) for article_id, data in stored.items()}

    def candidates(self, keys: Collection[int]) -> dict[int, list[str]]:
        """Return the ids under these keys of signatures."""
        stored = zip(keys, self._keys.values(_INDEX, list(map(_field, keys))), strict=True)
        return {key: ids.decode().split("\n") for key, ids in stored if ids}

    def pairs(self, ids: Collection[str]) -> list[Pair]:
        """Return the merges and splits that name any of these ids."""
        keys = self._keys
        if not keys.redis.exists(keys.key("paired")):
            return []
        logs = keys.execute(
            ("SMEMBERS", keys.key(f"pairs:{one}")) for one in keys.found("paired", ids)
        )
        return [msgspec.json.decode(one, type=Pair) for log in logs for one in log]

    def adding(self, pair: Pair) -> Iterator[Command]:
        """Yield the commands that add a merge or a split. Adding it twice changes nothing."""
        for one in (pair.id, pair.other_id):
            yield "SADD", self._keys.key(f"pairs:{one}"), msgspec.json.encode(pair).decode()
            yield "HSET", self._keys.key("paired"), one, "1"

    def migrate(self) -> None:
        """Keep the revisions and groups of format 3 and earlier, and drop their signatures."""
        keys = self._keys
        stored = keys.redis.hscan_iter(keys.key(_EARLIER_INDEX), count=_MIGRATED_AT_ONCE)
        for chunk in batched(stored, _MIGRATED_AT_ONCE, strict=False):
            kept = {key: migrated_version(one) for key, one in chunk if not key.startswith(b"\n")}
            if kept:
                keys.redis.hset(keys.key(_INDEX), mapping=kept)
        keys.redis.unlink(keys.key(_EARLIER_INDEX))

    def replace(
        self,
        old: tuple[Mapping[str, Version], Candidates],
        new: tuple[Mapping[str, Version], Candidates],
    ) -> bool:
        """Store versions and candidates, unless another worker has changed any since `old`."""
        after = _packed(*new)
        return not after or self._keys.compare_and_set(_INDEX, _packed(*old), after)

    def put(self, versions: Mapping[str, Version], candidates: Candidates) -> None:
        """Store versions and candidates while no worker runs."""
        if versions:
            self._keys.redis.hset(self._keys.key(_INDEX), mapping=_packed(versions, candidates))


def _field(key: int) -> str:
    # Candidates share the versions' hash, so that one comparison guards both. No id has a "\n".
    return f"\n{key:x}"


def _packed(versions: Mapping[str, Version], candidates: Candidates) -> dict[str, bytes]:
    listed = {_field(key): "\n".join(ids).encode() for key, ids in candidates.items()}
    return {key: one.to_bytes() for key, one in versions.items()} | listed
