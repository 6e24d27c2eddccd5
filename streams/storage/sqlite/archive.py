"""What a collection holds: texts, states, sums, alerts, labels and the model."""

from collections.abc import Collection, Iterable, Iterator

import orjson

from lfs.learned.classifiers import Classifiers
from streams.errors import LitsiftError
from streams.records.alert import Alert, checked_alert
from streams.records.label import ABSTRACT, Entry, Stage
from streams.state.agreement_sums import AgreementSums
from streams.state.article_state import States
from streams.state.model import Model, Progress, Training, has_learned_votes
from streams.state.task_version import TaskVersion
from streams.steps.aggregate import Change, settle
from streams.steps.decisions import decided_and_regrouped, groups, shared_logs
from streams.steps.score import Scorer
from streams.storage.sqlite.answer_table import AnswerTable
from streams.storage.sqlite.control import EmbeddedControl, ViewControl
from streams.storage.sqlite.database import AMONG, CHUNK_ROWS, json_list
from streams.storage.sqlite.duplicate_tables import DuplicateTables
from streams.storage.sqlite.event_log import EventLog
from streams.storage.sqlite.history import History
from streams.storage.sqlite.import_list import ImportList
from streams.storage.sqlite.label_log import LabelLog


class Archive(AnswerTable, DuplicateTables, EventLog, ImportList, LabelLog, History):
    """Adds the task, the states and their sums, the alerts and the model to the other tables."""

    _scorer: tuple[list[bytes | None], Scorer] | None = None
    _classifiers: tuple[tuple[int, bytes | None], Classifiers] | None = None

    @property
    def embedded(self) -> EmbeddedControl:
        """How far the embedded runner has got."""
        return EmbeddedControl(self)

    @property
    def view(self) -> ViewControl:
        """How far the folder has followed a prefix on Kafka."""
        return ViewControl(self)

    def task_version_json(self) -> bytes:
        """Return the task version as it is stored, which is quick to compare."""
        return self.get("lineup") or b""

    def task_version(self) -> TaskVersion | None:
        """Return the collection's task and its history, unless the collection is new."""
        stored = self.task_version_json()
        return TaskVersion.from_json(stored) if stored else None

    def required_task_version(self) -> TaskVersion:
        """Return the collection's task and its history."""
        if (task_version := self.task_version()) is None:
            raise LitsiftError(f"{self.path.parent} is empty; add articles to it, with a task")
        return task_version

    def put_task_version(self, task_version: TaskVersion) -> None:
        """Replace the task and its history."""
        self.put("lineup", task_version.to_json())

    def totals(self, task_version: TaskVersion) -> AgreementSums:
        """Return the running sums."""
        return AgreementSums.from_bytes(self.get("totals"), task_version)

    def article_count(self) -> int:
        """Return how many articles the sums count."""
        return AgreementSums.articles_in(self.get("totals"))

    def scorer(self) -> Scorer:
        """Return the label model as it stands."""
        basis = [self.get(name) for name in ("lineup", "totals", "training")]
        if self._scorer is None or self._scorer[0] != basis:
            task_version = self.required_task_version()
            self._scorer = (
                basis,
                Scorer.of(task_version, self.totals(task_version), self.training()),
            )
        return self._scorer[1]

    def states(self, ids: Collection[str], task_version: TaskVersion) -> States:
        """Return a state for each of these distinct ids."""
        rows = self._db.execute(f"SELECT id, state FROM states WHERE id {AMONG}", (json_list(ids),))
        return States.unpack(list(ids), list(map(dict(rows).get, ids)), task_version)

    def all_states(self, task_version: TaskVersion) -> Iterator[States]:
        """Yield every state, in chunks. States may be written between chunks."""
        last = ""
        while rows := self._db.execute(
            "SELECT id, state FROM states WHERE id > ? ORDER BY id LIMIT ?", (last, CHUNK_ROWS)
        ).fetchall():
            ids, states = zip(*rows, strict=True)
            yield States.unpack(ids, states, task_version)
            last = ids[-1]

    def decision_times(self, ids: Collection[str], task_version: TaskVersion) -> dict[str, int]:
        """Return the time that each of these articles' decisions has, if one was ever made."""
        return self.states(ids, task_version).decision_times()

    def groups(self, ids: Iterable[str]) -> dict[str, str]:
        """Return every duplicate in the groups of these articles, with its canonical id."""
        return groups(self, ids)

    def labels(self, ids: Iterable[str], stage: Stage = ABSTRACT) -> dict[str, list[Entry]]:
        """Return the log that each of these articles shares with its duplicates, oldest first."""
        return shared_logs(self, ids, stage)

    def stage_logs(self, stage: Stage) -> dict[str, list[Entry]]:
        """Return the log of every article that has one at a stage, by its canonical id."""
        return self.labels(self.first_labelled(stage), stage)

    def has_review_fields(self) -> bool:
        """Tell whether anyone has given a maybe, a full-text decision, a tag or a study."""
        query = """SELECT 1 FROM events WHERE kind IN ('Tagging', 'StudyLink') UNION ALL
            SELECT 1 FROM labels
            WHERE stage = 'full_text' OR json_extract(CAST(label AS TEXT), '$.maybe')"""
        return bool(self._db.execute(query).fetchone())

    def put_change(self, change: Change, task_version: TaskVersion, at: int | None = None) -> None:
        """Store changed states, and what they add to the sums and, `at` some time, the history."""
        self.put_history(change, at)
        self._put_states(change, task_version)
        self.put_regrouped(decided_and_regrouped(change))

    def recall_verdicts(self) -> None:
        """Note a migrated collection's verdicts as it showed them, so that none passes for new."""
        if self.get("verdicts_unknown"):
            scorer = self.scorer()
            for states in self.all_states(scorer.task_version):
                self._put_states(settle(states, scorer.score_states(states)), scorer.task_version)
            self.forget("verdicts_unknown")

    def _put_states(self, change: Change, task_version: TaskVersion) -> None:
        if change.states.ids:
            packed = change.states.pack().items()
            self._db.executemany("INSERT OR REPLACE INTO states VALUES (?, ?)", packed)
            self.put(
                "totals", (self.totals(task_version) + change.difference).to_bytes(task_version)
            )
            self._db.execute(
                f"DELETE FROM duplicates WHERE id {AMONG}",
                (json_list(change.before.canonical_ids()),),
            )
            duplicates = change.states.canonical_ids().items()
            self._db.executemany("INSERT OR REPLACE INTO duplicates VALUES (?, ?)", duplicates)
            progress = change.progress(task_version)
            self.add_to("revisions", progress.revisions)
            self.add_to("lessons", progress.label_changes)

    def alerts(self) -> list[Alert]:
        """Return every alert, in the order in which they were raised."""
        rows = self._db.execute("SELECT record FROM alerts ORDER BY rowid")
        # A folder of an earlier format may hold records that are no alerts.
        return [alert for (record,) in rows if (alert := checked_alert(record))]

    def put_alerts(self, alerts: Iterable[Alert]) -> None:
        """Store alerts, each once for its article's revision."""
        budgeted = 0
        for one in alerts:
            row = one["id"], one["revision"], one["kind"], orjson.dumps(one)
            cursor = self._db.execute("INSERT OR IGNORE INTO alerts VALUES (?, ?, ?, ?)", row)
            budgeted += cursor.rowcount * (one["kind"] != "retracted")
        self.add_to("alerts", budgeted)

    def alerts_granted(self) -> int:
        """Return how many alerts have been taken from the budget."""
        return self.get("alerts") or 0

    def audits(self) -> dict[str, float]:
        """Return the articles of the audit sample, each with its chance of being drawn."""
        rows = self._db.execute(
            """SELECT id, json_extract(CAST(record AS TEXT), '$.chance') FROM alerts
            WHERE kind = 'audit'"""
        )
        return dict(rows)

    def progress(self) -> Progress:
        """Return the counts that tell whether a training is due."""
        return Progress(self.get("revisions") or 0, self.get("lessons") or 0)

    def put_progress(self, progress: Progress) -> None:
        """Replace the counts that tell whether a training is due."""
        self.put("revisions", progress.revisions)
        self.put("lessons", progress.label_changes)

    def trained(self) -> int:
        """Return the number of the last training, or 0."""
        return self.get("trained") or 0

    def voting_model(self, task_version: TaskVersion) -> int:
        """Return the last training's number, or 0 if it taught no LF and so changes no vote."""
        return self.trained() * has_learned_votes(self.training(), task_version)

    def training(self) -> Training | None:
        """Return the last training, unless there is none or it is damaged."""
        return Training.from_json(self.get("training"))

    def model(self) -> Model | None:
        """Return the last training with its classifiers, unless either is damaged."""
        (packed,) = self._db.execute("SELECT packed FROM classifiers").fetchone() or (None,)
        return Model.read(self.get("training"), packed)

    def classifiers(self, task_version: TaskVersion) -> Classifiers:
        """Return the model's classifiers, or none."""
        basis = task_version.number, self.get("training")
        if self._classifiers is None or self._classifiers[0] != basis:
            model = self.model()
            self._classifiers = basis, model.classifiers(task_version) if model else Classifiers()
        return self._classifiers[1]

    def put_model(self, model: Model) -> None:
        """Replace the model."""
        self.put("trained", model.training.number)
        self.put("training", model.training.to_json())
        self._db.execute("INSERT OR REPLACE INTO classifiers VALUES (1, ?)", (model.packed,))

    def forget_model(self, number: int) -> None:
        """Make a training due, whose model will come after this number."""
        self.put("trained", number)
        self.put("training", b"")
