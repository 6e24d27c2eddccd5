"""The index in which the vote workers find each other's duplicates."""

from collections.abc import Collection, Mapping, Sequence

from streams.state.article_version import Version
from streams.storage.redis.keyspace import Keyspace

Candidates = Mapping[int, Sequence[str]]


class Versions:
    """Each id's version, and the canonical ids under each DOI and title."""

    def __init__(self, keys: Keyspace) -> None:
        self._keys = keys

    def versions(self, ids: Collection[str]) -> dict[str, Version]:
        """Return the versions of those of these ids that have been seen."""
        stored = self._keys.found("versions", ids)
        return {article_id: Version.from_bytes(data) for article_id, data in stored.items()}

    def candidates(self, keys: Collection[int]) -> dict[int, list[str]]:
        """Return the canonical ids under these hashes of a DOI or a title."""
        stored = zip(keys, self._keys.values("versions", list(map(_field, keys))), strict=True)
        return {key: ids.decode().split("\n") for key, ids in stored if ids}

    def replace(
        self,
        old: tuple[Mapping[str, Version], Candidates],
        new: tuple[Mapping[str, Version], Candidates],
    ) -> bool:
        """Store versions and candidates, unless another worker has changed any since `old`."""
        after = _packed(*new)
        return not after or self._keys.compare_and_set("versions", _packed(*old), after)

    def put(self, versions: Mapping[str, Version], candidates: Candidates) -> None:
        """Store versions and candidates while no worker runs."""
        if versions:
            self._keys.redis.hset(self._keys.key("versions"), mapping=_packed(versions, candidates))


def _field(key: int) -> str:
    # Candidates share the versions' hash, so that one comparison guards both. No id has a "\n".
    return f"\n{key:x}"


def _packed(versions: Mapping[str, Version], candidates: Candidates) -> dict[str, bytes]:
    listed = {_field(key): "\n".join(ids).encode() for key, ids in candidates.items()}
    return {key: one.to_bytes() for key, one in versions.items()} | listed
