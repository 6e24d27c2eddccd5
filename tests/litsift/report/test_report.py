"""The report as its users get it. All articles and reviewers are invented."""

import csv
from types import SimpleNamespace

import numpy as np
import pytest
from lxml import etree
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from litsift import Collection
from litsift.report import charts
from streams.errors import LitsiftError
from tests.litsift.report import invented
from tests.litsift.review.conftest import browser  # noqa: F401
from tests.support import FRUIT_TASK, fruit_articles, litsift, write, write_jsonl

CRITERIA = """
name = "fruit"
[criteria.apple]
[criteria.pear]
[lfs.apple]
words = ["apple"]
criterion = "apple"
[lfs.pear]
words = ["pear"]
criterion = "pear"
"""


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    folder, articles = tmp_path_factory.mktemp("report"), invented.articles()
    twins = [{"id": name, "title": "A twin on a ward", "doi": "10.1000/x"} for name in "bcd"]
    with Collection(folder / "c", write(folder / "task.toml", invented.TASK)) as collection:
        collection.add(write_jsonl(folder / "<s>first.jsonl", articles), twins)
        collection.add({"id": "d", "deleted": True})
        collection.label(articles)
        tree = write(folder / "mtrees.bin", invented.TREE)
        report = collection.report(
            folder / "r.html", figures=folder / "f", since="2020-01-01", mesh_tree=tree
        )
        evaluation = collection.evaluate()
    rows = {name: figure.rows for name, figure in report.figures.items()}
    return SimpleNamespace(
        folder=folder, articles=articles, report=report, rows=rows, evaluation=evaluation
    )


def column(rows, key, value):
    return {row[key]: row[value] for row in rows}


def section(report, name):
    return next(one for one in report.sections if one.name == name)


def test_the_flow_accounts_for_every_record(full):
    assert column(full.rows["flow"], "step", "records") == {
        "Identified": 602,
        "Duplicates removed": 1,
        "Distinct articles": 601,
        "Screened by people": 600,
        "Excluded by people": 360,
        "Included by people": 240,
        "Screened by the model": 1,
        "Excluded by the model": 1,
        "Included by the model": 0,
        "Not yet screened": 0,
        "Included": 240,
    }
    assert column(full.rows["sources"], "source", "identified") == {
        "<s>first.jsonl": 600,
        "python": 2,
    }
    assert column(full.rows["growth"], "month", "relevant so far") == {
        "2021-01": 59,
        "2021-02": 119,
        "2021-03": 179,
        "2021-04": 239,
    }
    assert "for want of a month: 1." in full.report.figures["growth"].caption
    assert len(full.rows["new"]) == 240


def test_the_curve_and_the_query_are_those_of_the_evaluation(full):
    held_out = column(full.evaluation["samples"], "kind", "methods")["held_out"]
    rows = full.rows["held-out-roc"]
    curve = [row for row in rows if (row["method"], row["kind"]) == ("litsift", "curve")]
    area = np.trapezoid(
        *([row[key] for row in curve] for key in ("sensitivity", "1 - specificity"))
    )
    assert area == pytest.approx(held_out[0]["auc"]["value"])
    assert rows[-1]["method"] == "the <i>name</i>"
    assert rows[-1]["sensitivity"] == held_out[-1]["sensitivity"]["value"] > 0.3
    assert {row["without"] for row in full.rows["held-out-ablation"]} == {"grammar", "rules"}


def test_names_are_counted_without_case_and_punctuation(full):
    assert column(full.rows["names"], "name", "mentions") == {
        "long covid": 80,
        "long covid syndrome": 40,
        "post covid 19 condition": 40,
    }
    assert "80 of 240 (33.3%)" in section(full.report, "names").findings[0]
    assert np.sum(
        [list(row.values())[1:] for row in full.rows["naming-trend"]], axis=0
    ).tolist() == [119, 40, 80]


def test_headings_are_tested_only_among_the_articles_that_have_any(full):
    rows = full.rows["enriched-mesh"]
    assert {row["term"] for row in rows} > {*invented.DISORDERS, "Exercise"}
    assert len(rows) == 6
    indexed = [one for one in full.articles if one["mesh"]]
    table = stats.contingency.crosstab(
        [one["label"] for one in indexed], ["Cough" in one["mesh"] for one in indexed]
    ).count
    expected = stats.fisher_exact(table, "greater").pvalue
    assert 10 ** column(rows, "term", "log10 p")["Cough"] == pytest.approx(
        expected, rel=1e-9, abs=0
    )
    entities = column(full.rows["enriched-entities"], "term", "id")
    assert entities["Cough"] == "X:Cou"
    assert "Fever" not in entities


