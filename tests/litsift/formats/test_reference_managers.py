"""Exports for reference managers, as other parsers read them. Every record here is invented."""

import io
import xml.etree.ElementTree as ET

import bibtexparser
import pytest
import rispy
from bibtexparser import middlewares
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from litsift.formats.own_table import Columns
from litsift.formats.writers.choices import ExportFormat
from litsift.formats.writers.export import write_records
from litsift.formats.writers.selection import Selection
from streams.records.label import Label
from tests.litsift.formats.samples import content_of
from tests.support import read_labels

FORMATS = ["ris", "bibtex", "endnote-xml"]
LINK = "https://pubmed.ncbi.nlm.nih.gov/99000001/"
ARTICLE = {
    "id": "99000001",
    "title": "Tea & 50% of Sjögren's {cases}",
    "date": "2021-03-25",
    "journal": "J Inv",
    "authors": ("Ash C", "Jo de Oak", "Elm J.H. Jr", "Tea and Sleep Group"),
    "mesh": ("Aged, 80 and over",),
    "keywords": ("tea",),
}
EXTRA = {"accession": "L6990", "L1": "file:///a.pdf", "notes": "Ask for data", "TY": "CONF"}
EXTRA |= {"Page start": "11", "Page end": "19", "Journal Volume": "6"}
RECORD = ARTICLE | {"extra": EXTRA, "label": 1, "note": "Adults only"}


def exported(name, record=RECORD):
    write_records(
        [record], file := io.BytesIO(), ExportFormat(name), Columns(["topic"], {}, [], [])
    )
    return file.getvalue().decode()


def test_ris_has_the_ordinary_tags():
    (entry,) = rispy.loads(exported("ris").replace("\r", ""))
    assert entry["authors"] == ["Ash, C.", "de Oak, Jo", "Elm, J. H., Jr", "Tea and Sleep Group,"]
    assert (entry["urls"], entry["accession_number"]) == ([LINK], "L6990")
    assert (entry["type_of_reference"], entry["file_attachments1"]) == ("CONF", "file:///a.pdf")
    assert (entry["volume"], entry["start_page"], entry["end_page"]) == ("6", "11", "19")
    assert entry["keywords"] == ["tea", "Aged, 80 and over"]
    assert entry["notes"][:3] == ["Ask for data", "Adults only", "ASReview_relevant"]


def test_bibtex_has_the_ordinary_fields():
    steps = [middlewares.SeparateCoAuthors(), middlewares.SplitNameParts()]
    (entry,) = bibtexparser.parse_string(exported("bibtex"), append_middleware=steps).entries
    assert [(one.von + one.last, one.first) for one in entry["author"]] == [
        (["Ash"], ["C."]),
        (["de", "Oak"], ["Jo"]),
        (["Elm"], ["J.", "H."]),
        (["{Tea and Sleep Group}"], []),
    ]
    assert entry["title"].startswith(r"Tea \& 50\% of Sjögren's")
    assert (entry.entry_type, entry["booktitle"]) == ("inproceedings", "J Inv")
    assert (entry["pages"], entry["month"], entry["url"]) == ("11--19", "mar", LINK)


def test_endnote_xml_has_the_ordinary_elements():
    text = ET.fromstring(exported("endnote-xml")).find("records/record").findtext
    assert (text("ref-type"), text("titles/title")) == ("10", ARTICLE["title"])
    assert (text("contributors/authors/author"), text("pages")) == ("Ash, C.", "11-19")
    assert (text("urls/related-urls/url"), text("urls/pdf-urls/url")) == (LINK, "file:///a.pdf")
    assert (text("accession-num"), text("notes").split("\r")[0]) == ("L6990", "Ask for data")


@pytest.mark.parametrize("name", FORMATS)
def test_the_article_comes_back_as_it_was_spelt(read, saved, name):
    copies, _ = read(exported(name))
    assert content_of(copies) == [ARTICLE]
    added = {"volume": "6", "pages": "11-19", "screening_notes": "ASReview_relevant"}
    assert copies[0].article.extra == EXTRA | added
    labels = read_labels([saved(exported(name))], ["topic"])
    assert list(labels) == [Label("99000001", 1, note="Adults only")]


def test_a_keyword_added_since_the_export_is_kept(articles):
    (article,) = articles(exported("ris").replace("KW  - tea", "KW  - tea\nKW  - to read"))
    assert article.keywords == ("tea", "to read")


def test_the_pubmed_link_is_of_a_pmid_and_never_of_a_row_number():
    assert LINK in exported("ris", {"id": "ref-1", "extra": {"pmid": "99000001"}})
    assert "pubmed" not in exported("ris", {"id": "17", "title": "Tea"})


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*"\\{}$%&#_~^@\"'`-=,é", "a b", "\\o", "@a("]), max_size=12))
@pytest.mark.parametrize("name", FORMATS)
def test_any_signs_come_back(read, name, signs):
    text = f"{''.join(signs)}."
    article = {"id": text, "title": text, "abstract": text, "authors": (text,), "keywords": (text,)}
    copies, rejections = read(exported(name, article | {"note": text}))
    assert (content_of(copies), rejections) == ([article], [])


def test_the_included_come_once():
    copy = RECORD | {"id": "ref-1", "duplicate_of": "99000001"}
    assert [Selection("included").takes(one, ["topic"]) for one in (RECORD, copy)] == [True, False]
    assert Selection("decided").takes(copy, ["topic"])


def test_ris_that_280d85e_wrote_is_read_whole(articles, saved):
    text = (
        "TY  - JOUR\nID  - ref-1\nTI  - Tea\nAU  - Ash C\nAN  - ref-1\nKW  - tea\n"
        'N1  - ASReview_irrelevant\nN1  - litsift: {"format":1,"id":"ref-1","reviewer":"AB",'
        '"mesh":["Aged"],"date":"2021-03","extra":{"notes":"Ask"},"end":true}\nER  - \n'
    )
    (one,) = articles(text)
    assert (one.id, one.authors, one.keywords) == ("ref-1", ("Ash C",), ("tea",))
    assert (one.mesh, one.date, one.extra["notes"]) == (("Aged",), "2021-03", "Ask")
    assert list(read_labels([saved(text)], ["topic"])) == [Label("ref-1", 0, reviewer="AB")]
