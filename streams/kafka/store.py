"""A prefix's state in Redis. docs/kafka.md lists the keys."""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import orjson
import redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from lfs.spec import TaskSpec
from streams.errors import LitsiftError
from streams.intake import Version
from streams.lineup import Lineup
from streams.model import Model, Training

DEFAULT_ADDRESS = "127.0.0.1:6379"
STORE_FORMAT = 2
# Format 2 only adds to format 1, so a prefix is brought up to date by registering a task.
_READABLE_FORMATS = (b"1", b"2")
_CONNECT_SECONDS = 3
_REPLY_SECONDS = 30

# Sets every field of a hash to its new value, if all still hold their old ones ("" is none).
# ARGV holds (field, old, new) triples.
_COMPARE_AND_SET = """
for i = 1, #ARGV, 3 do
  if (redis.call('HGET', KEYS[1], ARGV[i]) or '') ~= ARGV[i + 1] then return 0 end
end
for i = 1, #ARGV, 3 do redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 2]) end
return 1
"""
# The fence: only the holder of the partition's latest turn, under the current model, may write.
_COMMIT = """
local turn, model, partition, position, totals, outbox = unpack(ARGV, 1, 6)
if redis.call('HGET', KEYS[1], 'turn') ~= turn then return 0 end
if redis.call('HGET', KEYS[2], 'model') ~= model then return 0 end
for i = 7, #ARGV, 2000 do
  redis.call('HSET', KEYS[3], unpack(ARGV, i, math.min(i + 1999, #ARGV)))
end
redis.call('HSET', KEYS[1], 'outbox', outbox)
if totals ~= '' then redis.call('HSET', KEYS[4], partition, totals) end
if position ~= '' then redis.call('HSET', KEYS[5], partition, position) end
return 1
"""
_PUBLISH_MODEL = """
if redis.call('HGET', KEYS[1], 'model') ~= ARGV[1] then return 0 end
if tonumber(redis.call('HGET', KEYS[1], 'trained') or 0) >= tonumber(ARGV[2]) then return 0 end
redis.call('HSET', KEYS[1], 'trained', ARGV[2], 'training', ARGV[3])
redis.call('SET', KEYS[2], ARGV[4])
return 1
"""
_ADVANCE = """
if tonumber(redis.call('HGET', KEYS[1], ARGV[1]) or -1) < tonumber(ARGV[2]) then
  redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
end
"""
_GRANT = """
local left = tonumber(ARGV[2]) - tonumber(redis.call('HGET', KEYS[1], 'alerts') or 0)
local granted = math.max(math.min(tonumber(ARGV[1]), left), 0)
redis.call('HINCRBY', KEYS[1], 'alerts', granted)
return granted
"""
_HOLD_LEASE = """
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
"""


Heads = Mapping[int, Sequence[str]]


class Turn(NamedTuple):
    """The right to make a partition's next commit, until someone takes a later turn.

    `outbox` holds alerts that were committed but are not known to be published.
    """

    partition: int
    number: int
    position: int | None
    totals: bytes | None
    outbox: bytes | None


