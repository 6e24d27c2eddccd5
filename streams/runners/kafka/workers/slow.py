"""The slow LFs' worker: reads the curator's folder, and sends votes like an outside LF."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from lfs import Voter
from streams.runners.kafka.codec import output_messages
from streams.runners.kafka.workers.base import Services, log
from streams.steps.slow_vote import CHUNK, slow_outputs, waiting_for_slow_votes
from streams.storage.redis.store import RedisStore
from streams.storage.sqlite.archive import Archive
from streams.storage.sqlite.database import FILE_NAME
from streams.training.examples import with_texts

ROLE = "slow"
# A claim lasts this long unless it is renewed, in case its worker has died.
_CLAIM_SECONDS = 8
# The longest that claims are renewed, and how long they hold while the votes are on their way.
_LONGEST_SECONDS = 600
_MIN_REST_SECONDS, _REST_FACTOR = 0.5, 10


def work_slowly(services: Services, voter: Voter, directory: Path, stop: threading.Event) -> None:
    """Vote until `stop` is set. Workers share the articles by claiming them in Redis."""
    while not (services.task_version.is_slow.any() and (directory / FILE_NAME).is_file()):
        if stop.wait(_MIN_REST_SECONDS):
            return
    log.info("%s: ready, reading %s", ROLE, directory)
    with closing(Archive(directory, create=False)) as archive, services.broker.explained():
        while not stop.is_set():
            services.store.check_model(services.task_version)
            started = time.monotonic()
            with archive.reading():
                ready = archive.task_version() == services.task_version
                waiting = waiting_for_slow_votes(archive) if ready else []
            rest = max(_REST_FACTOR * (time.monotonic() - started), _MIN_REST_SECONDS)
            voted = 0
            for start in range(0, len(waiting), CHUNK):
                if not stop.is_set():
                    voted += _vote(waiting[start : start + CHUNK], services, voter, archive)
            stop.wait(0 if voted else rest)


def _vote(ids: list[str], services: Services, voter: Voter, archive: Archive) -> int:
    task_version = services.task_version
    with archive.reading():
        states = archive.states(ids, task_version)
        revisions = zip(states.header["revision"].tolist(), ids, strict=True)
        claims = [f"{task_version.number}:{revision}:{key}" for revision, key in revisions]
        won = np.flatnonzero(services.store.claim(claims, _CLAIM_SECONDS))
        articles, states = with_texts(archive, states.take(won))
    if articles:
        with _renewing(services.store, ours := [claims[row] for row in won]):
            outputs = slow_outputs(articles, states, voter, task_version)
            services.broker.send(output_messages(outputs, task_version))
        services.store.renew(ours, _LONGEST_SECONDS)
    return len(articles)


@contextmanager
def _renewing(store: RedisStore, claims: list[str]) -> Iterator[None]:
    done, deadline = threading.Event(), time.monotonic() + _LONGEST_SECONDS

    def renew() -> None:
        while not done.wait(_CLAIM_SECONDS / 4) and time.monotonic() < deadline:
            store.renew(claims, _CLAIM_SECONDS)

    with ThreadPoolExecutor(1) as thread:
        renewal = thread.submit(renew)
        try:
            yield
        finally:
            done.set()
        renewal.result()
