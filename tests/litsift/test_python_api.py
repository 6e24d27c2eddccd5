import math

import pytest

from lfs import Voter, load_task
from lfs.tasks.spec import MATCHING_VERSION
from litsift import ABSTAIN, RELEVANT, Article, Collection, LitsiftError, labeling_function
from tests.support import FRUIT_TASK, fruit_articles, write, write_jsonl


@pytest.fixture
def task(tmp_path):
    return write(tmp_path / "fruit.toml", FRUIT_TASK)


@labeling_function(weight=4)
def from_orchard(article):
    return RELEVANT if article.extra["place"] == "orchard" else ABSTAIN


def test_takes_dicts_articles_and_generators(tmp_path, task):
    with Collection(tmp_path / "c", task) as collection:
        summary = collection.add(
            {"id": 1, "title": "apple", "abstract": math.nan},
            Article("2", "pear", extra={"mine": 1}),
            (record for record in [{"id": 3}, {"title": "no id"}, {"id": 4, "x": object()}]),
        )
        assert (summary.new, summary.rejected) == (3, 2)
        assert [rejection.place for rejection in summary.rejections] == ["record 2", "record 3"]
        for prediction in collection.predictions():
            assert collection.explain(prediction["id"]).prediction.items() <= prediction.items()


def test_takes_files_alone_or_in_an_iterable(tmp_path, task):
    for number in range(3):
        write_jsonl(tmp_path / f"{number}.jsonl", [{"id": number}])
    with Collection(tmp_path / "c", task) as collection:
        assert collection.add(str(tmp_path / "0.jsonl"), tmp_path.glob("[12].jsonl")).new == 3


def test_a_field_that_only_resembles_ours_is_kept_apart(tmp_path, task):
    theirs = {"Keywords": "a; b", "Revision": "2nd", "Deleted": True, "TITLE": "X"}
    with Collection(tmp_path / "c", task) as collection:
        collection.add({"id": 1, "title": "apple"} | theirs)
        (article,) = collection.predictions()
    assert (article["title"], article["extra"]) == ("apple", theirs)


def test_a_python_lf_votes_and_its_failures_are_reported(tmp_path, task):
    with Collection(tmp_path / "c", task, lfs=[from_orchard]) as collection:
        summary = collection.add([{"id": 1, "place": "orchard"}, {"id": 2, "title": "apple"}])
        votes = [one["votes"]["from_orchard"] for one in collection.predictions()]
    assert votes == [1, None]
    assert summary.lf_failures["from_orchard"].articles == 1
    with Collection(tmp_path / "c") as reopened:
        assert reopened.explain(1).reasons[0].lf == "from_orchard"
        with pytest.raises(LitsiftError, match="from_orchard is not at hand"):
            reopened.add({"id": 3})


def test_predictions_do_not_depend_on_how_the_articles_came(tmp_path, task):
    articles = fruit_articles(600)
    with Collection(tmp_path / "a", task) as at_once, Collection(tmp_path / "b", task) as piecemeal:
        at_once.add(articles)
        for start in (400, 0, 200):
            piecemeal.add(articles[start : start + 200])
        first, second = (
            {one["id"]: one["probability"] for one in collection.predictions()}
            for collection in (at_once, piecemeal)
        )
    assert first == second


def test_alerts_are_the_most_uncertain_articles(tmp_path, task):
    with Collection(tmp_path / "c", task) as collection:
        alerts = collection.add(fruit_articles(5000)).alerts
        by_id = {
            one["id"]: one["uncertainty"] for one in collection.predictions() if one["evidence"]
        }
    chosen = [by_id[alert["id"]] for alert in alerts if alert["kind"] == "uncertain"]
    for alert in alerts:
        by_id.pop(alert["id"], None)
    assert len(alerts) == 97
    assert 60 < len(chosen) < 90
    assert min(chosen) >= max(by_id.values())


def test_a_label_column_is_kept_but_never_used(tmp_path, task):
    articles = fruit_articles(100)
    with Collection(tmp_path / "c", task) as collection:
        collection.add(articles)
        before = [one["probability"] for one in collection.predictions()]
        assert collection.add([one | {"label": 1} for one in articles]).unchanged == 100
        assert [one["probability"] for one in collection.predictions()] == before
        assert next(collection.predictions())["extra"] == {"label": 1}


def test_an_article_is_relevant_when_every_criterion_is_met(tmp_path):
    text = "prevalence = 0.3\n" + "".join(
        f"[criteria.{word}]\n[lfs.{word}]\nwords = '{word}'\nweight = 4\ncriterion = '{word}'\n"
        for word in ("apple", "pear")
    )
    with Collection(tmp_path / "c", write(tmp_path / "two.toml", text)) as collection:
        collection.add([{"id": 1, "title": "apple pear"}, {"id": 2, "title": "apple"}])
        both, one = collection.predictions()
    assert (both["relevant"], one["relevant"]) == (True, False)
    assert {name: part["met"] for name, part in one["criteria"].items()} == {
        "apple": True,
        "pear": False,
    }


def test_a_collection_works_on_when_its_task_file_is_gone(tmp_path, task):
    Collection(tmp_path / "c", task).add({"id": 1})
    task.unlink()
    with Collection(tmp_path / "c") as collection:
        model = collection.status()["model"]
        collection.add([])
        assert collection.status()["model"] == model
        collection.add({"id": 2, "title": "apple"})
        assert collection.explain(2).prediction["votes"]["apple"] == 1


def test_a_release_that_matches_text_differently_votes_again(tmp_path, task, monkeypatch):
    articles = [{"id": 1, "title": "pomme"}, {"id": 2, "title": "pear"}]
    with Collection(tmp_path / "c", task) as collection:
        collection.add(articles)
    # Stands in for a later release, in which the same task file finds another word.
    later = FRUIT_TASK.replace('"apple*"', '"apple*", "pomme"')
    monkeypatch.setattr("streams.state.task_version.MATCHING_VERSION", MATCHING_VERSION + 1)
    monkeypatch.setattr(
        "litsift.api.collection.Voter",
        lambda _: Voter(load_task(write(tmp_path / "later.toml", later))),
    )
    with Collection(tmp_path / "c") as collection, Collection(tmp_path / "new", task) as new:
        model = collection.status()["model"]
        collection.add([])
        new.add(articles)
        assert next(collection.predictions())["votes"]["apple"] == 1
        assert collection.status()["sums"] == new.status()["sums"]
        assert collection.status()["model"] > model
