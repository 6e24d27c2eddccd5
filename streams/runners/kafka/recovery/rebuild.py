"""Makes a prefix's state in Redis anew from the topics, by way of a curator's folder."""

import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import orjson

from streams.errors import LitsiftError
from streams.records.lf_output import MAX_TITLE_LENGTH
from streams.runners.kafka.broker import Broker, Outgoing
from streams.runners.kafka.client import is_emptied
from streams.runners.kafka.codec import resend
from streams.runners.kafka.recovery.compacted import last_checkpoint, last_snapshot
from streams.runners.kafka.recovery.refill import CHECKPOINT, shortfall
from streams.runners.kafka.recovery.revisions import waiting_outputs
from streams.runners.kafka.topics import OUTPUTS
from streams.runners.kafka.workers.base import Services, log
from streams.runners.kafka.workers.curator import Curator, check_directory
from streams.state.agreement_sums import AgreementSums
from streams.state.article_state import NO_REVISION, UNPUBLISHED, States
from streams.state.task_version import TaskVersion
from streams.steps.aggregate import apply_outputs
from streams.steps.deduplicate import Index, group
from streams.steps.intake import Admitted
from streams.steps.score import Record
from streams.storage.redis.store import RedisStore
from streams.storage.sqlite.archive import Archive
from streams.storage.sqlite.text_store import Stored
from streams.training.backfill import all_behind, fresh_votes

# Long enough for running workers to find their state gone, and stop.
_STOP_SECONDS = 2
# A killed worker stays in its group until its session ends.
_LEAVING_SECONDS = 20


def rebuild_prefix(
    directory: Path, prefix: str | None, *, replace: bool, skip_expired: bool, partitions: int
) -> Record:
    """Rebuild a prefix, by default the folder's. An interrupted run can be repeated."""
    with closing(Archive(directory, create=bool(prefix))) as archive:
        with archive.reading():
            if not (prefix := prefix or archive.get("prefix")):
                raise LitsiftError(f"{directory} is not the folder of a served prefix")
        with (
            closing(Broker(prefix)) as broker,
            closing(RedisStore(prefix)) as store,
            store.explained(),
            broker.explained(),
            store.rebuilding(),
        ):
            if store.settings() and not replace:
                raise LitsiftError(
                    f"Redis at {store.address} holds a state for {prefix}; --replace discards it"
                )
            broker.find_topics(create_with_partitions=partitions)
            articles = _rebuild(archive, broker, store, skip_expired=skip_expired)
    return {"prefix": prefix, "articles": articles}


def rebuild_if_emptied(
    directory: Path, broker: Broker, store: RedisStore, *, skip_expired: bool
) -> None:
    """Rebuild a prefix that Redis has lost, unless its workers are running on another Redis."""
    with store.rebuilding():
        if not is_emptied(broker, store):
            return
        deadline = time.monotonic() + _LEAVING_SECONDS
        while broker.has_members(("votes", "aggregate")):
            if time.monotonic() > deadline:
                raise LitsiftError(
                    f"{broker.prefix} has workers, but Redis at {store.address} holds no state for "
                    "it; give LITSIFT_REDIS as they have it"
                )
            time.sleep(1)
        log.warning("Redis holds no state for %s; making it anew from the topics", broker.prefix)
        with closing(Archive(directory, create=True)) as archive, closing(broker.copy()) as own:
            _rebuild(archive, own, store, skip_expired=skip_expired)


def _rebuild(archive: Archive, broker: Broker, store: RedisStore, *, skip_expired: bool) -> int:
    services = Services(broker, store, _claim(archive, broker), skip_expired)
    # First, so that records which have expired stop this before anything is discarded.
    Curator(services, archive).catch_up()
    if store.settings():
        with archive.reading():
            lacking = shortfall(archive, store)
        if lacking and not skip_expired:
            raise LitsiftError(
                f"{archive.path.parent} and the topics hold only {lacking}; use the curator's own "
                "folder, or --skip-expired to lose the rest"
            )
        store.discard()
        time.sleep(_STOP_SECONDS)
        # The checkpoint may have moved on meanwhile, and the file must not be behind it.
        Curator(services, archive).catch_up()
    store.discard()
    if skip_expired:
        services.accept_losses()
    with archive.writing():
        _bring_votes_up_to_date(archive, broker, services.task_version)
    with archive.reading():
        return _Rebuilder(services, archive).run()


