"""Learned LFs, evaluation and simulation, through the Python API and the command line."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from litsift import Collection, LitsiftError, simulate
from tests.support import LEARNING_TASK, exported, litsift, orchard, write, write_jsonl

MEMBERS = ("text_1", "text_2", "text_3")


@pytest.fixture
def task(tmp_path):
    return write(tmp_path / "learning.toml", LEARNING_TASK)


@pytest.fixture
def collection(tmp_path, task):
    with Collection(tmp_path / "c", task) as collection:
        yield collection


def by_id(collection):
    return {one["id"]: one for one in collection.predictions()}


def with_labels(count):
    return [article | label for article, label in zip(*orchard(count), strict=True)]


def test_members_abstain_on_what_they_were_trained_on_and_a_quarter_is_held_out(collection):
    articles, labels = orchard(800)
    collection.add(articles)
    audited = {alert["id"] for alert in collection.alerts() if alert["kind"] == "audit"}
    collection.label(labels)
    abstaining = {
        key: sum(one["votes"][name] == 0.5 for name in MEMBERS)
        for key, one in by_id(collection).items()
    }
    assert audited
    assert not any(abstaining[key] for key in audited)
    # A vote can also be 0.5 by chance.
    assert sum(count >= 2 for count in abstaining.values()) == pytest.approx(600, abs=35)
    assert list(abstaining.values()).count(3) < 10


def test_held_out_labels_reach_no_model(tmp_path, task):
    articles, labels = orchard(500)
    with Collection(tmp_path / "a", task) as first, Collection(tmp_path / "b", task) as second:
        first.add(articles)
        first.label(labels)
        held_out = {
            key for key, one in by_id(first).items() if 0.5 not in map(one["votes"].get, MEMBERS)
        }
        second.add(articles)
        second.label(one | {"label": one["label"] ^ (one["id"] in held_out)} for one in labels)
        scores = [[one["model_probability"] for one in c.predictions()] for c in (first, second)]
        aucs = [c.evaluate()["samples"][1]["methods"][0]["auc"]["value"] for c in (first, second)]
    assert scores[0] == scores[1]
    assert aucs[0] > 0.95 > 0.05 > aucs[1]


def test_evaluate_gives_scikit_learns_figures_and_chance_for_shuffled_labels(collection):
    articles, labels = orchard(2000)
    shuffled = np.random.default_rng(0).permutation([one["label"] for one in labels]).tolist()
    collection.add(articles)
    audited = {alert["id"] for alert in collection.alerts() if alert["kind"] == "audit"}
    collection.label(one | {"label": label} for one, label in zip(labels, shuffled, strict=True))
    audit, held_out = collection.evaluate()["samples"]
    assert audit["labels"] == len(audited)
    rows = [
        (one["label"], one["model_probability"])
        for key, one in by_id(collection).items()
        if key not in audited and [one["votes"][name] for name in MEMBERS].count(0.5) != 2
    ]
    own = held_out["methods"][0]
    assert own["auc"]["value"] == pytest.approx(roc_auc_score(*zip(*rows, strict=True)), abs=0.01)
    assert own["average_precision"]["value"] == pytest.approx(
        average_precision_score(*zip(*rows, strict=True)), abs=0.01
    )
    assert own["auc"]["low"] < 0.5 < own["auc"]["high"]


def test_a_view_is_missing_until_a_revision_brings_it(tmp_path):
    task = write(tmp_path / "t.toml", "[lfs.mesh]\nlearn = 'labels'\nview = 'mesh'")
    articles, labels = orchard(200)
    indexed = [one | {"mesh": [one["abstract"].split()[-9]]} for one in articles]
    with Collection(tmp_path / "c", task) as collection:
        collection.add(indexed, {"id": "late", "title": "No headings yet"})
        collection.label(labels)
        assert by_id(collection)["late"]["votes"]["mesh_1"] is None
        collection.add({"id": "late", "mesh": ["Orchard"]})
        assert by_id(collection)["late"]["votes"]["mesh_1"] > 0.6


@pytest.mark.parametrize("learn", ["learn = 'votes'", "learn = 'query'\nquery = 'apple'"])
def test_an_lf_learns_with_no_labels_what_goes_with_the_rules(tmp_path, learn):
    text = f"prevalence = 0.2\n[lfs.apple]\nwords = 'apple'\nweight = 4\n[lfs.model]\n{learn}"
    articles, labels = orchard(1000)
    for number, (article, label) in enumerate(zip(articles, labels, strict=True)):
        named = "apple " * (label["label"] and number % 2)
        article["abstract"] = named + " ".join(article["abstract"].split()[-9:])
    with Collection(tmp_path / "c", write(tmp_path / "t.toml", text)) as collection:
        collection.add(articles)
        scores = [one["probability"] for one in collection.predictions()]
        assert collection.explain(labels[0]["id"]).reasons
    assert roc_auc_score([one["label"] for one in labels[::2]], scores[::2]) > 0.9


def test_the_self_trained_lf_cannot_confirm_its_own_votes(collection, tmp_path, task):
    articles, _ = orchard(900)
    for start in range(0, 900, 300):
        collection.add(articles[start : start + 300])
    with Collection(tmp_path / "once", task) as once:
        once.add(articles)
        assert [one["votes"] for one in once.predictions()] == [
            one["votes"] for one in collection.predictions()
        ]


@pytest.mark.parametrize("label", [0, 1])
def test_labels_of_one_class_do_not_sweep_the_collection(collection, label):
    articles, labels = orchard(600)
    collection.add(articles)
    collection.label([one for one in labels if one["label"] == label][:40])
    flagged = [one["relevant"] for one in collection.predictions() if one["source"] == "model"]
    assert 0.1 < np.mean(flagged) < 0.55


def test_a_damaged_model_loses_no_decision_and_is_made_again(collection, task):
    articles, labels = orchard(300)
    collection.add(articles)
    collection.label(labels[:100])
    before = [one["probability"] for one in collection.predictions()]
    with closing(sqlite3.connect(collection.directory / "collection.sqlite")) as file, file:
        file.execute("UPDATE classifiers SET packed = x'00'")
    with Collection(collection.directory, task) as again:
        assert len(list(again.decisions())) == 100
        again.add(articles[:1])
        assert [one["probability"] for one in again.predictions()] == before


def test_simulate_reads_in_the_order_that_a_collection_would_offer(collection, task):
    records = with_labels(260)
    order = simulate(records, task=task, start=["5", "2"], batch=20, limit=62).order
    collection.add(records)
    for start, stop in ((0, 2), (2, 22), (22, 42), (42, 62)):
        collection.label(records[int(key)] for key in order[start:stop])
        scores = by_id(collection)
        offered = [scores[key]["probability"] for key in order[stop:]]
        assert min(offered[:20]) >= max(offered[20:]) - 1e-9


def test_simulate_cannot_see_a_label_before_it_is_read():
    records = with_labels(300)
    order = simulate(records, start=["0"]).order
    unread = set(order[100:])
    flipped = [one | {"label": one["label"] ^ (one["id"] in unread)} for one in records]
    assert simulate(flipped, start=["0"]).order[:101] == order[:101]


def test_simulate_names_what_is_wrong():
    with pytest.raises(LitsiftError, match="no article has a label"):
        simulate(orchard(5)[0])
    with pytest.raises(LitsiftError, match="no article nowhere"):
        simulate(with_labels(5), start=["nowhere"])


def test_the_commands(tmp_path, task):
    records, folder = with_labels(400), tmp_path / "c"
    file = write_jsonl(tmp_path / "in.jsonl", records)
    litsift("run", file, "--task", task, "--dir", folder)
    rows = [f"{one['id']};{'Include' if one['label'] else 'no'}" for one in records[:200]]
    rows += ["200;", "201;perhaps", "202;yes", "202;no", "unheard-of;1"]
    table = write(tmp_path / "decisions.csv", "\n".join(["ID;Decision", *rows]))
    said = litsift("label", table, "--dir", folder, status=1).stderr
    assert all(part in said for part in ("perhaps", "202", "unheard-of"))
    decided = {key for key, one in exported(folder).items() if one["source"] == "human"}
    assert decided == {*map(str, range(200)), "202"}
    assert len(litsift("decisions", "--dir", folder).stdout.splitlines()) == 203
    assert "majority vote" in litsift("evaluate", "--dir", folder).stdout

    order = tmp_path / "order.txt"
    result = litsift("simulate", file, "--start", "7,3", "--order", order, "--json")
    assert json.loads(result.stdout)["loss"] < 0.1
    assert order.read_text().split()[:2] == ["7", "3"]
    assert sorted(order.read_text().split()) == sorted(one["id"] for one in records)
