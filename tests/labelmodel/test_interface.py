import json
import math
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

from labelmodel import LabelModel, from_snorkel
from tests.labelmodel.planted import rules, swing, two_sided


def test_follows_scikit_learn():
    votes, truth = two_sided(0.3, 900)
    model = LabelModel(0.3, names=list("abcdefgh"))
    assert clone(model).get_params() == model.get_params()
    assert cross_val_score(model, votes, truth, cv=3, scoring="roc_auc").min() > 0.95
    with pytest.raises(NotFittedError):
        model.predict(votes)
    before = model.fit(votes).predict_proba(votes)
    assert not np.array_equal(model.set_params(method="majority").predict_proba(votes), before)


def test_needs_nothing_of_the_rest():
    code = "import sys; from labelmodel import LabelModel; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"lfs", "streams", "kafka", "faust", "redis", "torch"} & set(loaded)


def test_contributions_add_up_to_the_prediction():
    votes, _ = rules(0.1, 2000)
    model = LabelModel().fit(votes)
    log_odds = model.weights_.bias + model.contributions(votes).sum(axis=1)
    assert model.predict_proba(votes)[:, 1] == pytest.approx(1 / (1 + np.exp(-log_odds)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LabelModel().fit([1, 0, 1]), r"shape is \(3,\)"),
        (lambda: LabelModel().fit([[1, -1]]), "row 0, column 1 is -1.*from_snorkel"),
        (lambda: LabelModel().fit([[1, 1], [math.inf, 1]]), "row 1, column 0 is inf"),
        (lambda: LabelModel().fit([[1, "yes"]]), "matrix of numbers"),
        (lambda: LabelModel().fit([[1, 0], [1]]), "matrix of numbers"),
        (lambda: LabelModel().fit(np.ones((3, 5000))), "transposed"),
        (lambda: LabelModel().fit([[1, 0]]).predict([[1]]), "has 2 LFs, but the votes have 1"),
        (lambda: LabelModel().fit([[1]], [2]), "not 2"),
        (lambda: LabelModel().fit([[1]], [1, 0]), "1 rows, but labels of shape"),
        (lambda: LabelModel(3).fit([[1]]), "prevalence must lie between 0 and 1"),
        (lambda: LabelModel(method="best").fit([[1]]), "method must be one of"),
        (lambda: LabelModel(names=["a"]).fit([[1, 1]]), "2 LFs, but 1 names"),
        (lambda: LabelModel().fit([[1]]).merge(LabelModel().fit([[1, 1]])), "same LFs"),
        (lambda: from_snorkel([[2]]), "binary Snorkel matrix"),
    ],
)
def test_an_error_says_what_is_wrong(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_lf_table_uses_snorkels_terms():
    votes = from_snorkel([[1, 1, -1], [1, 0, 0], [-1, 0, -1], [-1, -1, -1]])
    table = LabelModel(names=["a", "b", "c"]).fit(votes, [1, 0, -1, 1]).lf_table()
    assert [row[:6] for row in table] == [
        ("a", (1,), 1, 0.5, 0.5, 0.25),
        ("b", (0, 1), 1, 0.75, 0.5, 0.25),
        ("c", (0,), 1, 0.25, 0.25, 0.25),
    ]
    assert [(row.observed_accuracy, row.labelled) for row in table] == [(0.5, 2), (1, 2), (1, 1)]


def test_a_saved_model_goes_on_where_it_was(tmp_path):
    votes, truth = two_sided(0.3, 600)
    model = LabelModel(window=2, prior_weights=np.full(8, 2.0))
    model.partial_fit(votes[:200], truth[:200], bucket=1).partial_fit(votes[200:400], bucket=2)
    model.save(tmp_path / "model.json")
    loaded = LabelModel.load(tmp_path / "model.json")
    for one in (model, loaded):
        one.partial_fit(votes[400:], bucket=3)
    assert np.array_equal(loaded.predict_proba(votes), model.predict_proba(votes))


@pytest.mark.parametrize("damage", [{"format": 2}, {"total": "AAAA"}, {"gold": 3}])
def test_a_damaged_or_newer_model_is_refused(tmp_path, damage):
    LabelModel().fit([[1]]).save(path := tmp_path / "model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(ValueError, match="no usable label model"):
        LabelModel.load(path)


def test_adding_an_lf_is_as_if_it_had_been_missing():
    votes, _ = rules(0.1, 4000)
    live = (
        LabelModel().fit(votes[:2000, :7]).change_lfs([*range(7), None]).partial_fit(votes[2000:])
    )
    votes[:2000, 7] = math.nan
    assert live.sums_ == LabelModel().fit(votes).sums_


def test_dropping_an_lf_keeps_the_others_history():
    votes, _ = two_sided(0.05, 20_000)
    kept = [7, 0, 1, 2, 4, 5, 6]
    live = LabelModel(names=list("abcdefgh")).fit(votes).change_lfs(kept)
    fresh = LabelModel().fit(votes[:, kept])
    assert live.names == list("habcefg")
    assert np.array_equal(live.sums_.pairs, fresh.sums_.pairs)
    assert live.predict_proba(votes[:, kept]) == pytest.approx(
        fresh.predict_proba(votes[:, kept]), abs=0.08
    )
    assert np.array_equal(live.remove(votes[:, kept]).sums_.pairs, 0 * fresh.sums_.pairs)


def test_a_window_forgets_exactly_in_any_order():
    batches = [two_sided(0.3, 300, seed=seed)[0] for seed in range(5)]
    for order in ([0, 1, 2, 3, 4], [4, 0, 3, 1, 2]):
        model = LabelModel(window=2)
        for bucket in order:
            model.partial_fit(batches[bucket], bucket=bucket)
        model.remove(batches[0], bucket=0)
        assert model.sums_ == LabelModel().fit(np.vstack(batches[3:])).sums_


def test_an_lf_that_goes_bad_is_signalled_and_forgetting_follows_it():
    model, forgetful = LabelModel(0.3), LabelModel(0.3, window=1)
    for bucket in range(6):
        accuracies = (0.9 if bucket < 5 else 0.5, 0.8, 0.8, 0.8, 0.8, 0.8)
        votes, _ = two_sided(0.5, 2000, accuracies, seed=bucket)
        forgetful.partial_fit(votes, bucket=bucket)
        found = model.partial_fit(votes, bucket=bucket).drift()
        assert [(one.name, one.measure) for one in found] == [("lf0", "agreement")] * (bucket == 5)
    assert swing(forgetful)[0] < 0.3 < 2 < swing(model)[0]


def test_a_rule_whose_word_goes_out_of_use_is_signalled():
    past, recent = rules(0.1, 10_000)[0], rules(0.1, 2000, seed=1)[0]
    recent[200:, 1] = 0.5
    (found,) = LabelModel().fit(past).partial_fit(recent, bucket=1).drift()
    assert (found.name, found.measure) == ("lf1", "votes for")
    assert found.recent < found.past / 5


@pytest.mark.parametrize("no_label", [-1, np.nan])
def test_the_score_leaves_out_rows_without_a_label(no_label):
    votes = [[1, 1, 1], [0, 0, 0], [1, 1, 1], [0, 0, 0], [1, 1, 1]]
    model = LabelModel().fit(votes)
    assert model.score(votes, [1, 0, 0, no_label, no_label]) == pytest.approx(2 / 3)
    with pytest.raises(ValueError, match="no row has a label"):
        model.score(votes, [no_label] * 5)
