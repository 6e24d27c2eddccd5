"""Serves a prefix: checks the services, then runs the chosen roles in one process."""

import asyncio
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from lfs import Task, Voter
from streams.archive import Archive
from streams.errors import LitsiftError
from streams.kafka import curator, slow_worker
from streams.kafka.agents import Agent
from streams.kafka.aggregate_worker import AggregateWorker
from streams.kafka.broker import ARTICLES, OUTPUTS, PREDICTIONS, Broker
from streams.kafka.store import RedisStore
from streams.kafka.vote_worker import VoteWorker
from streams.kafka.worker import Send, Services, Worker, log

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
) -> None:
    """Work until SIGTERM or SIGINT. Any failure ends it, for a supervisor to start it again."""
    with closing(Broker(prefix)) as broker, closing(RedisStore(prefix)) as store, store.explained():
        # A task is compiled before it is registered, so that a broken one displaces no worker.
        voter = Voter(task)
        broker.find_topics(create_with_partitions=partitions)
        has_history = any(offsets.stop for offsets in broker.bounds(PREDICTIONS))
        if has_history and not store.settings():
            raise LitsiftError(
                f"{broker.name(PREDICTIONS)} has records, but Redis at {store.address} holds no "
                f"state for {prefix}; restore Redis, or use a new prefix"
            )
        if curator.ROLE in roles:
            with closing(Archive(directory, create=True)) as archive, archive.reading():
                curator.check_directory(archive, prefix, store.settings().get("identity"))
        topics = {
            ARTICLES: broker.topic_ids[ARTICLES],
            OUTPUTS: f"{broker.topic_ids[OUTPUTS]}/{broker.partitions[OUTPUTS]}",
        }
        services = Services(broker, store, store.register(task.spec, topics), skip_expired)
        if curator.ROLE in roles:
            with closing(Archive(directory, create=True)) as archive:
                curator.claim_directory(archive, services)
        log.info("Serving %s as %s, model %d", task.spec.name, prefix, services.lineup.number)
        run_loop(_run(services, voter, directory, roles))


async def _run(services: Services, voter: Voter, directory: Path, roles: Collection[str]) -> None:
    loop, stop, signalled = asyncio.get_running_loop(), threading.Event(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(signalled.set))
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="litsift-")))
        jobs: list[asyncio.Future[object]] = [asyncio.ensure_future(signalled.wait())]
        for role in roles:
            # kafka-python's clients must not be shared between threads.
            own = replace(services, broker=stack.enter_context(closing(services.broker.copy())))
            if role == curator.ROLE:
                jobs.append(asyncio.ensure_future(asyncio.to_thread(_curate, own, directory, stop)))
                continue
            if role == slow_worker.ROLE:
                work = asyncio.to_thread(slow_worker.work_slowly, own, voter, directory, stop)
                jobs.append(asyncio.ensure_future(work))
                continue
            make: Callable[[Send], Worker] = partial(AggregateWorker, own)
            if role == VoteWorker.role:
                make = partial(VoteWorker, own, voter=voter)
            jobs.append(asyncio.ensure_future(Agent(own.broker, role, make, scratch).run()))
        finished, running = await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
        stop.set()
        for job in running:
            job.cancel()
        await asyncio.gather(*running, loop.shutdown_default_executor(), return_exceptions=True)
        for job in finished:
            job.result()


def _curate(services: Services, directory: Path, stop: threading.Event) -> None:
    with closing(Archive(directory, create=False)) as archive, services.broker.explained():
        curator.Curator(services, archive).run(stop)
