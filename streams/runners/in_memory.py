"""A collection in memory that takes labels round after round, as a folder would, only sooner."""

import copy
from collections.abc import Sequence

import numpy as np

from lfs import Article
from streams.records.label import NO_DECISION
from streams.state.article_state import Decisions, Rows
from streams.steps.score import Scorer, Scores
from streams.storage.sqlite.archive import Archive
from streams.training.examples import with_texts
from streams.training.job import TrainingJob
from streams.training.sample import Sample
from streams.training.schedule import simulated_training_is_due


class InMemoryCollection:
    """Starts from an archive without labels, and calls a collection's own training on it.

    Texts are turned into features once, and nothing is written. Rows are in order of id, and
    `duplicates` have none.
    """

    def __init__(self, archive: Archive) -> None:
        self.task_version = task_version = archive.required_task_version()
        self._totals = archive.totals(task_version)
        ids = [
            states.ids[row]
            for states in archive.all_states(task_version)
            for row in np.flatnonzero(states.header["counted"])
        ]
        articles, states = with_texts(archive, archive.states(ids, task_version))
        self.articles: Sequence[Article] = articles
        self.canonical_ids = archive.duplicates_of(ids)
        self.duplicates = [one.article for one in archive.articles(self.canonical_ids).values()]
        self._trainer = trainer = TrainingJob(task_version).trainer(archive)
        whole = len(trainer.sample.hashes) == len(ids)
        self._pool = (
            trainer.sample
            if whole
            else trainer.pool_of(Sample(task_version, [articles]), states.votes)
        )
        self._decisions = states.decisions
        self._rounds = np.zeros(len(ids), np.int64)
        self.held_out = task_version.holds_out(ids)
        self._untrained = self.held_out | np.isin(ids, list(archive.audits()))
        self._trained_on = np.array([-1, -1])
        self.votes = states.votes
        self.scores: Scores = archive.scorer().score(states.votes)

    def restarted(self) -> InMemoryCollection:
        """Return a copy that goes on from here by itself."""
        other = copy.copy(self)
        other._decisions, other._rounds = self._decisions.copy(), self._rounds.copy()
        return other

    def label(self, rows: Rows, decisions: Decisions) -> None:
        """Record decisions and train, which renews the model's `scores`, if that is due."""
        self._decisions[rows], self._rounds[rows] = decisions, self._rounds.max() + 1
        taught = np.flatnonzero((self._decisions != NO_DECISION).any(axis=1) & ~self._untrained)
        counts = np.array([len(taught), np.count_nonzero(self._decisions[taught, 0] == 1)])
        if self.held_out[rows].all() or not simulated_training_is_due(counts, self._trained_on):
            return
        self._trained_on = counts
        trainer, number = self._trainer, self.scores.scorer.model + 1
        training, classifiers = trainer.train(
            self._pool.take(taught), self._decisions[taught], self._rounds[taught], number
        )
        votes = trainer.votes(self._pool, classifiers)
        self.scores = Scorer.of(
            self.task_version, self._totals.with_votes(votes, self.task_version), training
        ).score(votes)
