"""Agreement with NCBI's Long Covid collection, with no labels."""

import pytest

from benchmarks.long_covid import agreement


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
