"""The ranking's file follows the collection, and outlives faults. All articles are invented."""

import multiprocessing
import random
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest

from litsift import Collection
from litsift.api import ordering
from litsift.defaults import Strategy
from litsift.review.ranking.scoring import RankingWriter
from litsift.review.schemas import (
    Blinded,
    Decision,
    NextRequest,
    OneArticle,
    Search,
    Settings,
    Skip,
    Undo,
    Visit,
)
from litsift.review.service import Review
from streams.records.label import Label
from streams.runners.embedded import EmbeddedRunner
from streams.storage.sqlite.archive import Archive
from tests.litsift.review.reviewing import NO_AUDITS, collect
from tests.streams.stored import restore_file
from tests.support import LEARNING_TASK, ROOT, eventually, fruit_articles, orchard


@pytest.fixture
def opened():
    """Opens the service. Unless it is started, no job runs, and the test updates the ranking."""
    with ExitStack() as stack:
        yield lambda directory: stack.enter_context(closing(Review(directory)))


def update_ranking(directory):
    with (
        closing(Archive(directory, create=False)) as archive,
        closing(RankingWriter(directory, archive)) as ranking,
    ):
        return ranking.update()


def listed(review, **filters):
    return [row.id for row in review.search(Search(limit=200, **filters)).articles]


def indexed(review):
    eventually(lambda: not review.visit(Visit()).unindexed)
    return review


def test_only_what_has_changed_is_scored_again(tmp_path):
    articles, labels = orchard(1000)
    directory = collect(tmp_path, articles, LEARNING_TASK)
    assert [update_ranking(directory) for _ in range(2)] == [1000, 0]
    with closing(Archive(directory, create=False)) as archive:
        EmbeddedRunner(archive, None).label([Label("0", labels[0]["label"])], ["a test"])
    assert update_ranking(directory) == 1
    with Collection(directory) as collection:
        collection.label(labels[:40])
        assert update_ranking(directory) == 1000
        collection.add(fruit_articles(3, first_id=5000))
        assert update_ranking(directory) == 3


def test_after_any_changes_the_orders_and_lists_are_the_collections(tmp_path, opened):
    chance, (articles, _) = random.Random(0), orchard(60)
    articles = [one | {"doi": f"10.1234/{one['id']}"} for one in articles]
    directory = collect(tmp_path, articles[:40], LEARNING_TASK + NO_AUDITS)
    review = opened(directory)
    with Collection(directory) as collection, closing(Archive(directory, create=False)) as archive:
        for step in range(25):
            one = chance.choice(articles)
            if chance.random() < 0.4:
                collection.label({"id": one["id"], "label": chance.choice([0, 1, "retract"])})
            else:
                changes = [{}, {"abstract": f"{one['abstract']} plum {step}"}, {"deleted": True}]
                collection.add(one | chance.choice([*changes, {"id": f"copy {step}"}]))
            update_ranking(directory)

            records = {r["id"]: r for r in collection.predictions() if "duplicate_of" not in r}
            assert set(listed(review, show="relevant")) == {
                key for key, record in records.items() if record["relevant"]
            }
            decided = {key for key, record in records.items() if "label" in record}
            assert set(listed(review, show="decided")) == decided
            overview = review.visit(Visit())
            assert (overview.articles, overview.left) == (
                len(records),
                len(records.keys() - decided),
            )
            with archive.reading():
                scorer = archive.scorer()
                scores = scorer.score_states(
                    archive.states(ids := list(records), scorer.task_version)
                )
            by_score = [records[key]["probability"] for key in listed(review)]
            assert by_score == pytest.approx(sorted(scores.probability, reverse=True))
            for strategy in Strategy:
                preferences = ordering.preference(scores, strategy).round(9)
                order = ordering.ranked(ordering.shuffled(ids), preferences)
                expected = next(key for key in np.array(ids)[order] if key not in decided)
                assert review.next_article(NextRequest(strategy=strategy)).article.id == expected


