"""The training step: a sample of articles and the labelled ones in, classifiers and weights out."""

from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelmodel.calibration import Labelled, shift_to_share
from labelmodel.gold import Gold, sharpened
from labelmodel.paper import paper_weights, recalibration
from labelmodel.stacking import Labels, label_trust, slope_toward, stack
from labelmodel.sums import Sums
from labelmodel.votes import MISSING, Codes, Floats, encode
from labelmodel.weights import logit, sigmoid
from lfs.hashing import Draw, Hashes, folds, id_hashes, uniform
from lfs.learned.classifiers import FULL_WEIGHT, Classifier, Classifiers, out_of_fold, vote_of
from lfs.learned.linear import Space, fit_ridge
from lfs.learned.views import FIRST_PAIR, word_features
from lfs.queries.nodes import Phrase
from lfs.queries.parsing import parse_query
from lfs.tasks.spec import LATENT_VIEWS, LFSpec, View
from streams.records.label import NO_DECISION
from streams.state.agreement_sums import AgreementSums
from streams.state.model import Correction, Training
from streams.state.task_version import TaskVersion
from streams.steps.score import rule_weights
from streams.training.calibration import Level, Scored, calibrated, level_without_labels, rule_level
from streams.training.sample import Pool, Sample

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Without labels, fewer articles than this teach nothing.
MIN_ARTICLES = 200
_MIN_HITS, _MIN_JUDGED = 3, 50
_FOLDS, _LABEL_FOLDS = 5, 3
_WEAK_PENALTY, _LABEL_PENALTY = 1.5, 15.0
# Relevant articles are alike and the others are not, so together they count this many times more.
_RELEVANT_EMPHASIS = 8.0
# Softening the rules' log-odds lets a hint teach something, and not only a sure match.
_TEMPERATURE = 1.5
# The log-odds for each deviation of a score learned from labels. Stacking corrects it.
_LABEL_SLOPE = 1.5
_NO_HASHES = np.empty(0, np.uint64)


class _Fitted(NamedTuple):
    """A classifier, and the signed votes that it casts on the sample's unlabelled articles."""

    classifier: Classifier
    on_sample: Floats


