"""What the vote and aggregate workers share: each offset is dealt with once, and in order."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from streams.runners.kafka.broker import ExpiredError, Message, Outgoing
from streams.runners.kafka.services import Services

# Publishes records, and returns once the broker has confirmed every one.
Send = Callable[[Iterable[Outgoing]], Awaitable[None]]

_STALL_SECONDS = 2


class Stretch(NamedTuple):
    """All of a partition's messages from where a worker stands, up to the offset `end`."""

    partition: int
    messages: Sequence[Message]
    end: int


class Worker(ABC):
    """Reads one topic. Redis, not the consumer group, has the last word on what is done.

    Faust can commit past a record that it never delivered, and Redis can lose its last writes in
    a crash. Either leaves a gap before the next record, which is then read from the topic again.
    """

    role: str
    topic: str
    # How long a trickle of records may wait for more, since a batch has a fixed cost.
    gather_seconds: float

    def __init__(self, services: Services, send: Send) -> None:
        self._services = services
        self._broker, self._store, self._task_version = (
            services.broker,
            services.store,
            services.task_version,
        )
        self._send = send
        self._lock, self._broker_lock = asyncio.Lock(), asyncio.Lock()
        self._stuck: dict[int, tuple[int, float]] = {}
        self._trained = 0
        self._assigned: Collection[int] = ()

    async def receive(self, delivered: Mapping[int, Sequence[Message]]) -> None:
        """Deal with the messages that Faust delivered, by partition."""
        async with self._lock:
            self._follow_model()
            positions, stretches = await self._positions(delivered), []
            for partition, messages in delivered.items():
                position = positions[partition]
                fresh = [message for message in messages if message.offset >= position]
                offsets = [message.offset for message in fresh]
                if offsets != list(range(position, position + len(fresh))):
                    await self._catch_up(partition, position, max(offsets) + 1)
                elif fresh:
                    stretches.append(Stretch(partition, fresh, offsets[-1] + 1))
            await self._work_on(stretches)

    async def tend(self, partition: int, end: int | None) -> None:
        """Do a partition's work that no message prompts. `end` is its next offset, if known."""
        async with self._lock:
            self._follow_model()
            position, now = (await self._positions([partition]))[partition], time.monotonic()
            if end is None or position >= end:
                self._stuck.pop(partition, None)
            elif self._stuck.get(partition, (None,))[0] != position:
                self._stuck[partition] = position, now
            elif now - self._stuck[partition][1] > _STALL_SECONDS:
                # What lies past an open transaction cannot be read yet.
                await self._catch_up(partition, position, (await self.ends())[partition])
                del self._stuck[partition]

    def assign(self, partitions: Collection[int]) -> None:
        """Note which partitions of the topic are this worker's."""
        self._assigned = partitions

    async def ends(self) -> list[int]:
        """Ask the broker for each partition's next offset."""
        return [one.stop for one in await self._ask_broker(self._broker.bounds, self.topic)]

    def side_jobs(self) -> list[Awaitable[None]]:
        """Return the endless jobs that run beside the reading of the topic."""
        return []

    @abstractmethod
    async def _process(self, stretches: Sequence[Stretch]) -> None:
        """Deal with the messages of some partitions, and store where each one ends."""

    @abstractmethod
    def _load_model(self) -> None:
        """Take up the prefix's latest training."""

    def _follow_model(self) -> None:
        self._services.heartbeat.beat(self.role)
        if (trained := self._services.check()) != self._trained:
            self._trained = trained
            self._load_model()

    async def _in_thread[Answer](self, call: Callable[..., Answer], *arguments: object) -> Answer:
        """Do work that may rightly take longer than the watchdog would wait."""
        work = asyncio.ensure_future(asyncio.to_thread(call, *arguments))
        while not (await asyncio.wait([work], timeout=1))[0]:
            self._services.heartbeat.beat(self.role)
        # The state that the work began with may be gone by now.
        self._services.check()
        return work.result()

    async def _ask_broker[Answer](self, call: Callable[..., Answer], *arguments: object) -> Answer:
        """kafka-python blocks, and its clients serve one caller at a time."""
        async with self._broker_lock:
            return await asyncio.to_thread(call, *arguments)

    async def _positions(self, partitions: Iterable[int]) -> dict[int, int]:
        positions = self._store.positions.of(self.role)
        for partition in set(partitions) - positions.keys():
            bounds = await self._ask_broker(self._broker.bounds, self.topic)
            positions[partition] = bounds[partition].start
            self._store.positions.advance(self.role, {partition: positions[partition]})
        return positions

    async def _work_on(self, stretches: Sequence[Stretch]) -> None:
        if stretches:
            await self._process(stretches)
        if times := [message.time for one in stretches for message in one.messages]:
            self._services.heartbeat.count(self.role, len(times), min(times))

    async def _catch_up(self, partition: int, position: int, end: int) -> None:
        while position < end:
            self._follow_model()
            try:
                messages, position = await self._ask_broker(
                    self._broker.read, self.topic, partition, position, end
                )
            except ExpiredError as error:
                messages, position = [], self._services.resume_after(error)
            await self._work_on([Stretch(partition, messages, position)])
