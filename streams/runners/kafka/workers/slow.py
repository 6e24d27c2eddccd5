"""The slow LFs' worker: asks the owners for texts, and sends votes like an outside LF."""

import time
from contextlib import suppress

import numpy as np

from lfs import Voter
from streams.runners.kafka.codec import output_messages
from streams.runners.kafka.served_collection import ServedCollection, StoppedError
from streams.runners.kafka.services import SLOW, Services, log
from streams.steps.slow_vote import CHUNK, slow_outputs, waiting_for_slow_votes
from streams.storage.redis.locks import repeating
from streams.training.examples import with_texts

# A claim lasts this long unless it is renewed, in case its worker has died.
_CLAIM_SECONDS = 8
# The longest that claims are renewed, and how long they hold while the votes are on their way.
_LONGEST_SECONDS = 600
_MIN_REST_SECONDS, _REST_FACTOR = 0.5, 10


def work_slowly(services: Services, voter: Voter) -> None:
    """Vote until the process stops. Workers share the articles by claiming them in Redis."""
    task_version, stop, collection = (
        services.task_version,
        services.stop,
        ServedCollection(services),
    )
    if not task_version.is_neural.any():
        stop.wait()
        return
    log.info("%s: ready", SLOW)
    with suppress(StoppedError):
        while not stop.is_set():
            services.check()
            started = time.monotonic()
            scorer = collection.scorer()
            waiting = list(dict.fromkeys(waiting_for_slow_votes(collection, scorer)))
            rest = max(_REST_FACTOR * (time.monotonic() - started), _MIN_REST_SECONDS)
            voted = 0
            for start in range(0, len(waiting), CHUNK):
                if not stop.is_set():
                    voted += _vote(waiting[start : start + CHUNK], services, voter, collection)
            stop.wait(0 if voted else rest)


def _vote(ids: list[str], services: Services, voter: Voter, collection: ServedCollection) -> int:
    task_version, locks = services.task_version, services.store.locks
    states = collection.states(ids, task_version)
    revisions = zip(states.revisions.tolist(), ids, strict=True)
    claims = [f"{task_version.number}:{revision}:{key}" for revision, key in revisions]
    won = np.flatnonzero(locks.claim(claims, _CLAIM_SECONDS))
    ours, deadline = [claims[row] for row in won], time.monotonic() + _LONGEST_SECONDS

    def renew() -> None:
        if time.monotonic() < deadline:
            locks.renew_claims(ours, _CLAIM_SECONDS)

    with repeating(renew, _CLAIM_SECONDS / 4):
        articles, states = with_texts(collection, states.take(won))
        if not articles:
            return 0
        outputs = slow_outputs(articles, states, voter, task_version)
        services.broker.send(output_messages(outputs, task_version))
    locks.renew_claims(ours, _LONGEST_SECONDS)
    return len(articles)
