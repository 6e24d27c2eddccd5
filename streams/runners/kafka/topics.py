"""A prefix's topics: their names, and making and checking them."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import lru_cache, partial
from typing import Any

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource
from kafka.errors import (
    InvalidConfigurationError,
    InvalidPartitionsError,
    InvalidReplicationFactorError,
    InvalidRequestError,
    KafkaError,
    KafkaTimeoutError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    for_code,
)
from kafka.partitioner import murmur2

from streams.errors import LitsiftError
from streams.runners.kafka.settings import KafkaAccess
from streams.runners.kafka.topic_settings import (
    ALL_TOPICS,
    ARTICLES,
    CONTROL,
    MAX_MESSAGE_BYTES,
    MAX_REPLICAS,
    MESSAGE_OVERHEAD_BYTES,
    OUTPUTS,
    SIZE,
    TEXTS,
    Need,
    needs_of,
    to_create,
)

_CONTROL_PARTITIONS = 3
_PREFIX = re.compile(r"[A-Za-z0-9._-]{1,200}")
_CONNECT_MS = 5000
PATIENCE_SECONDS = 30
# A broker that stops answering leaves the cluster's list within about ten seconds.
_ADMIN_REQUEST_MS, _ADMIN_SECONDS = 5000, 45
_REFUSALS = {
    one.errno
    for one in (
        PolicyViolationError,
        InvalidConfigurationError,
        InvalidReplicationFactorError,
        InvalidRequestError,
    )
}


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
        self.replicas: dict[str, int] = {}
        self.size_limits: dict[str, int] = {}

    def room_in(self, topic: str) -> int:
        """Return how many bytes a record of a topic may have."""
        limit = min(self.size_limits.get(topic, MAX_MESSAGE_BYTES), MAX_MESSAGE_BYTES)
        return limit - MESSAGE_OVERHEAD_BYTES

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

        def find(admin: KafkaAdminClient) -> None:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while (missing := self._describe(admin)) and create_with_partitions is not None:
                if time.monotonic() > deadline:
                    raise LitsiftError(f"{self.name(missing[0])} was not created in time")
                self._create(admin, missing, create_with_partitions)
                time.sleep(0.1)

        self._as_admin(find)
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

        def add(admin: KafkaAdminClient) -> None:
            # Another worker may be doing the same.
            with suppress(InvalidPartitionsError):
                admin.create_partitions({self.name(TEXTS): self.homes})
            deadline = time.monotonic() + PATIENCE_SECONDS
            while self._describe(admin) or self.partitions[TEXTS] < self.homes:
                if time.monotonic() > deadline:
                    raise LitsiftError(f"{self.name(TEXTS)} needs {self.homes} partitions")
                time.sleep(0.1)

        self._as_admin(add)

    def check_topics(self) -> None:
        """Raise if a topic has gained partitions, or was made again. No answer is no change."""
        now = Topics(self.prefix)
        with suppress(LitsiftError):
            now.find_topics()
        for topic, count in now.partitions.items():
            if now.topic_ids[topic] != self.topic_ids[topic]:
                raise LitsiftError(f"{self.name(topic)} was made again after being deleted")
            if count > self.partitions[topic]:
                raise LitsiftError(
                    f"{self.name(topic)} has gained partitions; start again to take them up"
                )

    def has_members(self, roles: Iterable[str]) -> bool:
        """Tell whether the consumer group of any of these roles has a worker."""

        def ask(admin: KafkaAdminClient) -> bool:
            groups = {one["group_id"] for one in admin.list_groups()} & set(map(self.name, roles))
            return any(one["members"] for one in admin.describe_groups(list(groups)).values())

        return self._as_admin(ask)

    def wrong_settings(self) -> list[tuple[str, Need]]:
        """Return what would lose or misorder records, by topic. It also notes their size limits."""
        asked = [ConfigResource("TOPIC", self.name(topic)) for topic in self.partitions]
        found = self._as_admin(lambda admin: admin.describe_configs(asked, config_filter="all"))
        wrong = []
        for topic in self.partitions:
            described = found.get("topic", {}).get(self.name(topic), {})
            held = {key: one["value"] for key, one in described.items() if one["value"]}
            self.size_limits[topic] = int(held.get(SIZE, MAX_MESSAGE_BYTES))
            wrong += [(topic, need) for need in needs_of(topic, held, self.replicas[topic])]
        return wrong

    def protect_topics(self) -> list[str]:
        """Set right the topics that others made, or raise. Returns what was set."""
        changed = []
        for topic, need in self.wrong_settings():
            for value in need.values:
                if (
                    answer := self._as_admin(partial(self._set, topic, need.setting, value))
                ) == "OK":
                    break
            else:
                raise LitsiftError(
                    f"{self.remedy(topic, need)}  (litsift may not set it: {answer})"
                )
            changed.append(f"{self.name(topic)} needs {need.setting}={value}")
            self.size_limits |= {topic: int(value)} if need.setting == SIZE else {}
        return changed

    def remedy(self, topic: str, need: Need) -> str:
        """Name a wrong setting, and the command that corrects it."""
        name, setting = self.name(topic), f"{need.setting}={need.values[-1]}"
        return (
            f"{name} needs {setting}; run:  kafka-configs.sh --bootstrap-server "
            f"{self.addresses[0]} --alter --topic {name} --add-config {setting}"
        )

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
        if type(reason).__name__ == "MessageSizeTooLargeError":
            reason = f"a record is over a topic's {SIZE}; `litsift doctor` tells how to raise it"
        return LitsiftError(f"cannot use Kafka at {','.join(self.addresses)}: {reason}")

    @property
    def _connection(self) -> dict[str, Any]:
        return self.access.options() | {"bootstrap_timeout_ms": _CONNECT_MS}

    def _as_admin[Answer](self, call: Callable[[KafkaAdminClient], Answer]) -> Answer:
        """Make calls that may be repeated. A client may pick a broker that has just stopped."""
        deadline = time.monotonic() + _ADMIN_SECONDS
        with self.explained():
            while True:
                admin = KafkaAdminClient(**self._connection, request_timeout_ms=_ADMIN_REQUEST_MS)
                try:
                    with closing(admin):
                        return call(admin)
                except KafkaError as error:
                    is_passing = error.retriable or isinstance(error, KafkaTimeoutError)
                    if not is_passing or time.monotonic() > deadline:
                        raise
                time.sleep(0.2)

    def _set(self, topic: str, setting: str, value: str, admin: KafkaAdminClient) -> str:
        resource = ConfigResource("TOPIC", name := self.name(topic), {setting: value})
        return str(admin.alter_configs([resource], raise_on_unknown=False)["topic"][name])

    def _describe(self, admin: KafkaAdminClient) -> list[str]:
        """Note the topics that are ready, and return the others."""
        topics = {self.name(topic): topic for topic in ALL_TOPICS}
        existing = list(topics.keys() & set(admin.list_topics()))
        for found in admin.describe_topics(existing) if existing else ():
            leaders = [partition["leader_id"] for partition in found["partitions"]]
            if leaders and min(leaders) >= 0:
                self.partitions[topics[found["name"]]] = len(leaders)
                replicas = (len(one["replica_nodes"]) for one in found["partitions"])
                self.replicas[topics[found["name"]]] = min(replicas)
                self.topic_ids[topics[found["name"]]] = str(found.get("topic_id"))
        return [topic for topic in ALL_TOPICS if topic not in self.partitions]

    def _create(self, admin: KafkaAdminClient, topics: list[str], partitions: int) -> None:
        replicas = min(len(admin.describe_cluster()["brokers"]), MAX_REPLICAS)
        counts = {CONTROL: _CONTROL_PARTITIONS, TEXTS: self.partitions.get(OUTPUTS, partitions)}
        choices, refusal = {topic: to_create(topic, replicas) for topic in topics}, ""
        while choices:
            wanted = {}
            for topic, own in choices.items():
                if (choice := next(own, None)) is None:
                    raise LitsiftError(f"{self.name(topic)} cannot be created: {refusal}")
                wanted[self.name(topic)] = {
                    "num_partitions": counts.get(topic, partitions),
                    "replication_factor": choice[0],
                    "configs": choice[1],
                }
            for result in admin.create_topics(wanted, raise_errors=False)["topics"]:
                code, refusal = result["error_code"], result["error_message"] or refusal
                if code in (0, TopicAlreadyExistsError.errno):
                    del choices[result["name"].removeprefix(self.name(""))]
                elif code not in _REFUSALS:
                    raise for_code(code)(refusal)
