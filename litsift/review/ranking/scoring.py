"""Brings the stored ranking up to date with the collection, scoring only what has changed.

Each row has a `digest` of all that its scores come from: the weights, and the article's own votes
and decisions. A new model changes every digest. A label or a new article changes one.
"""

# The queries are joined from constants, and every value is bound.
# ruff: noqa: S608

from collections.abc import Collection, Iterable, Iterator, Sequence
from importlib.metadata import version
from itertools import compress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import xxhash
from numpy.typing import NDArray

from lfs.hashing import id_hashes
from litsift.api import ordering
from litsift.api.second_look import disputed_exclusions
from litsift.api.stopping import still_to_read
from litsift.review.ranking.store import Mark, RankingStatus, RankingStore
from litsift.workflow.rounds import Rounds
from streams.records.label import NO_DECISION
from streams.state.article_state import States
from streams.steps.score import Scorer
from streams.storage.sqlite.archive import Archive
from streams.storage.sqlite.database import AMONG, json_list

_RELEASE = version("litsift")
_ORDER_INDEXES = {"by_probability": "probability", "by_uncertainty": "uncertainty"}
# Once this share of the rows changes, building those indexes anew is quicker than updating them.
_REBUILD_SHARE = 0.1
# Weights that stay the same between two trainings still differ by rounding errors.
_WEIGHT_DIGITS = 9
# `entry` and `stored_digest` are 0 for an article that the ranking lacks. Scores are filled in only
# where `digest` differs from `stored_digest`.
_ROW = np.dtype(
    [(name, np.int64) for name in ("entry", "hash", "revision", "stored_digest", "digest")]
    + [(name, np.float64) for name in ("probability", "uncertainty")]
    + [(name, np.int8) for name in ("relevant", "undecided", "retracted")]
)
_STORED_ROW = np.dtype([(name, np.int64) for name in ("entry", "hash", "revision", "digest")])
_NO_ROW = np.zeros(1, _STORED_ROW)
_SCORES = ("probability", "uncertainty", "relevant", "digest")
_RESCORE = "UPDATE ranking SET probability = ?, uncertainty = ?, relevant = ?, digest = ?"
# An entry that is there already was made by format 1, which had no ids.
_ADD = """INSERT INTO ranking (
        id, tie_break, probability, uncertainty, relevant, digest, hash, revision, entry,
        date, arrived)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), 0, 0)
    ON CONFLICT (entry) DO UPDATE SET
        id = excluded.id, tie_break = excluded.tie_break, probability = excluded.probability,
        uncertainty = excluded.uncertainty, relevant = excluded.relevant,
        digest = excluded.digest"""

Table = NDArray[Any]


