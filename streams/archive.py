"""What a collection holds: texts, states, sums, alerts, labels and the model."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated, NamedTuple

import msgspec
import orjson

from lfs import Article
from lfs.learned import Classifiers
from streams.aggregate import Change, settle
from streams.alerts import checked_alert
from streams.errors import LitsiftError
from streams.history import History
from streams.intake import Admitted, Origins, Stamp, Version
from streams.labels import Entry, Label
from streams.lineup import Lineup
from streams.model import Model, Progress, Training
from streams.records import MAX_REVISION
from streams.scoring import Record, Scorer
from streams.states import States
from streams.totals import Totals

CHUNK_ROWS = 4096
_AMONG = "IN (SELECT value FROM json_each(?))"
_PUT_ARTICLE = """INSERT INTO articles VALUES (NULL, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET version = excluded.version, body = excluded.body"""
_decode_article = msgspec.json.Decoder(Article).decode
_decode_label = msgspec.json.Decoder(Label).decode
_decode_origins = msgspec.json.Decoder(Origins).decode
_encode = msgspec.json.Encoder().encode


class Stored(NamedTuple):
    """An article's current version, and where and when it first arrived."""

    article: Article
    version: Version
    imported_from: str
    imported_at: str


class Text(msgspec.Struct, frozen=True):
    """All that merging needs of an article's current version, as the texts topic holds it."""

    id: str
    revision: Annotated[int, msgspec.Meta(ge=0, lt=MAX_REVISION)]
    stamp: Stamp
    content: int
    fields: int
    imported_from: str
    imported_at: str
    origins: Origins
    article: msgspec.Raw
    format: int = 1


class Archive(History):
    """Reads and writes a collection's tables."""

    _scorer: tuple[list[bytes | None], Scorer] | None = None

    def lineup(self) -> Lineup | None:
        """Return the collection's task and its history, unless the collection is new."""
        stored = self.get("lineup")
        return stored and Lineup.from_json(stored)

    def required_lineup(self) -> Lineup:
        """Return the collection's task and its history."""
        if (lineup := self.lineup()) is None:
            raise LitsiftError(f"{self.path.parent} is empty; add articles to it, with a task")
        return lineup

    def has_voted_with(self, lineup: Lineup) -> bool:
        """Tell whether every article has been put before the lineup's present LFs."""
        return (self.get("voted_with") or 1) >= lineup.votes_changed_at

    def totals(self, lineup: Lineup) -> Totals:
        """Return the running sums."""
        return Totals.from_bytes(self.get("totals"), lineup)

    def article_count(self) -> int:
        """Return how many articles the sums count."""
        return Totals.articles_in(self.get("totals"))

    def text_count(self) -> int:
        """Return how many articles have been stored, deleted ones and duplicates too."""
        return self._db.execute("SELECT max(position) FROM articles").fetchone()[0] or 0

    def scorer(self) -> Scorer:
        """Return the label model as it stands."""
        basis = [self.get(name) for name in ("lineup", "totals", "training")]
        if self._scorer is None or self._scorer[0] != basis:
            lineup = self.required_lineup()
            self._scorer = basis, Scorer.of(lineup, self.totals(lineup), self.training())
        return self._scorer[1]

    def articles(self, ids: Iterable[str]) -> dict[str, Stored]:
        """Return those of these articles that have been seen, deleted ones too."""
        rows = self._db.execute(f"SELECT * FROM articles WHERE id {_AMONG}", (_json(ids),))
        return {row[1]: _stored(row) for row in rows}

    def articles_after(
        self, position: int, decode: Callable[[bytes], Article] = _decode_article
    ) -> tuple[list[Stored], int]:
        """Return the next chunk of articles in order of first arrival, and its last position."""
        rows = self._db.execute(
            "SELECT * FROM articles WHERE position > ? ORDER BY position LIMIT ?",
            (position, CHUNK_ROWS // 4),
        ).fetchall()
        return [_stored(row, decode) for row in rows], rows[-1][0] if rows else position

    def all_articles(
        self, decode: Callable[[bytes], Article] = _decode_article
    ) -> Iterator[list[Stored]]:
        """Yield every such chunk."""
        chunk, position = self.articles_after(0, decode)
        while chunk:
            yield chunk
            chunk, position = self.articles_after(position, decode)

    def latest_ids(self, count: int) -> Iterator[list[str]]:
        """Yield the ids that arrived last, in chunks."""
        rows = self._db.execute("SELECT id FROM articles ORDER BY position DESC LIMIT ?", (count,))
        while chunk := rows.fetchmany(CHUNK_ROWS):
            yield [article_id for (article_id,) in chunk]

    def import_times(self) -> tuple[str, ...]:
        """Return when the first article and the last one arrived, if there are any."""
        rows = self._db.execute(
            """SELECT imported_at FROM articles WHERE position IN (
            (SELECT min(position) FROM articles), (SELECT max(position) FROM articles))"""
        )
        return tuple(time for (time,) in rows)

    def extra_fields(self) -> list[str]:
        """Return the names of the fields that are not ours, the most used first."""
        rows = self._db.execute(
            """SELECT key FROM articles, json_each(CAST(body AS TEXT), '$.extra')
            GROUP BY key ORDER BY count(*) DESC, key"""
        )
        return [name for (name,) in rows]

    def put_articles(self, admitted: Iterable[Admitted], imported_from: str) -> None:
        """Store current versions."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self._db.executemany(
            _PUT_ARTICLE,
            (
                (article.id, version.to_bytes(), imported_from, now, _encode(article))
                for article, version, _ in admitted
            ),
        )

    def texts(self, ids: Iterable[str]) -> list[Text]:
        """Return these articles' current versions, without decoding them."""
        origins = self.origins(ids := list(ids))
        rows = self._db.execute(f"SELECT * FROM articles WHERE id {_AMONG}", (_json(ids),))
        return [
            Text(
                key,
                *Version.from_bytes(version)[:4],
                source,
                at,
                origins.get(key, {}),
                msgspec.Raw(body),
            )
            for _, key, version, source, at, body in rows
        ]

    def put_texts(self, texts: Iterable[Text]) -> None:
        """Store what `texts` returned."""
        texts = list(texts)
        self._db.executemany(
            _PUT_ARTICLE,
            (
                (
                    one.id,
                    Version(one.revision, one.stamp, one.content, one.fields).to_bytes(),
                    one.imported_from,
                    one.imported_at,
                    bytes(one.article),
                )
                for one in texts
            ),
        )
        self.put_origins({one.id: one.origins for one in texts})

    def origins(self, ids: Iterable[str]) -> dict[str, Origins]:
        """Return the origins of those of these articles that were merged from several copies."""
        rows = self._db.execute(f"SELECT * FROM origins WHERE id {_AMONG}", (_json(ids),))
        return {article_id: _decode_origins(stamps) for article_id, stamps in rows}

    def put_origins(self, origins: Mapping[str, Origins]) -> None:
        """Replace these articles' origins."""
        self._db.execute(f"DELETE FROM origins WHERE id {_AMONG}", (_json(origins),))
        rows = ((article_id, _encode(stamps)) for article_id, stamps in origins.items() if stamps)
        self._db.executemany("INSERT INTO origins VALUES (?, ?)", rows)

    def versions(self, ids: Iterable[str]) -> dict[str, Version]:
        """Return the versions alone."""
        rows = self._db.execute(
            f"SELECT id, version FROM articles WHERE id {_AMONG}", (_json(ids),)
        )
        return {article_id: Version.from_bytes(version) for article_id, version in rows}

    def heads(self, keys: Iterable[int]) -> dict[int, list[str]]:
        """Return the ids under these keys of `streams.duplicates`."""
        rows = self._db.execute(f"SELECT * FROM heads WHERE key {_AMONG}", (_json(keys),))
        return {key: ids.split("\n") for key, ids in rows}

    def put_heads(self, heads: Mapping[int, Sequence[str]]) -> None:
        """Replace the ids under some keys."""
        rows = ((key, "\n".join(heads[key])) for key in sorted(heads))
        self._db.executemany("INSERT OR REPLACE INTO heads VALUES (?, ?)", rows)

    def groups(self, ids: Iterable[str]) -> dict[str, str]:
        """Return every duplicate in the groups of these articles, with its head."""
        query = f"SELECT head FROM duplicates WHERE id {_AMONG}"
        heads = self._db.execute(query, (_json(ids := list(ids)),))
        return self.followers([*ids, *(head for (head,) in heads)])

    def followers(self, heads: Iterable[str]) -> dict[str, str]:
        """Return the duplicates of these heads, each with its head."""
        rows = self._db.execute(f"SELECT * FROM duplicates WHERE head {_AMONG}", (_json(heads),))
        return dict(rows)

    def duplicate_count(self) -> int:
        """Return how many articles are duplicates of others."""
        return int(self._db.execute("SELECT count(*) FROM duplicates").fetchone()[0])

    def states(self, ids: Collection[str], lineup: Lineup) -> States:
        """Return a state for each of these distinct ids."""
        rows = self._db.execute(f"SELECT id, state FROM states WHERE id {_AMONG}", (_json(ids),))
        return States.unpack(list(ids), list(map(dict(rows).get, ids)), lineup)

    def all_states(self, lineup: Lineup) -> Iterator[States]:
        """Yield every state, in chunks. States may be written between chunks."""
        last = ""
        while rows := self._db.execute(
            "SELECT id, state FROM states WHERE id > ? ORDER BY id LIMIT ?", (last, CHUNK_ROWS)
        ).fetchall():
            ids, states = zip(*rows, strict=True)
            yield States.unpack(ids, states, lineup)
            last = ids[-1]

    def put_change(self, change: Change, lineup: Lineup, at: int | None = None) -> None:
        """Store changed states, and what they add to the sums and, `at` some time, the history."""
        self.put_history(change, at)
        self._put_states(change, lineup)

    def recall_verdicts(self) -> None:
        """Note a migrated collection's verdicts as it showed them, so that none passes for new."""
        if self.get("verdicts_unknown"):
            scorer = self.scorer()
            for states in self.all_states(scorer.lineup):
                self._put_states(settle(states, scorer.score_states(states)), scorer.lineup)
            self.forget("verdicts_unknown")

    def _put_states(self, change: Change, lineup: Lineup) -> None:
        if change.states.ids:
            packed = change.states.pack().items()
            self._db.executemany("INSERT OR REPLACE INTO states VALUES (?, ?)", packed)
            self.put("totals", (self.totals(lineup) + change.difference).to_bytes(lineup))
            self._db.execute(
                f"DELETE FROM duplicates WHERE id {_AMONG}",
                (_json(change.before.heads()),),
            )
            heads = change.states.heads().items()
            self._db.executemany("INSERT OR REPLACE INTO duplicates VALUES (?, ?)", heads)
            progress = change.progress(lineup)
            self.add_to("revisions", progress.revisions)
            self.add_to("lessons", progress.lessons)

    def alerts(self) -> list[Record]:
        """Return every alert, in the order in which they were raised."""
        rows = self._db.execute("SELECT record FROM alerts ORDER BY rowid")
        # An earlier curator stored whatever came on the alerts topic.
        return [alert for (record,) in rows if (alert := checked_alert(record))]

    def put_alerts(self, alerts: Iterable[Record]) -> None:
        """Store alerts, each once for its article's revision."""
        budgeted = 0
        for one in alerts:
            row = one["id"], one["revision"], one["kind"], orjson.dumps(one)
            cursor = self._db.execute("INSERT OR IGNORE INTO alerts VALUES (?, ?, ?, ?)", row)
            budgeted += cursor.rowcount * (one["kind"] != "retracted")
        self.add_to("alerts", budgeted)

    def audits(self) -> dict[str, float]:
        """Return the articles of the audit sample, each with its chance of being drawn."""
        rows = self._db.execute(
            """SELECT id, json_extract(CAST(record AS TEXT), '$.chance') FROM alerts
            WHERE kind = 'audit'"""
        )
        return dict(rows)

    def put_labels(self, entries: Iterable[Entry]) -> None:
        """Append to the label log. Nothing ever changes or removes an entry."""
        rows = ((label.id, time, source, _encode(label)) for label, time, source in entries)
        self._db.executemany("INSERT INTO labels VALUES (NULL, ?, ?, ?, ?)", rows)

    def put_new_labels(self, entries: Iterable[Entry]) -> list[Entry]:
        """Append those entries that the log lacks, and return them."""
        query = "SELECT 1 FROM labels WHERE id = ? AND time = ? AND label = ?"
        new = []
        for entry in entries:
            if not self._db.execute(
                query, (entry.label.id, entry.time, _encode(entry.label))
            ).fetchone():
                self.put_labels([entry])
                new.append(entry)
        return new

    def labels(self, ids: Iterable[str]) -> dict[str, list[Entry]]:
        """Return the log of each of these articles that has one, oldest first.

        The articles of a group of duplicates share one log.
        """
        heads = self.groups(ids := list(ids))
        rows = self._db.execute(
            f"SELECT * FROM labels WHERE id {_AMONG} ORDER BY time, position",
            (_json((*ids, *heads, *heads.values())),),
        )
        logs: dict[str, list[Entry]] = {}
        for entry in map(_entry, rows):
            logs.setdefault(heads.get(entry.label.id, entry.label.id), []).append(entry)
        return {one: log for one in ids if (log := logs.get(heads.get(one, one)))}

    def label_log(self) -> Iterator[Entry]:
        """Yield the whole log, oldest first."""
        return map(_entry, self._db.execute("SELECT * FROM labels ORDER BY time, position"))

    def first_labelled(self) -> dict[str, int]:
        """Return the time of each id's first label, in that order. Heads stand for duplicates."""
        rows = self._db.execute(
            """SELECT coalesce(head, id), min(time) FROM labels LEFT JOIN duplicates USING (id)
            GROUP BY 1 ORDER BY 2, min(position)"""
        )
        return dict(rows)

    def labelled_since(self, position: int) -> tuple[list[str], int]:
        """Return the ids that the log has gained entries for, and its last position."""
        rows = self._db.execute(
            "SELECT id, position FROM labels WHERE position > ? ORDER BY position", (position,)
        ).fetchall()
        return list(dict(rows)), rows[-1][1] if rows else position

    def progress(self) -> Progress:
        """Return the counts that tell whether a training is due."""
        return Progress(self.get("revisions") or 0, self.get("lessons") or 0)

    def put_progress(self, progress: Progress) -> None:
        """Replace those counts."""
        self.put("revisions", progress.revisions)
        self.put("lessons", progress.lessons)

    def trained(self) -> int:
        """Return the number of the last training, or 0."""
        return self.get("trained") or 0

    def training(self) -> Training | None:
        """Return the last training, unless there is none or it is damaged."""
        return Training.from_json(self.get("training"))

    def model(self) -> Model | None:
        """Return the same with its classifiers."""
        (packed,) = self._db.execute("SELECT packed FROM classifiers").fetchone() or (None,)
        return Model.read(self.get("training"), packed)

    def classifiers(self, lineup: Lineup) -> Classifiers:
        """Return the model's classifiers, or none."""
        return model.classifiers(lineup) if (model := self.model()) else Classifiers()

    def put_model(self, model: Model) -> None:
        """Replace the model."""
        self.put("trained", model.training.number)
        self.put("training", model.training.to_json())
        self._db.execute("INSERT OR REPLACE INTO classifiers VALUES (1, ?)", (model.packed,))


def _entry(row: tuple[int, str, int, str, bytes]) -> Entry:
    _, _, time, source, label = row
    return Entry(_decode_label(label), time, source)


def _json(ids: Iterable[str | int]) -> str:
    return orjson.dumps(list(ids)).decode()


def _stored(
    row: tuple[int, str, bytes, str, str, bytes],
    decode: Callable[[bytes], Article] = _decode_article,
) -> Stored:
    _, _, version, imported_from, imported_at, body = row
    return Stored(decode(body), Version.from_bytes(version), imported_from, imported_at)
