"""Labels, a model and the files beside a collection open as commit 345b06a wrote them."""

from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from lfs.hashing import id_hashes
from lfs.models.neural import read_receipt
from litsift import Collection
from litsift.pubmed.cursor import load_cursor
from tests.litsift.review.reviewing import Server
from tests.streams.stored import restore_file, restore_prefix
from tests.support import FRUIT_TASK, eventually, fruit_articles, read_jsonl, write

FIXTURES = Path(__file__).with_name("format2")
EXPORTED = read_jsonl(FIXTURES / "export.jsonl")


@pytest.fixture
def task(tmp_path):
    return write(tmp_path / "fruit.toml", f'{FRUIT_TASK}[lfs.text]\nlearn = "labels"\n')


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "collection").mkdir()
    for name in ("collection", "review"):
        restore_file(FIXTURES / f"{name}.sql", folder)
    return folder


def test_a_collection_keeps_its_predictions_labels_and_classifiers(folder, task):
    with Collection(folder, task) as collection:
        assert list(collection.decisions()) == read_jsonl(FIXTURES / "decisions.jsonl")
        for old, new in zip(EXPORTED, collection.predictions(), strict=True):
            assert new["probability"] == pytest.approx(old["probability"])
            assert all(new[key] == old[key] for key in ("id", "votes", "source", "abstract"))
        (again,) = collection.classify(fruit_articles(40)[35])
        assert again["votes"] == EXPORTED[35]["votes"]
        assert again["votes"]["text_1"] not in (None, 0.5)
        assert collection.add({"id": "35", "title": "Thin"}).revised == 1


def test_the_review_pages_session_store(folder):
    with closing(Server(folder)) as server:
        assert server.post("visit", reviewer="B")["double_screening"]
        assert server.get("article", id="30", reviewer="B")["own_note"] == "An invented note."
        assert server.post("undo", reviewer="B")["id"] == "0"


def test_a_prefix_keeps_its_model_and_decisions(served, task):
    restore_prefix(FIXTURES / "redis.json", served)
    served.start(task, "votes", "aggregate")
    served.send([{"id": "3", "title": "Revised", "abstract": "an apple"}, {"id": "new"}])
    revised = eventually(lambda: served.predictions().get("3"))
    assert (revised["revision"], revised["model"]) == (2, 2)
    assert revised["label"] == EXPORTED[3]["label"]
    assert revised["votes"]["text_1"] is not None
    assert served.drained()["articles"] == 42


def test_an_exported_ris_file(tmp_path, task):
    with Collection(tmp_path / "new", task) as collection:
        collection.add(FIXTURES / "export.ris")
        collection.label(FIXTURES / "export.ris")
        held = {one["id"]: one["label"] for one in collection.predictions()}
    assert held == {one["id"]: 1 for one in EXPORTED if one.get("label")} != {}


def test_a_fine_tuned_models_receipt():
    assert read_receipt(FIXTURES).trained == sorted(id_hashes(["1", "2"]).tolist())


def test_a_pubmed_cursor():
    cursor = load_cursor(FIXTURES / "cursor.json", "apple")
    assert (cursor.arrived_through, len(cursor.recent)) == (date(2025, 3, 10), 3)