class RedisStore:
    """The Redis at `LITSIFT_REDIS`. A write repeated after a lost reply at worst wastes alerts."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        address = os.environ.get("LITSIFT_REDIS") or DEFAULT_ADDRESS
        url = address if "://" in address else f"redis://{address}"
        try:
            # Messages must not show a password.
            parts = urlsplit(url)
            self.address = (
                f"{parts.hostname}:{parts.port or 6379}" if parts.hostname else parts.path
            )
            with self.explained(), _client(url, _CONNECT_SECONDS, retries=0) as impatient:
                impatient.ping()
        except ValueError:
            raise LitsiftError("LITSIFT_REDIS must be host:port or a redis:// URL") from None
        self._redis = _client(url, _REPLY_SECONDS, retries=2)

    def close(self) -> None:
        """Close the connections."""
        self._redis.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a client's error into one line that names the address."""
        try:
            yield
        except redis.RedisError as error:
            raise LitsiftError(f"cannot use Redis at {self.address}: {error}") from error

    def settings(self) -> dict[str, bytes]:
        """Return the prefix's settings and counters; none if it has never been served."""
        settings = {key.decode(): value for key, value in self._hash("settings").items()}
        if settings and (found := settings.get("format")) not in _READABLE_FORMATS:
            raise LitsiftError(
                f"Redis holds {self._prefix} in format {(found or b'unknown').decode()}, and this "
                f"litsift reads format {STORE_FORMAT}"
            )
        return settings

    def register(self, spec: TaskSpec, topics: Mapping[str, str]) -> Lineup:
        """Make a task the prefix's current one. `topics` must be as at the first start."""
        while True:
            old = self.settings()
            for topic, description in orjson.loads(old.get("topics", b"{}")).items():
                if topics[topic] != description:
                    raise LitsiftError(
                        f"{self._prefix}.{topic} was made again or repartitioned since Redis "
                        "began to count it; use a new prefix"
                    )
            trained = int(old.get("trained", 0))
            lineup = Lineup.of(spec, Lineup.from_json(old["lineup"]) if old else None, trained)
            new = {
                "format": b"%d" % STORE_FORMAT,
                "identity": old.get("identity", uuid.uuid4().hex.encode()),
                "topics": orjson.dumps(topics),
                "lineup": lineup.to_json(),
                "model": b"%d" % lineup.number,
                "trained": b"%d" % trained,
            }
            if self._compare_and_set("settings", old, new):
                return lineup

    def check_model(self, lineup: Lineup) -> int:
        """Return the number of the last training. Raise if the prefix has another lineup by now."""
        model, trained = self._redis.hmget(self._key("settings"), ("model", "trained"))
        if model is None:
            raise LitsiftError(f"Redis at {self.address} has lost the state of {self._prefix}")
        if int(model) != lineup.number:
            raise LitsiftError(f"a worker with a newer task has taken over {self._prefix}")
        return int(trained or 0)

    def training(self) -> Training | None:
        """Return the last training, unless there is none or it is damaged."""
        return Training.from_json(self._redis.hget(self._key("settings"), "training"))

    def model(self) -> Model | None:
        """Return the same with its classifiers."""
        transaction = self._redis.pipeline()
        transaction.hget(self._key("settings"), "training")
        transaction.get(self._key("classifiers"))
        return Model.read(*transaction.execute())

    def publish_model(self, model: Model, lineup: Lineup) -> bool:
        """Make a model the prefix's, unless the task has changed or its number is taken."""
        arguments = lineup.number, model.training.number, model.training.to_json(), model.packed
        return bool(self._run(_PUBLISH_MODEL, ["settings", "classifiers"], *arguments))

    def versions(self, ids: Sequence[str]) -> dict[str, Version]:
        """Return the versions of those of these ids that have been seen."""
        stored = zip(ids, self._values("versions", ids), strict=True)
        return {article_id: Version.from_bytes(data) for article_id, data in stored if data}

    def heads(self, keys: Sequence[int]) -> dict[int, list[str]]:
        """Return the ids under these keys of `streams.duplicates`."""
        stored = zip(keys, self._values("versions", list(map(_head_field, keys))), strict=True)
        return {key: ids.decode().split("\n") for key, ids in stored if ids}

    def replace_versions(
        self, old: Mapping[str, Version], new: Mapping[str, Version], old_heads: Heads, heads: Heads
    ) -> bool:
        """Store versions and heads, unless another worker has changed any since they were read."""
        before, after = (
            {key: one.to_bytes() for key, one in versions.items()}
            | {_head_field(key): "\n".join(ids).encode() for key, ids in listed.items()}
            for versions, listed in ((old, old_heads), (new, heads))
        )
        return not after or self._compare_and_set("versions", before, after)

    def positions(self, reader: str) -> dict[int, int]:
        """Return the next offset that a reader needs from each partition it has begun."""
        return {int(key): int(value) for key, value in self._hash(f"positions:{reader}").items()}

    def advance(self, reader: str, partition: int, position: int) -> None:
        """Note that a partition is dealt with before this offset."""
        self._run(_ADVANCE, [f"positions:{reader}"], partition, position)

    def take_turn(self, reader: str, partition: int) -> Turn:
        """Shut out every earlier turn at a partition, and read what the next commit builds on."""
        transaction = self._redis.pipeline()
        transaction.hincrby(self._key(f"partition:{partition}"), "turn")
        transaction.hget(self._key(f"positions:{reader}"), partition)
        transaction.hget(self._key("totals"), partition)
        transaction.hget(self._key(f"partition:{partition}"), "outbox")
        number, position, totals, outbox = transaction.execute()
        return Turn(partition, number, position and int(position), totals, outbox)

    def states(self, partition: int, ids: Sequence[str]) -> list[bytes | None]:
        """Return the stored state of each id."""
        return self._values(f"states:{partition}", ids)

    def scan_states(self, partition: int, cursor: int, count: int) -> tuple[int, dict[str, bytes]]:
        """Return the cursor to go on from (0 at the end), and about `count` states."""
        cursor, states = self._redis.hscan(self._key(f"states:{partition}"), cursor, count=count)
        return cursor, {key.decode(): state for key, state in states.items()}

    def commit(self, reader: str, turn: Turn, model: int, states: Mapping[str, bytes]) -> bool:
        """Store states with a turn's new position, totals and outbox, if it is still the latest."""
        number = turn.partition
        keys = [f"partition:{number}", "settings", f"states:{number}", "totals"]
        values = ("" if value is None else value for value in turn[2:])
        fields = chain.from_iterable(states.items())
        arguments = turn.number, model, number, *values, *fields
        return bool(self._run(_COMMIT, [*keys, f"positions:{reader}"], *arguments))

    def clear_outbox(self, partition: int, outbox: bytes) -> None:
        """Note that these alerts are published."""
        self._compare_and_set(f"partition:{partition}", {"outbox": outbox}, {"outbox": b""})

    def totals(self) -> dict[int, bytes]:
        """Return each partition's totals."""
        return {int(partition): totals for partition, totals in self._hash("totals").items()}

    def grant_alerts(self, wanted: int, budget: int) -> int:
        """Take up to `wanted` alerts from the whole collection's budget."""
        return int(self._run(_GRANT, ["settings"], wanted, budget))

    def claim(self, names: Iterable[str], seconds: int) -> list[bool]:
        """Claim pieces of work for a time, and tell which of them nobody else had claimed."""
        pipeline = self._redis.pipeline(transaction=False)
        for name in names:
            pipeline.set(self._key(f"claim:{name}"), 1, nx=True, ex=seconds)
        return list(map(bool, pipeline.execute()))

    def hold_lease(self, holder: str, milliseconds: int) -> bool:
        """Take or extend the curator's lease, unless another holds it."""
        return bool(self._run(_HOLD_LEASE, ["curator"], holder, milliseconds))

    def _compare_and_set(
        self, key: str, old: Mapping[str, bytes], new: Mapping[str, bytes]
    ) -> bool:
        triples = ((field, old.get(field, b""), value) for field, value in new.items())
        return bool(self._run(_COMPARE_AND_SET, [key], *chain.from_iterable(triples)))

    def _run(self, script: str, keys: Iterable[str], *arguments: object) -> Any:  # noqa: ANN401
        full_keys = [self._key(key) for key in keys]
        return self._redis.eval(script, len(full_keys), *full_keys, *arguments)

    def _values(self, key: str, fields: Sequence[str]) -> list[bytes | None]:
        return self._redis.hmget(self._key(key), fields) if fields else []

    def _hash(self, key: str) -> dict[bytes, bytes]:
        return dict(self._redis.hgetall(self._key(key)))

    def _key(self, name: str) -> str:
        return f"{self._prefix}:{name}"


def _head_field(key: int) -> str:
    # Heads share the versions' hash, so that one comparison guards both. No id has a line break.
    return f"\n{key:x}"


def _client(url: str, reply_seconds: float, retries: int) -> Any:  # noqa: ANN401
    return redis.Redis.from_url(
        url,
        socket_connect_timeout=_CONNECT_SECONDS,
        socket_timeout=reply_seconds,
        retry=Retry(ConstantBackoff(0.5), retries),
        protocol=2,
    )
