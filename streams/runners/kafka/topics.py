"""A prefix's topics: their names, their settings, and making and checking them."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from typing import Any

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource
from kafka.errors import (
    InvalidPartitionsError,
    KafkaError,
    KafkaTimeoutError,
    TopicAlreadyExistsError,
    for_code,
)
from kafka.partitioner import murmur2

from streams.errors import LitsiftError
from streams.runners.kafka.settings import KafkaAccess

# Well above the limit for a record, so that one over that limit reaches the dead letters.
MAX_MESSAGE_BYTES = 16_000_000
# Leaves room for a record's key and the batch around it.
MAX_VALUE_BYTES = MAX_MESSAGE_BYTES - 100_000

ARTICLES, OUTPUTS, PREDICTIONS = "articles", "lf-outputs", "predictions"
ALERTS, LABELS, DEAD_LETTERS = "alerts", "labels", "dead-letters"
TEXTS, CONTROL, EVENTS = "texts", "control", "events"
_DAY_MS = 86_400_000
_FOR_EVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_COMPACTED = {"cleanup.policy": "compact"}
_SETTINGS = {
    ARTICLES: _FOR_EVER | {"retention.ms": str(30 * _DAY_MS)},
    OUTPUTS: _FOR_EVER | {"retention.ms": str(30 * _DAY_MS)},
    PREDICTIONS: _COMPACTED,
    # The audit alerts say which labels may never train a model.
    ALERTS: _FOR_EVER,
    LABELS: _FOR_EVER,
    EVENTS: _FOR_EVER,
    DEAD_LETTERS: _FOR_EVER | {"retention.ms": str(365 * _DAY_MS)},
    # The delay lets an owner correct an outdated text that a paused predecessor has sent last.
    TEXTS: _COMPACTED | {"min.compaction.lag.ms": str(_DAY_MS)},
    # Only a closed segment is compacted, and these records replace each other often.
    CONTROL: _COMPACTED | {"segment.bytes": str(4 * MAX_MESSAGE_BYTES)},
}
_CONTROL_PARTITIONS = 3
# Compaction would drop all but an id's last label, and all but one worker's votes. Deletion by age
# would drop the only lasting copy of a text or a verdict.
_VITAL_SETTINGS = {
    LABELS: _FOR_EVER,
    EVENTS: _FOR_EVER,
    OUTPUTS: {"cleanup.policy": "delete"},
    **dict.fromkeys((PREDICTIONS, TEXTS, CONTROL), _COMPACTED),
}
_PREFIX = re.compile(r"[A-Za-z0-9._-]{1,200}")
_CONNECT_MS = 5000
PATIENCE_SECONDS = 30
_MAX_REPLICAS = 3


@lru_cache(maxsize=1 << 16)
def _hash(key: bytes) -> int:
    """The hash is computed in Python, and a batch needs each id's several times."""
    return int(murmur2(key) & 0x7FFFFFFF)


