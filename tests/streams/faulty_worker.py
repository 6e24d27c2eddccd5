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
from streams.storage.redis import scripts
from streams.storage.redis.alerts import RaisedAlerts
from streams.storage.redis.labels import LabelIndex
from streams.storage.redis.partitions import Partitions
from streams.storage.redis.positions import Positions
from streams.storage.redis.registry import Registry
from streams.storage.redis.versions import Versions
from streams.storage.sqlite.archive import Archive

MAIN = threading.main_thread()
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


trap(Versions, "replace", after="after-intake", when=lambda _, new: new[0])
trap(Positions, "advance", before="after-votes", when=lambda reader, *_: reader == "votes")
trap(Partitions, "packed", before="after-fence", when=lambda *_: threading.current_thread() is MAIN)
trap(Partitions, "commit", before="before-commit", when=lambda fence, *rest: fence.totals)
trap(Partitions, "commit", after="after-commit", when=lambda fence, *rest: fence.outbox)
trap(RaisedAlerts, "note_raised", before="after-alerts", when=bool)
trap(Registry, "publish_model", after="after-model")
trap(LabelIndex, "put_decision_times", after="after-labels", when=bool)
trap(Archive, "put_texts", after="mirroring-texts")
trap(Voter, "vote_slowly", before="voting-slowly")
trap(Archive, "put_articles", after="storing-texts")
trap(Archive, "put_labels", after="storing-labels")
trap(Archive, "put_model", after="storing-model")
trap(EmbeddedRunner, "_train_if_due", after="after-training")

if os.environ.get("NEVER_FETCHING"):
    Fetcher._proc_fetch_request = lambda *_: asyncio.Event().wait()
if os.environ.get("WITHOUT_FENCE"):
    FENCE = "redis.call('HGET', KEYS[1], 'turn') ~= token"
    assert FENCE in scripts.COMMIT
    scripts.COMMIT = scripts.COMMIT.replace(FENCE, "false")
sys.exit(main())