def _claim(archive: Archive, broker: Broker) -> TaskVersion:
    """Give a folder the task and the model in the topics, if those are later than its own."""
    snapshot = last_snapshot(broker)
    with archive.writing():
        if (own := archive.task_version()) is None and snapshot is None:
            raise LitsiftError(
                f"the topics of {broker.prefix} hold no task; use the folder that its curator kept"
            )
        if snapshot or archive.get("prefix") != broker.prefix:
            check_directory(archive, broker.prefix, snapshot.identity if snapshot else None)
        if snapshot and (
            own is None or own.number < TaskVersion.from_json(snapshot.task_version).number
        ):
            archive.put("identity", snapshot.identity)
            archive.put("prefix", broker.prefix)
            archive.put("lineup", snapshot.task_version)
        if snapshot and (model := snapshot.model()) and model.training.number > archive.trained():
            archive.put_model(model)
        return archive.required_task_version()


def _bring_votes_up_to_date(archive: Archive, broker: Broker, task_version: TaskVersion) -> None:
    """Predictions are not published for every model, nor is every model in the control topic."""
    checkpoint = last_checkpoint(broker)
    cast_by = (int(states.header["model"].max()) for states in archive.all_states(task_version))
    number = max(archive.trained(), checkpoint.trained if checkpoint else 0, *cast_by)
    if number > task_version.model_number(archive.trained()):
        archive.put("trained", number + 1)
        if model := archive.model():
            training = msgspec.structs.replace(model.training, number=number + 1)
            archive.put_model(model._replace(training=training))
    if model := archive.model():
        classifiers, number = model.classifiers(task_version), model.training.number
        for ids in all_behind(archive, task_version, number):
            votes = fresh_votes(ids, archive, task_version, classifiers, number)
            archive.put_change(
                apply_outputs(votes, archive.states(votes.ids, task_version), task_version),
                task_version,
            )


class _Rebuilder:
    def __init__(self, services: Services, archive: Archive) -> None:
        self._archive, self._broker, self._store = archive, services.broker, services.store
        self._task_version: TaskVersion = services.task_version
        # The highest revision of each id among the outputs that will be read again.
        self._waiting: dict[str, int] = {}

    def run(self) -> int:
        archive, store, task_version = self._archive, self._store, self._task_version
        self._restore_positions()
        for output in waiting_outputs(self._broker, store, task_version):
            self._waiting[output.id] = max(output.revision, self._waiting.get(output.id, 0))
        alerts = archive.alerts()
        store.note_raised(alerts)
        articles = self._restore_states(alerts)
        # Heads go first, so that each group keeps the one that it had.
        for duplicates in (False, True):
            for chunk in archive.all_articles():
                self._restore_versions(chunk, duplicates=duplicates)
        # Last, since workers refuse to start without the settings.
        store.reopen(
            task_version,
            self._broker.layout(),
            archive.get("identity"),
            archive.model(),
            archive.trained(),
        )
        return articles

    def _restore_positions(self) -> None:
        """What the workers had done by the checkpoint is in the file. The rest is done again."""
        for reader, positions in orjson.loads(self._archive.get(CHECKPOINT) or b"{}").items():
            for partition, position in positions.items():
                self._store.advance(reader, int(partition), position)

    def _restore_states(self, alerts: list[Record]) -> int:
        task_version, nothing = (
            self._task_version,
            AgreementSums.from_bytes(None, self._task_version),
        )
        alerted = {(one["id"], one["revision"]) for one in alerts if one["kind"] != "retracted"}
        retracted = {one["id"] for one in alerts if one["kind"] == "retracted"}
        totals = dict.fromkeys(range(self._broker.homes), nothing)
        for states in self._archive.all_states(task_version):
            header, ids = states.header, states.ids
            # The file does not know what consumers last saw, so all is published once more.
            header["task_version"], header["probability"] = task_version.number, UNPUBLISHED
            revisions = zip(ids, header["revision"].tolist(), strict=True)
            header["alerted"] = [revision in alerted for revision in revisions]
            header["retraction_alerted"] = [article_id in retracted for article_id in ids]
            self._add_titles(states)
            homes = np.array([self._broker.partition_of(OUTPUTS, one.encode()) for one in ids])
            for partition in set(homes.tolist()):
                own = states.take(np.flatnonzero(homes == partition))
                totals[partition] += AgreementSums.of(own, task_version)
                self._store.put_states(
                    partition, own.pack(), totals[partition].to_bytes(task_version)
                )
        log.info("Restored the votes and sums")
        return sum(part.articles for part in totals.values())

    def _add_titles(self, states: States) -> None:
        stored = self._archive.articles(states.ids)
        for row in np.flatnonzero(states.present).tolist():
            if (one := stored.get(states.ids[row])) and not states.title(row):
                states.titles[row] += one.article.title[:MAX_TITLE_LENGTH].encode()

    def _restore_versions(self, chunk: Sequence[Stored], *, duplicates: bool) -> None:
        """Store versions and heads, and have those articles voted on whose state is behind."""
        states = self._archive.states([one.article.id for one in chunk], self._task_version)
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
