"""A project that moves to another machine, and one that comes from ASReview. All is invented."""

import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest

from litsift import Collection
from tests.pdfs import write_pdf
from tests.support import FRUIT_TASK, exported, fruit_articles, litsift, write, write_jsonl

LFS = """
import os, pathlib
from litsift import labeling_function

pathlib.Path(os.environ["MARK"]).touch()

@labeling_function
def even(article):
    return 1 - int(article.id) % 2
"""


@pytest.fixture
def mark(tmp_path, monkeypatch):
    """A file that exists once the project's Python has run."""
    monkeypatch.setenv("MARK", str(tmp_path / "mark"))
    return tmp_path / "mark"


@pytest.mark.parametrize("name", ["project.litsift", "backup"])
def test_a_colleague_gets_everything_and_runs_no_python_unasked(tmp_path, mark, name):
    (home := tmp_path / "home/tasks").mkdir(parents=True)
    write(home.parent / "mine.py", LFS)
    task = write(home / "fruit.toml", 'python = ["../mine.py"]\n' + FRUIT_TASK)
    paper = write_pdf(tmp_path / "a.pdf", "An apple.")
    with Collection(home / "review", task) as collection:
        collection.add(fruit_articles(20))
        collection.label({"id": 1, "label": 1, "stage": "full_text"})
        collection.attach(paper, to=1)
        collection.tag("key trial", 1)
        collection.configure(double_full_text=True)
    before = exported(collection.directory)
    litsift("backup", tmp_path / name, "--dir", collection.directory)
    shutil.rmtree(home.parent)
    mark.unlink()

    theirs, more = tmp_path / "theirs", write_jsonl(tmp_path / "b.jsonl", fruit_articles(2, 0, 30))
    assert "It was not run" in litsift("restore", tmp_path / name, "--dir", theirs).stderr
    assert exported(theirs) == before
    assert "came with Python LFs" in litsift("run", more, "--dir", theirs, status=2).stderr
    litsift("backup", tmp_path / "back.litsift", "--dir", theirs)
    assert not mark.exists()

    litsift(
        "restore", tmp_path / "back.litsift", "--dir", trusted := tmp_path / "trusted", "--trust"
    )
    litsift("run", more, "--dir", trusted)
    assert [exported(trusted)[key]["votes"]["even"] for key in ("30", "31")] == [1, 0]
    with Collection(trusted) as collection:
        assert (collection.pdf(1), collection.settings().double_full_text) == (
            paper.read_bytes(),
            True,
        )


def test_a_file_that_is_no_project_is_refused(tmp_path):
    with zipfile.ZipFile(newer := tmp_path / "newer.litsift", "w") as file:
        file.writestr("litsift.json", '{"format": 2}')
    for path, reason in (
        (newer, "upgrade litsift"),
        (write(tmp_path / "a", "text"), "not made by"),
    ):
        assert reason in litsift("restore", path, "--dir", tmp_path / "new", status=2).stderr
    assert not (tmp_path / "new").exists()


DATA_SET = (
    "title,abstract,journal,included\nApples,A.,Fruit,0\nPears,B.,Fruit,1\nPlums,C.,Fruit,1\n"
)
RECORDS = """CREATE TABLE record (
        record_id, dataset_row, title, abstract, authors, keywords, year, doi, url);
    INSERT INTO record (record_id, dataset_row, title)
    VALUES (0, 0, 'Apples'), (1, 1, 'Pears'), (2, 2, 'Plums');"""
RESULTS = """CREATE TABLE results (record_id, label, {});
    INSERT INTO results VALUES (1, 0, 'Mice'), (0, 1, NULL), (2, NULL, NULL);"""
LAYOUTS = {
    1: {
        "reviews/r/results.sql": RESULTS.format("notes")
        + "CREATE TABLE record_table AS SELECT 0 AS record_id UNION SELECT 1 UNION SELECT 2"
    },
    2: {"data_store.db": RECORDS, "reviews/r/results.db": RESULTS.format("note")},
    3: {"results.db": RECORDS + RESULTS.format("note")},
}


@pytest.mark.parametrize("version", LAYOUTS)
def test_an_asreview_project_comes_with_its_decisions(tmp_path, version):
    with zipfile.ZipFile(project := tmp_path / "fruit.asreview", "w") as file:
        file.writestr("project.json", "{}")
        file.writestr("data/fruit.csv", DATA_SET)
        for name, script in LAYOUTS[version].items():
            with closing(sqlite3.connect(":memory:")) as database:
                database.executescript(script)
                file.writestr(name, database.serialize())
    told = litsift("run", project, "--task", "review", "--dir", tmp_path / "review").stderr
    assert "Recorded 2 labels" in told
    found = exported(tmp_path / "review").values()
    assert [(one["title"], one["journal"], one.get("label"), one.get("note")) for one in found] == [
        ("Apples", "Fruit", 1, ""),
        ("Pears", "Fruit", 0, "Mice"),
        ("Plums", "Fruit", None, None),
    ]


def test_a_detached_pdf_does_not_travel(tmp_path):
    kept, wrong = (write_pdf(tmp_path / f"{text}.pdf", text) for text in ("Apples", "Confidential"))
    with Collection(tmp_path / "review", write(tmp_path / "fruit.toml", FRUIT_TASK)) as collection:
        collection.add(fruit_articles(2))
        collection.attach(kept, to=0)
        collection.attach(wrong, to=1)
        collection.detach(1)
    litsift("backup", tmp_path / "all.litsift", "--dir", collection.directory)
    with zipfile.ZipFile(tmp_path / "all.litsift") as project:
        stored = project.read("collection.sqlite")
    assert kept.read_bytes() in stored
    assert wrong.read_bytes() not in stored
