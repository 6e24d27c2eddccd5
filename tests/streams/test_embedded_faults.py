"""A command that is cut short, and then run again, ends as if it had not been."""

import resource
import shutil
import subprocess

import pytest

from litsift import Collection
from litsift.upkeep import verify
from tests.streams.trial import FAULTY
from tests.support import LEARNING_TASK, LITSIFT, litsift, orchard, write, write_jsonl


def result(directory):
    assert verify(directory) == []
    with Collection(directory) as collection:
        scores = [(one["probability"], one["votes"]) for one in collection.predictions()]
        decisions = [(one["id"], one["label"]) for one in collection.decisions()]
        return collection.status(), collection.alerts(), scores, decisions


@pytest.fixture(scope="module")
def uncut(tmp_path_factory):
    """A folder with a collection before and after `label`, and the files that made them."""
    folder, (articles, labels) = tmp_path_factory.mktemp("uncut"), orchard(300)
    with Collection(folder / "before", write(folder / "task.toml", LEARNING_TASK)) as collection:
        collection.add(write_jsonl(folder / "articles.jsonl", articles))
    shutil.copytree(folder / "before", folder / "after")
    with Collection(folder / "after") as collection:
        collection.label(write_jsonl(folder / "labels.jsonl", labels[:60]))
    return folder


def label_again(uncut, directory):
    with Collection(directory) as collection:
        collection.label(uncut / "labels.jsonl")
    return result(directory)


@pytest.mark.parametrize(
    "fault",
    [
        "kill storing-labels",
        "interrupt storing-labels",
        "kill storing-model",
        "interrupt storing-model",
        "kill after-training",
    ],
)
def test_labelling_and_retraining_are_cut_short(uncut, tmp_path, fault):
    directory = shutil.copytree(uncut / "before", tmp_path / "c")
    (tmp_path / fault).touch()
    status = -9 if "kill" in fault else 130
    arguments = "label", uncut / "labels.jsonl", "--dir", directory
    litsift(*arguments, command=FAULTY, status=status, cwd=tmp_path)
    assert label_again(uncut, directory) == result(uncut / "after")


def test_a_disk_that_fills_up(uncut, tmp_path):
    """A limit on the size of files fails writes as a full disk does, and needs no mount."""
    arguments = "run", uncut / "articles.jsonl", "--task", uncut / "task.toml", "--dir", tmp_path

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    (line,) = litsift(*arguments, status=2, preexec_fn=limit).stderr.splitlines()
    assert "collection.sqlite" in line
    with Collection(tmp_path, uncut / "task.toml") as collection:
        collection.add(uncut / "articles.jsonl")
    assert result(tmp_path) == result(uncut / "before")


def test_a_run_and_a_label_at_once(uncut, tmp_path):
    directory = shutil.copytree(uncut / "before", tmp_path / "c")
    more = [one | {"id": f"more-{one['id']}"} for one in orchard(300, seed=5)[0]]
    commands = ["label", uncut / "labels.jsonl"], ["run", write_jsonl(tmp_path / "more", more)]
    running = [subprocess.Popen([*LITSIFT, *one, "--dir", directory]) for one in commands]
    assert [process.wait() for process in running] == [0, 0]
    status, *_, decisions = result(directory)
    assert (status["articles"], decisions) == (600, result(uncut / "after")[-1])
