"""What the curator does with a collection's archive, whichever runner keeps it.

It keeps texts, trains when that is due, and casts earlier articles' votes anew.
Its results are LF outputs and models, which a runner stores or publishes.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np
from numpy.typing import NDArray

from lfs import Article
from lfs.draws import Draw, id_hashes, uniform
from lfs.learned import Classifiers
from streams.alerts import last_worth_an_alert
from streams.archive import Archive
from streams.intake import Admitted, Arrival, Held, intake
from streams.labels import NO_DECISION
from streams.lineup import Lineup
from streams.model import TRAINING_FORMAT, Model, has_learned_votes
from streams.outputs import Outputs
from streams.sample import Sample
from streams.scoring import Scorer
from streams.states import States
from streams.training import MIN_ARTICLES, Trainer

# Training waits until this share of the collection has changed, so that the cost of voting again
# stays constant for each article. Without learned LFs it reads no text, and need not wait as long.
_RETRAIN_SHARE, _RULES_RETRAIN_SHARE = 0.25, 0.01
# Below this many articles a training is quick, and the share shrinks with the collection.
_FULL_SHARE_ARTICLES = 25_000
_SAMPLE_ARTICLES = 20_000
VOTING_CHUNK = 1024


def admit(archive: Archive, arrivals: Sequence[Arrival]) -> tuple[list[Admitted], Counter[str]]:
    """Run intake against an archive's texts.

    Returns the admitted articles, and how many are new, revised, deleted and unchanged.
    """
    known = archive.articles({arrival.copy.article.id for arrival in arrivals})
    versions = {article_id: stored.version for article_id, stored in known.items()}
    texts = {article_id: stored.article for article_id, stored in known.items()}
    held = Held(texts, archive.origins(known))
    admitted = list(intake(arrivals, versions, held).values())
    archive.put_origins(held.origins)
    outcomes: Counter[str] = Counter()
    for article, version, _ in admitted:
        before = versions.get(article.id)
        was_there = before is not None and not before.deleted
        if version.deleted:
            outcomes["deleted"] += was_there
        elif not was_there:
            outcomes["new"] += 1
        else:
            outcomes["revised"] += before is not None and before.revision != version.revision
    outcomes["unchanged"] = len(arrivals) - outcomes.total()
    return admitted, outcomes


def training_is_due(archive: Archive, lineup: Lineup) -> bool:
    """Whether the task, the labels or enough of the articles have changed since the training."""
    training, now, articles = archive.training(), archive.progress(), archive.article_count()
    calibrated = lineup.spec.method == "covariance"
    if training is None:
        unsupervised = any(lf.learn != "labels" for lf in lineup.learned.values())
        enough = articles >= (1 if calibrated else MIN_ARTICLES)
        return bool(now.lessons or archive.trained()) or ((calibrated or unsupervised) and enough)
    share = _RETRAIN_SHARE if lineup.learned else _RULES_RETRAIN_SHARE
    share *= min(training.articles / _FULL_SHARE_ARTICLES, 1)
    return (
        (training.lineup, training.format) != (lineup.number, TRAINING_FORMAT)
        or training.progress.lessons != now.lessons
        or abs(now.revisions - training.progress.revisions) > share * training.articles
    )


def decided(archive: Archive, lineup: Lineup) -> States:
    """Return the states of the counted articles that have a decision."""
    states = archive.states(sorted(archive.first_labelled()), lineup)
    has_one = (states.decisions != NO_DECISION).any(axis=1)
    return states.take(np.flatnonzero(states.header["counted"] & has_one))


def lessons(archive: Archive, lineup: Lineup) -> States:
    """Return those of them that are neither held out nor audited."""
    states = decided(archive, lineup)
    kept_out = lineup.holds_out(states.ids) | np.isin(states.ids, list(archive.audits()))
    return states.take(np.flatnonzero(~kept_out))


class Teacher:
    """Trains on an archive. What needs no labels is kept until the articles change."""

    def __init__(self, lineup: Lineup) -> None:
        self._lineup = lineup
        self._trainer: tuple[object, Trainer, States] | None = None

    def trainer(self, archive: Archive, *, texts: bool = True) -> Trainer:
        """Return a trainer for the archive's articles as they are. Calibration needs no `texts`."""
        lineup, totals = self._lineup, archive.totals(self._lineup)
        basis = archive.progress().revisions, totals.digest()
        if self._trainer is None or self._trainer[0] not in ((*basis, texts), (*basis, True)):
            self._trainer = None
            drawn = archive.states(sample_ids(archive, lineup), lineup)
            queries = [lf.query for lf in lineup.learned.values() if lf.query]
            sample, states = self._read(archive, drawn, queries, texts=texts)
            self._trainer = (*basis, texts), Trainer(lineup, totals, sample, states.votes), states
        return self._trainer[1]

    def train(self, archive: Archive, number: int) -> Model:
        """Train a model. The same articles and labels always give the same one."""
        lineup, labelled, last = self._lineup, lessons(archive, self._lineup), archive.training()
        learns = any(labelled.ids or lf.learn != "labels" for lf in lineup.learned.values())
        trainer = self.trainer(archive, texts=learns)
        sample, states = self._read(archive, labelled, texts=learns)
        pool = trainer.pool_of(sample, states.votes)
        training, classifiers = trainer.train(
            pool, states.decisions, states.header["decided"], number
        )
        learned_votes = bool(
            classifiers.by_name or (last.learned_votes if last else archive.trained())
        )
        training = msgspec.structs.replace(
            training, progress=archive.progress(), learned_votes=learned_votes
        )
        return Model.of(training, classifiers)

    def with_last_alert(self, model: Model, archive: Archive) -> Model:
        """Add to the last training what a runner needs that never sees all articles at once."""
        assert self._trainer is not None
        lineup, (_, trainer, drawn) = self._lineup, self._trainer
        votes = trainer.votes(trainer.sample, model.classifiers(lineup))
        sample = replace(archive.states(drawn.ids, lineup), votes=votes)
        scores = Scorer.of(lineup, archive.totals(lineup), model.training).score_states(sample)
        last = last_worth_an_alert(sample, scores, len(archive.audits()))
        return model._replace(training=msgspec.structs.replace(model.training, last_alert=last))

    def sample_votes(self, classifiers: Classifiers, number: int) -> Iterator[Outputs]:
        """Yield the last training's learned votes on its sample, whose features are at hand."""
        assert self._trainer is not None
        lineup, (_, trainer, states) = self._lineup, self._trainer
        for start in range(0, len(states.ids) if classifiers.by_name else 0, VOTING_CHUNK):
            rows = np.arange(start, min(start + VOTING_CHUNK, len(states.ids)))
            hashes, _, vectors = trainer.sample.take(rows)
            votes = classifiers.vote_on(vectors, hashes, lineup.learned)
            yield Outputs.of_later_votes(
                states.take(rows), votes, lineup.is_learned, number, lineup
            )

    def _read(
        self, archive: Archive, states: States, queries: Sequence[str] = (), *, texts: bool
    ) -> tuple[Sample, States]:
        if not texts:
            return Sample(self._lineup, [[Article(one) for one in states.ids]]), states
        chunks = (with_texts(archive, part)[0] for part in states.chunks(VOTING_CHUNK))
        sample = Sample(self._lineup, chunks, queries)
        return sample, archive.states(sample.ids, self._lineup)