class Trainer:
    """Learns from a random `sample` of a collection once, and from its labels as often as asked.

    Only the rules teach the LFs that need no labels, so no learned LF can confirm its own votes.
    """

    def __init__(
        self, task_version: TaskVersion, totals: AgreementSums, sample: Sample, votes: Codes
    ) -> None:
        self._task_version, self._totals = task_version, totals
        self._lfs = {lf.classifier: lf for lf in task_version.learned.values()}
        self._spaces, vectors = dict[View, Space](), {}
        for view, counts in sample.counts.items():
            if len(counts.features):
                space = Space.of(counts)
                found = space, space.vectors(counts)
                self._spaces[view], vectors[view] = (
                    space.with_latent(found[1]) if view in LATENT_VIEWS else found
                )
        self.sample = Pool(id_hashes(sample.ids), votes, vectors)
        self._rules = {
            name: rule_weights(task_version, totals, name) for name in task_version.columns
        }
        self._rule_log_odds = {
            name: weights.log_odds(votes[:, task_version.rule_columns[name]])
            for name, weights in self._rules.items()
        }
        taught = {name: lf for name, lf in self._lfs.items() if lf.learn != "labels"}
        # Sparse products release the interpreter's lock, so two fits can run at once.
        with ThreadPoolExecutor(2) as threads:
            fits = threads.map(self._fit_unlabelled, taught.values(), repeat(sample))
        self._unlabelled = {name: fit for name, fit in zip(taught, fits, strict=True) if fit}
        self._levels = {name: self._level(name) for name in task_version.columns if sample.ids}
        self._may_teach = (
            uniform(self.sample.hashes, Draw.HELD_OUT) >= task_version.spec.learning.held_out
        )

    def pool_of(self, sample: Sample, votes: Codes) -> Pool:
        """Prepare other articles of the collection."""
        vectors = {view: one.vectors(sample.counts[view]) for view, one in self._spaces.items()}
        return Pool(id_hashes(sample.ids), votes, vectors)

    def train(
        self, labelled: Pool, decisions: Labels, times: NDArray[np.int64], number: int
    ) -> tuple[Training, Classifiers]:
        """Train on labelled articles, whose `decisions` are as in `States`, made at these times."""
        task_version, fitted = self._task_version, dict(self._unlabelled)
        by_criterion = dict(zip(task_version.columns, decisions.T[1:], strict=True))
        for name, lf in self._lfs.items():
            if lf.learn == "labels" and (
                one := self._fit_labelled(lf, labelled, by_criterion[lf.criterion])
            ):
                fitted[name] = one
        classifiers = Classifiers(
            self._spaces, {key: one.classifier for key, one in fitted.items()}
        )
        corrections = {}
        for criterion, labels in by_criterion.items():
            known = np.flatnonzero(labels != NO_DECISION)
            pool = labelled if len(known) == len(labels) else labelled.take(known)
            own = {key: one for key, one in fitted.items() if self._lfs[key].criterion == criterion}
            if task_version.spec.method == "covariance" and len(self.sample.hashes):
                corrections[criterion] = self._stacked(
                    criterion, own, pool, labels[known], times[known]
                )
            elif task_version.spec.method == "paper" and len(known):
                corrections[criterion] = self._recalibrated(
                    criterion, classifiers, pool, labels[known]
                )
        articles = self._totals.articles
        return Training(
            number, task_version.number, articles, len(decisions), corrections
        ), classifiers

    def votes(self, pool: Pool, classifiers: Classifiers) -> Codes:
        """Return a pool's votes, with the learned LFs' cast by these classifiers."""
        learned, votes = self._task_version.learned, pool.votes.copy()
        cast = classifiers.vote_on(pool.vectors, pool.hashes, learned)
        missing = np.full(len(votes), np.nan)
        columns = np.array([cast.get(name, missing) for name in learned])
        votes[:, self._task_version.is_learned] = encode(
            columns.reshape(len(learned), len(votes)).T
        )
        return votes

    def _level(self, criterion: str) -> Level:
        """Return the share of the articles that meets a criterion, going by the votes alone."""
        rules, by_rules = self._rules[criterion], self._rule_log_odds[criterion]
        learned = (
            (self._lfs[name].weight or FULL_WEIGHT) * one.on_sample
            for name, one in self._unlabelled.items()
            if self._lfs[name].criterion == criterion
        )
        log_odds = rule_level(by_rules, sum(learned, by_rules))
        return level_without_labels(
            log_odds, rules, criterion, self._task_version, self._totals.articles
        )

    def _fit_unlabelled(self, lf: LFSpec, sample: Sample) -> _Fitted | None:
        vectors = self.sample.vectors.get(lf.view)
        if vectors is None or vectors.present.sum() < MIN_ARTICLES:
            return None
        targets = sigmoid(self._rule_log_odds[lf.criterion] / _TEMPERATURE)
        if lf.learn == "query":
            hits = sample.hits[lf.query]
            targets = 1.0 * hits * (hits.sum() >= _MIN_HITS)
            vectors = vectors._replace(sparse=self._without(lf.query, vectors.sparse))
        teaching = vectors.present & self._judged(lf)
        if not teaching.any() or np.ptp(targets[teaching]) == 0:
            return None
        importance = _outside_folds(self.sample.hashes, _FOLDS) * teaching[:, None]
        weights = fit_ridge(vectors, targets, importance / _WEAK_PENALTY)
        return self._scaled(lf, weights, _NO_HASHES)

    def _judged(self, lf: LFSpec) -> NDArray[np.bool_]:
        """Mark the articles that teach an LF: those that a judge has voted on, if there are any."""
        votes = self.sample.votes[:, self._task_version.judges(lf.criterion)]
        judged: NDArray[np.bool_] = (votes != MISSING).any(axis=1)
        return judged | (lf.learn != "votes" or judged.sum() < _MIN_JUDGED)

    def _without(self, query: str, rows: csr_array) -> csr_array:
        """Hide a query's words, and all pairs, as a hash does not tell which pairs hold them."""
        space = self._spaces["text"]
        visible = np.ones(len(space.rarity), bool)
        for term in parse_query(query).terms():
            text = term.text if isinstance(term, Phrase) else getattr(term, "name", "")
            visible[space.column_of[word_features(text)[1]]] = False
        words = rows[:, : space.features.searchsorted(FIRST_PAIR)]
        words.data *= visible[words.indices]
        words.resize(rows.shape)
        return words

    def _fit_labelled(self, lf: LFSpec, labelled: Pool, labels: Labels) -> _Fitted | None:
        vectors = labelled.vectors.get(lf.view)
        # Irrelevant articles alone would only teach it to prefer whatever is odd.
        if vectors is None or not (vectors.present & (labels == 1)).any():
            return None
        known = vectors.present & (labels != NO_DECISION)
        ayes, noes = (max(int((labels[known] == label).sum()), 1) for label in (1, 0))
        emphasis = np.where(labels == 1, _RELEVANT_EMPHASIS * noes / ayes, 1.0) * known
        importance = _outside_folds(labelled.hashes, lf.members if lf.members > 1 else _LABEL_FOLDS)
        weights = fit_ridge(
            vectors, 2.0 * labels - 1, importance * emphasis[:, None] / _LABEL_PENALTY
        )
        return self._scaled(lf, weights, np.sort(labelled.hashes[known]))

    def _scaled(self, lf: LFSpec, weights: Floats, trained: Hashes) -> _Fitted | None:
        """Scale a classifier's scores into log-likelihood ratios."""
        vectors = self.sample.vectors[lf.view]
        present = vectors.present
        scores = vectors.times(weights, np.float32)[present].astype(np.float64)
        means = scores.mean(axis=0)
        unseen = out_of_fold(scores - means, self.sample.hashes[present])
        deviation = float((unseen if lf.learn != "labels" else scores - means).std())
        if not deviation:
            return None
        taught = sigmoid(self._rule_log_odds[lf.criterion][present])
        slope = _LABEL_SLOPE if lf.learn == "labels" else slope_toward(unseen / deviation, taught)
        slope, share = slope / deviation, float(taught.mean())
        shift = shift_to_share(logit(share) + slope * unseen, share)
        on_sample = np.zeros(len(present))
        # Every fold's model votes on an article that has no label.
        cast = (scores - means).mean(axis=1) if lf.learn == "labels" else unseen
        on_sample[present] = _signed(slope * cast + shift)
        scaled = (slope * weights).astype(np.float32)
        return _Fitted(Classifier(scaled, shift - slope * means, trained), on_sample)

    def _stacked(
        self,
        criterion: str,
        fitted: dict[str, _Fitted],
        labelled: Pool,
        labels: Labels,
        times: NDArray[np.int64],
    ) -> Correction:
        task_version, columns = self._task_version, self._task_version.rule_columns[criterion]
        rules = weights = self._rules[criterion]
        votes = labelled.votes[:, columns]
        if votes.size:
            weights = sharpened(rules, self._totals.sums[criterion], Gold.of(votes, labels))
        on_labelled, on_sample = (
            [weights.log_odds(votes)],
            [weights.log_odds(self.sample.votes[:, columns])],
        )
        temper = task_version.temper(criterion)
        # What was learned from mere hints gives way to what is learned from labels.
        hints = task_version.has_only_hints(criterion, rules) and labels.any()
        priors, unlabelled_share = [temper], temper * (1 - hints * label_trust(labels)) ** 2
        for name, (classifier, sample_votes) in fitted.items():
            lf, vectors = self._lfs[name], labelled.vectors[self._lfs[name].view]
            on_labelled.append(
                _signed(out_of_fold(classifier.log_ratios(vectors), labelled.hashes))
            )
            on_sample.append(sample_votes)
            trust = (
                label_trust(labels[vectors.present]) if lf.learn == "labels" else unlabelled_share
            )
            priors.append((lf.weight or FULL_WEIGHT) * trust)
        features = np.column_stack(on_labelled)
        stacked = stack(features, labels, np.array(priors), temper)
        others = ~np.isin(self.sample.hashes, labelled.hashes)
        scored = Scored(
            Labelled(features @ stacked, labels, times),
            np.column_stack(on_sample)[others] @ stacked,
            self._totals.articles / len(others),
            self._may_teach[others],
        )
        line, calibration = calibrated(
            scored, self._levels[criterion], rules, criterion, task_version
        )
        scale, *coefficients = (line.slope * stacked).tolist()
        lfs = dict(
            zip(
                task_version.names[columns],
                map(tuple, (scale * weights.table).T.tolist()),
                strict=True,
            )
        )
        learned = dict(zip(fitted, coefficients, strict=True))
        for name, lf in task_version.learned.items():
            if lf.classifier in learned:
                lfs[name] = (weight := learned[lf.classifier] / lf.members), -weight, 0.0
        return Correction(scale, scale * weights.bias + line.intercept, lfs, calibration)

    def _recalibrated(
        self, criterion: str, classifiers: Classifiers, labelled: Pool, labels: Labels
    ) -> Correction:
        # The running sums will hold the new classifiers' votes only later, so the sample stands in.
        sample, votes = (
            self.votes(pool, classifiers)[:, self._task_version.columns[criterion]]
            for pool in (self.sample, labelled)
        )
        weights = paper_weights(Sums.of(sample), self._task_version.priors[criterion])
        return Correction(*recalibration(weights, Gold.of(votes, labels)))


def _outside_folds(hashes: Hashes, count: int) -> Floats:
    """Return a column for each fold, with 1 for the articles of the other folds."""
    outside: Floats = 1.0 * (folds(hashes, count)[:, None] != np.arange(count))
    return outside


def _signed(log_ratios: Floats) -> Floats:
    return np.nan_to_num(2 * vote_of(log_ratios) - 1)
