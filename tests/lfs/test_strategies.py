"""Search strategies as librarians write them. The articles, authors and tree are invented."""

import json
import re
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lfs import Article, Voter, load_task
from lfs.queries.nodes import QueryError
from lfs.queries.parsing import parse_query
from litsift import try_strategy
from tests.support import read_jsonl, write

TREE = """Stem Cells;A11.872
Adult Stem Cells;A11.872.040
Neoplasms;C04
Head and Neck Neoplasms;C04.588.443
Mouth Neoplasms;C04.588.443.591
Stroke;C10.228
Animals;B01.050
Humans;B01.050.150
Mice;B01.050.199
Clinical Trial;V03.175
Randomized Controlled Trial;V03.175.250"""
ARTICLES = [
    Article(
        "a",
        "A double-blind, placebo-controlled trial of aspirin",
        "CD4+ T-cells fell. Quality of life rose in women with tumours.",
        date="2021-01",
        journal="N Engl J Med",
        authors=("Ash, Carl S", "Orchard Study Group"),
        mesh=("Stroke", "Humans", "Infant, Newborn"),
        publication_types=("Randomized Controlled Trial",),
        extra={
            "mesh_qualified": "Stroke/*drug therapy/mortality",
            "chemicals": "tocilizumab",
            "language": "eng",
            "date_online": "2020-11-03",
        },
    ),
    Article(
        "b",
        "Stem cells in mice",
        "A tumor of the mouth, with no aspirin given.",
        date=date.today().isoformat(),
        authors=("Ash C",),
        mesh=("Adult Stem Cells", "Mouth Neoplasms", "Stroke", "Animals", "Mice"),
        extra={"mesh_qualified": "*Mouth Neoplasms/surgery; Stroke/etiology", "LA": "German"},
    ),
    # As a reference manager keeps a record of PubMed's.
    Article("31", "Aspirin after a stroke", keywords=("Humans", "Stroke", "woman")),
]
STRATEGY = [
    "exp Stroke/",
    "(aspirin or ASA).ti.",
    "1 and 2",
    "exp animals/ not humans.sh.",
    "3 not 4",
]


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.setenv("LITSIFT_MESH_TREE", str(write(tmp_path / "tree", TREE)))


