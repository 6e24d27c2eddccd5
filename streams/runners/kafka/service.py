"""Serves a prefix: checks the services, then runs the chosen roles in one process."""

import asyncio
import faulthandler
import shutil
import signal
import sys
import tempfile
from collections.abc import Awaitable, Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from lfs import Task, Voter
from streams.errors import LitsiftError
from streams.runners.kafka import metrics
from streams.runners.kafka.agents import Agent
from streams.runners.kafka.broker import Broker
from streams.runners.kafka.client import is_emptied
from streams.runners.kafka.heartbeat import Heartbeat
from streams.runners.kafka.memory import tune_for_batches
from streams.runners.kafka.recovery.control import keep_checkpoints, record_task
from streams.runners.kafka.recovery.migration import migrate
from streams.runners.kafka.recovery.rebuild import rebuild_if_emptied
from streams.runners.kafka.services import (
    AGGREGATE,
    CURATOR,
    SLOW,
    TRAINER,
    VIEW,
    VOTES,
    Services,
    log,
)
from streams.runners.kafka.topic_settings import PREDICTIONS
from streams.runners.kafka.workers import asking, decisions, view
from streams.runners.kafka.workers.aggregate import AggregateWorker
from streams.runners.kafka.workers.owned_texts import OwnedTexts
from streams.runners.kafka.workers.slow import work_slowly
from streams.runners.kafka.workers.trainer import TrainingWorker
from streams.runners.kafka.workers.votes import VoteWorker
from streams.storage.redis.registry import STORE_FORMAT, Settings
from streams.storage.redis.store import RedisStore
from streams.storage.sqlite.archive import Archive

if sys.platform == "win32":
    from asyncio import run as run_loop
else:
    from uvloop import run as run_loop

# Each job that blocks has a thread, and the agents need a few more.
_THREADS = 16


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
    curated = dict.fromkeys((TRAINER, VIEW) if CURATOR in roles else (), CURATOR)
    roles, heartbeat = (
        {*roles, *curated},
        Heartbeat(curated | {decisions.JOB: AGGREGATE, asking.JOB: SLOW}),
    )
    with (
        closing(Broker(prefix)) as broker,
        closing(RedisStore(prefix)) as store,
        store.explained(),
        tempfile.TemporaryDirectory(prefix="litsift-") as name,
    ):
        # A task is compiled before it is registered, so that a broken one displaces no worker.
        Voter(task)
        if fault := store.eviction_fault():
            raise LitsiftError(fault)
        scratch = Path(name)
        broker.find_topics(create_with_partitions=partitions)
        for need in broker.protect_topics():
            log.warning("%s; litsift has set that", need)
        if is_emptied(broker, store):
            folder = directory if VIEW in roles else scratch / VIEW
            rebuild_if_emptied(folder, broker, store, skip_expired=skip_expired)
            shutil.rmtree(scratch / VIEW, ignore_errors=True)
        stored = store.registry.settings()
        voter = Voter(task.in_use(stored.task_version.spec if stored else None))
        settings = _register(voter.task, broker, store, directory if VIEW in roles else None)
        services = Services(broker, store, settings, skip_expired, heartbeat)
        if skip_expired:
            services.accept_losses()
        with closing(broker.copy()) as own:
            record_task(replace(services, broker=own))
        tune_for_batches()
        with metrics.answering(services, roles, metrics_address):
            try:
                run_loop(_run(services, voter, roles, directory, scratch))
            finally:
                faulthandler.cancel_dump_traceback_later()


