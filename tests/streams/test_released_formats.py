"""What releases stored opens whole. Release 0.1.0 wrote the files in format1/."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from labelmodel import LabelModel
from lfs import Article, Voter
from litsift import Collection, LitsiftError, load_task
from litsift.served import dead_letters
from litsift.upkeep import verify
from tests.streams.runners import recount
from tests.streams.stored import restore_file, restore_prefix
from tests.support import FRUIT_TASK, eventually, fruit_articles, read_jsonl, write

FIXTURES = Path(__file__).with_name("format1")


@pytest.fixture
def task(tmp_path):
    return write(tmp_path / "fruit.toml", FRUIT_TASK)


@pytest.fixture
def folder(tmp_path):
    restore_file(FIXTURES / "collection.sql", tmp_path)
    return tmp_path


def rounded(record):
    """A float's last digit varies with the processor and with numpy."""
    return json.loads(json.dumps(record), parse_float=lambda text: round(float(text), 12))


def test_a_collection(folder, task):
    with Collection(folder) as collection:
        for name, now in (("export", collection.predictions()), ("alerts", collection.alerts())):
            for old, new in zip(read_jsonl(FIXTURES / f"{name}.jsonl"), now, strict=True):
                assert rounded({key: new[key] for key in old}) == rounded(old)
        collection.label({"id": "second", "label": 0})
        assert collection.add(fruit_articles(60)[2:]).unchanged == 58
        held = {one["id"]: one for one in collection.predictions()}
        assert (held["second"]["duplicate_of"], held["first"]["label"]) == ("first", 0)
        texts = [
            {key: one.get(key) for key in ("id", "title", "abstract", "doi")}
            for one in held.values()
        ]
        assert collection.status()["sums"] == recount(folder, texts)


def test_a_collection_from_a_later_release_is_refused_and_left_alone(folder):
    with closing(sqlite3.connect(folder / "collection.sqlite")) as file:
        file.execute("PRAGMA user_version = 99")
    before = (folder / "collection.sqlite").read_bytes()
    with pytest.raises(LitsiftError, match="format 99"):
        Collection(folder)
    assert (folder / "collection.sqlite").read_bytes() == before


def test_a_prefix_in_redis(served, task, tmp_path):
    restore_prefix(FIXTURES / "redis.json", served)
    articles = fruit_articles(60)
    assert served.status()["sums"] == recount(tmp_path, articles)
    served.start(task)
    revised = {"id": "1", "title": "Revised", "abstract": "plum", "revision": 5}
    served.send([*articles[30:], revised])
    served.send([{"id": "2", "label": 1}], "labels")
    eventually(lambda: served.predictions().get("2", {}).get("source") == "human")
    assert served.drained()["sums"] == recount(tmp_path, [*articles, revised])


def test_a_task_file():
    task = load_task(FIXTURES / "task.toml")
    votes = Voter(task).vote([Article("1", "A randomised trial", "We saw 40 patients, not rats.")])
    assert (task.spec.name, votes.tolist()) == ("trials", [[1, 1, 0.5, 0.5]])


def test_rejections(served, task):
    stored = (FIXTURES / "rejects.jsonl").read_bytes().splitlines()
    served.start(task, "curator")
    served.send(stored, "dead-letters", partition=0)
    for line, letter in zip(stored, dead_letters(served.prefix), strict=True):
        assert json.loads(line).items() - letter.items() == {("format", 1)}


def test_a_saved_label_model():
    model = LabelModel.load(FIXTURES / "label_model.json")
    assert model.predict_proba([[1, 1, 0, 0.5]])[0, 1] == pytest.approx(0.8824748)


def test_a_collection_of_format_3_keeps_its_verdicts_until_it_is_calibrated(tmp_path):
    """Commit 280d85e wrote it: 50 articles, their decisions, and then an update of ten."""
    fixtures = FIXTURES.with_name("format3")
    restore_file(fixtures / "collection.sql", tmp_path)
    before = {one["id"]: one for one in read_jsonl(fixtures / "export.jsonl")}
    edited = "target_recall = 0.999\n" + (fixtures / "task.toml").read_text()
    with Collection(tmp_path, write(tmp_path / "edited.toml", edited)) as collection:
        for new in collection.predictions():
            old = before[new["id"]]
            assert {key: new[key] for key in old} == pytest.approx(old)
        assert not collection.changes()
        test = collection.stopping()
        assert (test["may_stop"], test["arrived_later"]) == (False, 10)
        collection.add([])
        flipped = {
            one["id"]
            for one in collection.predictions()
            if one["relevant"] != before[one["id"]]["relevant"]
        }
        assert {one["id"] for one in collection.changes()} == flipped != set()
        assert "50 decisions" in collection.status()["criteria"]["hints"]["verdicts"]


def test_a_decision_that_overrode_another_reviewers_stays_after_an_upgrade(tmp_path):
    restore_file(FIXTURES.with_name("format4") / "collection.sql", tmp_path)
    rows = [("A", 1), ("B", 0)]
    with closing(sqlite3.connect(tmp_path / "collection.sqlite")) as file, file:
        for time, (reviewer, label) in enumerate(rows, 2**41):
            given = json.dumps({"id": "abstract", "label": label, "reviewer": reviewer}).encode()
            file.execute("INSERT INTO labels VALUES (NULL, 'abstract', ?, '', ?)", (time, given))
    with Collection(tmp_path) as collection:
        record = next(collection.predictions())
    assert (record["label"], "conflict" in record, verify(tmp_path)) == (0, False, [])
    assert [(one["reviewer"], one["label"]) for one in record["opinions"]] == rows
