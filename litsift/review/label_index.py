"""The label log as it grows, and who has decided what."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from litsift.review.consensus import is_hidden
from litsift.review.recorder import SOURCE
from litsift.review.replies import Agreement, Tally
from litsift.workflow.agreement import agreed_on, cohens_kappa, paired_answers
from streams.records.events import now_ms
from streams.records.label import NO_DECISION, Entry, Label, Stage
from streams.records.opinions import Standing, first_answers
from streams.storage.sqlite.archive import Archive


class LabelIndex:
    """What stands for each article at one stage. A group of duplicates goes by its canonical id.

    `pending` labels are being written, and count already: Kafka's reach the log a moment later.
    `changes` gains an article's id whenever what stands for it may have changed.
    """

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.criteria: Sequence[str] = []
        self.standings: dict[str, Standing] = {}
        # Dicts as sets that keep their order.
        self.conflicts: dict[str, None] = {}
        self.included: dict[str, None] = {}
        self.pending: dict[str, list[Entry]] = {}
        self.changes: list[str] = []
        self.position = 0
        self._logs: dict[str, list[Entry]] = {}
        self._canonical_ids: dict[str, str] = {}

    def follow(self, archive: Archive, criteria: Sequence[str]) -> None:
        """Read the log's new entries. If the task's criteria have changed, all are read again."""
        ids, position = archive.labelled_since(
            self.position * (criteria == self.criteria), self.stage
        )
        self.criteria = criteria
        if ids:
            self._read(archive, ids)
        self.position = position

    def regroup(self, archive: Archive) -> None:
        """Read the logs of the articles that have joined or left a group of duplicates."""
        canonical_ids = archive.groups({*self._logs, *self.pending})
        if moved := canonical_ids.items() ^ self._canonical_ids.items():
            self._read(archive, [article_id for pair in moved for article_id in pair])
        self._canonical_ids = canonical_ids

    def log(self, article_id: str) -> list[Entry]:
        """Return an article's entries, oldest first."""
        return self._logs.get(article_id, []) + self.pending.get(article_id, [])

    def expect(self, article_id: str, label: Label) -> None:
        """Note a label that is about to be written."""
        entry = Entry(label, now_ms(), SOURCE)
        self._update(article_id, [*self.pending.get(article_id, ()), entry])

    def give_up(self, article_id: str) -> None:
        """Forget the last label that was expected for an article."""
        self._update(article_id, self.pending.get(article_id, [])[:-1])

    def names(self) -> dict[str, str]:
        """Return each reviewer who has an opinion, by their identity."""
        return {key: name for one in self.standings.values() for key, name in one.names.items()}

    def tallies(self, viewer: str, *, double: bool) -> list[Tally]:
        """Return how many articles each named reviewer has decided, as far as a viewer may know."""
        counts: defaultdict[str, Counter[int]] = defaultdict(Counter)
        for standing in self.standings.values():
            for reviewer, opinion in standing.opinions.items():
                hidden = is_hidden(standing, viewer, double=double)
                counts[reviewer][NO_DECISION if hidden else opinion.decisions[0]] += 1
        names = self.names()
        return [
            Tally(
                reviewer=names[reviewer],
                decided=own.total(),
                relevant=own[1],
                hidden=own[NO_DECISION],
            )
            for reviewer, own in sorted(counts.items())
        ]

    def agreements(self) -> list[Agreement]:
        """Return each pair's agreement in the answers that they gave independently."""
        shared = (key for key, standing in self.standings.items() if len(standing.opinions) > 1)
        answers = paired_answers(first_answers(self.log(key), self.criteria) for key in shared)
        names = self.names()
        return [
            Agreement(
                reviewers=(names[one], names[other]),
                articles=len(pairs),
                agreed=agreed_on(pairs),
                kappa=cohens_kappa(pairs),
            )
            for (one, other), pairs in answers.items()
        ]

    def _read(self, archive: Archive, ids: list[str]) -> None:
        canonical_ids = archive.groups(ids)
        ids = list(dict.fromkeys((*ids, *canonical_ids.values())))
        logs = archive.labels((one for one in ids if one not in canonical_ids), self.stage)
        for duplicate in self.pending.keys() & canonical_ids.keys():
            self.pending.setdefault(canonical_ids[duplicate], []).extend(
                self.pending.pop(duplicate)
            )
        for article_id in ids:
            log, expected = logs.get(article_id, []), self.pending.pop(article_id, [])
            logged = {entry.label.key for entry in log}
            expected = [entry for entry in expected if entry.label.key not in logged]
            self._logs[article_id] = log
            self._update(article_id, expected)

    def _update(self, article_id: str, pending: list[Entry]) -> None:
        self.pending[article_id] = pending
        if not pending:
            del self.pending[article_id]
        self.standings.pop(article_id, None)
        self.conflicts.pop(article_id, None)
        self.included.pop(article_id, None)
        self.changes.append(article_id)
        if log := self.log(article_id):
            standing = self.standings[article_id] = Standing.of(log, self.criteria)
            if standing.in_conflict:
                self.conflicts[article_id] = None
            elif standing.decision == 1:
                self.included[article_id] = None
