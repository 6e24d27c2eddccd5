"""The litsift command with traps:  python faulty_worker.py serve ...

A file named like "kill before-commit" in the working folder arms one. The first process to reach
that step takes the file, notes its id in "struck", and sends itself the signal.
"""

import asyncio
import os
import signal
import sys
import threading
from pathlib import Path

from aiokafka.consumer.fetcher import Fetcher

from lfs import Voter
from litsift.cli import main
from streams.runners.embedded import EmbeddedRunner
from streams.runners.kafka.workers.mirror import Mirror
from streams.storage.redis import scripts
from streams.storage.redis.store import RedisStore
from streams.storage.sqlite.archive import Archive

SIGNALS = {"kill": signal.SIGKILL, "pause": signal.SIGSTOP, "interrupt": signal.SIGINT, "hang": 0}


def strike(step):
    for fault, number in SIGNALS.items():
        if (trap := Path(f"{fault} {step}")).exists():
            try:
                trap.unlink()
            except FileNotFoundError:
                return
            Path("struck").write_text(str(os.getpid()))
            signal.raise_signal(number) if number else threading.Event().wait()


def trap(owner, method, before=None, after=None, when=lambda *_: True):
    original = getattr(owner, method)

    def trapped(self, *arguments):
        if before and when(*arguments):
            strike(before)
        result = original(self, *arguments)
        if after and when(*arguments):
            strike(after)
        return result

    setattr(owner, method, trapped)


trap(RedisStore, "replace_versions", after="after-intake")
trap(RedisStore, "advance", before="after-votes", when=lambda reader, *_: reader == "votes")
trap(RedisStore, "states", before="after-turn", when=lambda _, ids: ids)
trap(RedisStore, "commit", before="before-commit", when=lambda _, fence, *rest: fence.totals)
trap(RedisStore, "commit", after="after-commit", when=lambda _, fence, *rest: fence.outbox)
trap(RedisStore, "note_raised", before="after-alerts", when=bool)
trap(RedisStore, "publish_model", after="after-model")
trap(Mirror, "keep_labels", after="after-labels")
trap(Voter, "vote_slowly", before="voting-slowly")
trap(Archive, "put_articles", after="storing-texts")
trap(Archive, "put_labels", after="storing-labels")
trap(Archive, "put_model", after="storing-model")
trap(EmbeddedRunner, "_train_if_due", after="after-training")

if os.environ.get("NEVER_FETCHING"):
    Fetcher._proc_fetch_request = lambda *_: asyncio.Event().wait()
if os.environ.get("WITHOUT_FENCE"):
    FENCE = "redis.call('HGET', KEYS[1], 'turn') ~= turn"
    assert FENCE in scripts.COMMIT
    scripts.COMMIT = scripts.COMMIT.replace(FENCE, "false")
sys.exit(main())