def test_disorders_stand_beside_those_that_share_their_ancestors(full):
    rows = full.rows["disorders-mesh"]
    order = [row["disorder"] for row in rows]
    assert {frozenset(order[:2]), frozenset(order[2:])} == {
        frozenset(invented.DISORDERS[:2]),
        frozenset(invented.DISORDERS[2:]),
    }
    assert column(rows, "disorder", "Cough") == {
        "Cough": 3,
        "Dyspnea": 2,
        "Memory Disorders": 0,
        "Brain Diseases": 0,
    }


def test_planted_topics_are_found_in_the_text_and_each_article_counts_once(full):
    topics = full.rows["topics"]
    assert {frozenset(row["terms"].split("; ")) for row in topics} == set(
        map(frozenset, invented.THEMES)
    )
    assert all(70 <= row["articles"] <= 84 for row in topics)
    in_chart = sum(sum(list(row.values())[1:]) for row in full.rows["topics-over-time-1"])
    assert sum(row["articles"] for row in topics) - in_chart in (0, 1)


def test_an_article_in_two_topics_is_shared_between_them(tmp_path):
    articles = [
        one | {"mesh": [], "entities": [], "topics": []} for one in invented.articles()[1:240]
    ]
    for one in articles[::10]:
        one["abstract"] = ", ".join(invented.THEMES[0] + invented.THEMES[1])
    with Collection(tmp_path, "review") as collection:
        collection.add(articles)
        collection.label(articles)
        figures = collection.report(tmp_path / "r.html").figures
    in_chart = sum(sum(list(row.values())[1:]) for row in figures["topics-over-time-1"].rows)
    assert in_chart == sum(row["articles"] for row in figures["topics"].rows) - 24


def test_a_chart_of_one_topic_names_it():
    chart = charts.over_time(["2020", "2021"], {"orchards": [1, 2]}, "relevant articles")
    assert b"orchards" in chart


def test_the_sources_topics_have_rates(full):
    rows = full.rows["topic-rates"]
    assert column(rows, "topic", "per 1,000 relevant") == {
        "Treatment": 1000,
        "Diagnosis": 1000,
        "Prevention": 0,
    }
    assert section(full.report, "given-topics").findings == [
        "Commoner among the relevant articles: Diagnosis. Rarer among them: Prevention."
    ]


def test_text_stays_text_in_the_files(full):
    for name, figure in full.report.figures.items():
        with (full.folder / f"f/{name}.csv").open(encoding="utf-8-sig", newline="") as file:
            table = list(csv.reader(file))
        assert len(table) == 1 + len(figure.rows)
        assert not any(cell.startswith("=") for row in table for cell in row)
        if figure.chart:
            assert not etree.parse(full.folder / f"f/{name}.svg").xpath("//*[local-name()='img']")
    assert "=<img src=x" in "".join(
        etree.parse(full.folder / "f/enriched-mesh.svg").getroot().itertext()
    )


