"""The part of the slow role that asks a language model. No prediction waits for it."""

import os
import time
from collections.abc import Sequence
from contextlib import closing, suppress

from lfs import Article, TaskError
from lfs.models.asking import Asker
from lfs.models.chat import Server
from streams.runners.kafka.codec import output_messages
from streams.runners.kafka.event_records import event_message
from streams.runners.kafka.served_collection import ServedCollection, StoppedError
from streams.runners.kafka.services import AGGREGATE, SLOW, Lease, Services, log
from streams.runners.kafka.topic_settings import OUTPUTS
from streams.state.article_state import States
from streams.steps.ask import Budget, answer_outputs, answered_chunks, to_ask
from streams.storage.redis.locks import repeating
from streams.training.examples import with_texts

JOB = "asking"
_RENEW_SECONDS = 0.5
_MIN_REST_SECONDS, _REST_FACTOR = 1.0, 10
# How long a server that is down is left alone, and an article that got no answer.
_RETRY_SECONDS, _SET_ASIDE_SECONDS = 60, 3600
# An article that was revised or deleted while its text was being fetched.
_UNREAD_SECONDS = 5


def ask_slowly(services: Services) -> None:
    """Ask until the process stops. One worker does at a time, so that the budget holds."""
    task_version = services.task_version
    if not task_version.is_asked.any() or not (server := Server.named()):
        if task_version.is_asked.any():
            log.warning("%s: LITSIFT_LLM_URL names no server, so no question is asked", SLOW)
        services.stop.wait()
        return
    budget = Budget.parse(os.environ.get("LITSIFT_LLM_BUDGET") or None)
    with closing(Asker(task_version.spec.lfs, server)) as asker, suppress(StoppedError):
        log.info("%s: asking %s", SLOW, server.host)
        _AskingWorker(services, asker, budget).run()


class _AskingWorker:
    def __init__(self, services: Services, asker: Asker, budget: Budget) -> None:
        self._services, self._asker, self._budget = services, asker, budget
        self._lease, self._collection = Lease(services, JOB), ServedCollection(services)
        self._set_aside: dict[str, float] = {}

    def run(self) -> None:
        services = self._services
        for _ in self._lease.rounds():
            with repeating(self._lease.renew, _RENEW_SECONDS):
                try:
                    rest = self._round()
                except TaskError as error:
                    log.warning("%s: %s", SLOW, error)
                    rest = _RETRY_SECONDS
                if failures := dict(self._asker.failures):
                    log.warning("%s: requests without an answer: %s", SLOW, failures)
                    self._asker.failures.clear()
                services.stop.wait(rest)

    def _round(self) -> float:
        """Ask about the next articles, and return how long to rest."""
        services, collection, now = self._services, self._collection, time.monotonic()
        task_version = services.task_version
        scorer = collection.scorer()
        self._set_aside = {key: until for key, until in self._set_aside.items() if until > now}
        ids = to_ask(collection, scorer, self._budget, self._set_aside, whole=False)
        rest = max(_REST_FACTOR * (time.monotonic() - now), _MIN_REST_SECONDS)
        for _, states, answers, lacking in answered_chunks(
            ids, self._read, self._asker, task_version
        ):
            outputs = answer_outputs(states, answers, task_version)
            services.broker.send(
                [*map(event_message, answers), *output_messages(outputs, task_version)]
            )
            self._set_aside |= {
                key: now + (_SET_ASIDE_SECONDS if key in states.ids else _UNREAD_SECONDS)
                for key in lacking
            }
            if services.stop.is_set():
                break
        if ids:
            self._wait_until_counted()
        return _MIN_REST_SECONDS if ids else rest

    def _read(self, ids: Sequence[str]) -> tuple[list[Article], States]:
        collection = self._collection
        return with_texts(collection, collection.states(ids, self._services.task_version))

    def _wait_until_counted(self) -> None:
        """Votes that are on their way would be missed by the next round's count of the budget."""
        services = self._services
        ends = [offsets.stop for offsets in services.broker.bounds(OUTPUTS)]
        while not services.stop.wait(_RENEW_SECONDS):
            positions = services.store.positions.of(AGGREGATE)
            if all(positions.get(partition, 0) >= end for partition, end in enumerate(ends)):
                return
