"""Duplicates and retractions. All articles here are invented."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from litsift import Collection, simulate
from tests.streams.runners import recount, shows
from tests.support import FRUIT_TASK, eventually, fruit_articles, write

TITLE = "Vitamin D3 in the apple, pear and plum: a field trial"
ABSTRACT = (
    "We grew forty trees on three slopes for six seasons, measured their fruit every week, and "
    "compared what each kind held at harvest with what remained after a winter in cold storage."
)
OTHER_ABSTRACT = (
    "Growers were asked by post which varieties they prefer, why prices matter to them, how far "
    "markets lie from their farms, and whether they expect any change over the coming decade."
)
FIRST = {"id": "a", "title": TITLE, "abstract": ABSTRACT, "doi": "10.1000/ab.1", "date": "2020"}
FIRST["authors"] = ["Author AB", "Other C"]
RETRACTED = {"publication_types": ["Journal Article", "Retracted Publication"]}


def canonical_ids(folder, records):
    with Collection(folder / "c", write(folder / "task.toml", FRUIT_TASK)) as collection:
        collection.add(records)
        return [one.get("duplicate_of") for one in collection.predictions()]


@pytest.mark.parametrize(
    "copy",
    [
        {"doi": "https://doi.org/10.1000/AB.1"},
        {"doi": "doi:10.1000/ab.1", "title": f"{TITLE} [in three parts]", "date": "2021"},
        {"title": TITLE.replace("D3", "D<sub>3</sub>") + ".", "abstract": f"AIM: {ABSTRACT}"},
        {"title": f"T262. {TITLE.upper()}", "authors": ["Author, A. B."]},
        {"title": TITLE, "date": "2020 Mar 3"},
        {"title": TITLE, "abstract": ABSTRACT[:150], "date": "2021"},
    ],
)
def test_one_article_from_two_sources_is_grouped(tmp_path, copy):
    assert canonical_ids(tmp_path, [FIRST, {"id": "b", **copy}]) == [None, "a"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"title": "Editorial", "date": "2020"}, {"title": "Editorial", "date": "2020"}),
        ({"title": "Reply", "authors": ["Author A"]}, {"title": "Reply", "authors": ["Author A"]}),
        ({"title": TITLE}, {"title": TITLE}),
        ({"title": TITLE, "date": "2020"}, {"id": 30000002, "title": TITLE, "date": "2020"}),
        (FIRST, FIRST | {"doi": "10.1000/ab.2"}),
        (FIRST, {"title": "Stone walls of the northern quarries", "doi": FIRST["doi"]}),
        (FIRST, {"title": TITLE, "date": "2020", "authors": ["Writer D"]}),
        (FIRST, FIRST | {"doi": "", "abstract": OTHER_ABSTRACT}),
        (FIRST, FIRST | {"doi": "", "date": "2023"}),
        (FIRST, FIRST | {"doi": "", "title": f"{TITLE}, part 2"}),
    ],
)
def test_different_articles_are_not_grouped(tmp_path, one, other):
    other_id = other["id"] if other.get("id", "a") != "a" else "b"
    assert canonical_ids(tmp_path, [one | {"id": 30000001}, other | {"id": other_id}]) == [
        None,
        None,
    ]


def test_a_group_is_counted_and_labelled_once_and_outlives_its_canonical_article(runner, tmp_path):
    runner.partition = 0
    others, second, third = fruit_articles(30), FIRST | {"id": "b"}, FIRST | {"id": "c"}
    runner.send([*others, FIRST, second])
    assert shows(runner, "b", duplicate_of="a")["title"] == TITLE
    assert runner.status()["sums"] == recount(tmp_path, [*others, FIRST])

    runner.label([{"id": "b", "label": 1}])
    shows(runner, "a", source="human", relevant=True)
    runner.label([{"id": "a", "label": 0, "note": "a field trial"}])
    runner.send([third])
    shows(runner, "c", duplicate_of="a", source="human", relevant=False, note="a field trial")

    runner.send([{"id": "a", "deleted": True}])
    # On Kafka, either may be taken in first.
    regrouped = [None, "b"], ["c", None]
    eventually(lambda: [runner.articles()[key].get("duplicate_of") for key in "bc"] in regrouped)
    for key in "bc":
        shows(runner, key, source="human", relevant=False)
    assert runner.status()["sums"] == recount(tmp_path, [*others, second])

    runner.send([third | {"title": "Stone walls of the northern quarries", "doi": "10.1000/c"}])
    assert "duplicate_of" not in shows(runner, "c", source="model")
    eventually(lambda: runner.status()["articles"] == 32)


def test_an_included_article_is_alerted_once_when_it_is_retracted(runner):
    articles = [{"id": "in", "title": "apple pear plum"}, {"id": "out", "title": "stone"}]
    runner.send([*fruit_articles(200), *articles, {"id": "chosen", "title": "stone"}])
    runner.label([{"id": "chosen", "label": 1}])
    for title in ("", " again"):
        changed = [*articles, {"id": "chosen", "title": "stone"}]
        runner.send([one | RETRACTED | {"title": one["title"] + title} for one in changed])
    shows(runner, "out", retracted=True, revision=3)
    alerts = [alert for alert in runner.alerts() if alert["kind"] == "retracted"]
    assert sorted(alert["id"] for alert in alerts) == ["chosen", "in"]
    assert runner.status()["alerts"] == len(runner.alerts()) - 2


def test_a_duplicate_is_never_alerted_and_is_replayed_with_its_canonical_article(tmp_path):
    copies = [FIRST | {"id": f"copy-{n}", "title": "apple stone", "label": 1} for n in range(20)]
    others = [one | {"label": 0} for one in fruit_articles(5)]
    task = write(tmp_path / "task.toml", FRUIT_TASK)
    with Collection(tmp_path / "c", task) as collection:
        summary = collection.add(copies, others)
        assert summary.duplicates == collection.status()["duplicates"] == 19
    assert [one["id"] for one in summary.alerts if one["id"].startswith("copy")] == ["copy-0"]
    order = simulate(copies, others, task=task, start=["3"], batch=1).order
    assert len(order) == len(set(order)) == 25
    assert set(order[order.index("copy-0") :][:20]) == {one["id"] for one in copies}


@given(
    st.lists(
        st.lists(st.tuples(st.sampled_from("abcde"), st.sampled_from([None, 1, 2])), max_size=4),
        max_size=6,
    )
)
def test_each_doi_has_one_counted_article_after_any_history(batches):
    with tempfile.TemporaryDirectory() as name:
        task = write(Path(name, "task.toml"), FRUIT_TASK)
        with Collection(Path(name, "c"), task) as collection:
            collection.add([])
            for batch in batches:
                collection.add(
                    {"id": key, "doi": f"10.1000/{doi}", "deleted": not doi} for key, doi in batch
                )
            held = {one["id"]: one for one in collection.predictions()}
            assert collection.status()["articles"] == len({one["doi"] for one in held.values()})
    for one in held.values():
        canonical = held[one.get("duplicate_of", one["id"])]
        assert canonical["doi"] == one["doi"]
        assert "duplicate_of" not in canonical
