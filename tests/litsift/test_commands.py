"""The command line on a folder."""

import csv
import io
import json
import math
import os
import pty
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from litsift import Collection
from tests.streams.stored import restore_file
from tests.support import (
    EXAMPLES,
    FRUIT_TASK,
    LITSIFT,
    ROOT,
    eventually,
    exported,
    fruit_articles,
    litsift,
    read_jsonl,
    write,
    write_jsonl,
)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo")
    return directory, litsift("run", EXAMPLES, "--task", "longcovid", "--dir", directory)


@pytest.fixture
def task(tmp_path):
    return write(tmp_path / "fruit.toml", FRUIT_TASK)


def test_run_tells_people_what_it_found(demo):
    _, result = demo
    assert result.stdout == ""
    for expected in (
        "40 new",
        "Best hits",
        'mention "Long COVID"',
        "Alerts",
        "could go either way",
    ):
        assert expected in " ".join(result.stderr.split())


def test_export_has_every_article_with_the_agreed_fields(demo):
    records = exported(demo[0])
    assert list(records) == [article["id"] for article in read_jsonl(EXAMPLES)]
    record = records["invented-01"]
    assert record.items() >= read_jsonl(EXAMPLES)[0].items()
    assert record.items() >= {"task": "longcovid", "source": "model", "revision": 1}.items()
    assert record["criteria"] == {"longcovid": {"probability": record["probability"], "met": True}}
    assert record["votes"]["mention_full_text"] is None
    assert record["imported_from"] == EXAMPLES.name
    look_alikes = ["invented-14", "invented-15", "invented-16", "invented-40"]
    assert not any(records[key]["relevant"] for key in look_alikes)


def test_running_a_file_again_changes_nothing(demo):
    before = exported(demo[0])
    assert "40 unchanged" in litsift("run", EXAMPLES, "--dir", demo[0]).stderr
    assert exported(demo[0]) == before


def test_explain_gives_votes_weights_and_words_that_add_up(demo):
    assert '"Diffusion capacity"' in litsift("explain", "invented-03", "--dir", demo[0]).stdout
    found = json.loads(litsift("explain", "invented-10", "--dir", demo[0], "--json").stdout)
    log_odds = found["bias"]["longcovid"] + sum(reason["weight"] for reason in found["reasons"])
    assert found["prediction"]["probability"] == pytest.approx(1 / (1 + math.exp(-log_odds)))
    survivors = next(reason for reason in found["reasons"] if reason["lf"] == "survivors")
    assert survivors["matches"] == [
        {"field": "title", "start": 20, "end": 38, "text": "COVID-19 survivors"}
    ]


def test_status_lfs_and_alerts(demo):
    status = json.loads(litsift("status", "--dir", demo[0], "--json").stdout)
    alerts = litsift("alerts", "--dir", demo[0], "--json").stdout.splitlines()
    priorities = [json.loads(line)["priority"] for line in alerts]
    assert (status["articles"], status["alerts"]) == (40, len(alerts))
    assert priorities == sorted(priorities, reverse=True)
    assert "40 articles" in litsift("status", "--dir", demo[0]).stdout
    table = litsift("lfs", "--dir", demo[0]).stdout
    assert all(word in table for word in ("polarity", "overlaps", "conflicts", "vaccines"))


def test_lfs_names_an_lf_that_drifts(tmp_path, task):
    late = fruit_articles(500, first_id=2000)
    with Collection(tmp_path / "c", task) as collection:
        collection.add(fruit_articles(2000), [one | {"title": "plum"} for one in late])
    assert "Drift in plum, votes for" in litsift("lfs", "--dir", tmp_path / "c").stdout


def test_users_text_stays_text(tmp_path, task):
    titles = ["=cmd|' /C calc'!A0 apple", " +1 apple", '[/bold] \x1b[2J "pear", apple\nplum', "é"]
    articles = [{"id": n, "title": title, "=x": "@y"} for n, title in enumerate(titles)]
    file, folder = write_jsonl(tmp_path / "in.jsonl", articles), tmp_path / "c"
    shown = litsift("run", file, "--task", task, "--dir", folder).stderr
    assert "[/bold]" in shown
    assert "\x1b" not in shown + litsift("explain", 2, "--dir", folder).stdout
    litsift("export", "--dir", folder, "--output", tmp_path / "out.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig"))))
    assert [row["title"] for row in rows] == [f"'{titles[0]}", f"'{titles[1]}", *titles[2:]]
    assert (rows[0]["extra.=x"], rows[0]["vote.apple"], rows[3]["relevant"]) == (
        "'@y",
        "1.0",
        "false",
    )


