"""An LF that hangs, and an expression that backtracks for ever, cost an article only their vote."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from lfs import Article, Voter, load_task
from tests.support import write

HANGING = """
import sys, time, litsift
@litsift.labeling_function
def moody(article):
    while article.title == "spin":
        try:
            sum(range(100))
        except Exception:
            pass
    time.sleep(3600 * (article.title == "sleep"))
    return sys.exit(3) if article.title == "exit" else 1
"""


def voter_of(tmp_path, text, code=""):
    write(tmp_path / "mine.py", code)
    return Voter(load_task(write(tmp_path / "task.toml", text)))


def articles(*titles):
    return [Article(str(number), title) for number, title in enumerate(titles)]


@pytest.fixture(params=["main thread", "another thread"])
def call(request, monkeypatch):
    monkeypatch.setenv("LITSIFT_LF_SECONDS", "0.1")
    with ThreadPoolExecutor(1) as pool:
        if request.param == "main thread":
            yield lambda work, *arguments: work(*arguments)
        else:
            yield lambda work, *arguments: pool.submit(work, *arguments).result()


def test_a_python_lf_that_hangs_is_missing_and_named(tmp_path, call):
    voter = voter_of(tmp_path, "python = 'mine.py'", HANGING)
    votes = call(voter.vote, articles("a", "sleep", "b", "spin", "exit", "c"))
    np.testing.assert_equal(votes[:, 0], [1, np.nan, 1, np.nan, np.nan, 1])
    assert voter.take_failures() == {"moody": (3, "took over 0.1 seconds (article 1)")}


def test_an_lf_that_keeps_hanging_is_left_out_for_a_while(tmp_path, call):
    voter = voter_of(tmp_path, "python = 'mine.py'", HANGING)
    assert np.isnan(call(voter.vote, articles(*["sleep"] * 10_000))).all()
    assert voter.take_failures()["moody"].articles == 10_000
    time.sleep(1)
    assert call(voter.vote, articles("a")).tolist() == [[1]]


def test_an_lf_runs_in_the_thread_that_made_its_connection(tmp_path):
    code = (
        "import litsift, sqlite3\ndb = sqlite3.connect(':memory:')\n"
        "@litsift.labeling_function\ndef asks(_): return db.execute('SELECT 1').fetchone()[0]"
    )
    assert voter_of(tmp_path, "python = 'mine.py'", code).vote(articles("a")).tolist() == [[1]]


def test_runaway_backtracking_is_missing_and_named(tmp_path):
    voter = voter_of(tmp_path, "[lfs.wild]\nregex = '(a|aa)+(?=b)c'\n[lfs.tame]\nwords = 'x'")
    batch = articles("x", *["a" * 80 + "c x"] * 1000)
    votes = voter.vote(batch)
    assert votes[0].tolist() == [0.5, 1]
    assert np.isnan(votes[1:, 0]).all()
    assert (votes[:, 1] == 1).all()
    assert "takes too long to match (article 1)" in voter.take_failures()["wild"].reason
    assert list(voter.matches(batch[1])) == ["tame"]
