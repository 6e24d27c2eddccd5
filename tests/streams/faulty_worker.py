"""The litsift command with a fault:  python faulty_worker.py FAULT serve ...

The fault strikes at the first aggregate commit that carries alerts.
"""

import os
import signal
import sys

from litsift.cli import main
from streams.kafka.store import RedisStore

fault = sys.argv.pop(1)
commit, clear_outbox = RedisStore.commit, RedisStore.clear_outbox


def strike(step):
    global fault  # noqa: PLW0603
    if fault == f"kill-{step}":
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == f"pause-{step}":
        fault = None
        print("pausing", file=sys.stderr, flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)
        return True
    return False


def faulty_commit(self, reader, turn, *rest):
    woken = turn.outbox and strike("before-commit")
    accepted = commit(self, reader, turn, *rest)
    if woken:
        print(f"late commit accepted: {accepted}", file=sys.stderr, flush=True)
    if turn.outbox:
        strike("after-commit")
    return accepted


def faulty_clear_outbox(self, *arguments):
    strike("after-alerts")
    clear_outbox(self, *arguments)


RedisStore.commit, RedisStore.clear_outbox = faulty_commit, faulty_clear_outbox
main()
