"""The neural and semantic extras, on small public models and invented articles."""

import signal
import sys

import pytest

from litsift import Collection, LitsiftError, TaskError, finetune, simulate
from tests.streams.runners import Embedded, OnKafka, shows
from tests.streams.trial import FAULTY
from tests.support import FRUIT_TASK, eventually, litsift, orchard, write

ENCODER = "google/bert_uncased_L-2_H-128_A-2"
ZERO_SHOT = f"""{FRUIT_TASK}
[lfs.about_food]
hypothesis = "This is about food."
contrary = "This is about machines."
model = "cross-encoder/nli-MiniLM2-L6-H768"
"""


@pytest.fixture(autouse=True)
def empty_cache_and_one_thread(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr("lfs.models.extras.platformdirs.user_cache_path", lambda *_, **__: tmp_path)


@pytest.mark.parametrize("on_kafka", [False, True])
def test_a_hypothesis_votes_after_the_rules_and_again_on_a_revision(request, tmp_path, on_kafka):
    runner = OnKafka(request.getfixturevalue("served")) if on_kafka else Embedded(tmp_path)
    runner.start(write(tmp_path / "task.toml", ZERO_SHOT))

    def vote(revision):
        return eventually(lambda: shows(runner, "x", revision=revision)["votes"]["about_food"])

    runner.send([{"id": "x", "title": "We baked bread and ate it with cheese."}, {"id": "empty"}])
    assert vote(1) > 0.7
    runner.send([{"id": "x", "title": "We repaired the engine of a steam machine."}])
    assert vote(2) < 0.3
    assert runner.articles()["empty"]["votes"]["about_food"] == 0.5


def test_another_slow_worker_takes_over_what_a_killed_one_had_claimed(served, tmp_path):
    task = write(tmp_path / "task.toml", ZERO_SHOT)
    (tmp_path / "kill voting-slowly").touch()
    served.start(task, "votes", "aggregate")
    served.send([{"id": "x", "title": "We baked bread and ate it with cheese."}])
    assert served.start(task, "slow", command=FAULTY, wait=False).wait(90) == -signal.SIGKILL
    served.start(task, "slow")
    assert eventually(lambda: served.predictions()["x"]["votes"]["about_food"]) > 0.7


def test_a_fine_tuned_model_votes_but_not_on_what_it_was_trained_on(tmp_path):
    articles, labels = orchard(160)
    folder, task = tmp_path / "c", write(tmp_path / "task.toml", FRUIT_TASK)
    with Collection(folder, task) as collection:
        collection.add(articles)
        with pytest.raises(LitsiftError, match="nothing to learn"):
            finetune(folder, tmp_path / "model", model=ENCODER)
        collection.label(labels[:120])
    finetune(folder, tmp_path / "model", model=ENCODER, epochs=40)
    with Collection(folder, write(task, f"{FRUIT_TASK}[lfs.tuned]\nmodel = 'model'")) as collection:
        collection.add([])
        votes = [one["votes"]["tuned"] for one in collection.predictions()]
        trained = collection.status()["trained_on"]["labels"]
    assert votes[:120].count(0.5) == trained < 120
    by_class = [
        [v for v, one in zip(votes[120:], labels[120:], strict=True) if one["label"] == label]
        for label in (0, 1)
    ]
    assert max(by_class[0]) < min(by_class[1])


def test_embeddings_find_what_shares_no_word(tmp_path, monkeypatch):
    fruit = ["Apples", "Bananas", "Cherries", "Mangoes", "Peaches", "Grapes", "Melons", "Pears"]
    tools = ["Hammers", "Wrenches", "Drills", "Chisels", "Pliers", "Saws", "Lathes", "Screwdrivers"]
    records = [{"id": word, "title": word, "label": int(word in fruit)} for word in fruit + tools]
    options = {"start": ["Apples", "Bananas", "Hammers", "Drills"], "batch": 1}
    assert (
        simulate(records, **options, semantic=True).loss < 0.05 < simulate(records, **options).loss
    )
    monkeypatch.setattr("lfs.models.embeddings._embed", lambda _: pytest.fail("embedded twice"))
    assert simulate(records, **options, semantic=True).loss < 0.05


def test_a_missing_extra_gives_the_install_command(tmp_path):
    hide = "import sys; sys.modules['torch'] = sys.modules['onnxruntime'] = None"
    command = [sys.executable, "-c", f"{hide}; from litsift.cli import main; main()"]
    file = write(tmp_path / "in.jsonl", '{"id": 1, "title": "apple", "label": 1}')
    for extra, arguments in {
        "neural": ("run", file, "--task", "biosift-zero-shot", "--dir", tmp_path / "c"),
        "semantic": ("simulate", file, "--semantic"),
    }.items():
        assert f"pip install '.[{extra}]'" in litsift(*arguments, command=command, status=2).stderr


def test_a_folder_that_holds_no_model_is_one_line(tmp_path):
    task = write(tmp_path / "task.toml", f"{FRUIT_TASK}[lfs.tuned]\nmodel = '.'")
    with Collection(tmp_path / "c", task) as collection, pytest.raises(TaskError, match="finetune"):
        collection.add({"id": 1, "title": "apple"})
