"""Agreement with NCBI's Long Covid collection, with no labels."""

import random

import pytest

from benchmarks.long_covid import agreement
from litsift import Collection
from tests.support import read_jsonl


def test_the_main_benchmark(data):
    result = agreement(data / "longcovid/pubmed_2021.jsonl.gz")
    assert result["auc"] >= 0.86
    assert result["query recall"] == pytest.approx(0.13, abs=0.01)
    assert result["recall"] >= 3 * result["query recall"]
    assert result["precision"] >= 0.35


def test_a_collection_of_search_hits_is_mostly_relevant(data):
    assert agreement(data / "longcovid/keyword_hits.jsonl.gz")["recall"] >= 0.85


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
