"""A prefix's state in Redis. docs/kafka.md lists the keys."""

import threading
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import orjson
import redis

from lfs.tasks.spec import TaskSpec
from streams.errors import LitsiftError
from streams.state.model import Model, Training
from streams.state.task_version import TaskVersion
from streams.steps.intake import Version
from streams.steps.score import Record
from streams.storage.redis import scripts
from streams.storage.redis.access import CONNECT_SECONDS, RedisAccess

STORE_FORMAT = 3
# Each format only adds to the one before, so a prefix is brought up to date by registering a task.
_READABLE_FORMATS = (b"1", b"2", b"3")
_LOCK_SECONDS = 8
_REPLY_SECONDS = 30

Heads = Mapping[int, Sequence[str]]


class Fence(NamedTuple):
    """The right to make a partition's next commit, until someone takes a later fencing token.

    `number` is the token. `outbox` holds alerts that were committed but are not known to be
    published. The states record every prediction with a sequence up to `settled`.
    """

    partition: int
    number: int
    position: int | None
    totals: bytes | None
    outbox: bytes | None
    previous: int
    settled: int | None


class RedisStore:
    """The Redis at `LITSIFT_REDIS`. A write repeated after a lost reply at worst wastes alerts."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._access, self._epoch = RedisAccess(), b""
        self.address = self._access.address
        with self.explained(), self._access.client(CONNECT_SECONDS, retries=0) as impatient:
            impatient.ping()
        self._redis = self._access.client(_REPLY_SECONDS, retries=2)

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

    def register(self, spec: TaskSpec, topics: Mapping[str, str], *, expired: bool) -> TaskVersion:
        """Make a task the prefix's current one. `topics` must be as at the first start.

        If predictions have `expired` under an earlier format, all are published once more.
        """
        while True:
            old = self.settings()
            for topic, description in orjson.loads(old.get("topics", b"{}")).items():
                if topics[topic] != description:
                    raise LitsiftError(
                        f"{self._prefix}.{topic} was made again since Redis began to count it; "
                        "run `litsift rebuild --replace` on the curator's folder"
                    )
            trained = int(old.get("trained", 0))
            task_version = TaskVersion.of(
                spec, TaskVersion.from_json(old["lineup"]) if old else None, trained
            )
            identity = {"identity": old.get("identity", uuid.uuid4().hex.encode())}
            new = _task_fields(task_version, topics, trained) | identity
            if expired and old.get("format") != new["format"]:
                new["expired_before"] = b"%d" % (1000 * self._redis.time()[0] + 1000)
            if self._compare_and_set("settings", old, new):
                self._epoch = old.get("epoch", b"")
                return task_version

    def check_model(self, task_version: TaskVersion) -> int:
        """Return the last training's number. Raise if the prefix has another task by now."""
        fields = "model", "trained", "epoch"
        model, trained, epoch = self._redis.hmget(self._key("settings"), fields)
        if model is None or (epoch or b"") != self._epoch:
            raise LitsiftError(f"Redis at {self.address} has lost the state of {self._prefix}")
        if int(model) != task_version.number:
            raise LitsiftError(f"a worker with a newer task has taken over {self._prefix}")
        return int(trained or 0)

    def may_have_lost_writes(self) -> bool:
        """Tell whether the server has restarted since `note_recovery`, or will not say."""
        noted = self._redis.get(self._key("server"))
        return not self._access.run or noted != self._access.run.encode()

    def note_recovery(self) -> None:
        """Note that nothing is left to repair from before this run of the server."""
        self._redis.set(self._key("server"), self._access.run or "")

    @contextmanager
    def rebuilding(self) -> Iterator[None]:
        """Wait until no one else rebuilds the prefix. `discard` leaves the lock's key alone."""
        lock = self._redis.lock(f"{self._prefix}/rebuilding", _LOCK_SECONDS, thread_local=False)
        done = threading.Event()

        def renew() -> None:
            while not done.wait(_LOCK_SECONDS / 4):
                lock.reacquire()

        with lock, ThreadPoolExecutor(1) as thread:
            thread.submit(renew)
            try:
                yield
            finally:
                done.set()

    def discard(self) -> None:
        """Delete the prefix's keys, first the one without which workers stop."""
        self._redis.delete(self._key("settings"))
        for key in self._redis.scan_iter(self._key("*"), count=1000):
            self._redis.unlink(key)

    def reopen(
        self,
        task_version: TaskVersion,
        topics: Mapping[str, str],
        identity: bytes,
        model: Model | None,
        trained: int,
    ) -> None:
        """End a rebuild. A worker from before it will stop when it sees the new epoch."""
        fields = _task_fields(task_version, topics, trained)
        fields |= {"identity": identity, "epoch": uuid.uuid4().hex.encode()}
        fields["alerts"] = b"%d" % self._redis.scard(self._key("raised"))
        if model:
            self._redis.set(self._key("classifiers"), model.packed)
            fields["training"] = model.training.to_json()
            fields["trained_at"] = b"%d" % self._redis.time()[0]
        self.note_recovery()
        self._redis.hset(self._key("settings"), mapping=fields)

    def training(self) -> Training | None:
        """Return the last training, unless there is none or it is damaged."""
        return Training.from_json(self._redis.hget(self._key("settings"), "training"))

    def model(self) -> Model | None:
        """Return the same with its classifiers."""
        transaction = self._redis.pipeline()
        transaction.hget(self._key("settings"), "training")
        transaction.get(self._key("classifiers"))
        return Model.read(*transaction.execute())

    def publish_model(self, model: Model, task_version: TaskVersion) -> bool:
        """Make a model the prefix's, unless the task has changed or its number is taken."""
        arguments = (
            task_version.number,
            model.training.number,
            model.training.to_json(),
            model.packed,
        )
        return bool(self._run(scripts.PUBLISH_MODEL, ["settings", "classifiers"], *arguments))

    def versions(self, ids: Collection[str]) -> dict[str, Version]:
        """Return the versions of those of these ids that have been seen."""
        stored = zip(ids, self._values("versions", ids), strict=True)
        return {article_id: Version.from_bytes(data) for article_id, data in stored if data}

    def heads(self, keys: Collection[int]) -> dict[int, list[str]]:
        """Return the ids under these keys of `streams.steps.deduplicate`."""
        stored = zip(keys, self._values("versions", list(map(_head_field, keys))), strict=True)
        return {key: ids.decode().split("\n") for key, ids in stored if ids}

    def replace_versions(
        self, old: Mapping[str, Version], new: Mapping[str, Version], old_heads: Heads, heads: Heads
    ) -> bool:
        """Store versions and heads, unless another worker has changed any since they were read."""
        after = _packed(new, heads)
        return not after or self._compare_and_set("versions", _packed(old, old_heads), after)

    def put_versions(self, versions: Mapping[str, Version], heads: Heads) -> None:
        """Store versions and heads while no worker runs."""
        if versions:
            self._redis.hset(self._key("versions"), mapping=_packed(versions, heads))

    def positions(self, reader: str) -> dict[int, int]:
        """Return the next offset that a reader needs from each partition it has begun."""
        return {int(key): int(value) for key, value in self._hash(f"positions:{reader}").items()}

    def advance(self, reader: str, partition: int, position: int) -> None:
        """Note that a partition is dealt with before this offset."""
        self._run(scripts.ADVANCE, [f"positions:{reader}"], partition, position)

    def take_fence(self, reader: str, partition: int) -> Fence:
        """Take a partition's next fencing token, and read what the next commit builds on."""
        keys = [f"partition:{partition}", f"positions:{reader}", "totals"]
        number, position, totals, outbox, previous, settled = self._run(
            scripts.TAKE_FENCE, keys, partition
        )
        position, settled = position and int(position), settled and int(settled)
        return Fence(partition, number, position, totals, outbox, previous, settled)

    def latest_token(self, partition: int) -> int:
        """Return the fencing token that was taken last."""
        return int(self._redis.hget(self._key(f"partition:{partition}"), "turn") or 0)

    def put_states(self, partition: int, states: Mapping[str, bytes], totals: bytes) -> None:
        """Store states and their partition's totals while no worker runs."""
        self._redis.hset(self._key(f"states:{partition}"), mapping=states)
        self._redis.hset(self._key("totals"), partition, totals)

    def states(self, partition: int, ids: Sequence[str]) -> list[bytes | None]:
        """Return the stored state of each id."""
        return self._values(f"states:{partition}", ids)

    def scan_states(self, partition: int, cursor: int, count: int) -> tuple[int, dict[str, bytes]]:
        """Return the cursor to go on from (0 at the end), and about `count` states."""
        cursor, states = self._redis.hscan(self._key(f"states:{partition}"), cursor, count=count)
        return cursor, {key.decode(): state for key, state in states.items()}

    def commit(self, reader: str, fence: Fence, model: int, states: Mapping[str, bytes]) -> bool:
        """Store states with a fence's position, totals and outbox, if its token is the latest."""
        number = fence.partition
        keys = [f"partition:{number}", "settings", f"states:{number}", "totals"]
        values = ("" if value is None else value for value in fence[2:5])
        fields = chain.from_iterable(states.items())
        arguments = fence.number, model, number, *values, *fields
        return bool(self._run(scripts.COMMIT, [*keys, f"positions:{reader}"], *arguments))

    def clear_outbox(self, partition: int, outbox: bytes) -> None:
        """Note that these alerts are published."""
        self._compare_and_set(f"partition:{partition}", {"outbox": outbox}, {"outbox": b""})

    def not_raised(self, alerts: Iterable[Record]) -> list[Record]:
        """Return those of these alerts that are not known to be published."""
        pipeline = self._redis.pipeline(transaction=False)
        for key, member in map(_raised_entry, alerts := list(alerts)):
            pipeline.sismember(self._key(key), member)
        return [one for one, known in zip(alerts, pipeline.execute(), strict=True) if not known]

    def note_raised(self, alerts: Iterable[Record]) -> None:
        """Note that these alerts are in their topic."""
        pipeline = self._redis.pipeline(transaction=False)
        for key, member in map(_raised_entry, alerts):
            pipeline.sadd(self._key(key), member)
        pipeline.execute()

    def was_replayed(self, letter: str) -> bool:
        """Tell whether a dead letter has been sent to its topic again."""
        return bool(self._redis.sismember(self._key("replayed"), letter))

    def note_replayed(self, letters: Collection[str]) -> None:
        """Note that these dead letters have."""
        if letters:
            self._redis.sadd(self._key("replayed"), *letters)

    def totals(self) -> dict[int, bytes]:
        """Return each partition's totals."""
        return {int(partition): totals for partition, totals in self._hash("totals").items()}

    def grant_alerts(self, wanted: int, budget: int) -> int:
        """Take up to `wanted` alerts from the whole collection's budget."""
        return int(self._run(scripts.GRANT, ["settings", "raised"], wanted, budget))

    def table_rows(self, ids: Sequence[str]) -> list[bytes | None]:
        """Return what was noted of the table rows that were published under these ids."""
        return self._values("table-ids", ids)

    def note_table_rows(self, rows: Mapping[str, bytes]) -> None:
        """Note one or more such rows."""
        self._redis.hset(self._key("table-ids"), mapping=rows)

    def claim(self, names: Iterable[str], seconds: int) -> list[bool]:
        """Claim pieces of work for a time, and tell which of them nobody else had claimed."""
        pipeline = self._redis.pipeline(transaction=False)
        for name in names:
            pipeline.set(self._key(f"claim:{name}"), 1, nx=True, ex=seconds)
        return list(map(bool, pipeline.execute()))

    def renew(self, names: Iterable[str], seconds: int) -> None:
        """Have claims last this long from now."""
        pipeline = self._redis.pipeline(transaction=False)
        for name in names:
            pipeline.expire(self._key(f"claim:{name}"), seconds)
        pipeline.execute()

    def hold_lease(self, holder: str, milliseconds: int) -> bool:
        """Take or extend the curator's lease, unless another holds it."""
        return bool(self._run(scripts.HOLD_LEASE, ["curator"], holder, milliseconds))

    def is_curated(self) -> bool:
        """Tell whether a curator holds the lease."""
        return bool(self._redis.exists(self._key("curator")))

    def _compare_and_set(
        self, key: str, old: Mapping[str, bytes], new: Mapping[str, bytes]
    ) -> bool:
        triples = ((field, old.get(field, b""), value) for field, value in new.items())
        return bool(self._run(scripts.COMPARE_AND_SET, [key], *chain.from_iterable(triples)))

    def _run(self, script: str, keys: Iterable[str], *arguments: object) -> Any:  # noqa: ANN401
        full_keys = [self._key(key) for key in keys]
        return self._redis.eval(script, len(full_keys), *full_keys, *arguments)

    def _values(self, key: str, fields: Collection[str]) -> list[bytes | None]:
        return self._redis.hmget(self._key(key), list(fields)) if fields else []

    def _hash(self, key: str) -> dict[bytes, bytes]:
        return dict(self._redis.hgetall(self._key(key)))

    def _key(self, name: str) -> str:
        return f"{self._prefix}:{name}"


def _head_field(key: int) -> str:
    # Heads share the versions' hash, so that one comparison guards both. No id has a line break.
    return f"\n{key:x}"


def _packed(versions: Mapping[str, Version], heads: Heads) -> dict[str, bytes]:
    listed = {_head_field(key): "\n".join(ids).encode() for key, ids in heads.items()}
    return {key: one.to_bytes() for key, one in versions.items()} | listed


def _raised_entry(alert: Record) -> tuple[str, str]:
    """An article is alerted once for each revision, and once if it is retracted."""
    if alert["kind"] == "retracted":
        return "retractions", alert["id"]
    return "raised", f"{alert['revision']} {alert['id']}"


def _task_fields(
    task_version: TaskVersion, topics: Mapping[str, str], trained: int
) -> dict[str, bytes]:
    return {
        "format": b"%d" % STORE_FORMAT,
        "topics": orjson.dumps(topics),
        "lineup": task_version.to_json(),
        "model": b"%d" % task_version.number,
        "trained": b"%d" % trained,
    }
