"""The training step: a sample of articles and the labelled ones in, classifiers and weights out."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelmodel.gold import Gold, sharpened
from labelmodel.paper import paper_weights, recalibration
from labelmodel.stacking import Labels, label_trust, shift_to_share, slope_toward, stack
from labelmodel.sums import Sums
from labelmodel.votes import Codes, Floats, encode
from labelmodel.weights import logit, sigmoid
from lfs import Article
from lfs.draws import Hashes, folds, id_hashes
from lfs.learned import FULL_WEIGHT, Classifier, Classifiers, out_of_fold, vote_of
from lfs.linear import Space, Vectors, fit_ridge
from lfs.query import parse_query
from lfs.rules import query_hits
from lfs.spec import LFSpec, View
from lfs.views import FIRST_PAIR, Counts, count_features, word_features
from streams.labels import NO_DECISION
from streams.lineup import Lineup
from streams.model import Correction, Training
from streams.scoring import rule_weights
from streams.states import Rows
from streams.totals import Totals

# Without labels, fewer articles than this teach nothing.
MIN_ARTICLES = 200
_MIN_HITS = 3
_FOLDS, _LABEL_FOLDS = 5, 3
_WEAK_PENALTY, _LABEL_PENALTY = 1.5, 15.0
# Relevant articles are alike and the others are not, so together they count this many times more.
_RELEVANT_EMPHASIS = 5.0
# Softening the rules' log-odds lets a hint teach something, and not only a sure match.
_TEMPERATURE = 1.5
# The log-odds for each deviation of a score learned from labels. Stacking corrects it.
_LABEL_SLOPE = 1.5
_NO_HASHES = np.empty(0, np.uint64)


class Pool(NamedTuple):
    """Articles as training sees them."""

    hashes: Hashes
    votes: Codes
    vectors: dict[View, Vectors]

    def take(self, rows: Rows) -> "Pool":
        """Return these rows."""
        vectors = {view: part.take(rows) for view, part in self.vectors.items()}
        return Pool(self.hashes[rows], self.votes[rows], vectors)


class Sample:
    """What training needs of some articles, gathered in chunks: their texts may not fit memory."""

    def __init__(
        self, lineup: Lineup, chunks: Iterable[Sequence[Article]], queries: Sequence[str] = ()
    ) -> None:
        counts: dict[View, list[Counts]] = {lf.view: [] for lf in lineup.learned.values()}
        self.ids, hits = list[str](), []
        for articles in chunks:
            self.ids += [article.id for article in articles]
            hits.append(query_hits({query: query for query in queries}, articles))
            for view, parts in counts.items():
                parts.append(count_features(articles, view))
        self.counts = {view: Counts.joined(parts) for view, parts in counts.items()}
        self.hits = {query: np.concatenate([one[query] for one in hits]) for query in queries}


class _Fitted(NamedTuple):
    """A classifier, and its signed out-of-fold votes on the sample."""

    classifier: Classifier
    on_sample: Floats


class Trainer:
    """Learns from a random `sample` of a collection once, and from its labels as often as asked.

    Only the rules teach the LFs that need no labels, so no learned LF can confirm its own votes.
    """

    def __init__(self, lineup: Lineup, totals: Totals, sample: Sample, votes: Codes) -> None:
        self._lineup, self._totals = lineup, totals
        self._lfs = {lf.classifier: lf for lf in lineup.learned.values()}
        self._spaces, vectors = dict[View, Space](), {}
        for view, counts in sample.counts.items():
            if len(counts.features):
                self._spaces[view] = Space.of(counts)
                vectors[view] = self._spaces[view].vectors(counts)
        self.sample = Pool(id_hashes(sample.ids), votes, vectors)
        self._rules = {name: rule_weights(lineup, totals, name) for name in lineup.columns}
        self._rule_log_odds = {
            name: weights.log_odds(votes[:, lineup.rule_columns[name]])
            for name, weights in self._rules.items()
        }
        self._unlabelled = {
            name: fitted
            for name, lf in self._lfs.items()
            if lf.learn != "labels" and (fitted := self._fit_unlabelled(lf, sample))
        }

    def pool_of(self, sample: Sample, votes: Codes) -> Pool:
        """Prepare other articles of the collection."""
        vectors = {view: one.vectors(sample.counts[view]) for view, one in self._spaces.items()}
        return Pool(id_hashes(sample.ids), votes, vectors)

    def train(self, labelled: Pool, decisions: Labels, number: int) -> tuple[Training, Classifiers]:
        """Train on labelled articles, whose `decisions` are as in `States`."""
        lineup, fitted = self._lineup, dict(self._unlabelled)
        by_criterion = dict(zip(lineup.columns, decisions.T[1:], strict=True))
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
            if lineup.spec.method == "covariance" and (own or len(known)):
                corrections[criterion] = self._stacked(criterion, own, pool, labels[known])
            elif lineup.spec.method == "paper" and len(known):
                corrections[criterion] = self._recalibrated(
                    criterion, classifiers, pool, labels[known]
                )
        articles = self._totals.articles
        return Training(number, lineup.number, articles, len(decisions), corrections), classifiers

    def votes(self, pool: Pool, classifiers: Classifiers) -> Codes:
        """Return a pool's votes, with the learned LFs' cast by these classifiers."""
        learned, votes = self._lineup.learned, pool.votes.copy()
        cast = classifiers.vote_on(pool.vectors, pool.hashes, learned)
        missing = np.full(len(votes), np.nan)
        columns = np.array([cast.get(name, missing) for name in learned])
        votes[:, self._lineup.is_learned] = encode(columns.reshape(len(learned), len(votes)).T)
        return votes

    def _fit_unlabelled(self, lf: LFSpec, sample: Sample) -> _Fitted | None:
        vectors = self.sample.vectors.get(lf.view)
        if vectors is None or vectors.present.sum() < MIN_ARTICLES:
            return None
        log_odds, rows = self._rule_log_odds[lf.criterion], vectors.rows
        targets = sigmoid(log_odds / _TEMPERATURE)
        if lf.learn == "query":
            hits = sample.hits[lf.query]
            targets, rows = 1.0 * hits * (hits.sum() >= _MIN_HITS), rows.copy()
            rows.data *= self._visible_to(lf.query)[rows.indices]
            rows.eliminate_zeros()
        if np.ptp(targets[vectors.present]) == 0:
            return None
        importance = _outside_folds(self.sample.hashes, _FOLDS) * vectors.present[:, None]
        weights = fit_ridge(rows, targets, importance / _WEAK_PENALTY)
        return self._calibrated(lf, weights, _NO_HASHES)

    def _visible_to(self, query: str) -> NDArray[np.bool_]:
        """Hide a query's words, and all pairs, as a hash does not tell which pairs hold them."""
        space = self._spaces["text"]
        visible = np.append(space.features < FIRST_PAIR, False)
        for term in parse_query(query).terms():
            visible[space.column_of[word_features(term.text)[1]]] = False
        return visible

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
            vectors.rows, 2.0 * labels - 1, importance * emphasis[:, None] / _LABEL_PENALTY
        )
        return self._calibrated(lf, weights, np.sort(labelled.hashes[known]))

    def _calibrated(self, lf: LFSpec, weights: Floats, trained: Hashes) -> _Fitted | None:
        """Scale a classifier's scores into log-likelihood ratios."""
        rows, present = self.sample.vectors[lf.view]
        scores = (rows @ weights)[present].astype(np.float64)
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
        on_sample[present] = _signed(slope * unseen + shift)
        scaled = (slope * weights).astype(np.float32)
        return _Fitted(Classifier(scaled, shift - slope * means, trained), on_sample)

    def _stacked(
        self, criterion: str, fitted: dict[str, _Fitted], labelled: Pool, labels: Labels
    ) -> Correction:
        lineup, columns = self._lineup, self._lineup.rule_columns[criterion]
        rules = weights = self._rules[criterion]
        votes, before = labelled.votes[:, columns], self._rule_log_odds[criterion]
        if votes.size:
            weights = sharpened(rules, self._totals.sums[criterion], Gold.of(votes, labels))
        on_labelled, on_sample = (
            [weights.log_odds(votes)],
            [weights.log_odds(self.sample.votes[:, columns])],
        )
        priors = [1.0]
        for name, (classifier, sample_votes) in fitted.items():
            lf, vectors = self._lfs[name], labelled.vectors[self._lfs[name].view]
            on_labelled.append(
                _signed(out_of_fold(classifier.log_ratios(vectors), labelled.hashes))
            )
            on_sample.append(sample_votes)
            trust = label_trust(labels[vectors.present]) if lf.learn == "labels" else 1.0
            priors.append((lf.weight or FULL_WEIGHT) * trust)
        (scale, *coefficients), intercept = stack(
            np.column_stack(on_labelled),
            labels,
            np.column_stack(on_sample),
            np.array(priors),
            float(sigmoid(before).mean()),
            self._totals.articles,
        )
        additions = (scale * (weights.table - rules.table)).T.tolist()
        lfs = dict(zip(lineup.names[columns], map(tuple, additions), strict=True))
        learned = dict(zip(fitted, map(float, coefficients), strict=True))
        for name, lf in lineup.learned.items():
            if lf.classifier in learned:
                lfs[name] = (weight := learned[lf.classifier] / lf.members), -weight, 0.0
        return Correction(float(scale), float(scale * (weights.bias - rules.bias) + intercept), lfs)

    def _recalibrated(
        self, criterion: str, classifiers: Classifiers, labelled: Pool, labels: Labels
    ) -> Correction:
        # The running sums will hold the new classifiers' votes only later, so the sample stands in.
        sample, votes = (
            self.votes(pool, classifiers)[:, self._lineup.columns[criterion]]
            for pool in (self.sample, labelled)
        )
        weights = paper_weights(Sums.of(sample), self._lineup.priors[criterion])
        return Correction(*recalibration(weights, Gold.of(votes, labels)))


def _outside_folds(hashes: Hashes, count: int) -> Floats:
    """Return a column for each fold, with 1 for the articles of the other folds."""
    outside: Floats = 1.0 * (folds(hashes, count)[:, None] != np.arange(count))
    return outside


def _signed(log_ratios: Floats) -> Floats:
    return np.nan_to_num(2 * vote_of(log_ratios) - 1)
