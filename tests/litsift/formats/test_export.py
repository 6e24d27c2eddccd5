"""Exports, and the way back in. Every record here is invented."""

import csv
import io
import json
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import openpyxl
import pytest
import rispy
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from litsift import Collection, LitsiftError
from litsift.formats.own_table import Columns
from litsift.formats.writers.choices import ExportFormat
from litsift.formats.writers.export import write_records
from litsift.formats.writers.selection import Selection
from streams.records.label import Label
from tests.litsift.formats.samples import CSV, FIRST, RIS, content_of, read_path
from tests.support import FRUIT_TASK, fruit_articles, litsift, read_labels, write

FORMATS = ["jsonl", "csv", "xlsx", "ris", "bib", "xml"]
CRITERIA = ["adults", "trial"]
EXTRA = {"My rating": "=1+1", "label": "1", "notes": "ASReview_relevant <b>"}
ARTICLES = [
    FIRST | {"mesh": ("Aged, 80 and over", "Humans"), "keywords": ("a", "b")},
    {"id": "ref-2", "title": "=cmd|' /C calc'!A0"},
    {"id": "3", "title": "<r><t>C</t></r>"},
    {"id": "4", "title": "D"},
]
PREDICTION = {
    "source": "model",
    "relevant": True,
    "probability": 0.9,
    "uncertainty": 0.1,
    "criteria": {name: {"probability": 0.95, "met": True} for name in CRITERIA},
    "votes": {"apple": 1.0},
    "imported_from": "search.ris",
    "imported_at": "2025-03-01T12:00:00+00:00",
}
# As when the model is damaged.
UNSCORED = dict.fromkeys(("probability", "uncertainty", "criteria", "votes"))
RECORDS = [
    PREDICTION | ARTICLES[0] | {"extra": EXTRA},
    PREDICTION | ARTICLES[1] | {"source": "human", "label": 1, "reviewer": "AB", "note": "-ish"},
    PREDICTION
    | ARTICLES[2]
    | UNSCORED
    | {"source": "human", "relevant": False, "labels": {"trial": 0}},
    PREDICTION | ARTICLES[3] | {"probability": 0.2, "relevant": False, "duplicate_of": "3"},
]
RECORDS[3]["imported_at"] = "2025-06-01T12:00:00+00:00"


@pytest.fixture
def written(tmp_path):
    def written(suffix, records=RECORDS):
        path = tmp_path / f"out.{suffix}"
        write_records(
            records,
            path,
            ExportFormat.chosen(None, path),
            Columns(CRITERIA, {"apple": ""}, list(EXTRA), []),
        )
        return path

    return written


@pytest.mark.parametrize("suffix", FORMATS)
def test_articles_and_the_users_columns_come_back(written, suffix):
    copies, rejections = read_path(written(suffix))
    assert (content_of(copies), rejections) == (ARTICLES, [])
    assert copies[0].article.extra.items() >= EXTRA.items()


@pytest.mark.parametrize("suffix", FORMATS)
def test_only_peoples_decisions_come_back(written, suffix):
    assert list(read_labels([written(suffix)], CRITERIA)) == [
        Label("ref-2", 1, reviewer="AB", note="-ish"),
        Label("3", labels={"trial": 0}),
    ]


def test_a_decision_typed_into_the_exported_sheet_counts(written):
    book = openpyxl.load_workbook(path := written("xlsx"))
    column = [cell.value for cell in book.active[1]].index("label") + 1
    book.active.cell(2, column, "no")
    book.save(path)
    assert next(read_labels([path], CRITERIA)) == Label(FIRST["id"], 0)


def test_a_date_that_a_spreadsheet_has_respelt_comes_back(written):
    path = written("csv")
    path.write_bytes(path.read_bytes().replace(b"2021-03-25", b"25/03/2021"))
    assert content_of(read_path(path)[0]) == ARTICLES


def test_text_stays_text_in_a_spreadsheet(written):
    header, *rows = openpyxl.load_workbook(written("xlsx")).active.iter_rows()
    assert not any(cell.data_type == "f" for row in rows for cell in row)
    at = [cell.value for cell in header].index("title")
    assert [row[at].value for row in rows] == [one["title"] for one in ARTICLES]
    rows = list(csv.DictReader(io.StringIO(written("csv").read_text("utf-8-sig"))))
    assert (rows[1]["title"][:2], rows[1]["note"], rows[0]["extra.My rating"]) == (
        "'=",
        "'-ish",
        "'=1+1",
    )
    assert [row["label"] for row in rows] == ["", "1", "0", ""]
    assert rows[3]["duplicate_of_id"] == "3"


def test_another_parser_reads_the_ris(written):
    forged = RECORDS[3] | {"abstract": "a\nER  - \nTY  - JOUR\nN1  - ASReview_relevant"}
    entries = rispy.loads(written("ris", [*RECORDS[:3], forged]).read_text())
    first = entries[0]
    assert (first["title"], first["doi"], first["year"]) == (FIRST["title"], FIRST["doi"], "2021")
    assert tuple(first["authors"]) == FIRST["authors"]
    marks = [[note for note in entry["notes"] if "ASReview_" in note] for entry in entries]
    assert marks == [
        [f"ASReview_{one}"] for one in ("not_seen", "relevant", "irrelevant", "not_seen")
    ]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r'\ufeff"), min_size=1)
)
@pytest.mark.parametrize("suffix", FORMATS)
def test_any_text_in_a_users_column_comes_back(written, suffix, text):
    record = RECORDS[0] | {"extra": {"My rating": f"{text}."}}
    (copy,), _ = read_path(written(suffix, [record]))
    assert copy.article.extra["My rating"] == f"{text}."


