import json
import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lfs import ABSTAIN, RELEVANT, Article, Voter, labeling_function, load_task
from tests.support import FRUIT_TASK, write


@pytest.fixture(scope="module")
def voter_of(tmp_path_factory):
    def make(settings):
        path = tmp_path_factory.mktemp("task") / "task.toml"
        return Voter(load_task(write(path, f"[lfs.rule]\n{settings}")))

    return make


def fires(voter, text):
    article = Article("1", abstract=text)
    fired = voter.vote([article])[0, 0] == 1
    assert fired == ("rule" in voter.matches(article))
    return fired


@pytest.mark.parametrize(
    ("word", "text", "expected"),
    [
        ("trial", "A TRIAL.", True),
        ("trial", "industrial trials", False),
        ("trial*", "two trials", True),
        ("follow-up", "at follow up", True),
        ("follow up", "at follow\u2013\n  up", True),
        ("Guillain-Barré", "guillain barre", True),
        ("fibrosis", "ﬁbro\u00adsis", True),
        ("β-blocker", "a Β blocker", True),
        ("β-blocker", "an α blocker", False),
        ("кашель", "Сухой КАШЕЛЬ.", True),
        ("каш", "кашель", False),
        ("后遗症", "新冠后遗症研究", True),
        ("c++ (v2)", "in C++ (v2) only", True),
        ("a.c", "abc", False),
        ("Crohn's", "Crohn\u2019s disease", True),
    ],
)
def test_words_match_as_people_expect(voter_of, word, text, expected):
    assert fires(voter_of(f"words = [{json.dumps(word, ensure_ascii=False)}]"), text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("There was a control group.", True),
        ("There was no control group.", False),
        ("It was not placebo-controlled.", False),
        ("A non-placebo-controlled study", False),
        ("It lacked a matched control group.", False),
        ("It wasn't placebo controlled", False),
        ("No deaths occurred. The control group did well.", True),
        ("No pain, unlike the control group", True),
        ("There was no difference between the control group and us", True),
        ("Not only the control group improved", True),
        ("Non-smokers formed the control group", True),
        ("First no control group; later a control group.", True),
        ("A control group was used, with no dropouts.", True),
    ],
)
def test_negation_guard(voter_of, text, expected):
    voter = voter_of('words = ["control group", "placebo-controlled"]\nnegation = true')
    assert fires(voter, text) == expected


def test_non_negates_the_word_that_it_is_joined_to(voter_of):
    voter = voter_of('regex = "randomi[sz]ed"\nnegation = true')
    assert [fires(voter, f"A {start}randomized study") for start in ("", "non")] == [True, False]


EXPRESSIONS = [
    r"\bab\w*",
    r"a[^.]{0,4}c$",
    r"^b+ ",
    r"(?<!a)b(?! c)",
    r"\b(\w+) \1\b",
    r"\Wa{,2}c",
    r"AB|c\.",
    r"a++b",
]


@pytest.fixture(scope="module")
def expression_voter(tmp_path_factory):
    text = "".join(f"[lfs.r{n}]\nregex = ['{one}']\n" for n, one in enumerate(EXPRESSIONS))
    return Voter(load_task(write(tmp_path_factory.mktemp("task") / "task.toml", text)))


@given(st.lists(st.text("abcB .", min_size=1, max_size=12), max_size=30))
def test_the_scan_agrees_with_python_on_any_batch(expression_voter, texts):
    votes = expression_voter.vote([Article("1", abstract=text) for text in texts])
    expected = [[bool(re.search(one, text, re.I)) for one in EXPRESSIONS] for text in texts]
    assert (votes == 1).tolist() == expected


def test_a_rule_reads_only_its_fields_and_is_missing_without_them(voter_of):
    voter = voter_of("regex = ['^humans$', 'rats.adult']\nfields = ['mesh']")
    articles = [
        Article("1", "humans", mesh=("Rats", "Adult")),
        Article("2", mesh=("Adult", "Humans")),
        Article("3", "humans"),
    ]
    np.testing.assert_equal(voter.vote(articles)[:, 0], [0.5, 1, math.nan])


def test_a_rule_is_missing_without_a_field_that_it_needs(voter_of):
    voter = voter_of("words = 'mice'\nneeds = 'abstract'")
    np.testing.assert_equal(
        voter.vote([Article("1", "mice", "x"), Article("2", "mice")]), [[1], [math.nan]]
    )


def test_requires_unless_and_otherwise(voter_of):
    voter = voter_of(
        'words = "mice"\nvote = 0.1\notherwise = 0.6\nunless.words = "patients"\n'
        'requires = { words = ["model"], fields = ["keywords"] }'
    )
    articles = [
        Article("1", "mice", keywords=("model",)),
        Article("2", "mice", "and patients", keywords=("model",)),
        Article("3", "mice model"),
    ]
    assert voter.vote(articles)[:, 0].tolist() == [0.1, 0.6, 0.6]


def test_matches_point_into_the_text_as_written(voter_of):
    article = Article("1", "Œuvre ﬁne: Café\u2013au lait", "café au lait")
    matches = voter_of('words = ["cafe au lait"]').matches(article)["rule"]
    assert [(match.field, match.text) for match in matches] == [
        ("title", "Café\u2013au lait"),
        ("abstract", "café au lait"),
    ]
    assert article.title[matches[0].start : matches[0].end] == matches[0].text


def test_a_damaged_cache_is_compiled_again(voter_of, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    voter_of('words = ["quince"]')
    for file in (cached := list(tmp_path.rglob("*.hyperscan"))):
        file.write_bytes(file.read_bytes()[:-40] + b"x" * 40)
    assert cached
    assert fires(voter_of('words = ["quince"]'), "a quince")


@pytest.mark.parametrize(
    ("misbehave", "reason"),
    [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: 7, "returned 7"), (lambda: "yes", "'yes'")],
)
def test_a_failing_python_lf_is_missing_counted_and_named(tmp_path, misbehave, reason):
    @labeling_function(weight=2)
    def moody(article):
        return {"a": RELEVANT, "b": ABSTAIN, "c": 0.8, "d": None}.get(article.id, 0) or (
            None if article.id == "d" else misbehave()
        )

    voter = Voter(load_task(write(tmp_path / "t.toml", FRUIT_TASK)).with_lfs(moody))
    votes = voter.vote([Article(name, "apple") for name in "axbycd"])
    np.testing.assert_equal(votes[:, -1], [1, math.nan, 0.5, math.nan, 0.8, math.nan])
    assert (votes[:, 0] == 1).all()
    count, first = voter.take_failures()["moody"]
    assert count == 2
    assert reason in first
