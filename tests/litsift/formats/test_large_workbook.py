"""A workbook that is read in pieces gives what a small one does. All articles are invented."""

import random
import zipfile
from datetime import date

import openpyxl

from litsift import Collection
from tests.litsift.formats.samples import read_path
from tests.support import write_jsonl

ROWS = 1900


def abstract(number):
    return f"<b> & {random.Random(number).randbytes(15_000).hex()} </row> </si>"


def test_shared_texts_dates_places_and_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["My search"])
    book.active.append([None, "PMID", "Title", "Abstract", "Publication date"])
    for number in range(ROWS):
        pmid = "3.1E+07" if number == 1800 else 30_000_000 + number
        book.active.append([None, pmid, f"Tea {number % 7}", abstract(number), date(2021, 3, 25)])
    for name, state in (("more", "visible"), ("hidden", "hidden")):
        (sheet := book.create_sheet(name)).sheet_state = state
        sheet.append(["Title"])
        sheet.append([f"From {name}"])
    book.save(tmp_path / "large.xlsx")
    (*copies, last), (rejection,) = read_path(tmp_path / "large.xlsx")
    assert rejection.place.endswith("row 1803")
    assert (len(copies), last.article.title) == (ROWS - 1, "From more")
    for article in (copy.article for copy in copies):
        number = int(article.id) - 30_000_000
        assert (article.title, article.date) == (f"Tea {number % 7}", "2021-03-25")
        assert abstract(number)[6:-13] in article.abstract

    with (
        zipfile.ZipFile(tmp_path / "large.xlsx") as whole,
        zipfile.ZipFile(tmp_path / "damaged.xlsx", "w") as damaged,
    ):
        for name in set(whole.namelist()) - {"xl/worksheets/sheet2.xml"}:
            damaged.writestr(name, whole.read(name))
    assert "the rest of it is unread" in read_path(tmp_path / "damaged.xlsx")[1][-1].reason


def test_a_large_export_is_read_back(tmp_path):
    articles = [{"id": str(n), "title": f"Tea {n}", "abstract": abstract(n)} for n in range(ROWS)]
    with Collection(tmp_path, "review") as collection:
        collection.add(articles)
        collection.export(tmp_path / "large.xlsx")
    copies, rejections = read_path(tmp_path / "large.xlsx")
    assert not rejections
    assert [copy.article.abstract for copy in copies] == [one["abstract"] for one in articles]


def test_a_text_that_was_cut_for_a_cell_does_not_replace_the_whole(tmp_path):
    whole = abstract(0) + abstract(1)
    with Collection(tmp_path, "review") as collection:
        collection.add(
            write_jsonl(tmp_path / "own.jsonl", [{"id": "a", "title": "Tea", "abstract": whole}])
        )
        collection.export(tmp_path / "cut.xlsx")
        collection.add(tmp_path / "cut.xlsx")
        assert [one["abstract"] for one in collection.predictions()] == [whole]