def _register(task: Task, broker: Broker, store: RedisStore, folder: Path | None) -> Settings:
    """Check the topics and the view's folder against Redis, and make the task the prefix's."""
    earlier = store.registry.settings()
    broker.keep_homes(layout := earlier.topics if earlier else {})
    for topic in broker.changed_since(layout):
        raise LitsiftError(
            f"{broker.name(topic)} was made again since Redis began to count it; "
            f"run `litsift rebuild --replace --prefix {broker.prefix}`"
        )
    broker.provide_homes()
    predictions = broker.bounds(PREDICTIONS)
    with ExitStack() as stack:
        if archive := folder and stack.enter_context(closing(Archive(folder, create=True))):
            with archive.reading():
                # Redis is read second: a worker that starts beside this one writes it first.
                if archive.task_version():
                    now = store.registry.settings()
                    view.check_directory(archive, broker.prefix, now.identity if now else None)
        if earlier and earlier.format < STORE_FORMAT:
            stack.enter_context(store.locks.rebuilding())
            # Another worker may have done it while this one waited for the lock.
            if (earlier := store.registry.settings()) and earlier.format < STORE_FORMAT:
                migrate(broker, store, earlier)
        expired = any(offsets.start for offsets in predictions)
        settings = store.registry.register(task.spec, broker.layout(), expired=expired)
        if archive:
            view.claim_directory(archive, broker.prefix, settings, late=any(predictions))
    return settings


async def _run(
    services: Services, voter: Voter, roles: Collection[str], directory: Path, scratch: Path
) -> None:
    loop, signalled = asyncio.get_running_loop(), asyncio.Event()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    for kind in (signal.SIGTERM, signal.SIGINT):
        # A signal may come after a failure has closed the loop, while the process is ending.
        signal.signal(kind, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(signalled.set))
    spec, number = services.task_version.spec, services.task_version.number
    log.info("Serving %s as %s, model %d", spec.name, services.broker.prefix, number)
    with ExitStack() as stack:
        work = _jobs(services, voter, roles, (directory, scratch), stack)
        jobs = list(map(asyncio.ensure_future, (signalled.wait(), metrics.watch(services), *work)))
        finished, running = await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
        services.stop.set()
        for job in finished:
            if isinstance(error := job.exception(), metrics.StalledError):
                log.error("%s", error)
        # A stuck thread cannot be stopped, so this shows where it is and ends the process.
        faulthandler.dump_traceback_later(metrics.stop_seconds(), exit=True, file=2)
        for job in running:
            job.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await loop.shutdown_default_executor()
        await _end_other_tasks()
        for job in finished:
            job.result()


async def _end_other_tasks() -> None:
    """The loop would cancel each only once, and Faust's then go on waiting for a lost broker."""
    while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=0.1)


def _jobs(
    services: Services,
    voter: Voter,
    roles: Collection[str],
    folders: tuple[Path, Path],
    stack: ExitStack,
) -> Iterator[Awaitable[object]]:
    def own() -> Services:
        # kafka-python's clients must not be shared between threads.
        return replace(services, broker=stack.enter_context(closing(services.broker.copy())))

    def in_thread(job: Callable[[Services], None]) -> Awaitable[None]:
        return asyncio.to_thread(services.broker.explained()(job), own())

    directory, scratch = folders
    if VOTES in roles:
        # A worker that is given no folder must leave nothing behind.
        kept = (directory if directory.is_dir() else scratch) / "owned"
        texts, one = stack.enter_context(closing(OwnedTexts.in_folder(kept))), own()
        yield Agent(one, VOTES, partial(VoteWorker, one, voter=voter, texts=texts), scratch).run()
    if AGGREGATE in roles:
        yield Agent(one := own(), AGGREGATE, partial(AggregateWorker, one), scratch).run()
        yield in_thread(lambda one: decisions.DecisionWorker(one).run())
    if VOTES in roles or AGGREGATE in roles:
        yield in_thread(keep_checkpoints)
    if TRAINER in roles:
        yield in_thread(lambda one: TrainingWorker(one).run())
    if VIEW in roles:
        yield in_thread(partial(view.keep_view, directory=directory))
    if SLOW in roles:
        yield in_thread(partial(work_slowly, voter=voter))
        yield in_thread(asking.ask_slowly)
