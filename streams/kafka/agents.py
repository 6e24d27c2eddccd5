"""Runs a worker as a Faust agent, around the defaults of Faust that lose records."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import starmap
from pathlib import Path
from typing import Any

import aiokafka.errors
import faust
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver

from lfs.limits import seconds_in
from streams.kafka.broker import MAX_MESSAGE_BYTES, Message, Outgoing
from streams.kafka.connections import KafkaAccess
from streams.kafka.monitor import stall_seconds
from streams.kafka.worker import Send, Services, Worker, log

_BATCH_RECORDS = 4000
_GATHER_SECONDS, _POURING_RECORDS = 0.015, 12
_TEND_SECONDS = 0.25
# A killed worker's partitions wait this long for their next owner.
_SESSION_SECONDS = 8
_SEND_SECONDS = 30
_REBALANCE_SECONDS = 120
_STOP_SECONDS = 5
# The time between two checks that an idle Faust still fetches, as a share of the watchdog's limit.
_HEARING_SHARE = 1 / 10


class _IdleMonitor(faust.Monitor):
    """Faust needs a monitor, but its own keeps figures on every record that nothing reads."""

    logger = logging.getLogger("faust")

    def _skip(self, *_: object, **__: object) -> None:
        pass

    on_message_in = on_stream_event_in = on_stream_event_out = on_message_out = _skip


class _CommittedThread(driver.AIOKafkaConsumerThread):
    """Faust passes over aborted transactions only in its exactly-once mode, which is not sound."""

    logger = logging.getLogger("faust")

    def _create_worker_consumer(self, transport: Any) -> Any:  # noqa: ANN401
        self.consumer.in_transaction = True
        try:
            return super()._create_worker_consumer(transport)
        finally:
            self.consumer.in_transaction = False

    def set_shutdown(self) -> None:
        # With the broker gone, this thread can outlast the loop that it reports to.
        with suppress(RuntimeError):
            super().set_shutdown()


class _CommittedConsumer(driver.Consumer):
    logger = logging.getLogger("faust")

    def _new_consumer_thread(self) -> _CommittedThread:
        return _CommittedThread(self, loop=self.loop, beacon=self.beacon)


class _NoTables(TableManager):
    """Faust waits a second at every start for tables to be declared, and there are none."""

    logger = logging.getLogger("faust")

    async def on_start(self) -> None:
        await self._update_channels()
        await self.recovery.start()


def _credentials(access: KafkaAccess) -> Any:  # noqa: ANN401
    if access.user:
        return faust.SASLCredentials(
            username=access.user,
            password=access.password,
            ssl_context=access.tls,
            mechanism=access.mechanism,
        )
    return access.tls and faust.SSLCredentials(access.tls)


class Agent:
    """One role in a consumer group of its own, so that roles scale apart.

    Messages are read raw, acknowledged only after they are dealt with, and never passed over:
    any failure ends `run`.
    """

    def __init__(
        self, services: Services, role: str, make_worker: Callable[[Send], Worker], scratch: Path
    ) -> None:
        self._broker = broker = services.broker
        self._pulse, self._heard = services.pulse, time.monotonic()
        self._pulse.beat(role)
        self._ends: list[int] | None = None
        session_seconds = seconds_in("LITSIFT_SESSION_SECONDS", _SESSION_SECONDS)
        self._worker = make_worker(self._send)
        self._stream: Any = None
        self._events: list[Any] = []
        self._has_events, self._has_room = asyncio.Event(), asyncio.Event()
        self._app: Any = faust.App(
            broker.name(role),
            broker=[f"kafka://{address}" for address in broker.addresses],
            broker_credentials=_credentials(broker.access),
            datadir=scratch / role,
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            table_standby_replicas=0,
            key_serializer="raw",
            value_serializer="raw",
            broker_session_timeout=session_seconds,
            broker_heartbeat_interval=session_seconds / 8,
            # The fence makes it safe to give up a partition in the middle of a batch.
            stream_wait_empty=False,
            stream_recovery_delay=0,
            stream_processing_timeout=float("inf"),
            producer_max_request_size=MAX_MESSAGE_BYTES,
            producer_max_batch_size=1 << 18,
            producer_request_timeout=_SEND_SECONDS,
            TableManager=_NoTables,
            Monitor=_IdleMonitor,
            loop=asyncio.get_running_loop(),
        )
        transport: Any = self._app.transport
        transport.Consumer = _CommittedConsumer
        self._app.agent(self._app.topic(broker.name(self._worker.topic)), name=role)(self._consume)

    async def run(self) -> None:
        """Work until cancelled, or raise what went wrong."""
        jobs = list(map(asyncio.ensure_future, (self._app.start(), self._work(), self._watch())))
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
        async for event in self._stream.events():
            self._events.append(event)
            self._has_events.set()
            if len(self._events) >= _BATCH_RECORDS:
                self._has_room.clear()
                await self._has_room.wait()

    async def _work(self) -> None:
        while True:
            events = await self._next_batch()
            self._heard, self._ends = time.monotonic(), None
            by_partition = defaultdict(list)
            for event in events:
                raw = event.message
                milliseconds = round(raw.timestamp * 1000)
                message = Message(raw.offset, milliseconds, raw.key, raw.value, raw.headers)
                by_partition[raw.partition].append(message)
            # Partitions wait for the broker's confirmations together, not one after another.
            await asyncio.gather(*starmap(self._worker.receive, by_partition.items()))
            for event in events:
                await self._stream.ack(event)

    async def _next_batch(self) -> list[Any]:
        """Wait a moment for a trickle, and for as long as a backlog pours in.

        A batch has a fixed cost, and Faust's `take` would cut a backlog into small ones.
        """
        await self._has_events.wait()
        gathered = -_POURING_RECORDS
        while gathered + _POURING_RECORDS <= len(self._events) < _BATCH_RECORDS:
            gathered = len(self._events)
            await asyncio.sleep(_GATHER_SECONDS)
        events, self._events = self._events, []
        self._has_events.clear()
        self._has_room.set()
        return events

    async def _send(self, records: Iterable[Outgoing]) -> None:
        broker, send, deliveries = self._broker, self._app.producer.send, []
        for topic, key, value, partition, headers in records:
            target = broker.partition_of(topic, key) if key and partition is None else partition
            deliveries.append(await send(broker.name(topic), key, value, target, None, headers))
        # Faust's own flush would ignore a failed send. The producer retries a lost broker for ever.
        try:
            async with asyncio.timeout(_SEND_SECONDS):
                for delivery in deliveries:
                    await delivery
        except TimeoutError:
            raise broker.failure(f"no reply for {_SEND_SECONDS} seconds") from None

    async def _watch(self) -> None:
        """Tend the partitions, and notice a Faust that has crashed or stalled without a word."""
        app, settled, announced = self._app, time.monotonic(), None
        hearing_seconds = _HEARING_SHARE * stall_seconds()
        while True:
            await asyncio.sleep(_TEND_SECONDS)
            self._pulse.beat(self._worker.role)
            if app.crashed:
                raise self._broker.failure(repr(app.crash_reason))
            if app.rebalancing or not app.rebalancing_count:
                if time.monotonic() > settled + _REBALANCE_SECONDS:
                    raise self._broker.failure("the consumer group does not settle")
                continue
            assigned = sorted(app.consumer.assignment())
            if assigned != announced:
                numbers = ", ".join(str(where.partition) for where in assigned) or "none"
                log.info("%s: ready, with partitions %s", self._worker.role, numbers)
                self._pulse.ready(self._worker.role)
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