def is_behind(states: States, number: int) -> NDArray[np.bool_]:
    """Whether each article's learned votes are from a model before this one."""
    behind: NDArray[np.bool_] = states.present & (states.header["model"] < number)
    return behind


def all_behind(archive: Archive, lineup: Lineup, number: int) -> Iterator[list[str]]:
    """Yield the ids of such articles in chunks, some empty. The file may change between two."""
    for states in (
        archive.all_states(lineup) if has_learned_votes(archive.training(), lineup) else ()
    ):
        behind = states.take(np.flatnonzero(is_behind(states, number)))
        yield from (part.ids for part in behind.chunks(VOTING_CHUNK))


def fresh_votes(
    ids: Collection[str], archive: Archive, lineup: Lineup, classifiers: Classifiers, number: int
) -> Outputs:
    """Return new learned votes for those of these articles that are still behind."""
    states = archive.states(ids, lineup)
    articles, states = with_texts(archive, states.take(np.flatnonzero(is_behind(states, number))))
    votes = classifiers.vote(articles, lineup.learned)
    return Outputs.of_later_votes(states, votes, lineup.is_learned, number, lineup)


def sample_ids(archive: Archive, lineup: Lineup) -> Collection[str]:
    """Return the ids of a random sample that changes little as the collection grows."""
    count = max(archive.article_count(), 1)
    ids = []
    for states in archive.all_states(lineup):
        drawn = uniform(id_hashes(states.ids), Draw.SAMPLE) < _SAMPLE_ARTICLES / count
        ids += [states.ids[row] for row in np.flatnonzero(drawn & states.header["counted"])]
    return ids


def with_texts(archive: Archive, states: States) -> tuple[list[Article], States]:
    """Return the present articles and their states. On Kafka, a text may not be there yet."""
    stored = archive.articles(states.ids)
    texts = {key: one.article for key, one in stored.items() if not one.version.deleted}
    has_text = np.array([article_id in texts for article_id in states.ids], bool)
    states = states.take(np.flatnonzero(states.present & has_text))
    return [texts[article_id] for article_id in states.ids], states