def test_a_rejected_line_shows_in_the_exit_status(tmp_path, task):
    lines = '{"id": 1, "title": "apple"}\noops\n{"id": 2}\n'
    result = litsift("run", "-", "--task", task, "--dir", tmp_path / "c", input=lines, status=1)
    assert "line 2: not JSON" in result.stderr
    assert list(exported(tmp_path / "c")) == ["1", "2"]
    assert read_jsonl(tmp_path / "c/rejects.jsonl")[0]["record"] == "oops"


def test_a_terminal_gets_a_progress_bar(tmp_path, task):
    ours, theirs = pty.openpty()
    command = [*LITSIFT, "run", EXAMPLES, "--task", task, "--dir", tmp_path / "c"]
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        shown = b""
        while b"Read 40 records" not in shown:
            shown += os.read(ours, 65536)
        process.kill()
    os.close(ours)
    assert b"Classifying" in shown
    assert b"100%" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.jsonl", "--task", "longcovid"], "absent.jsonl does not exist"),
        (["run", ".", "--task", "longcovid"], "is a folder"),
        (["run", EXAMPLES], "name a task"),
        (["run", EXAMPLES, "--task", "covid"], "nor a built-in task ("),
        (["run", EXAMPLES, "--task", "longcovid", "--dir", EXAMPLES], "cannot use"),
        (["export", "--dir", "nowhere"], "holds no collection"),
        (["status", "--prefix", "a b"], "a prefix may hold only"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing_behind(tmp_path, arguments, message):
    (line,) = litsift(*arguments, status=2, cwd=tmp_path).stderr.splitlines()
    assert message in line
    assert list(tmp_path.iterdir()) == []


def test_a_collection_is_guarded(demo, task):
    folder, before = demo[0], exported(demo[0])
    for arguments, message in [
        (["explain", "absent"], "no article absent"),
        (["run", EXAMPLES, "--task", task], "belongs to the task longcovid"),
        (["export", "--output", folder / "collection.sqlite"], "the collection itself"),
        (["export", "--output", folder / "no/such.csv"], "No such file"),
    ]:
        assert message in litsift(*arguments, "--dir", folder, status=2).stderr
    assert exported(folder) == before


def test_a_newer_or_foreign_file_is_left_alone(tmp_path, task):
    Collection(tmp_path / "c", task).close()
    with closing(sqlite3.connect(file := tmp_path / "c/collection.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    run = ["run", EXAMPLES, "--task", task, "--dir", tmp_path / "c"]
    assert "has format 99" in litsift(*run, status=2).stderr
    write(file, "my notes" * 100)
    assert "not a database" in litsift(*run, status=2).stderr
    assert file.read_text() == "my notes" * 100


@pytest.mark.parametrize("interruption", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_run_ends_the_same_when_run_again(tmp_path, task, interruption):
    file = write_jsonl(tmp_path / "in.jsonl", fruit_articles(5000))
    command = [*LITSIFT, "run", "-", "--task", task, "--dir", tmp_path / "cut"]
    Collection(tmp_path / "cut", task).add()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(file.read_bytes()[:-1000])
        process.stdin.flush()
        eventually(lambda: Collection(tmp_path / "cut").status()["articles"])
        process.send_signal(interruption)
        assert process.wait() != 0
        assert b"Traceback" not in process.stderr.read()
    results = []
    for name in ("cut", "whole"):
        with Collection(tmp_path / name, task) as collection:
            collection.add(file)
            results.append((collection.status(), collection.alerts()))
    assert results[0] == results[1]


def test_two_runs_at_once_share_a_collection(tmp_path, task):
    files = [
        write_jsonl(tmp_path / f"{n}.jsonl", fruit_articles(6000, first_id=3000 * n))
        for n in (0, 1)
    ]
    command = [*LITSIFT, "run", "--task", task, "--dir", tmp_path / "c"]
    runs = [subprocess.Popen([*command, file], stderr=subprocess.DEVNULL) for file in files]
    assert [run.wait() for run in runs] == [0, 0]
    with Collection(tmp_path / "c") as shared, Collection(tmp_path / "recount", task) as recount:
        recount.add(list(shared.predictions()))
        assert shared.status()["articles"] == 9000
        assert shared.status()["sums"] == recount.status()["sums"]


def test_a_read_only_folder_can_be_read_and_exported(tmp_path):
    (old := tmp_path / "old").mkdir()
    restore_file(ROOT / "tests/streams/format3/collection.sql", old)
    with Collection(new := tmp_path / "new", "longcovid") as collection:
        collection.add(EXAMPLES)
    # Root may write anywhere, until it gives that right up.
    limited = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0) + LITSIFT
    for folder, count in ((old, 60), (new, 40)):
        (folder / "collection.sqlite").chmod(0o444)
        folder.chmod(0o555)
        assert litsift("export", "--dir", folder, command=limited).stdout.count("\n") == count
        assert [file.name for file in folder.iterdir()] == ["collection.sqlite"]
    assert "readonly" in litsift("run", EXAMPLES, "--dir", new, command=limited, status=2).stderr
