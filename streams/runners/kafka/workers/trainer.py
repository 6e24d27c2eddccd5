"""The trainer: reads states and texts from the other roles, and publishes a numbered model."""

import time
from contextlib import suppress

from streams.runners.kafka.client import waiting
from streams.runners.kafka.recovery.control import ModelWriter
from streams.runners.kafka.served_collection import ServedCollection, StoppedError
from streams.runners.kafka.services import BACKFILLED, TRAINER, Lease, Services, log
from streams.runners.kafka.topic_settings import LABELS
from streams.state.model import has_learned_votes
from streams.storage.redis.locks import repeating
from streams.training.job import TrainingJob
from streams.training.schedule import training_is_due

_IDLE_SECONDS, _RENEW_SECONDS = 0.5, 0.5
# Training waits while the workers have this many records to do, but not longer than this.
_BACKLOG, _PATIENCE_SECONDS = 1000, 60
_MIN_REST_SECONDS, _MAX_REST_SECONDS, _RETRY_SECONDS = 1.0, 60.0, 10.0
# A model from a part of the articles must not replace one from all of them.
_MAX_MISSING_SHARE = 0.1


class TrainingWorker:
    """Holds no state, so any process can take over. One works at a time.

    After a training it waits for the backfill, and then rests as long as both took, up to a minute.
    """

    def __init__(self, services: Services) -> None:
        self._services, self._task_version = services, services.task_version
        self._lease, self._collection = Lease(services, TRAINER), ServedCollection(services)
        self._job, self._writer = TrainingJob(self._task_version), ModelWriter(services)
        self._started: float | None = None
        self._due_since: float | None = None
        self._next_allowed = 0.0
        self._is_lost = False

    def run(self) -> None:
        """Work until the process stops."""
        with suppress(StoppedError):
            for is_new in self._lease.rounds():
                if is_new:
                    # Redis may have lost a model that the workers have used.
                    taken, model = self._writer.begin(), self._services.store.registry.model()
                    self._is_lost = taken > (model.training.number if model else 0)
                    log.info("%s: ready", TRAINER)
                self._writer.send_model()
                if self._has_rested() and self._is_due() and not self._gives_way():
                    self._train()
                self._services.stop.wait(_IDLE_SECONDS)
        self._writer.send_model(last=True)

    def _has_rested(self) -> bool:
        services, now = self._services, time.monotonic()
        if self._started is not None:
            training = self._collection.training()
            reached = services.store.positions.lowest(BACKFILLED, services.broker.homes)
            if (
                training
                and has_learned_votes(training, self._task_version)
                and reached < training.number
            ):
                return False
            rest = min(max(now - self._started, _MIN_REST_SECONDS), _MAX_REST_SECONDS)
            self._next_allowed = now + rest
            self._started = None
        return now >= self._next_allowed

    def _is_due(self) -> bool:
        return self._is_lost or training_is_due(self._collection, self._task_version)

    def _gives_way(self) -> bool:
        """A model that is trained amid a burst of articles or labels is at once due again."""
        lag, now = waiting(self._services.broker, self._services.store), time.monotonic()
        busy = lag[LABELS] or sum(lag.values()) >= _BACKLOG
        self._due_since = (self._due_since or now) if busy else None
        if self._due_since and now > self._due_since + _PATIENCE_SECONDS:
            self._due_since = None
        return self._due_since is not None

    def _train(self) -> None:
        collection, started = self._collection, time.monotonic()
        last = max(self._services.check(), self._writer.number)
        collection.asked = collection.missing = 0
        with repeating(self._lease.renew, _RENEW_SECONDS):
            model = self._job.train(collection, self._task_version.model_number(last) + 1)
            if collection.missing > _MAX_MISSING_SHARE * collection.asked:
                counts = collection.asked - collection.missing, collection.asked
                log.warning(
                    "trainer: it does not train, as the topics hold only %d of %d texts", *counts
                )
                self._job = TrainingJob(self._task_version)
                self._next_allowed = time.monotonic() + _RETRY_SECONDS
                return
            model = self._job.with_last_alert(model, collection)
        training = model.training
        self._writer.take_number(training.number)
        if self._services.store.registry.publish_model(model, self._task_version):
            self._started, self._is_lost = started, False
            summary = training.number, training.articles, training.labels
            log.info("trainer: published model %d, from %d articles and %d labels", *summary)