@pytest.mark.parametrize("sort", ["score", "published"])
def test_articles_that_await_a_second_opinion_are_listed_last(tmp_path, opened, sort):
    update_ranking(directory := collect(tmp_path, fruit_articles(20)))
    review = opened(directory)
    before = listed(review, sort=sort)
    review.workflow.configure(Settings(double_screening=True))
    review.decide([Decision(id=key, label=1, reviewer="a") for key in before[:6]])
    assert listed(review, sort=sort, reviewer="a") == before
    pages = [
        review.search(Search(sort=sort, reviewer="b", offset=n, limit=4)) for n in range(0, 24, 4)
    ]
    rows = [row for page in pages for row in page.articles]
    awaiting = [before[row] for row in ordering.shuffled(before[:6])]
    assert [row.id for row in rows] == before[6:] + awaiting
    assert {(row.probability, row.decision) for row in rows[14:]} == {(None, None)}
    assert {page.total for page in pages} == {20}


def test_a_text_that_arrives_after_its_score_is_indexed(tmp_path, opened):
    directory = collect(tmp_path, [{"id": "a", "title": "Quinces"}])
    put = "UPDATE articles SET version = ?, body = ?"
    with closing(
        sqlite3.connect(directory / "collection.sqlite", timeout=60, isolation_level=None)
    ) as file:
        earlier = file.execute("SELECT version, body FROM articles").fetchone()
        with Collection(directory) as collection:
            collection.add({"id": "a", "title": "Medlars"})
        later = file.execute("SELECT version, body FROM articles").fetchone()
        file.execute(put, earlier)
        (review := opened(directory)).start()
        assert listed(indexed(review), text="quince") == ["a"]
        file.execute(put, later)
    eventually(lambda: listed(review, text="medlar"))
    assert listed(review, text="quince") == []


def test_killed_workers_start_again(tmp_path, opened):
    others = set(multiprocessing.active_children())
    (review := opened(collect(tmp_path, fruit_articles(20)))).start()
    indexed(review)
    workers = set(multiprocessing.active_children()) - others
    assert len(workers) == 2
    for worker in workers:
        worker.kill()
    assert review.decide([Decision(id="0", label=1)]).recorded == 1
    eventually(lambda: "will start again" in review.visit(Visit()).problem)
    with Collection(tmp_path / "collection") as collection:
        collection.add({"id": "new", "title": "Quinces"})
    eventually(lambda: listed(review, text="quince") and not review.visit(Visit()).problem)
    assert review.progress(Blinded()).curve == [(0, 0), (1, 1)]


def test_a_new_collection_in_the_folder_gets_a_new_index(tmp_path, opened):
    directory = collect(tmp_path, [{"id": "a", "title": "Quinces"}, {"id": "b", "title": "Figs"}])
    (review := opened(directory)).start()
    indexed(review).close()
    for path in directory.glob("collection.sqlite*"):
        path.unlink()
    (review := opened(collect(tmp_path, [{"id": "b", "title": "Medlars"}]))).start()
    assert [listed(indexed(review), text=word) for word in ("fig", "medlar")] == [[], ["b"]]


def test_files_of_format_1_open_whole(tmp_path, opened):
    restore_file(ROOT / "tests/streams/format3/collection.sql", tmp_path)
    for dump in Path(__file__).with_name("format1").glob("*.sql"):
        restore_file(dump, tmp_path)
    review = opened(tmp_path)
    assert update_ranking(tmp_path) == 60
    # No job has run, so these words are those that were stored.
    assert sorted(map(int, listed(review, text="plum"))) == [2, 9, 16, 21, 28, 33, 48, 52, 54]
    overview = review.visit(Visit(reviewer="A"))
    assert (overview.decided, overview.unindexed, overview.double_screening) == (50, 0, True)
    assert listed(review, show="skipped", reviewer="A") == ["59"]
    assert review.article(OneArticle(id="59", reviewer="A")).own_note == "An invented note."
    assert review.undo(Undo(reviewer="A")).id == "59"
    review.skip(Skip(id="59", reviewer="A"))
    assert review.next_article(NextRequest(reviewer="A")).skipped == 1
