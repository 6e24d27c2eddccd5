"""What the curator keeps in compacted topics, so that any folder can be filled from Kafka alone.

`texts` has each article's current version. `control` has the latest checkpoint in its first
partition, and the task with its latest model in its second.
"""

import time
from collections.abc import Iterable
from datetime import datetime
from typing import TypeVar

import msgspec

from lfs import Article
from streams.errors import LitsiftError
from streams.runners.kafka.broker import Broker, Outgoing
from streams.runners.kafka.topics import CONTROL, MAX_MESSAGE_BYTES, TEXTS
from streams.runners.kafka.workers.base import log
from streams.state.model import Model, Progress
from streams.state.task_version import TaskVersion
from streams.storage.sqlite.archive import Archive
from streams.storage.sqlite.text_store import Text

LASTING_FORMAT = 1
_CHECKPOINT_PARTITION, _MODEL_PARTITION = 0, 1
# Leaves room for a record's key and the batch around it.
_MAX_VALUE_BYTES = MAX_MESSAGE_BYTES - 100_000
# Models take megabytes and may come every second, so they are sent at no more than this rate.
_MODEL_BYTES_A_SECOND = 500_000

Positions = dict[int, int]
_Record = TypeVar("_Record", "Checkpoint", "Snapshot")


class Checkpoint(msgspec.Struct, frozen=True):
    """How far the topics hold the collection.

    The texts of all `articles` before these positions are in `texts`, and all that the `workers`
    did before theirs is in `predictions`. `progress` counts the `labels` before those positions.
    Positions hold only in the topics with these `topic_ids`.
    """

    topic_ids: dict[str, str]
    articles: Positions
    labels: Positions
    workers: dict[str, Positions]
    progress: Progress
    voted_with: int
    trained: int
    format: int = LASTING_FORMAT


class Snapshot(msgspec.Struct, frozen=True):
    """A prefix's identity, task and model, each as its store holds it."""

    identity: bytes
    task_version: bytes
    training: bytes = b""
    classifiers: bytes = b""
    format: int = LASTING_FORMAT

    def model(self) -> Model | None:
        """Return the model, unless there is none or it was too large to send."""
        return Model.read(self.training, self.classifiers)


def send_texts(broker: Broker, texts: Iterable[Text]) -> None:
    """Publish current versions, and wait until the broker has them."""
    encode, records = msgspec.json.Encoder().encode, []
    for text in texts:
        if len(value := encode(text)) <= _MAX_VALUE_BYTES:
            records.append(Outgoing(TEXTS, text.id.encode(), value))
        else:
            log.warning("The copies of %s merge to a text that is too large for Kafka", text.id)
    broker.send(records)


def take_texts(archive: Archive, values: Iterable[bytes | None]) -> None:
    """Store the versions that a folder lacks. Anything that is no such record is passed over."""
    newest: dict[str, Text] = {}
    for value in values:
        try:
            text = msgspec.json.decode(value or b"", type=Text)
            _check_format(text.format, TEXTS)
            datetime.fromisoformat(text.imported_at)
            if msgspec.json.decode(text.article, type=Article).id == text.id:
                newest[text.id] = text
        except ValueError:
            continue
    held = archive.versions(newest)
    archive.put_texts(
        text
        for text in newest.values()
        if text.id not in held or not text.stamp.precedes(held[text.id].stamp)
    )


def last_checkpoint(broker: Broker) -> Checkpoint | None:
    """Return the prefix's checkpoint, if it has one."""
    return _last(broker, _CHECKPOINT_PARTITION, Checkpoint)


def last_snapshot(broker: Broker) -> Snapshot | None:
    """Return the prefix's task and model, if they were ever sent."""
    return _last(broker, _MODEL_PARTITION, Snapshot)


class ControlWriter:
    """Sends what has changed to the control topic."""

    def __init__(self, broker: Broker, task_version: TaskVersion) -> None:
        self._broker, self._task_version = broker, task_version
        self._checkpoint: Checkpoint | None = None
        self._sent_model: int | None = None
        self._model_due = 0.0

    def send(self, checkpoint: Checkpoint, archive: Archive, *, last: bool) -> None:
        """Send a checkpoint, and the model if that is due or this is the `last` chance."""
        now = time.monotonic()
        if checkpoint.trained != self._sent_model and (last or now >= self._model_due):
            snapshot = Snapshot(archive.get("identity"), self._task_version.to_json())
            model = archive.model()
            if (
                model
                and len(model.packed) + len(snapshot.task_version) < _MAX_VALUE_BYTES // 10 * 9
            ):
                snapshot = Snapshot(
                    snapshot.identity, snapshot.task_version, model.training.to_json(), model.packed
                )
            self._send(_MODEL_PARTITION, snapshot)
            self._sent_model = checkpoint.trained
            self._model_due = now + len(snapshot.classifiers) / _MODEL_BYTES_A_SECOND
        if checkpoint != self._checkpoint:
            self._send(_CHECKPOINT_PARTITION, checkpoint)
            self._checkpoint = checkpoint

    def _send(self, partition: int, record: Checkpoint | Snapshot) -> None:
        key = type(record).__name__.lower().encode()
        self._broker.send([Outgoing(CONTROL, key, msgspec.msgpack.encode(record), partition)])


def _last(broker: Broker, partition: int, kind: type[_Record]) -> _Record | None:
    for offsets in broker.bounds(CONTROL)[partition : partition + 1]:
        for offset in reversed(offsets):
            for message in broker.messages(CONTROL, partition, range(offset, offset + 1)):
                try:
                    record = msgspec.msgpack.decode(message.value or b"", type=kind)
                except ValueError:
                    continue
                _check_format(record.format, CONTROL)
                return record
    return None


def _check_format(found: int, topic: str) -> None:
    if found > LASTING_FORMAT:
        raise LitsiftError(f"the {topic} topic has records of format {found}; upgrade litsift")
