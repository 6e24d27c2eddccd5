"""A prefix's state in Redis, in parts. docs/reference/kafka.md lists the keys."""

from streams.steps.decisions import Regrouping
from streams.storage.redis.alerts import RaisedAlerts
from streams.storage.redis.keyspace import Keyspace
from streams.storage.redis.labels import LabelIndex
from streams.storage.redis.locks import Locks
from streams.storage.redis.partitions import Partitions
from streams.storage.redis.positions import Positions
from streams.storage.redis.queues import TextRequests, WorkQueue
from streams.storage.redis.registry import Registry
from streams.storage.redis.versions import Versions


class RedisStore(Keyspace):
    """A write that is repeated after a lost reply at worst wastes some alerts or a training."""

    def __init__(self, prefix: str) -> None:
        super().__init__(prefix)
        self.registry, self.positions = Registry(self), Positions(self)
        self.versions, self.partitions = Versions(self), Partitions(self)
        self.labels, self.alerts = LabelIndex(self), RaisedAlerts(self)
        self.locks, self.text_requests = Locks(self), TextRequests(self)
        self.regroupings = WorkQueue(self, "regroupings", Regrouping)

    def to_revisit(self, partition: int) -> WorkQueue[list[str]]:
        """Return the queue of ids that a partition's owner must group and vote on again."""
        return WorkQueue(self, f"revisit:{partition}", list[str])

    def close(self) -> None:
        """Close the connections."""
        self.redis.close()
