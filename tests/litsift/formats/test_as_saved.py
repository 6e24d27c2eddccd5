"""Each format, as people really save it, gives the clean file's articles."""

import gzip
import io
import unicodedata
from datetime import date

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from litsift.formats.dates import iso_date
from tests.litsift.formats.samples import (
    BOTH,
    CSV,
    HEADER,
    RIS,
    ROWS,
    TEXT_FORMATS,
    XML,
    content_of,
    table,
)

SAVINGS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "windows-1252": lambda text: text.replace('"1.0"', '"1.0" encoding="windows-1252"').encode(
        "cp1252"
    ),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def assert_clean(result):
    copies, rejections = result
    assert (content_of(copies), rejections) == (BOTH, [])


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", [*TEXT_FORMATS, "xml"])
def test_any_encoding_and_line_end(read, name, saving):
    assert_clean(read(SAVINGS[saving](TEXT_FORMATS.get(name, XML)), "misnamed.ris"))


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_lines_above_the_records(read, name):
    assert_clean(read(f"My search, of March\nDatabase: all\n\n{TEXT_FORMATS[name]}"))


@pytest.mark.parametrize(
    "text",
    [
        *(table([HEADER, *ROWS], delimiter) for delimiter in ";\t|"),
        "sep=;\n" + table([HEADER, *ROWS], ";"),
        table([[f" {name.upper()} " for name in HEADER], *ROWS]),
        table([["Title", "My search"], [], HEADER, [""] * 7, ROWS[0], HEADER, ROWS[1]]),
        table([["", *row, ""] for row in (HEADER, *ROWS)]),
        table([HEADER, ROWS[0], ROWS[1][:2]]),
        table([HEADER, *ROWS, ["Total", "2"]]),
        f"```csv\n{CSV}```\n",
        table([HEADER, ROWS[0], [*ROWS[1][:2], *["NA"] * 5]]),
        *(
            table([HEADER, [pmid, *ROWS[0][1:]], ROWS[1]])
            for pmid in ("31000001.0", "31,000,001", "3.1000001E+07", "PMID: 31000001", "３1000001")
        ),
        *(
            CSV.replace("2021-03-25", day)
            for day in ("25/03/2021", "3/25/21", "25.3.2021", "25-Mar-21", '"March 25, 2021"')
        ),
        *(CSV.replace("2021-03-25", day) for day in ("44280", "20210325", "2021-03-25 00:00:00")),
        CSV.replace('"""Tired, always"": fatigue in Sjögren’s disease"', ROWS[0][1]),
    ],
)
def test_a_table(read, text):
    assert_clean(read(text))


def test_tsv_without_quoting(articles):
    titles = ['"Long" stays', '"Never closed', "Plain", 'Of 12"', '"Again never closed', "Last"]
    found = articles("pmid\ttitle\n" + "".join(f"{n}\t{one}\n" for n, one in enumerate(titles, 1)))
    assert [article.title for article in found] == titles


def test_a_workbook(read):
    typed = [31000001.0, *ROWS[0][1:3], date(2021, 3, 25), *ROWS[0][4:]]
    sheets = [["About this file"]], [["My search"], [], HEADER, typed], [HEADER, [], ROWS[1]]
    assert_clean(read(workbook(*sheets)))


def test_ris_with_numbers_and_links_between_records(read):
    between = "ER  -\nNL  - J Inv\n\nLink to the full text: https://example.invalid/1\n\n2.\n"
    assert_clean(read("1.\n" + RIS.replace("ER  -\n", between)))


def test_ris_files_joined_end_to_end(read):
    assert_clean(read(b"".join(f"{one}\n".encode("utf-8-sig") for one in RIS.split("\n\n"))))


@pytest.mark.parametrize("name", ["ris", "medline"])
def test_tags_that_a_word_processor_has_retyped(read, name):
    assert_clean(read(TEXT_FORMATS[name].replace("  - ", "  – ")))
    assert_clean(read(TEXT_FORMATS[name].replace(" ", "\xa0")))


def test_retyping_keeps_an_articles_id(articles):
    clean = "title;authors;pages\nSjögren's long-term course;Öz, J.;1781\n"
    retyped = clean.replace("'", "’").replace("-", "–").replace("1781", "1.781")
    forms = clean, retyped.replace(" ", "\xa0"), unicodedata.normalize("NFD", clean)
    assert len({articles(form)[0].id for form in forms}) == 1


def test_ris_with_one_space_before_the_dash(read):
    assert_clean(read(RIS.replace("  -", " -")))


def test_one_date_settles_the_order_of_the_others(articles):
    found = articles("title,date\nA,03/07/2012\nB,25/07/2012\n")
    assert [article.date for article in found] == ["2012-07-03", "2012-07-25"]


def test_an_ambiguous_date_is_named_and_not_guessed(articles, caplog):
    (article,) = articles("title,date\nA,03/07/2012\n")
    assert (article.date, article.extra) == ("2012", {"date": "03/07/2012"})
    assert "'03/07/2012' is ambiguous" in caplog.text


@given(
    st.dates(date(1950, 1, 1), date(2049, 12, 31)),
    st.sampled_from(["%Y/%m/%d/", "%d %B %Y", "%b %d, %Y", "%Y %b %d", "%d.%m.%Y", "%d-%b-%y"]),
)
def test_any_day_in_any_spelling(day, spelling):
    assert iso_date(day.strftime(spelling)) == day.isoformat()


@pytest.mark.parametrize(
    "text",
    ["7001\n7002\n", "PMID\r\n7001.0\r\n\r\nPMID: 7002", "7001, 7002", workbook([[7001], [7002]])],
)
def test_a_list_of_pmids(articles, text):
    assert [(one.id, one.title) for one in articles(text)] == [("7001", ""), ("7002", "")]


def test_a_workbook_with_one_far_cell_is_refused(read):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1048576"] = "title", "stray"
    book.save(file)
    _, (rejection,) = read(file.getvalue())
    assert "XFD1048576" in rejection.reason


def test_cells_that_read_like_headings_make_no_header(articles):
    text = "Title,Screened on,Verdict\nTea,Abstract,Exclude\nMilk,Title,Include\nSalt,Title,Exclude"
    assert [one.title for one in articles(text)] == ["Tea", "Milk", "Salt"]


def test_a_day_beside_an_unknown_month_is_no_month():
    dates = "3 Mai 2020", "2020 Okt 5", "Epub 2020/03"
    assert list(map(iso_date, dates)) == ["2020", "2020", "2020-03"]


def test_authors_as_apa_lists_them(articles):
    (article,) = articles('Title,Authors\nTea,"Ash, J., Oak, C., & Elm, A."')
    assert article.authors == ("Ash, J.", "Oak, C.", "Elm, A.")
