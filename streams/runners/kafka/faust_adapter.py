"""A Faust app that moves records in batches, without the defaults of Faust that lose some."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import faust
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from mode.threads import WorkerThread

from streams.runners.kafka.broker import Broker, Message, Outgoing
from streams.runners.kafka.services import session_seconds
from streams.runners.kafka.settings import KafkaAccess
from streams.runners.kafka.topic_settings import MAX_MESSAGE_BYTES

# A request to a paused broker is given up in time to reach its successor.
_REQUEST_SECONDS, _SEND_SECONDS = 10, 30
_GATHERED_BYTES = 1 << 19


class _IdleMonitor(faust.Monitor):
    """Faust needs a monitor, but its own keeps figures that nothing reads."""

    logger = logging.getLogger("faust")

    def _skip(self, *_: object, **__: object) -> None:
        pass

    on_message_in = on_stream_event_in = on_stream_event_out = on_message_out = _skip


class _DaemonThread(WorkerThread):
    """A consumer that is stopped amid a rebalance may never end, and must not keep the process."""

    def start(self) -> None:
        self.daemon = True
        super().start()

    def stop(self) -> None:
        # Faust's own waits without end, and blocks the event loop meanwhile.
        self.join(timeout=1)


class _CommittedThread(driver.AIOKafkaConsumerThread):
    """Faust passes over aborted transactions only in its exactly-once mode, which is not sound."""

    logger = logging.getLogger("faust")
    Worker = _DaemonThread

    def _create_worker_consumer(self, transport: Any) -> Any:  # noqa: ANN401
        self.consumer.in_transaction = True
        try:
            return super()._create_worker_consumer(transport)
        finally:
            self.consumer.in_transaction = False

    async def on_thread_stop(self) -> None:
        # aiokafka cancels a fetch that waits to be retried, and lets that error escape.
        with suppress(asyncio.CancelledError):
            await super().on_thread_stop()

    def set_shutdown(self) -> None:
        # With the broker gone, this thread can outlast the loop that it reports to.
        with suppress(RuntimeError):
            super().set_shutdown()


class _BatchConsumer(driver.Consumer):
    """Makes one event of all that a fetch brings from a partition: its value lists the messages.

    Faust spends more on an event than the task's LFs do on an article.
    """

    logger = logging.getLogger("faust")

    def __post_init__(self) -> None:
        self.has_room = asyncio.Event()
        self.has_room.set()
        self.gather_seconds = 0.0

    def _new_consumer_thread(self) -> _CommittedThread:
        return _CommittedThread(self, loop=self.loop, beacon=self.beacon)

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:  # noqa: ANN401
        await self.has_room.wait()
        fetched = await super()._getmany(active_partitions, timeout)
        self._pace(flowing=bool(fetched))
        return {
            where: [replace(records[-1], value=Message.list_of(records))]
            for where, records in fetched.items()
        }

    def _pace(self, *, flowing: bool) -> None:
        """A fetch has a fixed cost, so the broker gathers a trickle. When idle, it need not."""
        fetcher = cast("Any", self._thread)._consumer._fetcher
        fetcher._fetch_min_bytes = _GATHERED_BYTES if flowing else 1
        fetcher._fetch_max_wait_ms = round(1000 * (self.gather_seconds if flowing else 1.5))

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        """The offsets between two events are no gap."""

    def _new_offset(self, tp: TP) -> int | None:
        """Events are acknowledged in order."""
        acknowledged, self._acked[tp] = self._acked[tp], []
        self._acked_index[tp].clear()
        return acknowledged[-1] + 1 if acknowledged else None


class _IdempotentProducer(driver.Producer):
    """Faust's own repeats a send whose confirmation was lost, such as an alert's."""

    logger = logging.getLogger("faust")

    def _settings_extra(self) -> dict[str, Any]:
        return {"acks": "all", "enable_idempotence": True}


class _NoTables(TableManager):
    """Faust waits a second at every start for tables to be declared, and there are none."""

    logger = logging.getLogger("faust")

    async def on_start(self) -> None:
        await self._update_channels()
        await self.recovery.start()


def make_app(broker: Broker, role: str, scratch: Path) -> Any:  # noqa: ANN401
    """Return an app whose consumer group is the role's own, so that roles scale apart."""
    session = session_seconds()
    app: Any = faust.App(
        broker.name(role),
        broker=[f"kafka://{address}" for address in broker.access.to_start_from()],
        broker_credentials=_credentials(broker.access),
        datadir=scratch / role,
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        table_standby_replicas=0,
        key_serializer="raw",
        value_serializer="raw",
        broker_session_timeout=session,
        broker_heartbeat_interval=session / 8,
        # The fence makes it safe to give up a partition in the middle of a batch.
        stream_wait_empty=False,
        stream_recovery_delay=0,
        stream_processing_timeout=float("inf"),
        producer_max_request_size=MAX_MESSAGE_BYTES,
        producer_max_batch_size=1 << 18,
        producer_request_timeout=_REQUEST_SECONDS,
        broker_request_timeout=max(2 * _REQUEST_SECONDS, 2 * session),
        broker_rebalance_timeout=max(_REQUEST_SECONDS, session),
        TableManager=_NoTables,
        Monitor=_IdleMonitor,
        loop=asyncio.get_running_loop(),
    )
    app.transport.Consumer = _BatchConsumer
    app.producer_transport.Producer = _IdempotentProducer
    return app


async def send(app: Any, broker: Broker, records: Iterable[Outgoing]) -> None:  # noqa: ANN401
    """Publish records in whole batches, and return once the broker has confirmed every one."""
    producer = app.producer._ensure_producer()
    batches: dict[tuple[str, int], list[Any]] = defaultdict(lambda: [producer.create_batch()])
    for topic, key, value, partition, headers in broker.fitting(records):
        target = broker.partition_of(topic, key or b"") if partition is None else partition
        own = batches[topic, target]
        while not own[-1].append(timestamp=None, key=key, value=value, headers=headers):
            own.append(producer.create_batch())
    # Faust's own flush would ignore a failed send. The producer retries a lost broker for ever.
    try:
        async with asyncio.timeout(_SEND_SECONDS):
            deliveries = [
                await producer.send_batch(batch, broker.name(topic), partition=target)
                for (topic, target), own in batches.items()
                for batch in own
            ]
            await asyncio.gather(*deliveries)
    except TimeoutError:
        raise broker.failure(f"no reply for {_SEND_SECONDS} seconds") from None


def _credentials(access: KafkaAccess) -> Any:  # noqa: ANN401
    if access.tokens:
        return faust.auth.OAuthCredentials(
            oauth_cb=access.tokens.awaitable(), ssl_context=access.tls
        )
    if access.user:
        return faust.SASLCredentials(
            username=access.user,
            password=access.password,
            ssl_context=access.tls,
            mechanism=access.mechanism,
        )
    return access.tls and faust.SSLCredentials(access.tls)
