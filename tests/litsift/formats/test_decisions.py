"""Decisions in people's files. Every record here is invented."""

import json

import pytest

from litsift.api.sources import decision_in
from streams.records.label import Label
from tests.litsift.formats.samples import table
from tests.support import read_labels

BIOSIFT = [
    *("human_subjects", "target_disease", "cohort_or_trial", "quantitative_outcome"),
    *("study_drug", "population_size", "comparator_group"),
]
BIOSIFT_FILE = (
    "PMID,Split,Number of Annotators,Aggregate,Has Human Subjects,Has Target Disease,"
    "Cohort Study or Clinical Trial,Has Quantitative Outcome Measure,Has Study Drug(s),"
    "Has Population Size,Has Comparator Group\n7,train,3,1.0,1.0,1.0,1.0,1.0,0.0,1.0,1.0\n"
)


@pytest.fixture
def labels(saved):
    def labels(content, criteria=("topic",), name="export"):
        return list(read_labels([saved(content, name)], criteria))

    return labels


def noted(*notes):
    return "".join(
        f"TY  - JOUR\nTI  - Item {n}\nN1  - {note}\nER  - \n" for n, note in enumerate(notes)
    )


@pytest.mark.parametrize(
    "header", ["id;label", " PMID ;Decision", "record_id;included", "ID;topic"]
)
def test_an_id_and_a_decision_are_enough(labels, header):
    found = labels(f"My screening\n{header}\n1.0;Yes\n2;exclude\n3;\n4;maybe\n5;0,0\n6;retract\n")
    maybe = Label("4", 1, maybe=True)
    assert found == [Label("1", 1), Label("2", 0), maybe, Label("5", 0), Label("6", -1)]


def test_criteria_reviewer_and_note(labels):
    found = labels(
        "id,Adults,is trial,Reviewer,Comment\n1,yes,,AB,looks fine\n", ["adults", "is_trial"]
    )
    assert found == [Label("1", None, {"adults": 1}, "AB", "looks fine")]


def test_a_value_that_is_no_decision_costs_its_row(labels):
    first, second, third = labels("id,label,decision\n1,perhaps,\n2,RCT,no\n3,1,no\n")
    assert first.place.endswith("line 2")
    assert "'perhaps' is no decision" in first.reason
    assert (second, "disagree" in third.reason) == (Label("2", 0), True)


@pytest.mark.parametrize(
    "text", ["id,title\n1,A\n2,B\n", '{"id": 1}\n{"id": 2}\n', noted("a", "b")]
)
def test_a_file_without_decisions_gets_one_line(labels, text):
    (rejection,) = labels(text)
    assert "no decision column" in rejection.reason


def test_biosift(labels, articles):
    expected = Label("7", None, dict.fromkeys(BIOSIFT, 1) | {"study_drug": 0})
    assert labels(BIOSIFT_FILE, BIOSIFT) == [expected]
    assert decision_in(articles(BIOSIFT_FILE)[0], BIOSIFT) == expected
    assert labels(BIOSIFT_FILE) == [Label("7", 0)]


def test_asreview_and_rayyan_notes_under_the_articles_ids(labels, articles):
    text = noted(
        "Mine. ASReview_relevant",
        "ASReview_irrelevant",
        "ASReview_not_seen",
        'RAYYAN-INCLUSION: {"A"=>"Excluded", "B"=>"Excluded"} | RAYYAN-EXCLUSION-REASONS: mice',
        'RAYYAN-INCLUSION: {"A"=>"Excluded", "B"=>"Included"}',
    )
    found, read = labels(text), articles(text)
    assert found == [
        Label(read[0].id, 1),
        Label(read[1].id, 0),
        Label(read[3].id, 0, {}, "A", "mice"),
        Label(read[3].id, 0, {}, "B", "mice"),
        Label(read[4].id, 0, {}, "A"),
        Label(read[4].id, 1, {}, "B"),
    ]
    assert [decision_in(one, ["topic"]) for one in read] == [*found[:2], None, found[3], None]


def test_screening_does_not_change_an_id(labels, articles):
    (before,) = articles("TY  - JOUR\nTI  - Item 0\nER  - \n")
    assert labels(noted("ASReview_relevant")) == [Label(before.id, 1)]


def test_rayyans_table(labels, articles):
    header = ["key", "title", "year", "month", "authors", "notes"]
    row = ["rayyan-1", "A", 2020, 3, "Ash, C. and Oak, J.", 'RAYYAN-INCLUSION: {"A"=>"Included"}']
    (article,) = articles(table([header, row]))
    assert (article.authors, article.date) == (("Ash, C.", "Oak, J."), "2020-03")
    assert labels(table([header, row])) == [Label(article.id, 1, reviewer="A")]


def test_covidence_lists(labels):
    header = "Title,Published Year,Covidence #,Notes\n"
    (included,) = labels(f"{header}A,2020,#1,\n", name="review_12_included_csv_20250101.csv")
    (excluded,) = labels(f"{header}A,2020,#1,Exclusion reason: Wrong setting; \n")
    assert (included.label, excluded) == (1, Label(included.id, 0, note="Wrong setting"))


def test_asreviews_own_column_overrules_the_one_it_was_given(labels):
    found = labels("id,title,included,asreview_label\n1,A,1,0\n2,B,1,\n")
    assert found == [Label("1", 0), Label("2", 1)]


def test_json_records_but_never_the_models_verdict(labels):
    prediction = {"probability": 0.9, "relevant": True, "extra": {"label": 1}}
    records = [
        {"id": 1, "extra": {"label": 1}},
        {"id": 2, "source": "model", **prediction},
        {"id": 3, "source": "human", "label": 0, **prediction},
    ]
    expected = [Label("1", 1), Label("3", 0)]
    assert labels("\n".join(map(json.dumps, records))) == expected
    assert list(read_labels([records], ["topic"])) == expected