def found(query):
    trial = try_strategy(query, ARTICLES, known=[one.id for one in ARTICLES])
    return " ".join(one["id"] for one in trial["known"] if one["found"])


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('"Stem Cells"[Mesh]', "b"),
        ('"Stem Cells"[Mesh:NoExp]', ""),
        ("Head and Neck Neoplasms[mh]", "b"),
        ("mice and Stroke[mh]", "b"),
        ("Clinical Trial[pt]", "a"),
        ("allchild[Filter]", "a"),
        ('"double blind placebo controlled"', "a"),
        ('"CD4 T cells"[tiab]', "a"),
        ("the trial with aspirin", "a"),
        ("(mice OR trial)[ti]", "a b"),
        ("tocilizumab[nm]", "a"),
        ('"Stroke/therapy"[mh]', "a 31"),
        ('"Stroke/therapy"[mh:noexp]', "31"),
        ("Stroke[majr]", "a 31"),
        ('"Stroke/mortality"[majr]', "31"),
        ("surgery[sh]", "b"),
        ("Ash CS[au]", "a"),
        ("ash c[au]", "a b"),
        ('"Ash C"[au]', "b"),
        ("Carl Ash[au]", "a"),
        ('"The New England journal of medicine"[ta]', "a"),
        ("2020[dp]", "a"),
        ("2020[ppdat]", ""),
        ('"last 2 years"[dp]', "b"),
        ("german[la]", "b"),
        ("aspirin AND english[la]", "a 31"),
        ("aspirin NOT english[la]", "b 31"),
        ("31[pmid] OR AB blood group[tiab]", "31"),
        ("mice AND 2020/01/01:2021/01/01[edat]", "b"),
        ("#1 aspirin[ti]\n#2 trial\n#3 #1 NOT #2", "31"),
        ("#3 Search #1 NOT #2\n#2 Search trial\n#1 Search aspirin[ti]", "31"),
        ("aspirin\nAND (trial OR\n mice)", "a b"),
        ("aspirin\ntrial", "a"),
        ("cochrane-rct[filter]", "a"),
        ("animals-only[filter]", "b"),
        ("cd4 1\naspirin 2", ""),
    ],
)
def test_pubmed(query, expected):
    assert found(query) == expected


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Neoplasms/", ""),
        ("exp Neoplasms/", "b"),
        ('exp "Head and Neck Neoplasms"/su [Surgery]', "b"),
        ("exp *Neoplasms/ or *Stroke/dt, mo", "a b 31"),
        ("Stroke/et", "b 31"),
        ("dt.fs.", "a"),
        ("therapy.xs.", "a b"),
        ("tumo?r.tw.", "b"),
        ("tumo?r$1.ab.", "a b"),
        ("wom#n.mp.", "a 31"),
        ("aspir:.ti,ab", "a b 31"),
        ("quality in life.tw.", "a"),
        ("(tumor adj3 mouth).ab.", "b"),
        ("(mouth adj2 tumor).ab.", ""),
        ("(blind adj double).ti.", ""),
        ("(blind adj1 double).ti.", "a"),
        ("((stem or T) adj cell* adj2 (mice or fell)).tw.", "a b"),
        ("(mice adj5 tumor).tw.", ""),
        ("(stroke adj1 humans).hw.", ""),
        ("randomized controlled trial.pt.", "a"),
        ("tocilizumab.nm. or 31.ui.", "a 31"),
        ("trial.ti.\nmice.ti.\nwoman.kf.\nor/1,3", "a 31"),
        ("aspirin.tw.\nlimit 1 to (english language and humans)", "a 31"),
        ('aspirin.tw.\nlimit 1 to yr="2022 -Current"', "b 31"),
        ("aspirin.tw.\nlimit 1 to ed=19460101-20180131", "a b 31"),
        ('aspirin.tw.\nlimit 1 to "reviews (maximizes specificity)"\n1 not 2', "a b 31"),
        ("mice.tw.\nharvard.in.\n1 or 2\naspirin.tw.\n3 and 4", "b"),
        ("medline.ab.\nmice.ti.\n1 or 2", "b"),
        ('aspirin.tw.\nlimit 1 to yr="-2022"\n2 not 1 or (2 and trial.ti.)', "a"),
    ],
)
def test_ovid(query, expected):
    assert found(query) == expected


@pytest.mark.parametrize(
    "spelling",
    ["{text}", "{n} {text}", "{n}. {text} (1,204)", "#{n}\t{text}\t17", "{n})  {text}  204\n"],
)
@pytest.mark.parametrize("title", ["", "Database: Ovid MEDLINE(R) ALL <1946 to 2026>\n-----\n"])
def test_a_strategy_as_people_paste_it(spelling, title):
    lines = (spelling.format(n=n, text=text) for n, text in enumerate(STRATEGY, 1))
    text = title + "\r\n".join(lines).replace("or ASA", "or\n   ASA")
    trial = try_strategy(text, ARTICLES)
    assert [(one["search"], one["hits"]) for one in trial["lines"]] == list(
        zip(STRATEGY, [3, 2, 2, 1, 2], strict=True)
    )


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("#1 AND #2", "refers to line 1"),
        ("2015-19[dp]", "no range of dates"),
        ("2021:2019[dp]", "no range of dates"),
        ("stroke[tiab] and/or tia[tiab]", "write OR"),
        ("a.tw.\nb.tw.\n1 and 3", "line 3 .*refers to line 3"),
        ("a.tw.\n(b or c.tw.\n1 and 2", "line 2 .*brackets"),
        ("a.tw.\nb.zz.\n1 and 2", r"line 2 .*\.zz\."),
        ("a.tw.\nStroke/zz\n1 and 2", "line 2 .*no MeSH subheading"),
        ("a.tw.\nexp Stroke\n1 and 2", "line 2 .*lacks the /"),
        ("a.tw.\nb.tw. c.tw.", "line 2 .*no operator"),
        ("a.tw.\nb[tiab]\n1 or 2", "line 2 .*PubMed's"),
        ("a.tw.\nb.tw.\n1 2 or 1", "no operator"),
        ("#1 'stroke'/exp\n#2 aspirin", "line 1 .*Embase's"),
        ("#1 stroke\n#2 (a OR b):ti,ab,kw", "line 2 .*Embase's"),
        ("a.tw.\nfrom 1 keep 1-10", "line 2 .*cannot apply"),
        ("a NEAR/3 b", "another database's"),
        ("TITLE-ABS-KEY(stroke W/3 aspirin)", "Scopus's"),
        ("TS=(stroke)", "Web of Science's"),
        ('S1 (MH "Stroke+")\nS2 TI aspirin', "EBSCO's"),
        ("MeSH descriptor: [Stroke] explode all trees", "Cochrane Library's"),
    ],
)
def test_what_is_not_understood_is_refused_with_its_line(query, message):
    with pytest.raises(QueryError, match=message):
        parse_query(query)