class RankingWriter(RankingStore):
    """Writes the ranking's scores and marks."""

    def __init__(self, directory: Path, archive: Archive) -> None:
        super().__init__(directory)
        # Some builds of SQLite overwrite each dropped index with zeros.
        self._db.execute("PRAGMA secure_delete = FAST")
        self._archive, self._log_position = archive, 0
        with self.writing(), archive.reading():
            self._forget_another_collection()

    def update(self) -> int:
        """Follow the collection in one transaction, and return how many articles were scored."""
        archive = self._archive
        with self.writing(), archive.reading():
            before, stored = self.status(), self._stored_rows()
            ids, rows = _compare(archive, stored)
            gone = np.setdiff1d(stored["entry"], rows["entry"], assume_unique=True).tolist()
            self._db.execute(f"DELETE FROM ranking WHERE entry {AMONG}", (json_list(gone),))
            scored = self._put_scores(ids, rows)
            self._put_marks(ids, rows, rounds := Rounds.of(archive))
            other_entries = len(ids) != before.articles or not rows["stored_digest"].all()
            self._put_status(before, len(ids), other_entries, bool(rounds.set_aside_before))
        return scored

    def leading_ids(self, count: int) -> set[str]:
        """Return the articles that come next in either order, and those that were just decided."""
        with self.reading(), self._archive.reading():
            ids = set(self._archive.labelled_since(self._log_position)[0])
            for column in _ORDER_INDEXES.values():
                query = f"""SELECT id FROM ranking WHERE probability < 1
                    ORDER BY {column} DESC, tie_break LIMIT ?"""
                ids.update(article_id for (article_id,) in self._db.execute(query, (count,)))
        return ids

    def rescore(self, ids: Collection[str]) -> None:
        """Score only these articles again. The next `update` sees to the rest."""
        archive = self._archive
        with self.writing(), archive.reading():
            before, scorer = self.status(), archive.scorer()
            scores = scorer.score_states(states := archive.states(ids, scorer.task_version))
            digests = _digests(states, _weights_digest(scorer, archive.task_version_json()))
            columns = scores.probability, scores.uncertainty.priority, scores.relevant, digests
            rows = zip(*(one.tolist() for one in columns), states.ids, strict=True)
            self._db.executemany(f"{_RESCORE} WHERE id = ?", rows)
            self._put_status(before, before.articles, False, before.stopped)

    def _put_status(
        self, before: RankingStatus, articles: int, other_entries: bool, stopped: bool
    ) -> None:
        archive, training = self._archive, self._archive.training()
        learned_changes = training.progress.label_changes if training else 0
        _, self._log_position = archive.labelled_since(self._log_position)
        status = RankingStatus(
            version=before.version + 1,
            entries_version=before.entries_version + other_entries,
            articles=articles,
            model=archive.scorer().model,
            learned=learned_changes == archive.progress().label_changes,
            log_position=self._log_position,
            stopped=stopped,
        )
        self.put("status", msgspec.json.encode(status))

    def _stored_rows(self) -> Table:
        """Return the rows that may be kept, after removing those with an outdated text.

        On Kafka a revision's score can arrive before its text, and the earlier text is indexed.
        """
        query = "SELECT id, text_revision FROM ranking WHERE text_revision < revision"
        indexed = dict(self._db.execute(query))
        versions = self._archive.versions(indexed).items()
        outdated = (key for key, latest in versions if latest.revision != indexed[key])
        self._db.execute(f"DELETE FROM ranking WHERE id {AMONG}", (json_list(outdated),))
        stored = self._db.execute("SELECT entry, hash, revision, digest FROM ranking")
        return np.fromiter(stored, _STORED_ROW)

    def _put_scores(self, ids: list[str], rows: Table) -> int:
        new, changed = rows["stored_digest"] == 0, rows["stored_digest"] != rows["digest"]
        if changed.sum() > _REBUILD_SHARE * len(rows):
            for index in _ORDER_INDEXES:
                self._db.execute(f"DROP INDEX IF EXISTS {index}")
        rescored = _columns(rows[changed & ~new], *_SCORES, "entry")
        self._db.executemany(f"{_RESCORE} WHERE entry = ?", zip(*rescored, strict=True))
        new_ids = list(compress(ids, new.tolist()))
        # Half of a hash fits in SQLite's signed integers, and sorts as the hash does.
        tie_breaks = (ordering.tie_breaks(new_ids) >> 1).tolist()
        added = _columns(rows[new], *_SCORES, "hash", "revision", "entry")
        self._db.executemany(_ADD, zip(new_ids, tie_breaks, *added, strict=True))
        for index, column in _ORDER_INDEXES.items():
            self._db.execute(
                f"CREATE INDEX IF NOT EXISTS {index} ON ranking ({column} DESC, tie_break)"
            )
        return int(changed.sum())

    def _put_marks(self, ids: list[str], rows: Table, rounds: Rounds) -> None:
        undecided = list(compress(ids, rows["undecided"].tolist()))
        to_read, alerts = still_to_read(self._archive, undecided), self._archive.alerts()
        marked: dict[Mark, Iterable[str]] = {
            Mark.RETRACTED: compress(ids, rows["retracted"].tolist()),
            Mark.READ_FIRST: () if to_read.all() else compress(undecided, to_read.tolist()),
            Mark.DISPUTED: disputed_exclusions(self._archive),
            Mark.AUDIT: (one["id"] for one in alerts if one["kind"] == "audit"),
            Mark.UNCERTAIN: (one["id"] for one in alerts if one["kind"] == "uncertain"),
        }
        for mark, since in ((Mark.NEW, rounds.began), (Mark.SINCE_STOP, rounds.set_aside_before)):
            marked[mark] = self._archive.arrivals(since) if since else ()
        self._db.execute("DELETE FROM marks")
        self._db.executemany(
            f"INSERT INTO marks SELECT ?, entry FROM ranking WHERE id {AMONG}",
            ((mark, json_list(own)) for mark, own in marked.items()),
        )

    def _forget_another_collection(self) -> None:
        """Start afresh if the folder's collection was replaced: its ids may have other texts."""
        first = self._archive.articles_after(0)[0][:1]
        origin = "".join(f"{one.article.id} {one.imported_at}" for one in first)
        if self.get("origin") not in ("", origin):
            self._db.execute("DELETE FROM ranking")
            self._db.execute("INSERT INTO words (words) VALUES ('delete-all')")
        self.put("origin", origin)


