"""A job that is large enough for the helper process. All articles are invented."""

import os
import resource
import sqlite3
from contextlib import closing

import psutil
import pytest

from litsift import Collection
from litsift.review.background_jobs.jobs import Train, UpdateRanking, Workspace
from streams.errors import LitsiftError
from streams.records.label import Label
from streams.runners.helper import Helper
from tests.support import FRUIT_TASK, LEARNING_TASK, orchard, write

COUNT = 32_000
ARTICLES, LABELS = orchard(COUNT)
# A partial update and a duplicate that fills a gap, whose merged texts the helper never sees.
ARTICLES += [{"id": ARTICLES[-1]["id"], "title": "stone"}]
ARTICLES += [{"id": "bare", "doi": "10.1/x", "title": "One and the same title"}]
ARTICLES += [ARTICLES[-1] | {"id": "full", "abstract": "apple pear"}]


def collected(folder, articles):
    with Collection(folder, write(folder / "fruit.toml", LEARNING_TASK)) as collection:
        collection.add(articles)
        collection.label(LABELS[:200])
        kept = ("id", "votes", "probability", "relevant")
        return [[one[key] for key in kept] for one in collection.predictions()]


def helpers():
    children = psutil.Process().children()
    # Earlier tests leave ended children, whose command lines cannot be read.
    commands = {one: one.as_dict(["cmdline"])["cmdline"] or () for one in children}
    return [one for one in children if "streams.runners.helper" in commands[one]]


@pytest.fixture
def cores(monkeypatch):
    return lambda count: monkeypatch.setattr(os, "process_cpu_count", lambda: count)


def test_the_result_is_the_same_without_a_helper_and_if_it_dies(tmp_path_factory, cores):
    def killing():
        for number, article in enumerate(ARTICLES):
            if number == COUNT // 2:
                (helper,) = helpers()
                helper.kill()
            yield article

    cores(1)
    alone = collected(tmp_path_factory.mktemp("alone"), ARTICLES)
    cores(2)
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_nvcsw
    assert collected(tmp_path_factory.mktemp("helped"), ARTICLES) == alone
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_nvcsw > before
    assert collected(tmp_path_factory.mktemp("killed"), killing()) == alone
    assert not helpers()


def test_a_source_that_fails_keeps_its_whole_batches(tmp_path, cores):
    def failing():
        yield from ARTICLES[:14_500]
        raise LitsiftError("the source has failed")

    cores(2)
    with Collection(tmp_path, write(tmp_path / "fruit.toml", LEARNING_TASK)) as collection:
        with pytest.raises(LitsiftError, match="has failed"):
            collection.add(failing())
        assert collection.status()["articles"] == 14_000
    assert not helpers()


def test_a_report_shows_one_moment_with_a_helper_and_without(tmp_path, cores, monkeypatch):
    def reported():
        return collection.report(tmp_path / "report.html", names="apple").sections

    def submit_after_decisions(*arguments):
        with Collection(tmp_path) as other:
            other.label({"id": one["id"], "label": 0} for one in ARTICLES[:500])
        return submit(*arguments)

    submit = Helper.submit
    with Collection(tmp_path, write(tmp_path / "fruit.toml", FRUIT_TASK)) as collection:
        collection.add(ARTICLES[:10_500])
        cores(1)
        alone = reported()
        cores(2)
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_nvcsw
        assert reported() == alone
        assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_nvcsw > before
        monkeypatch.setattr(Helper, "submit", submit_after_decisions)
        assert reported() == alone
        assert collection.status()["labels"] == 500


def test_the_page_ranks_the_next_articles_before_all_others(tmp_path, monkeypatch):
    with Collection(tmp_path, write(tmp_path / "fruit.toml", LEARNING_TASK)) as collection:
        collection.add(ARTICLES[:22_000])
        collection.label(LABELS[:100])
        space = Workspace(tmp_path)
        UpdateRanking().run(space)
    labels = [Label(one["id"], one["label"]) for one in LABELS[100:300]]
    space.recorder.record(labels)
    runner, seen = space.recorder.runner(), []
    backfill = runner.backfill_once

    def watched(*arguments):
        with closing(sqlite3.connect(space.ranking.path)) as file:
            query = "SELECT id, probability FROM ranking ORDER BY probability DESC LIMIT 500"
            seen.append((space.ranking.status().learned, dict(file.execute(query))))
        return backfill(*arguments)

    monkeypatch.setattr(runner, "backfill_once", watched)
    Train().run(space)
    with Collection(tmp_path) as collection:
        final = {one["id"]: one["probability"] for one in collection.predictions()}
    learned, leading = seen[0]
    assert learned
    assert leading == pytest.approx({key: final[key] for key in leading})
