"""Brings a prefix that an earlier release has served to the present format of Redis."""

from streams.records.alert import checked_alert
from streams.runners.kafka.broker import Broker
from streams.runners.kafka.services import VOTES, log, reported, revisiting
from streams.runners.kafka.topic_settings import ALERTS, ARTICLES, LABELS
from streams.state.article_state import States, migrated
from streams.state.task_version import TaskVersion
from streams.storage.redis.registry import LASTING_FORMAT, Settings
from streams.storage.redis.store import RedisStore


def migrate(broker: Broker, store: RedisStore, settings: Settings) -> None:
    """Migrate, and have every article grouped again. An interrupted run can be repeated."""
    log.info("Migrating %s", broker.prefix)
    store.versions.migrate()
    if settings.format < LASTING_FORMAT:
        _index_from_states(broker, store, settings.task_version)
        return
    for home in range(broker.homes):
        for stored in store.partitions.scan_packed(home):
            store.execute(revisiting(broker, store, stored))


def _index_from_states(broker: Broker, store: RedisStore, task_version: TaskVersion) -> None:
    """Index what only the curator's folder knew. Each text is grouped as it reaches its owner."""
    for home in range(broker.homes):
        for stored in store.partitions.scan_packed(home):
            packed = {key: migrated(state, task_version) for key, state in stored.items()}
            store.partitions.put(home, dict(packed.items() - stored.items()))
            index_states(store, States.unpack(list(packed), list(packed.values()), task_version))
    alerts = (checked_alert(one.value) for one in broker.all_messages(ALERTS))
    store.alerts.note_raised(filter(None, alerts))
    # The owners have no texts yet, so they read again all that the articles topic still has.
    read, bounds = store.positions.of(VOTES), broker.bounds(ARTICLES)
    store.positions.advance(reported(broker, ARTICLES), read)
    store.positions.advance(reported(broker, LABELS), store.positions.of(LABELS))
    store.positions.rewind(VOTES, {n: min(at, bounds[n].start) for n, at in read.items()})


def index_states(store: RedisStore, states: States) -> None:
    """Enter states' groups of duplicates and decisions in the index of labels."""
    store.execute(store.labels.regrouping({}, states.canonical_ids()))
    store.labels.put_decision_times(states.decision_times())
