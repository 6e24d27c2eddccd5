"""The curator's training on Kafka: in its own thread, and paced so that the stream comes first."""

import time
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import chain, islice

import numpy as np

from lfs.learned.classifiers import Classifiers
from streams.records.lf_output import Outputs
from streams.runners.kafka.client import waiting
from streams.runners.kafka.codec import output_messages
from streams.runners.kafka.recovery.refill import shortfall
from streams.runners.kafka.topics import ARTICLES, OUTPUTS
from streams.runners.kafka.workers.base import Services, log
from streams.state.article_state import States
from streams.state.model import Model, has_learned_votes
from streams.steps.aggregate import apply_outputs
from streams.storage.sqlite.archive import Archive
from streams.training.backfill import VOTING_CHUNK, all_behind, fresh_votes, is_behind
from streams.training.job import TrainingJob
from streams.training.schedule import training_is_due

# Training and new votes wait while the workers have this many records to do.
_BACKLOG = 1000
# The rest after a round of training and voting, as a multiple of the time that it took.
_REST_FACTOR = 1.0
_MIN_REST_SECONDS = 1.0
_PATIENCE_SECONDS = 60
_WARN_AT = 10


def publish_outputs(outputs: Outputs, archive: Archive, services: Services) -> None:
    """Send the curator's own outputs, and mirror them: not all will come back as predictions."""
    task_version = services.task_version
    if not outputs.ids:
        return
    services.broker.send(output_messages(outputs, task_version))
    archive.put_change(
        apply_outputs(outputs, archive.states(outputs.ids, task_version), task_version),
        task_version,
    )


class Retraining:
    """Trains, publishes the numbered model, and has every article's learned votes follow it."""

    def __init__(self, services: Services, archive: Archive) -> None:
        self._services, self._archive, self._task_version = services, archive, services.task_version
        self._job, self._thread = TrainingJob(self._task_version), ThreadPoolExecutor(1)
        self._running: Future[Model] | None = None
        self._number, self._classifiers = 0, Classifiers()
        # What is left of a pass over the archive, and the articles that fell behind after it.
        self._pass: Iterator[Outputs] | None = None
        self._behind: set[str] = set()
        self._has_learned_votes = False
        self._lacking = 0
        self._started: float | None = None
        self._next_allowed = 0.0
        self._due_since: float | None = None

    def begin(self) -> None:
        """Agree with Redis on the model: another curator may have trained, or Redis lost it."""
        with self._archive.writing():
            if kept := self._archive.model():
                self._services.store.publish_model(kept, self._task_version)
            if model := self._services.store.model():
                self._adopt(model)
            else:
                self._archive.put("training", b"")

    def notice(self, states: States) -> None:
        """Note the articles that a worker has voted on with an earlier model."""
        if self._has_learned_votes:
            rows = np.flatnonzero(is_behind(states, self._number))
            self._behind.update(states.ids[row] for row in rows.tolist())

    def step(self) -> int:
        """Do the next piece of work without waiting. Returns its size, in articles."""
        if self._running:
            if self._running.done():
                self._publish(self._running.result())
            return 0
        if self._pass:
            return self._vote_again()
        now = time.monotonic()
        if self._started is not None:
            rest = max(_REST_FACTOR * (now - self._started), _MIN_REST_SECONDS)
            self._started, self._next_allowed = None, now + rest
        with self._archive.reading():
            due = now >= self._next_allowed and training_is_due(self._archive, self._task_version)
        if due and self._has_the_collection() and not self._gives_way(now):
            number = (
                self._task_version.model_number(
                    self._services.store.check_model(self._task_version)
                )
                + 1
            )
            self._started, self._running = now, self._thread.submit(self._train, number)
        return self._vote_again() if self._behind else 0

    def _has_the_collection(self) -> bool:
        """A model from a part of the articles must not replace one from all of them."""
        with self._archive.reading():
            lacking = shortfall(self._archive, self._services.store)
        # In a burst, the folder lags for a moment.
        self._lacking = (self._lacking + 1) * bool(lacking)
        if self._lacking == _WARN_AT:
            log.warning("curator: it does not train, as its folder holds only %s", lacking)
        return not self._lacking

    def _gives_way(self, now: float) -> bool:
        """A model trained amid a burst of articles would at once be due again."""
        broker, store = self._services.broker, self._services.store
        backlog = waiting(broker, store, "votes", ARTICLES) + waiting(
            broker, store, "aggregate", OUTPUTS
        )
        self._due_since = (self._due_since or now) if backlog >= _BACKLOG else None
        if self._due_since and now > self._due_since + _PATIENCE_SECONDS:
            self._due_since = None
        return self._due_since is not None

    def _train(self, number: int) -> Model:
        with closing(Archive(self._archive.path.parent, create=False)) as own, own.reading():
            return self._job.with_last_alert(self._job.train(own, number), own)

    def _publish(self, model: Model) -> None:
        self._running, training = None, model.training
        if not self._services.store.publish_model(model, self._task_version):
            self.begin()
            return
        with self._archive.writing():
            self._adopt(model)
        assert self._pass
        self._pass = chain(self._job.sample_votes(self._classifiers, self._number), self._pass)
        counts = training.number, training.articles, training.labels
        log.info("curator: published model %d, from %d articles and %d labels", *counts)

    def _adopt(self, model: Model) -> None:
        self._archive.put_model(model)
        self._has_learned_votes = has_learned_votes(model.training, self._task_version)
        self._number, self._classifiers = (
            model.training.number,
            model.classifiers(self._task_version),
        )
        self._pass = map(
            self._fresh_votes, all_behind(self._archive, self._task_version, self._number)
        )
        self._behind.clear()

    def _vote_again(self) -> int:
        archive, services = self._archive, self._services
        if waiting(services.broker, services.store, "aggregate", OUTPUTS) >= _BACKLOG:
            return 0
        with archive.writing():
            if self._pass is None:
                self._behind -= (ids := set(islice(self._behind, VOTING_CHUNK)))
                publish_outputs(self._fresh_votes(ids), archive, services)
                return len(ids)
            if (votes := next(self._pass, None)) is None:
                self._pass = None
                return 0
            publish_outputs(votes, archive, services)
        return VOTING_CHUNK

    def _fresh_votes(self, ids: Collection[str]) -> Outputs:
        return fresh_votes(ids, self._archive, self._task_version, self._classifiers, self._number)