def test_the_deepest_brackets_are_read():
    assert found("(" * 40 + "mice" + ")" * 40) == found("(" * 40 + "mice.ti." + ")" * 40) == "b"


def test_the_lines_that_lose_an_article_and_likely_slips_are_named():
    text = "\n".join([*STRATEGY, "Strokes and Fits/", "exp Strike/", "limit 5 to full text"])
    trial = try_strategy(text, ARTICLES, known=["b", "x"])
    assert [(one["lost_by"], one["excluded_by"]) for one in trial["known"]] == [([2], [4])]
    assert (trial["absent"], trial["hits"], trial["unsure"]) == (["x"], 2, 2)
    assert trial["notes"] == [
        "line 8: the limit full text cannot be applied to these records, and is passed over.",
        "the last line does not draw on line 6, 7.",
        "line 7: the MeSH tree has no heading Strike.",
    ]


def test_a_query_shows_its_words_and_heeds_negation(tmp_path):
    task = '[lfs.q]\nquery = "(aspirin or cd4 t).tw. and Stroke/"\nnegation = true'
    voter = Voter(load_task(write(tmp_path / "t.toml", task)))
    assert voter.vote(ARTICLES)[:, 0].tolist() == [1, 0.5, 1]
    assert [one.text for one in voter.matches(ARTICLES[0])["q"]] == ["aspirin", "CD4+ T", "Stroke"]


@given(
    st.lists(st.lists(st.sampled_from("abcx"), max_size=9).map(" ".join), max_size=5),
    st.integers(1, 4),
)
def test_adj_finds_what_an_expression_finds(texts, distance):
    articles = [Article(str(at), text) for at, text in enumerate(texts)]
    gap, pair = rf"(?: \w){{0,{distance - 1}}} ", "(?:b c|c)"
    expected = sum(bool(re.search(f"a{gap}{pair}|{pair}{gap}a", text)) for text in texts)
    assert try_strategy(f"(a adj{distance} (b c or c)).ti.", articles)["hits"] == expected


PIECES = [*'()"/*$?#,-. \n12', "adj2", " or ", "exp ", ".ti.", "limit 1 to ", "or/", "mice", "[mh]"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_is_a_strategy_or_a_clear_error(text):
    try:
        parse_query(text)
    except QueryError:
        return
    assert try_strategy(text, ARTICLES)["hits"] <= len(ARTICLES)


def test_real_strategies(data, monkeypatch):
    monkeypatch.setenv("LITSIFT_MESH_TREE", str(data / "queries/mtrees2019.bin.gz"))
    strategies, refused = json.loads((data / "queries/strategies.json").read_text()), {}
    for name, text in strategies.items():
        try:
            parse_query(text)
        except QueryError as error:
            refused[name] = str(error)[:7]
    # One line refers to itself, and the other has lost an operator.
    assert refused == {"CD007868": "line 26", "CD011431": "line 24"}
    own, other = (read_jsonl(data / f"screening/clef_cd0{n}.jsonl.gz") for n in ("05139", "12069"))
    relevant = [one for one in own if one["label"]]
    assert try_strategy(strategies["CD005139"], relevant)["hits"] >= 0.9 * len(relevant)
    assert try_strategy(strategies["CD005139"], other)["hits"] <= 0.02 * len(other)
