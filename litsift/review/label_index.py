"""The label log as it grows, and who has decided what."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from litsift.review.consensus import Standing, cohens_kappa, paired_answers
from litsift.review.recorder import SOURCE
from litsift.review.schemas import Agreement, Tally
from streams.records.label import Entry, Label
from streams.storage.sqlite.archive import Archive


class LabelIndex:
    """A group of duplicates goes by its head's id.

    Labels that are on their way count already: on Kafka, the curator logs them a moment later.
    """

    def __init__(self, criteria: Sequence[str]) -> None:
        self.criteria = criteria
        self.standings: dict[str, Standing] = {}
        # Dicts as sets that keep their order.
        self.conflicts: dict[str, None] = {}
        self._singles: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self.on_their_way: dict[str, list[Entry]] = {}
        self.position = 0
        self._logs: dict[str, list[Entry]] = {}
        self._heads: dict[str, str] = {}

    def follow(self, archive: Archive) -> list[str]:
        """Read the log's new entries, and return their ids."""
        ids, self.position = archive.labelled_since(self.position)
        return self._read(archive, ids) if ids else []

    def regroup(self, archive: Archive) -> None:
        """Read the logs of the articles that have joined or left a group of duplicates."""
        heads = archive.groups(self._logs)
        if moved := heads.items() ^ self._heads.items():
            self._read(archive, [article_id for pair in moved for article_id in pair])
        self._heads = heads

    def log(self, article_id: str) -> list[Entry]:
        """Return an article's entries, oldest first."""
        return self._logs.get(article_id, []) + self.on_their_way.get(article_id, [])

    def expect(self, article_id: str, label: Label) -> None:
        """Note a label that is about to be written."""
        entry = Entry(label, time.time_ns() // 1_000_000, SOURCE)
        self._settle(article_id, [*self.on_their_way.get(article_id, ()), entry])

    def give_up(self, article_id: str) -> None:
        """Forget the last label that was expected for an article."""
        self._settle(article_id, self.on_their_way.get(article_id, [])[:-1])

    def waiting_for(self, reviewer: str) -> Iterator[str]:
        """Yield the articles that one other reviewer has decided, each one's oldest first."""
        for first, ids in self._singles.items():
            if first != reviewer:
                yield from ids

    def tallies(self) -> list[Tally]:
        """Return how many articles each named reviewer has decided."""
        counts: defaultdict[str, Counter[int]] = defaultdict(Counter)
        for standing in self.standings.values():
            for reviewer, opinion in standing.opinions.items():
                counts[reviewer][opinion.decisions[0]] += 1
        names = self._names()
        return [
            Tally(reviewer=names[reviewer], decided=own.total(), relevant=own[1])
            for reviewer, own in sorted(counts.items())
        ]

    def agreements(self) -> list[Agreement]:
        """Return each pair's agreement on the articles that both decided, before any settling."""
        answers = paired_answers(standing.opinions for standing in self.standings.values())
        names = self._names()
        return [
            Agreement(
                reviewers=(names[one], names[other]),
                articles=len(pairs),
                agreed=sum(first == second for first, second in pairs),
                kappa=cohens_kappa(pairs),
            )
            for (one, other), pairs in answers.items()
        ]

    def _read(self, archive: Archive, ids: list[str]) -> list[str]:
        heads = archive.groups(ids)
        ids = list(dict.fromkeys((*ids, *heads.values())))
        logs = archive.labels(article_id for article_id in ids if article_id not in heads)
        for article_id in ids:
            log, expected = logs.get(article_id, []), self.on_their_way.pop(article_id, [])
            for entry in log[len(self._logs.get(article_id, ())) :]:
                if expected and entry.label == expected[0].label:
                    del expected[0]
            self._logs[article_id] = log
            self._settle(article_id, [] if article_id in heads else expected)
        return ids

    def _names(self) -> dict[str, str]:
        return {
            reviewer: opinion.last.label.reviewer
            for standing in self.standings.values()
            for reviewer, opinion in standing.opinions.items()
        }

    def _settle(self, article_id: str, expected: list[Entry]) -> None:
        self.on_their_way[article_id] = expected
        if not expected:
            del self.on_their_way[article_id]
        if (before := self.standings.pop(article_id, None)) and before.only_reviewer:
            del self._singles[before.only_reviewer][article_id]
        self.conflicts.pop(article_id, None)
        if log := self.log(article_id):
            standing = self.standings[article_id] = Standing.of(log, self.criteria)
            if standing.only_reviewer:
                self._singles[standing.only_reviewer][article_id] = None
            if standing.in_conflict:
                self.conflicts[article_id] = None
