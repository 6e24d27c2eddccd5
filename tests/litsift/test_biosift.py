"""The biosift task, and the comparison of approaches."""

import csv
import json

import pytest

from lfs import Article, Voter, load_task
from litsift import Collection, compare
from tests.support import litsift, orchard, read_jsonl

# Invented.
TRIAL = (
    "Forty-two patients with hypertension were randomised to lisinopril 10 mg or placebo. "
    "Systolic pressure fell by 12.5 mmHg (95% CI 8.1-16.9, p < 0.001)."
)
MICE = "We fed mice a rich diet and describe how their livers changed."


@pytest.mark.parametrize(
    ("text", "lf", "vote"),
    [
        ("Thirty-one children took part.", "counted_people", 1),
        ("We enrolled one hundred and twelve consecutive women.", "counted_people", 1),
        ("The dose was 2.5 mg in all patients.", "counted_people", 0.5),
        ("A placebo-controlled study.", "control_group", 1),
        ("There was no control group.", "control_group", 0),
        ("The study was not placebo-controlled.", "control_group", 0),
        ("Effects of zolpidem, atorvastatin or metformin.", "drug_names", 1),
        ("Exercise and diet.", "drug_names", 0.5),
        ("Ulcerative colitis.", "disease_endings", 1),
        ("The diagnosis and prognosis.", "disease_endings", 0.5),
    ],
)
def test_the_rules(text, lf, vote):
    voter = Voter(load_task("biosift"))
    assert voter.vote([Article("1", abstract=text)])[0, voter.names.index(lf)] == vote


def test_a_prediction_names_the_criteria_that_fail(tmp_path):
    with Collection(tmp_path, "biosift") as collection:
        collection.add({"id": 1, "abstract": TRIAL}, {"id": 2, "abstract": MICE})
        trial, mice = collection.predictions()
    assert (trial["relevant"], trial["failed"]) == (True, [])
    assert {"human_subjects", "population_size", "comparator_group"} <= set(mice["failed"])


def test_compare_takes_the_published_files(tmp_path):
    header = ["PMID", "Split", "Number of Annotators", "Aggregate", "Has Human Subjects"]
    header += ["Has Target Disease", "Cohort Study or Clinical Trial"]
    header += ["Has Quantitative Outcome Measure", "Has Study Drug(s)"]
    header += ["Has Population Size", "Has Comparator Group"]
    files = {
        "PMID_Title_Abstract.csv": [["PMID", "Title", "Abstract"]],
        "PMID_BinaryLabels.csv": [header],
    }
    for number in range(1, 41):
        texts, labels = files.values()
        texts.append([number, f"Item {number}", TRIAL if number % 4 else MICE])
        labels.append([number, "train", 3, 1.0, *[float(number % 4 > 0)] * 7])
    for name, rows in files.items():
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    paths = [tmp_path / name for name in files]
    result = json.loads(litsift("compare", *paths, "--json").stdout)
    assert (result["articles"], result["relevant"]) == (40, 30)
    f1 = {row["approach"]: row["scores"]["aggregate"]["f1"] for row in result["approaches"]}
    assert (f1["everything is positive"], f1["label model"]) == (pytest.approx(6 / 7), 1)
    assert "comparator_group" in litsift("compare", *paths).stdout


def test_agreement_with_biosifts_annotators(data, tmp_path):
    rows = compare(data / "biosift/mixed.jsonl.gz", folds=2)["approaches"]
    assert (
        min(row["scores"]["aggregate"]["f1"] for row in rows if "active" in row["approach"]) > 0.7
    )
    scores = next(row["scores"]["aggregate"] for row in rows if row["approach"] == "label model")
    assert scores["f1"] >= 0.75
    assert scores["auc"] >= 0.86
    with Collection(tmp_path, "biosift") as collection:
        collection.add(articles := read_jsonl(data / "biosift/positives.jsonl.gz"))
        assert collection.best(0)[1] >= 0.85 * len(articles)


def test_a_task_without_queries_has_no_figures_for_filters():
    articles = [one | label for one, label in zip(*orchard(40), strict=True)]
    rows = compare(articles, task="review", folds=2)["approaches"]
    assert [row["approach"] for row in rows[:2]] == ["everything is positive", "majority vote"]
