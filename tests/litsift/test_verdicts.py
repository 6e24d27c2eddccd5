"""What people are told of verdicts, of their changes and of stopping."""

import json

import pytest
from buscarpy import calculate_h0

from benchmarks.target_recall import update
from benchmarks.verdicts import after_labels, first_run, order_flips
from litsift import Collection, LitsiftError, TaskError, draft_task, load_task
from tests.support import EXAMPLES, FRUIT_TASK, fruit_articles, litsift, orchard, write, write_jsonl


def said(*arguments):
    result = litsift(*arguments)
    return " ".join((result.stdout + result.stderr).split())


def test_a_topic_gives_a_ranking_and_decisions_give_verdicts(tmp_path):
    (articles, labels), folder = orchard(400), tmp_path / "c"
    task = write(tmp_path / "t.toml", draft_task("mine", "Items with apples"))
    file = write_jsonl(tmp_path / "in.jsonl", articles)
    first = said("run", file, "--task", task, "--dir", folder)
    assert "No verdicts yet" in first
    assert "The top of the ranking" in first
    assert "No verdict yet" in said("explain", "0", "--dir", folder)
    assert "no verdicts yet" in said("export", "--decision", "relevant", "--dir", folder)
    later = said("label", write_jsonl(tmp_path / "l.jsonl", labels[:150]), "--dir", folder)
    assert "taken as a sample" in later
    status = json.loads(litsift("status", "--dir", folder, "--json").stdout)
    assert not status["provisional"]
    assert status["criteria"]["mine"]["prevalence"] == pytest.approx(0.3, abs=0.06)


def test_changes_are_summed_up_listed_and_exported(tmp_path):
    folder, articles = tmp_path / "c", fruit_articles(100)
    fruit = [{"id": one, "title": "apple pear plum"} for one in ("revised", "deleted", "excluded")]
    with Collection(folder, write(tmp_path / "t.toml", FRUIT_TASK)) as collection:
        assert collection.add(articles, fruit).moves.entered.keys() >= {"revised", "deleted"}
        assert "excluded" in collection.label({"id": "excluded", "label": 0}).moves.left
        before = {one["id"] for one in collection.predictions() if one["relevant"]}
    second = [{"id": "revised", "title": "stone"}, {"id": "deleted", "deleted": True}]
    file = write_jsonl(tmp_path / "in.jsonl", [*second, {"id": "new", "title": "apple pear"}])
    summary = said("run", file, "--dir", folder)
    assert "No article entered or left" in said("run", file, "--dir", folder)
    with Collection(folder) as collection:
        after = {one["id"] for one in collection.predictions() if one["relevant"]}
        assert not collection.changes("2999-01-01")
        with pytest.raises(LitsiftError, match="no date"):
            collection.changes("yesterday")
    assert f"Entered the relevant set: {len(after - before)} (1 new" in summary
    assert f"Left it: {len(before - after)}." in summary

    def lines(*arguments):
        return map(json.loads, litsift(*arguments, "--dir", folder).stdout.splitlines())

    causes = {one["id"]: one["cause"] for one in lines("changes", "--json")}
    assert causes.keys() == before ^ after
    assert causes.items() >= {"revised": "model", "deleted": "deleted", "new": "new"}.items()
    assert "It was deleted" in said("changes", "--dir", folder)
    assert {one["id"] for one in lines("export", "--changed", "left")} == before - after - {
        "deleted"
    }
    assert {one["id"] for one in lines("export", "--changed-since", "2020-01-01")} == after


def test_a_small_addition_moves_no_earlier_probability(tmp_path):
    articles, _ = orchard(3005)
    with Collection(tmp_path, write(tmp_path / "t.toml", draft_task("t", "apples"))) as collection:
        collection.add(articles[:3000])
        before = [one["probability"] for one in collection.predictions()]
        collection.add(articles[3000:])
        after = [one["probability"] for one in collection.predictions()]
    assert after[:3000] == pytest.approx(before, abs=1e-12)


def test_stopping_tells_of_an_update_and_gives_the_published_p_value(tmp_path):
    articles, labels = orchard(560)
    order = sorted(labels[:500], key=lambda one: int(one["id"]) % 7 - 9 * one["label"])[:320]
    with Collection(tmp_path, "review") as collection:
        collection.add(articles[:500])
        for start in range(0, 320, 40):
            collection.label(order[start : start + 40])
        test = collection.stopping()
        expected = calculate_h0([one["label"] for one in order], 500)
        assert test["published_p_value"] == pytest.approx(expected)
        assert "You may stop: you have very likely found" in said("stopping", "--dir", tmp_path)
        collection.add(articles[500:])
        test = collection.stopping()
        assert test["expected_remaining"] == pytest.approx(
            sum(one["label"] for one in labels[500:]), rel=0.5
        )
        assert 0 < test["expected_reading"] <= 60
    told = said("stopping", "--dir", tmp_path)
    assert told.startswith("Go on")
    assert "arrived since then (60)" in told
    assert "It does not apply here" in told
    listing = told.partition("To list them: litsift ")[2].split()[:5]
    listed = {
        json.loads(line)["id"] for line in litsift(*listing, "--dir", tmp_path).stdout.splitlines()
    }
    assert listed >= {one["id"] for one in articles[500:]}


def test_a_few_decisions_give_no_figures(tmp_path):
    articles, labels = orchard(40)
    with Collection(tmp_path, write(tmp_path / "t.toml", FRUIT_TASK)) as collection:
        collection.add(articles)
        collection.label(labels[:16])
        assert collection.evaluate()["samples"][1]["labels"]
    assert "AUC" not in said("evaluate", "--dir", tmp_path)


@pytest.mark.parametrize("other", ["threshold = 0.3", "method = 'majority'"])
def test_target_recall_replaces_a_built_in_threshold_but_not_ones_own(tmp_path, other):
    text = "extends = 'longcovid'\ntarget_recall = 0.9\n"
    assert load_task(write(tmp_path / "t.toml", text)).spec.max_threshold is None
    with pytest.raises(TaskError, match="target_recall"):
        load_task(write(tmp_path / "t.toml", text + other))


def test_a_real_search_is_not_all_relevant(data):
    topic = "Blood CEA levels for detecting recurrent colorectal cancer"
    result = first_run(data / "screening/clef_cd011134.jsonl.gz", topic)
    assert 0.05 < result["called relevant"] < 0.2
    assert 0.05 < result["mean probability"] < 0.2


@pytest.mark.usefixtures("data")
def test_long_covids_probabilities_add_up_in_any_order_and_after_known_examples():
    assert 0.67 < after_labels(0, 0)["the same, unlabelled"] < 1.5
    assert 0.67 < after_labels(40, 100)["the same, unlabelled"] < 2
    flips = order_flips()
    assert flips["flipped"] <= 0.05 * flips["relevant"]


def test_a_real_update_is_cut_to_its_recall(data):
    kept, left_to_read, _ = update(data / "screening/clef_cd011134.jsonl.gz", "CEA", seed=0)
    assert kept > 0.9
    assert left_to_read < 0.6


@pytest.mark.parametrize("labelled", [0, 1])
def test_with_few_relevant_articles_a_target_recall_keeps_everything(tmp_path, labelled):
    text = "target_recall = 0.95\n" + draft_task("t", "COVID vaccination")
    with Collection(tmp_path, write(tmp_path / "t.toml", text)) as collection:
        collection.add(EXAMPLES, {"id": "known", "title": "COVID"})
        collection.label([{"id": "known", "label": 1}] * labelled)
        assert all(one["relevant"] for one in collection.predictions())
