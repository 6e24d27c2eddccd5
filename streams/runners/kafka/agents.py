"""Runs a worker as a Faust agent, and watches over it."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import aiokafka.errors

from streams.runners.kafka.broker import Message
from streams.runners.kafka.faust_adapter import make_app, send
from streams.runners.kafka.metrics import stall_seconds
from streams.runners.kafka.services import Services, log
from streams.runners.kafka.workers.base import Send, Worker

# Fetching waits while this many records or bytes do.
_BATCH_RECORDS, _BATCH_BYTES = 4000, 32_000_000
# Long enough for the rest of a fetch's partitions to come.
_GATHER_SECONDS = 0.002
# Partitions are tended less often once no record has come for a while.
_TEND_SECONDS, _IDLE_TEND_SECONDS, _IDLE_AFTER_SECONDS = 0.5, 1.0, 3
_REBALANCE_SECONDS = 120
_STOP_SECONDS = 5
# The time between two checks that an idle Faust still fetches, as a share of the watchdog's limit.
_HEARING_SHARE = 1 / 10


class Agent:
    """One role of a process.

    Messages are read raw, acknowledged only after they are dealt with, and never passed over:
    any failure ends `run`.
    """

    def __init__(
        self, services: Services, role: str, make_worker: Callable[[Send], Worker], scratch: Path
    ) -> None:
        self._broker = broker = services.broker
        self._heartbeat, self._heard = services.heartbeat, time.monotonic()
        self._heartbeat.beat(role)
        self._ends: list[int] | None = None
        self._app = make_app(broker, role, scratch)
        self._worker = make_worker(partial(send, self._app, broker))
        self._stream: Any = None
        self._events: list[Any] = []
        self._has_events = asyncio.Event()
        self._app.agent(self._app.topic(broker.name(self._worker.topic)), name=role)(self._consume)

    async def run(self) -> None:
        """Work until cancelled, or raise what went wrong."""
        work = self._app.start(), self._work(), self._watch(), *self._worker.side_jobs()
        jobs = list(map(asyncio.ensure_future, work))
        try:
            await asyncio.gather(*jobs)
        except aiokafka.errors.KafkaError as error:
            raise self._broker.failure(error) from error
        finally:
            for job in jobs:
                job.cancel()
            # Leaving the group lets the others take over at once, but is not worth a hang.
            leaving = asyncio.ensure_future(self._app.stop())
            deadline = time.monotonic() + _STOP_SECONDS
            while not leaving.done() and (seconds := deadline - time.monotonic()) > 0:
                # Another role's failure must not cut this short.
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([leaving], timeout=seconds)

    async def _consume(self, stream: Any) -> None:  # noqa: ANN401
        """Only gather: if this raised, Faust would start it again at a later record."""
        self._stream = stream.noack()
        self._app.consumer.gather_seconds = self._worker.gather_seconds
        async for event in self._stream.events():
            self._events.append(event)
            self._has_events.set()
            waiting = [message for one in self._events for message in one.value]
            size = sum(len(message.value or b"") for message in waiting)
            if len(waiting) >= _BATCH_RECORDS or size >= _BATCH_BYTES:
                self._app.consumer.has_room.clear()

    async def _work(self) -> None:
        while True:
            await self._has_events.wait()
            await asyncio.sleep(_GATHER_SECONDS)
            events, self._events = self._events, []
            self._has_events.clear()
            self._app.consumer.has_room.set()
            self._heard, self._ends = time.monotonic(), None
            by_partition: defaultdict[int, list[Message]] = defaultdict(list)
            for event in events:
                by_partition[event.message.partition] += event.value
            if not self._app.rebalancing:
                self._assign()
            await self._worker.receive(by_partition)
            for event in events:
                await self._stream.ack(event)

    def _assign(self) -> list[Any]:
        """Tell the worker which partitions are its own now, and return them."""
        assigned = sorted(self._app.consumer.assignment())
        self._worker.assign([where.partition for where in assigned])
        return assigned

    async def _watch(self) -> None:
        """Tend the partitions, and notice a Faust that has crashed or stalled without a word."""
        app, settled, announced = self._app, time.monotonic(), None
        hearing_seconds = _HEARING_SHARE * stall_seconds()
        while True:
            is_idle = announced is not None and time.monotonic() > self._heard + _IDLE_AFTER_SECONDS
            await asyncio.sleep(_IDLE_TEND_SECONDS if is_idle else _TEND_SECONDS)
            self._heartbeat.beat(self._worker.role)
            if app.crashed:
                raise self._broker.failure(repr(app.crash_reason))
            if app.rebalancing or not app.rebalancing_count:
                if time.monotonic() > settled + _REBALANCE_SECONDS:
                    raise self._broker.failure("the consumer group does not settle")
                continue
            assigned = self._assign()
            if assigned != announced:
                numbers = ", ".join(str(where.partition) for where in assigned) or "none"
                log.info("%s: ready, with partitions %s", self._worker.role, numbers)
                self._heartbeat.ready(self._worker.role)
                announced, self._heard, self._ends = assigned, time.monotonic(), None
            for where in assigned:
                if not app.rebalancing and where in app.consumer.assignment():
                    await self._worker.tend(where.partition, app.consumer.highwater(where))
            settled = time.monotonic()
            if settled > self._heard + hearing_seconds and not app.rebalancing:
                await self._check_hearing()

    async def _check_hearing(self) -> None:
        """Raise if Faust, idle since the last check, has not heard of records from before it."""
        consumer = self._app.consumer
        if self._ends is not None and not self._events:
            for where in consumer.assignment():
                ends = self._ends[where.partition : where.partition + 1]
                if any((consumer.highwater(where) or 0) < end for end in ends):
                    raise self._broker.failure("the consumer has stopped fetching")
        self._heard, self._ends = time.monotonic(), await self._worker.ends()
