"""Trains a model on a collection, whichever runner keeps it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from lfs import Article
from lfs.learned.classifiers import Classifiers
from streams.records.lf_output import Outputs
from streams.state.article_state import States
from streams.state.model import Model
from streams.state.task_version import TaskVersion
from streams.steps.alerts import last_worth_an_alert
from streams.steps.score import Scorer
from streams.storage.protocols import TrainingSource
from streams.training.backfill import VOTING_CHUNK
from streams.training.examples import label_digest, stable_sample, training_labels, with_texts
from streams.training.sample import Sample
from streams.training.schedule import renewal
from streams.training.trainer import Trainer


class TrainingJob:
    """Trains on a collection. What needs no labels is kept until the articles change."""

    def __init__(self, task_version: TaskVersion) -> None:
        self._task_version = task_version
        self._trainer: tuple[object, Trainer, States] | None = None

    def trainer(self, source: TrainingSource, *, texts: bool = True) -> Trainer:
        """Return a trainer for the articles as they are. Calibration needs no `texts`."""
        task_version, totals = self._task_version, source.totals(self._task_version)
        basis = source.progress().revisions, totals.digest()
        if self._trainer is None or self._trainer[0] not in ((*basis, texts), (*basis, True)):
            self._trainer = None
            drawn = stable_sample(source, task_version)
            queries = [lf.query for lf in task_version.learned.values() if lf.query]
            sample, states = self._read(source, drawn, queries, texts=texts)
            self._trainer = (
                (*basis, texts),
                Trainer(task_version, totals, sample, states.votes),
                states,
            )
        return self._trainer[1]

    def train(self, source: TrainingSource, number: int) -> Model:
        """Train a model. The same articles and labels always give the same one."""
        task_version, last = self._task_version, source.training()
        # First, so that what changes during the training is a reason for the next.
        progress = source.progress()
        labelled = training_labels(source, task_version)
        learns = any(labelled.ids or lf.learn != "labels" for lf in task_version.learned.values())
        trainer = self.trainer(source, texts=learns)
        sample, states = self._read(source, labelled, texts=learns)
        pool = trainer.pool_of(sample, states.votes)
        training, classifiers = trainer.train(
            pool, states.decisions, states.header["decided"], number
        )
        learned_votes = bool(
            classifiers.by_name or (last.learned_votes if last else source.trained())
        )
        training = msgspec.structs.replace(
            training,
            progress=progress,
            learned_votes=learned_votes,
            renewal=renewal(source, task_version),
            label_digest=label_digest(labelled),
        )
        return Model.of(training, classifiers)

    def with_last_alert(self, model: Model, source: TrainingSource) -> Model:
        """Add to the last training what a runner needs that never sees all articles at once."""
        assert self._trainer is not None
        task_version, (_, trainer, drawn) = self._task_version, self._trainer
        votes = trainer.votes(trainer.sample, model.classifiers(task_version))
        sample = replace(source.states(drawn.ids, task_version), votes=votes)
        scorer = Scorer.of(task_version, source.totals(task_version), model.training)
        last = last_worth_an_alert(sample, scorer.score_states(sample), source.audits())
        return model._replace(training=msgspec.structs.replace(model.training, last_alert=last))

    def sample_votes(self, classifiers: Classifiers, number: int) -> Iterator[Outputs]:
        """Yield the last training's learned votes on its sample, whose features are at hand."""
        assert self._trainer is not None
        task_version, (_, trainer, states) = self._task_version, self._trainer
        for start in range(0, len(states.ids) if classifiers.by_name else 0, VOTING_CHUNK):
            rows = np.arange(start, min(start + VOTING_CHUNK, len(states.ids)))
            hashes, _, vectors = trainer.sample.take(rows)
            votes = classifiers.vote_on(vectors, hashes, task_version.learned)
            yield Outputs.of_later_votes(
                states.take(rows), votes, task_version.is_learned, number, task_version
            )

    def _read(
        self, source: TrainingSource, states: States, queries: Sequence[str] = (), *, texts: bool
    ) -> tuple[Sample, States]:
        if not texts:
            return Sample(self._task_version, [[Article(one) for one in states.ids]]), states
        chunks = (with_texts(source, part)[0] for part in states.chunks(VOTING_CHUNK))
        sample = Sample(self._task_version, chunks, queries)
        return sample, states.with_ids(sample.ids)