class Topics:
    """Topics of the Kafka cluster at `LITSIFT_KAFKA`, named here without their prefix."""

    def __init__(self, prefix: str) -> None:
        if not _PREFIX.fullmatch(prefix):
            raise LitsiftError("a prefix may hold only letters, digits, dots, dashes and _")
        self.prefix = prefix
        self.access = KafkaAccess.from_environment()
        self.addresses = self.access.addresses
        # How many partitions articles are spread over. Any that were added later hold none.
        self.homes = 0
        self.partitions: dict[str, int] = {}
        self.topic_ids: dict[str, str] = {}

    def name(self, topic: str) -> str:
        """Return a topic's full name."""
        return f"{self.prefix}.{topic}"

    def place(self, topic: str, partition: int, offset: int) -> str:
        """Say where a record is."""
        return f"{self.name(topic)} partition {partition} offset {offset}"

    def partition_of(self, topic: str, key: bytes) -> int:
        """Return the partition that Java clients and kafka-python would choose for a key."""
        count = self.homes if topic == OUTPUTS else self.partitions[topic]
        return _hash(key) % count

    def home_of(self, article_id: str) -> int:
        """Return the partition that holds an article's text, votes and state."""
        return _hash(article_id.encode()) % self.homes

    def by_home(self, ids: Iterable[str]) -> dict[int, list[str]]:
        """Split ids by their home partitions."""
        homes: dict[int, list[str]] = {}
        for article_id in ids:
            homes.setdefault(self.home_of(article_id), []).append(article_id)
        return homes

    def paired_with(self, home: int, topic: str) -> int:
        """Return the partition of a topic that goes with a home: the same, if it has as many."""
        return home % self.partitions[topic]

    def find_topics(self, *, create_with_partitions: int | None = None) -> None:
        """Learn the topics' partitions and ids. Those that are missing are created, if asked."""
        with self.explained(), closing(KafkaAdminClient(**self._connection)) as admin:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while missing := self._describe(admin):
                if create_with_partitions is None:
                    break
                if time.monotonic() > deadline:
                    raise LitsiftError(f"{self.name(missing[0])} was not created in time")
                self._create(admin, missing, create_with_partitions)
                time.sleep(0.1)
        self.homes = self.partitions.get(OUTPUTS, 0)
        if self.partitions.get(CONTROL, _CONTROL_PARTITIONS) < _CONTROL_PARTITIONS:
            raise LitsiftError(f"{self.name(CONTROL)} needs {_CONTROL_PARTITIONS} partitions")

    def layout(self) -> dict[str, str]:
        """Describe the topics that the state in Redis depends on."""
        ids = self.topic_ids
        return {ARTICLES: ids[ARTICLES], OUTPUTS: f"{ids[OUTPUTS]}/{self.homes}"}

    def keep_homes(self, layout: Mapping[str, str]) -> None:
        """Leave every article in the partition that an earlier `layout` gave it."""
        if OUTPUTS in layout:
            self.homes = int(layout[OUTPUTS].rpartition("/")[2])

    def changed_since(self, layout: Mapping[str, str]) -> list[str]:
        """Return the topics that were made again since an earlier `layout`."""
        return [topic for topic, then in layout.items() if self.layout()[topic] != then]

    def provide_homes(self) -> None:
        """Give the texts topic a partition for each home."""
        if self.partitions[TEXTS] >= self.homes:
            return
        with self.explained(), closing(KafkaAdminClient(**self._connection)) as admin:
            # Another worker may be doing the same.
            with suppress(InvalidPartitionsError):
                admin.create_partitions({self.name(TEXTS): self.homes})
            deadline = time.monotonic() + PATIENCE_SECONDS
            while self._describe(admin) or self.partitions[TEXTS] < self.homes:
                if time.monotonic() > deadline:
                    raise LitsiftError(f"{self.name(TEXTS)} needs {self.homes} partitions")
                time.sleep(0.1)

    def check_topics(self) -> None:
        """Raise if a topic has gained partitions, or was made again. No answer is no change."""
        now = Topics(self.prefix)
        with suppress(LitsiftError):
            now.find_topics()
        for topic, count in now.partitions.items():
            if now.topic_ids[topic] != self.topic_ids[topic]:
                raise LitsiftError(f"{self.name(topic)} was made again")
            if count > self.partitions[topic]:
                raise LitsiftError(
                    f"{self.name(topic)} has gained partitions; start again to take them up"
                )

    def has_members(self, roles: Iterable[str]) -> bool:
        """Tell whether the consumer group of any of these roles has a worker."""
        with self.explained(), closing(KafkaAdminClient(**self._connection)) as admin:
            groups = {one["group_id"] for one in admin.list_groups()} & set(map(self.name, roles))
            return any(one["members"] for one in admin.describe_groups(list(groups)).values())

    def protect_topics(self) -> list[str]:
        """Set right what would lose records in topics that others made. Returns what was set."""
        changed = []
        with self.explained(), closing(KafkaAdminClient(**self._connection)) as admin:
            asked = [ConfigResource("TOPIC", self.name(topic)) for topic in _VITAL_SETTINGS]
            found = admin.describe_configs(asked, config_filter="all").get("topic", {})
            for topic, vital in _VITAL_SETTINGS.items():
                held = found.get(name := self.name(topic), {})
                wrong = {k: v for k, v in vital.items() if k in held and held[k]["value"] != v}
                if not wrong:
                    continue
                changed.append(f"{name} needs " + ", ".join(map("=".join, wrong.items())))
                resource = ConfigResource("TOPIC", name, wrong)
                if (answer := admin.alter_configs([resource])["topic"][name]) != "OK":
                    raise LitsiftError(f"{changed[-1]}, which litsift may not set: {answer}")
        return changed

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a client's error into one line that names the address."""
        try:
            yield
        except (KafkaError, OSError) as error:
            refusal = isinstance(error, KafkaTimeoutError) and self.access.refusal()
            raise self.failure(refusal or error) from error

    def failure(self, reason: object) -> LitsiftError:
        """Return an error that names the address."""
        return LitsiftError(f"cannot use Kafka at {','.join(self.addresses)}: {reason}")

    @property
    def _connection(self) -> dict[str, Any]:
        return self.access.options() | {"bootstrap_timeout_ms": _CONNECT_MS}

    def _describe(self, admin: KafkaAdminClient) -> list[str]:
        """Note the topics that are ready, and return the others."""
        topics = {self.name(topic): topic for topic in _SETTINGS}
        existing = list(topics.keys() & set(admin.list_topics()))
        for found in admin.describe_topics(existing) if existing else ():
            leaders = [partition["leader_id"] for partition in found["partitions"]]
            if leaders and min(leaders) >= 0:
                self.partitions[topics[found["name"]]] = len(leaders)
                self.topic_ids[topics[found["name"]]] = str(found.get("topic_id"))
        return [topic for topic in _SETTINGS if topic not in self.partitions]

    def _create(self, admin: KafkaAdminClient, topics: list[str], partitions: int) -> None:
        replicas = min(len(admin.describe_cluster()["brokers"]), _MAX_REPLICAS)
        counts = {CONTROL: _CONTROL_PARTITIONS, TEXTS: self.partitions.get(OUTPUTS, partitions)}
        wanted = {
            self.name(topic): {
                "num_partitions": counts.get(topic, partitions),
                "replication_factor": replicas,
                "configs": {
                    **_SETTINGS[topic],
                    "unclean.leader.election.enable": "false",
                    "min.insync.replicas": str(max(replicas - 1, 1)),
                    "max.message.bytes": str(MAX_MESSAGE_BYTES),
                    # Copies of an article are ordered by one clock, the broker's.
                    "message.timestamp.type": "LogAppendTime",
                },
            }
            for topic in topics
        }
        for result in admin.create_topics(wanted, raise_errors=False)["topics"]:
            if result["error_code"] not in (0, TopicAlreadyExistsError.errno):
                raise for_code(result["error_code"])(result["error_message"])
