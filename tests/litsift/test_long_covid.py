"""Agreement with NCBI's Long Covid collection, with no labels."""

import random

import pytest

from benchmarks.long_covid import agreement, frozen
from litsift import Collection, simulate
from tests.support import read_jsonl


def test_the_main_benchmark(data):
    result = agreement(data / "longcovid/pubmed_2021.jsonl.gz")
    assert result["AUC"].value >= 0.94
    assert result["average precision"].value >= 0.46
    assert result["query recall"] == pytest.approx(0.13, abs=0.01)
    assert result["recall"].value >= 0.5
    assert result["precision"].value >= 0.38


def test_a_frozen_model_keeps_its_recall_on_other_articles(data):
    assert next(frozen(data / "longcovid"))["recall"].value >= 0.8


def test_reading_a_twentieth_finds_most(data):
    run = simulate(data / "longcovid/pubmed_2021.jsonl.gz", task="longcovid", limit=260)
    assert run.recall_after(0.05) >= 0.75


def test_a_collection_of_search_hits_is_mostly_relevant(data):
    assert agreement(data / "longcovid/keyword_hits.jsonl.gz")["recall"].value >= 0.85


def test_a_collection_on_another_topic_is_mostly_not(data):
    assert agreement(data / "longcovid/transmission.jsonl.gz")["flagged"] < 0.015


@pytest.mark.parametrize(
    ("relevant", "others"), [(30, 0), (200, 0), (300, 2700), (900, 2100), (1500, 1500)]
)
def test_recall_holds_whatever_the_size_and_mix(data, tmp_path, relevant, others):
    hits = [one for one in read_jsonl(data / "longcovid/keyword_hits.jsonl.gz") if one["label"]]
    rest = [one for one in read_jsonl(data / "longcovid/pubmed_2021.jsonl.gz") if not one["label"]]
    chance = random.Random(0)
    with Collection(tmp_path, "longcovid") as collection:
        collection.add(chance.sample(hits, relevant), chance.sample(rest, others))
        flagged = [one["relevant"] for one in collection.predictions()]
    assert sum(flagged[:relevant]) >= 0.85 * relevant
    assert sum(flagged[relevant:]) <= 0.05 * others
