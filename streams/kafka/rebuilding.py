"""Makes a prefix's state in Redis anew from the curator's file and the topics."""

import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import orjson

from streams.archive import Archive, Stored
from streams.duplicates import Index, group
from streams.errors import LitsiftError
from streams.intake import Admitted
from streams.kafka.arrivals import resend
from streams.kafka.broker import Broker, Outgoing
from streams.kafka.curator import CHECKPOINT, Curator
from streams.kafka.recovery import waiting_outputs
from streams.kafka.store import RedisStore
from streams.kafka.topics import OUTPUTS
from streams.kafka.worker import Services, log
from streams.lineup import Lineup
from streams.outputs import MAX_TITLE_LENGTH
from streams.scoring import Record
from streams.states import NO_REVISION, UNPUBLISHED, States
from streams.totals import Totals

# Long enough for running workers to find their state gone, and stop.
_STOP_SECONDS = 2


def rebuild(directory: Path, *, replace: bool, skip_expired: bool, partitions: int) -> Record:
    """Rebuild the prefix that a folder was served under. An interrupted run can be repeated."""
    with closing(Archive(directory, create=False)) as archive:
        with archive.reading():
            prefix, lineup = archive.get("prefix"), archive.required_lineup()
        if not prefix:
            raise LitsiftError(f"{directory} is not the folder of a served prefix")
        with (
            closing(Broker(prefix)) as broker,
            closing(RedisStore(prefix)) as store,
            store.explained(),
            broker.explained(),
        ):
            if (held := bool(store.settings())) and not replace:
                raise LitsiftError(
                    f"Redis at {store.address} holds a state for {prefix}; --replace discards it"
                )
            broker.find_topics(create_with_partitions=partitions)
            services = Services(broker, store, lineup, skip_expired)
            # First, so that records which have expired stop this before anything is discarded.
            Curator(services, archive).catch_up()
            if held:
                store.discard()
                time.sleep(_STOP_SECONDS)
                # The checkpoint may have moved on meanwhile, and the file must not be behind it.
                Curator(services, archive).catch_up()
            store.discard()
            if skip_expired:
                services.accept_losses()
            with archive.reading():
                return {"prefix": prefix, "articles": _Rebuilder(services, archive).run()}


class _Rebuilder:
    def __init__(self, services: Services, archive: Archive) -> None:
        self._archive, self._broker, self._store = archive, services.broker, services.store
        self._lineup: Lineup = services.lineup
        # The highest revision of each id among the outputs that will be read again.
        self._waiting: dict[str, int] = {}

    def run(self) -> int:
        archive, store, lineup = self._archive, self._store, self._lineup
        self._restore_positions()
        for output in waiting_outputs(self._broker, store, lineup):
            self._waiting[output.id] = max(output.revision, self._waiting.get(output.id, 0))
        alerts = archive.alerts()
        store.note_raised(alerts)
        articles = self._restore_states(alerts)
        # Heads go first, so that each group keeps the one that it had.
        for duplicates in (False, True):
            for chunk in archive.all_articles():
                self._restore_versions(chunk, duplicates=duplicates)
        # Last, since workers refuse to start without the settings.
        store.reopen(lineup, self._broker.layout(), archive.get("identity"), archive.model())
        return articles

    def _restore_positions(self) -> None:
        """What the workers had done by the checkpoint is in the file. The rest is done again."""
        for reader, positions in orjson.loads(self._archive.get(CHECKPOINT) or b"{}").items():
            for partition, position in positions.items():
                self._store.advance(reader, int(partition), position)

    def _restore_states(self, alerts: list[Record]) -> int:
        lineup, nothing = self._lineup, Totals.from_bytes(None, self._lineup)
        alerted = {(one["id"], one["revision"]) for one in alerts if one["kind"] != "retracted"}
        retracted = {one["id"] for one in alerts if one["kind"] == "retracted"}
        totals = dict.fromkeys(range(self._broker.homes), nothing)
        for states in self._archive.all_states(lineup):
            header, ids = states.header, states.ids
            # The file does not know what consumers last saw, so all is published once more.
            header["lineup"], header["probability"] = lineup.number, UNPUBLISHED
            revisions = zip(ids, header["revision"].tolist(), strict=True)
            header["alerted"] = [revision in alerted for revision in revisions]
            header["retraction_alerted"] = [article_id in retracted for article_id in ids]
            self._add_titles(states)
            homes = np.array([self._broker.partition_of(OUTPUTS, one.encode()) for one in ids])
            for partition in set(homes.tolist()):
                own = states.take(np.flatnonzero(homes == partition))
                totals[partition] += Totals.of(own, lineup)
                self._store.put_states(partition, own.pack(), totals[partition].to_bytes(lineup))
        log.info("Restored the votes and sums")
        return sum(part.articles for part in totals.values())

    def _add_titles(self, states: States) -> None:
        stored = self._archive.articles(states.ids)
        for row in np.flatnonzero(states.present).tolist():
            if (one := stored.get(states.ids[row])) and not states.title(row):
                states.titles[row] += one.article.title[:MAX_TITLE_LENGTH].encode()

    def _restore_versions(self, chunk: Sequence[Stored], *, duplicates: bool) -> None:
        """Store versions and heads, and have those articles voted on whose state is behind."""
        states = self._archive.states([one.article.id for one in chunk], self._lineup)
        heads, admitted, behind = states.heads(), [], set()
        columns = chunk, states.header["revision"].tolist(), states.present.tolist()
        for (article, version, *_), revision, present in zip(*columns, strict=True):
            if (article.id in heads) == duplicates:
                differs = present == version.deleted
                # A waiting output may be of another text, and may be forwarded after the new one.
                outvoting = self._waiting.get(article.id, NO_REVISION - 1) + 1
                if (latest := max(version.revision, revision + differs, outvoting)) > revision:
                    behind.add(article.id)
                admitted.append(Admitted(article, version._replace(revision=latest)))
        store = self._store
        grouped = group(admitted, Index(store.heads, store.versions))
        store.put_versions({one.article.id: one.version for one in grouped.admitted}, grouped.heads)
        self._broker.send(
            _deletion(one) if one.version.deleted else resend(one)
            for one in grouped.admitted
            if one.article.id in behind or one.version.duplicate_of != heads.get(one.article.id, "")
        )


def _deletion(one: Admitted) -> Outgoing:
    record = {"id": one.article.id, "revision": one.version.revision, "deleted": True, "votes": {}}
    return Outgoing(OUTPUTS, one.article.id.encode(), orjson.dumps(record))