def _compare(archive: Archive, stored: Table) -> tuple[list[str], Table]:
    """Return the id and the row of each counted article, with scores where they have changed."""
    scorer, ids, chunks = archive.scorer(), list[str](), [np.zeros(0, _ROW)]
    seed = _weights_digest(scorer, archive.task_version_json())
    stored = np.append(stored, _NO_ROW)
    stored = stored[_keys(stored).argsort()]
    stored_keys = _keys(stored)
    for states in _counted_states(archive):
        rows = np.zeros(len(states.ids), _ROW)
        rows["hash"], rows["revision"] = id_hashes(states.ids).view(np.int64), states.revisions
        at = stored_keys.searchsorted(keys := _keys(rows)).clip(max=len(stored) - 1)
        for name, column in (("entry", "entry"), ("stored_digest", "digest")):
            rows[name] = stored[column][at] * (stored_keys[at] == keys)
        rows["digest"], rows["retracted"] = _digests(states, seed), states.retracted
        rows["undecided"] = states.decisions[:, 0] == NO_DECISION
        if len(changed := np.flatnonzero(rows["digest"] != rows["stored_digest"])):
            scores = scorer.score_states(states.take(changed))
            rows["probability"][changed] = scores.probability
            rows["uncertainty"][changed] = scores.uncertainty.priority
            rows["relevant"][changed] = scores.relevant
        ids += states.ids
        chunks.append(rows)
    return ids, np.concatenate(chunks)


def _counted_states(archive: Archive) -> Iterator[States]:
    for states in archive.all_states(archive.scorer().task_version):
        yield states if states.counted.all() else states.take(np.flatnonzero(states.counted))


def _keys(rows: Table) -> NDArray[np.int64]:
    """Return a number for each row that tells its article and its revision."""
    keys: NDArray[np.int64] = rows["hash"] ^ rows["revision"]
    return keys


def _weights_digest(scorer: Scorer, task_version: bytes) -> int:
    """Hash all that turns votes into scores. Another release may score the same votes otherwise."""
    numbers = [np.append(weights.table, weights.bias) for weights in scorer.weights.values()]
    numbers += [np.array(scorer.thresholds), scorer.staying_thresholds]
    # Adding zero turns -0.0 into 0.0.
    rounded = np.concatenate(numbers).round(_WEIGHT_DIGITS) + 0.0
    return xxhash.xxh3_64_intdigest(_RELEASE.encode() + task_version + rounded.tobytes())


def _digests(states: States, seed: int) -> NDArray[np.int64]:
    """Hash each article's votes, decisions and last verdict, as a sum with random factors."""
    inputs = np.column_stack((states.votes, states.decisions, states.members))
    factors = np.random.default_rng(seed).integers(2**63, size=1 + inputs.shape[1])
    digests: NDArray[np.int64] = factors[0] + inputs @ factors[1:]
    return digests


def _columns(rows: Table, *names: str) -> Sequence[list[object]]:
    return [rows[name].tolist() for name in names]