@pytest.mark.parametrize(
    ("selection", "rows"),
    [
        (Selection("relevant"), [0, 1]),
        (Selection("irrelevant", duplicates=False), [2]),
        (Selection("included"), [1]),
        (Selection("excluded"), [2]),
        (Selection("undecided", min_probability=0.5), [0]),
        (Selection(max_probability=0.5), [3]),
        (Selection(since="2025-04-01"), [3]),
    ],
)
def test_filters(selection, rows):
    assert [n for n, record in enumerate(RECORDS) if selection.takes(record, CRITERIA)] == rows


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_failed_export_leaves_the_earlier_file(written, suffix, tmp_path):
    def failing():
        yield RECORDS[0]
        raise LitsiftError("the collection is gone")

    before = written(suffix).read_bytes()
    with pytest.raises(LitsiftError):
        written(suffix, failing())
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


@pytest.fixture
def screened(tmp_path):
    with Collection(tmp_path / "c", write(tmp_path / "t.toml", FRUIT_TASK)) as collection:
        collection.add(fruit_articles(6000), {"id": 5999, "deleted": True})
        decided = ({"id": n, "label": n % 2, "reviewer": "AB", "note": "seen"} for n in range(5001))
        collection.label(decided, {"id": 5000, "label": "retract"})
        yield collection


def test_a_collection_exports_what_is_selected(screened, tmp_path):
    def ids(**options):
        count = screened.export(file := io.BytesIO(), **options)
        found = [json.loads(line)["id"] for line in file.getvalue().splitlines()]
        assert len(found) == count
        return found

    likely = [one["id"] for one in screened.predictions() if one["probability"] >= 0.2]
    assert ids(min_probability=0.2) == likely
    assert ids(decision="included") == [str(n) for n in range(1, 5000, 2)]
    assert ids(decision="undecided") == [str(n) for n in range(5000, 5999)]
    assert ids(since=date.today() + timedelta(2)) == []
    screened.export(tmp_path / "out.csv", decision="decided")
    labels = list(read_labels([tmp_path / "out.csv"], ["fruit"]))
    assert labels == [Label(str(n), n % 2, {}, "AB", "seen") for n in range(5000)]


def test_a_second_export_joins_a_review_that_has_begun(saved, tmp_path):
    def rows(**options):
        collection.export(file := io.BytesIO(), "csv", **options)
        return list(csv.DictReader(io.StringIO(file.getvalue().decode())))

    again = RIS.replace("AN  - 31000001", "").replace("A title alone", "Apple")
    with Collection(tmp_path / "c", write(tmp_path / "t.toml", FRUIT_TASK)) as collection:
        collection.add(saved(CSV, "first.csv"))
        collection.label(saved("PMID,Decision\n31000001,include\n"))
        collection.add(saved(again.replace("31000002", "31000003"), "second.ris"))
        assert [(one["imported_from"], one["duplicate_of_id"], one["label"]) for one in rows()] == [
            ("first.csv", "", "1"),
            ("first.csv", "", ""),
            ("second.ris", "31000001", "1"),
            ("second.ris", "", ""),
        ]
        _, plain, apple = (float(one["probability"]) for one in rows(duplicates=False))
        assert apple > plain
        damage(collection, "UPDATE settings SET value = x'00' WHERE name = 'totals'")
        assert [one["id"] for one in rows(decision="included", duplicates=False)] == ["31000001"]


def damage(collection, statement):
    with closing(sqlite3.connect(collection.directory / "collection.sqlite")) as file, file:
        file.execute(statement)


def test_5000_decisions_export_whatever_is_damaged(screened, caplog):
    def decided():
        screened.export(file := io.BytesIO(), decision="decided")
        names = "id", "title", "source", "relevant", "label", "reviewer", "note", "labelled_at"
        return [[json.loads(line)[name] for name in names] for line in file.getvalue().splitlines()]

    before = decided()
    assert len(before) == 5000
    for statement in (
        "UPDATE classifiers SET packed = x'00'",
        "UPDATE settings SET value = x'7b' WHERE name = 'training'",
        "UPDATE settings SET value = substr(value, 1, 40) WHERE name = 'totals'",
        "UPDATE settings SET value = 'text' WHERE name = 'totals'",
    ):
        damage(screened, statement)
        assert decided() == before
    assert "without probabilities" in caplog.text
    assert screened.export(io.BytesIO(), "ris") == screened.export(io.BytesIO(), "csv") == 5999
    with pytest.raises(LitsiftError, match="damaged"):
        screened.export(io.BytesIO(), decision="relevant")


def test_on_the_command_line(saved, tmp_path):
    task, folder = write(tmp_path / "t.toml", FRUIT_TASK), tmp_path / "c"
    converted = litsift("convert", "-", input=CSV).stdout
    litsift("run", saved(converted), "--task", task, "--dir", folder)
    litsift("export", "--dir", folder, "--output", tmp_path / "out.xlsx")
    assert litsift("convert", tmp_path / "out.xlsx").stdout == converted
    export_since = ["export", "--dir", folder, "--format", "ris", "--since"]
    assert litsift(*export_since, "2000-01-01").stdout.count("TY  - ") == 2
    assert "is no date" in litsift(*export_since, "1/2/2000", status=2).stderr