def test_the_page_stands_alone_in_a_browser(full, browser):  # noqa: F811
    page, requests, problems = browser.new_page(viewport={"width": 400, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: problems.append(message.text))
    page.goto(address := (full.folder / "r.html").as_uri())
    assert page.title() == "<b>invented</b>: collection report"
    assert "<img src=x onerror" in page.inner_text("#figure-new")
    assert not page.locator("script, b, i, s").count()
    charts = [one for one in full.report.figures.values() if one.chart]
    assert page.evaluate("[...document.images].map(one => one.naturalWidth > 0)") == [True] * len(
        charts
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 400
    assert page.evaluate("[...document.images].every(one => one.width == one.naturalWidth)")
    for kind in ("csv", "svg"):
        with page.expect_download() as download:
            page.click(f"#figure-names a[download$={kind}]")
        assert download.value.path().read_bytes() == (full.folder / f"f/names.{kind}").read_bytes()
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert not problems


def test_criteria_and_reviewers(tmp_path):
    random, articles = np.random.default_rng(0), fruit_articles(80)
    first = random.random((80, 2)) < 0.6
    second = first ^ (random.random((80, 2)) < 0.2)
    with Collection(tmp_path, write(tmp_path / "task.toml", CRITERIA)) as collection:
        collection.add(articles)
        collection.label(
            {"id": one["id"], "labels": {"apple": apple, "pear": pear}, "reviewer": reviewer}
            for reviewer, answers in (("Reviewer A", first), ("Reviewer B", second))
            for one, (apple, pear) in zip(articles, answers.tolist(), strict=True)
        )
        disputed = (first.all(axis=1) != second.all(axis=1)).sum()
        findings = section(collection.report(tmp_path / "r.html"), "agreement").findings
        assert f"no one has settled: {disputed}." in findings[0]
        collection.label(
            {"id": one["id"], "labels": {"apple": apple, "pear": pear}, "reviewer": "consensus"}
            for one, (apple, pear) in zip(articles, second.tolist(), strict=True)
        )
        rows = {
            name: one.rows for name, one in collection.report(tmp_path / "r.html").figures.items()
        }
    final = np.column_stack((second, second.all(axis=1)))
    assert [row["share met"] for row in rows["criteria-rates"]] == final.mean(axis=0).tolist()
    assert rows["criteria-together"][0]["pear"] == final[:, 2].sum()
    assert np.allclose(
        [list(row.values())[1:] for row in rows["criteria-correlation"]], np.corrcoef(final.T)
    )
    assert column(rows["kappa"], "decision", "kappa") == pytest.approx(
        {
            "whole article": cohen_kappa_score(first.all(axis=1), second.all(axis=1)),
            "apple": cohen_kappa_score(first[:, 0], second[:, 0]),
            "pear": cohen_kappa_score(first[:, 1], second[:, 1]),
        }
    )
    both, split = (first & second)[:, 0].sum(), (first != second)[:, 0].sum()
    assert rows["agreement"][1] == {
        "decision": "apple",
        "all say yes": both,
        "split": split,
        "all say no": 80 - both - split,
    }
    assert rows["agreement-by-answer"][1]["agreement on yes"] == 2 * both / (2 * both + split)
    assert [row["articles"] for row in rows["agreement-counts"]] == np.bincount(
        (first == second).sum(axis=1)
    ).tolist()


@pytest.mark.parametrize("count", [0, 5])
def test_a_section_without_its_data_says_what_it_needs(tmp_path, count):
    with Collection(tmp_path, "review") as collection:
        collection.add(fruit_articles(count))
        report = collection.report(tmp_path / "r.html")
    assert column(report.figures["flow"].rows, "step", "records")["Not yet screened"] == count
    assert all(one.needs and not one.figures for one in report.sections[1:])


def test_the_command_takes_a_rule_for_the_names_and_a_date(tmp_path):
    articles = [
        {"id": n, "title": f"{name}, pear, plum"}
        for n, name in enumerate(["Apples", "apple", "APPLE"])
    ]
    with Collection(tmp_path, write(tmp_path / "task.toml", FRUIT_TASK)) as collection:
        collection.add(articles)
        collection.label([one | {"label": 1} for one in articles])
    litsift(
        "report",
        "--dir",
        tmp_path,
        "--output",
        tmp_path / "r.html",
        "--names",
        "apple",
        "--since",
        "2999/01/01",
    )
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "The commonest name is “apple”, with 2 of 3" in page
    assert "Imported since 2999/01/01: 0," in page


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("r.html", {"names": "other"}, "choose from mention, lasting, ward"),
        ("r.html", {"since": "lately"}, "lately is no date"),
        ("r.html", {"mesh_tree": "absent.bin"}, "does not exist"),
        ("c/collection.sqlite", {}, "is the collection itself"),
    ],
)
def test_a_bad_option_is_explained_and_overwrites_nothing(full, output, options, message):
    before = (full.folder / output).read_bytes()
    with Collection(full.folder / "c") as collection, pytest.raises(LitsiftError, match=message):
        collection.report(full.folder / output, **options)
    assert (full.folder / output).read_bytes() == before


def test_odd_fields_are_counted_as_far_as_they_can_be(tmp_path):
    entities = ["Fatigue", {"id": ["a", 1], "type": {"b": 2}}, {"text": "FATIGUE"}, {}, {"id": 7}]
    odd = {"entities": entities, "mesh": ["", "*"], "topics": ["year", " Year", "疲劳" * 300]}
    dates = ["2021", "March 2019", "9999-99-99", "0001", "unknown", "٢٠٢١"]
    articles = [
        {"id": n, "title": "疲劳", "date": dates[n % 6], "label": 1} | odd for n in range(24)
    ]
    articles += [{"id": n, "entities": ["Fever"], "label": 0} for n in range(24, 48)]
    with Collection(tmp_path, "review") as collection:
        collection.add(articles)
        collection.label(articles)
        figures = collection.report(tmp_path / "r.html").figures
    assert column(figures["enriched-entities"].rows, "term", "relevant") == {
        "FATIGUE": 24,
        "['a', 1]": 24,
        "7": 24,
    }
    assert [row["year"] for row in figures["topic-courses"].rows] == ["2019", "2020", "2021"]
    assert [row["relevant"] for row in figures["topic-rates"].rows] == [24, 24]


def test_the_names_may_be_those_of_entities(tmp_path):
    task = 'name = "fog"\n[lfs.fog]\nwords = ["brain fog"]\nfields = ["entities"]\n'
    article = {"id": 1, "title": "A ward", "entities": [{"type": "Disease", "text": "Brain fog"}]}
    with Collection(tmp_path, write(tmp_path / "task.toml", task)) as collection:
        collection.add(article)
        collection.label({"id": 1, "label": 1})
        names = collection.report(tmp_path / "r.html", names="fog").figures["names"]
    assert column(names.rows, "name", "mentions") == {"brain fog": 1}
