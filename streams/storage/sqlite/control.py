"""How far a runner has got with a folder: typed values in the `settings` table."""

from dataclasses import dataclass

from streams.storage.sqlite.database import Database


@dataclass(frozen=True)
class _Setting[Value: (int, str, bytes)]:
    """An attribute that is stored under a `name`, and read anew each time."""

    name: str
    default: Value

    def __get__(self, control: _Control, owner: type) -> Value:
        return control.database.get(self.name) or self.default

    def __set__(self, control: _Control, value: Value) -> None:
        control.database.put(self.name, value)


class _Control:
    def __init__(self, database: Database) -> None:
        self.database = database


class EmbeddedControl(_Control):
    """What lets the embedded runner finish the work of a command that was interrupted."""

    # The name or the path that the task was last loaded from.
    task_source = _Setting("task_source", "")
    # The `sequence` of all predictions. It stays 0 in a view.
    sequence = _Setting("sequence", 0)
    batches = _Setting("batches", 0)
    # States that have changed since all articles were last scored.
    changes = _Setting("changes", 0)
    # Whether an update is under way, and the history's position when the last one began.
    updating = _Setting("unfinished", 0)
    update_start = _Setting("update_began", 0)
    # The task version and the training that every article's votes are from.
    voted_with = _Setting("voted_with", 1)
    backfilled = _Setting("refreshed", 0)


class ViewControl(_Control):
    """Which prefix on Kafka a folder is a view of, if any, and how much of it the folder holds."""

    prefix = _Setting("prefix", "")
    identity = _Setting("identity", b"")
    # Whether the folder was empty when the prefix had articles, and has yet to catch up.
    filling = _Setting("filling", 0)
    # The topics lack the labels, and the texts from the first position up to the second.
    owes_labels = _Setting("log_to_send", 0)
    texts_sent = _Setting("texts_sent", 0)
    texts_to_send = _Setting("texts_to_send", 0)
    # The workers' positions as JSON, in a folder from commit 280d85e.
    checkpoint = _Setting("checkpoint", b"{}")

    def topic_id(self, topic: str) -> str | None:
        """Return the id of the topic in which the offsets hold."""
        known: str | None = self.database.get(f"topic:{topic}")
        return known

    def follow_topic(self, topic: str, topic_id: str) -> None:
        """Note a topic's id, and forget the offsets in an earlier topic of that name."""
        if self.topic_id(topic):
            self.database.forget(f"position:{topic}:*")
        self.database.put(f"topic:{topic}", topic_id)

    def offset(self, topic: str, partition: int) -> int:
        """Return the offset before which a partition is in the folder."""
        return self.database.get(f"position:{topic}:{partition}") or 0

    def put_offset(self, topic: str, partition: int, offset: int) -> None:
        """Note that a partition is in the folder, up to an offset."""
        self.database.put(f"position:{topic}:{partition}", offset)
