"""Serves a prefix: checks the services, then runs the chosen roles in one process."""

import asyncio
import faulthandler
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import orjson

from lfs import Task, Voter
from streams.errors import LockedError
from streams.runners.kafka import metrics
from streams.runners.kafka.agents import Agent
from streams.runners.kafka.broker import Broker
from streams.runners.kafka.client import check_not_emptied, is_emptied
from streams.runners.kafka.recovery.rebuild import rebuild_if_emptied
from streams.runners.kafka.recovery.revisions import recover_revisions
from streams.runners.kafka.topics import PREDICTIONS
from streams.runners.kafka.workers import curator, slow
from streams.runners.kafka.workers.aggregate import AggregateWorker
from streams.runners.kafka.workers.base import Send, Services, Worker, log
from streams.runners.kafka.workers.votes import VoteWorker
from streams.storage.redis.store import RedisStore
from streams.storage.sqlite.archive import Archive

if sys.platform == "win32":
    from asyncio import run as run_loop
else:
    from uvloop import run as run_loop


def serve(
    task: Task,
    prefix: str,
    directory: Path,
    roles: Collection[str],
    *,
    partitions: int,
    skip_expired: bool = False,
    metrics_address: str | None = None,
) -> None:
    """Work until SIGTERM or SIGINT. Any failure ends it, for a supervisor to start it again."""
    with closing(Broker(prefix)) as broker, closing(RedisStore(prefix)) as store, store.explained():
        # A task is compiled before it is registered, so that a broken one displaces no worker.
        voter = Voter(task)
        broker.find_topics(create_with_partitions=partitions)
        if curator.ROLE in roles and is_emptied(broker, store):
            rebuild_if_emptied(directory, broker, store, skip_expired=skip_expired)
        check_not_emptied(broker, store)
        broker.keep_homes(orjson.loads(store.settings().get("topics", b"{}")))
        for need in broker.protect_topics():
            log.warning("%s; litsift has set that", need)
        if curator.ROLE in roles:
            with closing(Archive(directory, create=True)) as archive, archive.reading():
                curator.check_directory(archive, prefix, store.settings().get("identity"))
        expired = any(offsets.start for offsets in broker.bounds(PREDICTIONS))
        task_version = store.register(task.spec, broker.layout(), expired=expired)
        services = Services(broker, store, task_version, skip_expired)
        if skip_expired:
            services.accept_losses()
        if store.may_have_lost_writes():
            if ahead := recover_revisions(broker, store, services.task_version):
                log.warning("Redis has lost its last writes, on about %d articles", ahead)
            store.note_recovery()
        if curator.ROLE in roles:
            with closing(Archive(directory, create=True)) as archive:
                curator.claim_directory(archive, services)
        with metrics.answering(services, metrics_address):
            try:
                run_loop(_run(services, voter, directory, roles))
            finally:
                faulthandler.cancel_dump_traceback_later()


async def _run(services: Services, voter: Voter, directory: Path, roles: Collection[str]) -> None:
    loop, stop, signalled = asyncio.get_running_loop(), threading.Event(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(signalled.set))
    task_version = services.task_version
    log.info(
        "Serving %s as %s, model %d",
        task_version.spec.name,
        services.broker.prefix,
        task_version.number,
    )
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="litsift-")))
        jobs: list[asyncio.Future[object]] = [asyncio.ensure_future(signalled.wait())]
        jobs.append(asyncio.ensure_future(metrics.watch(services)))
        for role in roles:
            # kafka-python's clients must not be shared between threads.
            own = replace(services, broker=stack.enter_context(closing(services.broker.copy())))
            if role == curator.ROLE:
                jobs.append(asyncio.ensure_future(asyncio.to_thread(_curate, own, directory, stop)))
                continue
            if role == slow.ROLE:
                work = asyncio.to_thread(slow.work_slowly, own, voter, directory, stop)
                jobs.append(asyncio.ensure_future(work))
                continue
            make: Callable[[Send], Worker] = partial(AggregateWorker, own)
            if role == VoteWorker.role:
                make = partial(VoteWorker, own, voter=voter)
            jobs.append(asyncio.ensure_future(Agent(own, role, make, scratch).run()))
        finished, running = await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
        stop.set()
        for job in finished:
            if isinstance(error := job.exception(), metrics.StalledError):
                log.error("%s", error)
        # A stuck thread cannot be stopped, so this shows where it is and ends the process.
        faulthandler.dump_traceback_later(metrics.stop_seconds(), exit=True, file=2)
        for job in running:
            job.cancel()
        await asyncio.gather(*running, loop.shutdown_default_executor(), return_exceptions=True)
        for job in finished:
            job.result()


def _curate(services: Services, directory: Path, stop: threading.Event) -> None:
    with closing(Archive(directory, create=False)) as archive, services.broker.explained():
        while not stop.is_set():
            try:
                curator.Curator(services, archive).run(stop)
            except LockedError as error:
                # Its holder may be paused. Ending the process would stop its other roles too.
                log.warning("%s: %s; trying again", curator.ROLE, error)
