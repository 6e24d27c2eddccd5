"""A prefix's task, model and counters: what all of its workers must agree on."""

import uuid
from typing import NamedTuple

import msgspec
import orjson

from lfs.tasks.spec import TaskSpec
from streams.errors import LitsiftError
from streams.state.model import Model, Progress, Training
from streams.state.task_version import TaskVersion
from streams.storage.redis import scripts
from streams.storage.redis.keyspace import Command, Keyspace

STORE_FORMAT = 4
# The first format whose topics hold all that lasts.
LASTING_FORMAT = 3
_SETTINGS = "settings"


class Settings(NamedTuple):
    """What stays the same while a prefix's workers run.

    `topics` describes those that the stored offsets belong to. A prediction with a sequence below
    `expired_before` may be in its topic no more.
    """

    format: int
    identity: bytes
    task_version: TaskVersion
    topics: dict[str, str]
    expired_before: int


class Registry:
    """Reads and writes the hash without which a prefix counts as never served."""

    def __init__(self, keys: Keyspace) -> None:
        self._keys, self._epoch = keys, b""

    def settings(self) -> Settings | None:
        """Return the prefix's settings, unless it has never been served."""
        if not (fields := self._fields()):
            return None
        return Settings(
            int(fields["format"]),
            fields["identity"],
            TaskVersion.from_json(fields["lineup"]),
            orjson.loads(fields.get("topics", b"{}")),
            int(fields.get("expired_before", 0)),
        )

    def register(self, spec: TaskSpec, topics: dict[str, str], *, expired: bool) -> Settings:
        """Make a task the prefix's current one.

        If predictions have `expired` under an earlier format, all are published once more.
        """
        while True:
            old = self._fields()
            earlier = TaskVersion.from_json(old["lineup"]) if old else None
            trained = int(old.get("trained", 0))
            new = _task_fields(TaskVersion.of(spec, earlier, trained), topics, trained)
            new["identity"] = old.get("identity", uuid.uuid4().hex.encode())
            if expired and int(old.get("format", 0)) < LASTING_FORMAT:
                new["expired_before"] = b"%d" % (1000 * self._keys.redis.time()[0] + 1000)
            if self._keys.compare_and_set(_SETTINGS, old, new):
                self._epoch = old.get("epoch", b"")
                task_version = TaskVersion.from_json(new["lineup"])
                expired_before = int((old | new).get("expired_before", 0))
                return Settings(STORE_FORMAT, new["identity"], task_version, topics, expired_before)

    def check(self, task_version: TaskVersion) -> int:
        """Return the last training's number. Raise if the prefix has another task by now."""
        keys = self._keys
        model, trained, epoch = keys.values(_SETTINGS, ("model", "trained", "epoch"))
        if model is None or (epoch or b"") != self._epoch:
            raise LitsiftError(
                f"Redis at {keys.address} has lost the state of {keys.prefix}; "
                "start this worker again, and it rebuilds the state from Kafka"
            )
        if int(model) != task_version.number:
            raise LitsiftError(
                f"a worker with a newer task has taken over {keys.prefix}; "
                "start this one again with that task"
            )
        return int(trained or 0)

    def discard(self) -> None:
        """Delete the prefix's keys, first the one without which workers stop."""
        self._keys.redis.delete(self._keys.key(_SETTINGS))
        for key in self._keys.redis.scan_iter(self._keys.key("*"), count=1000):
            self._keys.redis.unlink(key)

    def reopen(
        self, settings: Settings, model: Model | None, trained: int, progress: Progress
    ) -> None:
        """End a rebuild. A worker from before it will stop when it sees the new epoch."""
        keys, fields = self._keys, _task_fields(settings.task_version, settings.topics, trained)
        fields |= {"identity": settings.identity, "epoch": uuid.uuid4().hex.encode()}
        fields["alerts"] = b"%d" % keys.redis.scard(keys.key("raised"))
        if model:
            keys.redis.set(keys.key("classifiers"), model.packed)
            fields["training"] = model.training.to_json()
            fields["trained_at"] = b"%d" % keys.redis.time()[0]
        keys.execute(self.adding(progress))
        keys.redis.hset(keys.key(_SETTINGS), mapping=fields)

    def trained(self) -> int:
        """Return the number of the last training, or 0."""
        return self._number("trained")

    def trained_at(self) -> int | None:
        """Return the time of the last training or rebuild, in seconds."""
        return self._number("trained_at") or None

    def alerts_granted(self) -> int:
        """Return how many alerts have been taken from the budget."""
        return self._number("alerts")

    def training(self) -> Training | None:
        """Return the last training, unless there is none or it is damaged."""
        return Training.from_json(*self._keys.values(_SETTINGS, ["training"]))

    def model(self) -> Model | None:
        """Return the last training with its classifiers, unless either is damaged."""
        key = self._keys.key
        reads = ("HGET", key(_SETTINGS), "training"), ("GET", key("classifiers"))
        return Model.read(*self._keys.execute(reads))

    def publish_model(self, model: Model, task_version: TaskVersion) -> bool:
        """Make a model the prefix's, unless the task has changed or its number is taken."""
        training, names = model.training, [_SETTINGS, "classifiers"]
        arguments = task_version.number, training.number, training.to_json(), model.packed
        return bool(self._keys.run(scripts.PUBLISH_MODEL, names, *arguments))

    def progress(self) -> Progress:
        """Return the counts of revisions, and of changes to the training labels."""
        counts = self._keys.values("progress", Progress.__struct_fields__)
        return Progress(*(int(count or 0) for count in counts))

    def adding(self, progress: Progress) -> list[Command]:
        """Return the commands that add to the counts of revisions and label changes."""
        counts = msgspec.structs.asdict(progress).items()
        return [("HINCRBY", self._keys.key("progress"), name, str(count)) for name, count in counts]

    def _number(self, name: str) -> int:
        return int(self._keys.values(_SETTINGS, [name])[0] or 0)

    def _fields(self) -> dict[str, bytes]:
        fields = {key.decode(): value for key, value in self._keys.hash(_SETTINGS).items()}
        found = fields.get("format", b"unknown").decode()
        if fields and found not in map(str, range(1, STORE_FORMAT + 1)):
            raise LitsiftError(
                f"Redis holds {self._keys.prefix} in format {found}, and this litsift reads "
                f"format {STORE_FORMAT}; upgrade litsift"
            )
        return fields


def _task_fields(
    task_version: TaskVersion, topics: dict[str, str], trained: int
) -> dict[str, bytes]:
    return {
        "format": b"%d" % STORE_FORMAT,
        "topics": orjson.dumps(topics),
        "lineup": task_version.to_json(),
        "model": b"%d" % task_version.number,
        "trained": b"%d" % trained,
    }
