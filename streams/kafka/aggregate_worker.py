"""The aggregating worker: LF outputs in, predictions and alerts out, with fenced commits."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from lfs import InvalidRecordError
from streams.aggregate import Round, Update, aggregate, rescore
from streams.kafka.broker import ALERTS, OUTPUTS, PREDICTIONS, Message, Outgoing
from streams.kafka.store import Turn
from streams.kafka.worker import Send, Services, Worker
from streams.model import Training
from streams.outputs import Output, Outputs, parse_output
from streams.records import decode_object
from streams.scoring import Record, Scorer
from streams.states import States
from streams.totals import Totals

_REFRESH_SECONDS = 0.25
_RESCORE_CHUNK = 1000
# The rest after a pass over a partition grows with the partition. Passes thus grow rarer as the
# collection grows, and an article's cost stays constant.
_REST_SECONDS_PER_CHUNK = 0.5
_MIN_REST_SECONDS = 1.0
_ALERTS_LOOKED_BACK = 1000


@dataclass
class _LastPass:
    basis: object = None
    next_allowed: float = 0.0


class AggregateWorker(Worker):
    """Each step takes a turn, computes, publishes predictions, commits, then publishes alerts.

    Predictions go out before the commit, so a crash repeats them and never loses them. Their
    `sequence` is the turn's number, so a repeat is newer and a woken zombie's is older. Alerts are
    committed first, to an outbox, so that a crash neither loses nor repeats one.
    """

    role = "aggregate"
    topic = OUTPUTS

    def __init__(self, services: Services, send: Send) -> None:
        super().__init__(services, send)
        self._totals: dict[int, tuple[bytes | None, Totals]] = {}
        self._refreshed = 0.0
        self._passes: dict[int, _LastPass] = {}
        self._training: Training | None = None

    async def tend(self, partition: int, end: int | None) -> None:
        """Also bring the partition's earlier predictions up to date, if the model has moved."""
        await super().tend(partition, end)
        last = self._passes.setdefault(partition, _LastPass())
        if time.monotonic() < last.next_allowed:
            return
        if (basis := (self._trained, self._whole_totals().digest(learned_too=True))) == last.basis:
            return
        cursor: int | None = 0
        rest = 0.0
        while cursor is not None:
            async with self._locks[partition]:
                cursor = await self._rescore_chunk(partition, cursor)
            rest += _REST_SECONDS_PER_CHUNK
            await asyncio.sleep(0)
        last.basis = basis
        last.next_allowed = time.monotonic() + max(rest, _MIN_REST_SECONDS)

    async def _process(self, partition: int, messages: Sequence[Message], position: int) -> None:
        while True:
            turn = await self._take_turn(partition)
            done = turn.position or 0
            if done >= position:
                return
            records, strays = self._sort(partition, [m for m in messages if m.offset >= done])
            outputs = Outputs.of(records, self._lineup)
            ids = list(dict.fromkeys(outputs.ids))
            old = States.unpack(ids, self._store.states(partition, ids), self._lineup)
            totals, round_ = self._whole_totals(), Round(turn.number, self._store.grant_alerts)
            update = aggregate(outputs, old, self._lineup, totals, self._training, round_)
            if await self._publish_and_commit(turn._replace(position=position), update, strays):
                return

    def _load_model(self) -> None:
        self._training = self._store.training()

    async def _rescore_chunk(self, partition: int, cursor: int) -> int | None:
        """Return the cursor of the next chunk, or None after the last."""
        while True:
            turn = await self._take_turn(partition)
            following, stored = self._store.scan_states(partition, cursor, _RESCORE_CHUNK)
            old = States.unpack(list(stored), list(stored.values()), self._lineup)
            scorer = Scorer.of(self._lineup, self._whole_totals(), self._training)
            update = rescore(old, scorer, Round(turn.number, self._store.grant_alerts))
            if not update.change.states.ids or await self._publish_and_commit(turn, update, []):
                return following or None

    def _sort(
        self, partition: int, messages: Sequence[Message]
    ) -> tuple[list[Output], list[Outgoing]]:
        """Return this partition's records, and those bound for another or for the dead letters."""
        records, strays = [], []
        for message in messages:
            try:
                record = parse_output(decode_object(message.value or b""), self._lineup)
            except InvalidRecordError as error:
                strays.append(self._dead_letter(error, partition, message))
                continue
            # Clients hash keys in different ways, but an article's state has one home.
            if self._broker.partition_of(OUTPUTS, key := record.id.encode()) == partition:
                records.append(record)
            else:
                strays.append(Outgoing(OUTPUTS, key, message.value or b""))
        return records, strays

    async def _take_turn(self, partition: int) -> Turn:
        self._follow_model()
        turn = self._store.take_turn(self.role, partition)
        self._note_totals(partition, turn.totals)
        if turn.outbox:
            alerts = await self._ask_broker(self._unpublished, partition, orjson.loads(turn.outbox))
            await self._send(self._outgoing(ALERTS, partition, alerts))
            self._store.clear_outbox(partition, turn.outbox)
        return turn

    async def _publish_and_commit(self, turn: Turn, update: Update, strays: list[Outgoing]) -> bool:
        partition, (_, states, difference) = turn.partition, update.change
        await self._send(
            strays + self._outgoing(PREDICTIONS, partition, list(update.predictions()))
        )
        alerts = update.alerts
        outbox = orjson.dumps(alerts) if alerts else None
        totals = self._totals[partition][1] + difference
        packed = totals.to_bytes(self._lineup) if states.ids else None
        result = turn._replace(totals=packed, outbox=outbox)
        if not self._store.commit(self.role, result, self._lineup.number, states.pack()):
            return False
        if packed:
            self._totals[partition] = packed, totals
        if outbox:
            await self._send(self._outgoing(ALERTS, partition, alerts))
            self._store.clear_outbox(partition, outbox)
        return True

    def _outgoing(self, topic: str, partition: int, records: list[Record]) -> list[Outgoing]:
        # An id has the same partition in every topic that has as many partitions.
        target = partition % self._broker.partitions[topic]
        return [Outgoing(topic, one["id"].encode(), orjson.dumps(one), target) for one in records]

    def _unpublished(self, partition: int, alerts: list[Record]) -> list[Record]:
        """Return those of a dead worker's alerts that did not reach the end of the topic."""
        target = partition % self._broker.partitions[ALERTS]
        offsets = self._broker.bounds(ALERTS)[target][-len(alerts) - _ALERTS_LOOKED_BACK :]
        position, published = offsets.start, set[bytes | None]()
        while position < offsets.stop:
            messages, position = self._broker.read(ALERTS, target, position, offsets.stop)
            published.update(message.value for message in messages)
        return [alert for alert in alerts if orjson.dumps(alert) not in published]

    def _whole_totals(self) -> Totals:
        """Add up the partitions' totals. Other workers' are read again on a short timer."""
        if time.monotonic() > self._refreshed + _REFRESH_SECONDS:
            for partition, stored in self._store.totals().items():
                self._note_totals(partition, stored)
            self._refreshed = time.monotonic()
        nothing = Totals.from_bytes(None, self._lineup)
        return sum((totals for _, totals in self._totals.values()), nothing)

    def _note_totals(self, partition: int, stored: bytes | None) -> None:
        if partition not in self._totals or self._totals[partition][0] != stored:
            self._totals[partition] = stored, Totals.from_bytes(stored, self._lineup)
