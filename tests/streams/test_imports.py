"""Imports: every row is counted, the best copy is shown, and one can be undone. All is invented."""

import csv
import json
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from litsift import Collection, LitsiftError
from tests.streams.runners import OnKafka, shows
from tests.support import FRUIT_TASK, eventually, litsift, write, write_jsonl

COLUMNS = ("PMID", "Title", "Abstract", "Date", "Authors", "Journal", "Volume", "Pages", "DOI")
PLACE = {"Authors": "Author AB", "Journal": "Journal of Invented Fruit", "Volume": "6"}
TRIAL = PLACE | {"Title": "Vitamin D3 in fruit: a field trial", "Pages": "101-109", "Date": "2004"}
WALLS = PLACE | {"Title": "Stone walls of the northern quarries", "Pages": "7-19", "Date": "2004"}
FULLER = {"Abstract": "An apple, a pear and a plum.", "DOI": "10.5555/invented.1"}
FIELDS = ("title", "abstract", "date", "doi", "journal", "authors")


def table(path, *rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.fixture
def collection(tmp_path):
    with Collection(tmp_path / "c", write(tmp_path / "task.toml", FRUIT_TASK)) as collection:
        yield collection


def articles(collection):
    return [one for one in collection.predictions() if "duplicate_of" not in one]


def test_imports_are_counted_merged_and_undone(runner, tmp_path):
    exact = TRIAL | {"PMID": "30000001", "Date": "2004-04-15"}
    runner.add(pubmed := table(tmp_path / "pubmed.csv", exact), source="PubMed")
    embase = table(tmp_path / "embase.csv", exact | {"Date": "2004"}, TRIAL | FULLER, WALLS, WALLS)
    runner.add(embase, source="Embase", searched="25 March 2026", strategy="1. fruit.ti")
    runner.add(pubmed)
    shows(runner, "30000001", abstract=FULLER["Abstract"], date="2004-04-15")
    eventually(lambda: runner.articles()["30000001"]["votes"]["apple"] == 1)

    def counts(**expected):
        return eventually(
            lambda: (found := runner.ask("imports")) | expected == found and found, 20
        )

    found = counts(identified={"PubMed": 1, "Embase": 4}, articles=2, duplicates=3)
    assert found["overlap"]["Embase"] == {"Embase": 2, "PubMed": 1}
    described = [(one["searched"], one["strategy"], one["only_here"]) for one in found["imports"]]
    assert described == [("", "", 0), ("2026-03-25", "1. fruit.ti", 1)]
    assert runner.ask("explain", "https://doi.org/10.5555/Invented.1").title == TRIAL["Title"]

    (walls,) = (key for key, one in runner.articles().items() if one["title"] == WALLS["Title"])
    runner.label([{"id": walls, "label": 0}])
    eventually(lambda: runner.ask("imports")["imports"][1]["complete"])
    runner.ask("undo_import", 2)
    eventually(lambda: shows(runner, "30000001", abstract="")["votes"]["apple"] != 1)
    counts(identified={"PubMed": 1}, articles=1, duplicates=0)

    runner.add(embase, source="Embase")
    shows(runner, walls, label=0)
    shows(runner, "30000001", abstract=FULLER["Abstract"])
    found = counts(identified={"PubMed": 1, "Embase": 4}, articles=2)
    if isinstance(runner, OnKafka):
        runner.lose_all_but_the_topics()
        counts(**found)


def test_a_summary_adds_up_and_the_same_file_changes_nothing(collection, tmp_path):
    rows = [TRIAL, TRIAL, TRIAL | FULLER, WALLS | {"PMID": "30000002"}, {"Journal": "No title"}]
    file = table(tmp_path / "search.csv", *rows, WALLS | {"PMID": "30000002", "Date": "2004-05"})
    first = collection.add(file)
    assert (first.rows, first.new, first.duplicates, first.rejected) == (6, 2, 3, 1)
    before = list(collection.predictions()), collection.imports()
    again = collection.add(file.copy(tmp_path / "search (1).csv"))
    assert (again.rows, again.unchanged, again.files[0].repeats) == (6, 5, "search.csv")
    assert articles(collection)[0]["revision"] == 1
    assert (list(collection.predictions()), collection.imports()) == before

    collection.add(file, source="Embase")
    assert collection.imports()["identified"] == {"Embase": 5}
    collection.add(file, source="Scopus")
    assert collection.imports()["identified"] == {"Embase": 5, "Scopus": 5}


def test_only_the_same_source_or_a_revision_corrects(collection, tmp_path):
    def title_after(*sources, **search):
        collection.add(*sources, **search)
        return articles(collection)[0]["title"]

    def export(name, title):
        return table(tmp_path / name, {"PMID": "30000001", "Title": title})

    january = export("january.csv", "A title with a misprint")
    title_after(january, source="PubMed")
    assert title_after(export("other.csv", "A title"), source="Scopus") == "A title with a misprint"
    assert title_after(export("may.csv", "A title, mended"), source="PubMed") == "A title, mended"
    assert title_after(january, source="PubMed") == "A title, mended"
    own = [{"id": 30000001, "title": "Mine alone"}]
    assert title_after(write_jsonl(tmp_path / "own.jsonl", own)) == "Mine alone"
    cut = write_jsonl(tmp_path / "cut.jsonl", [{"id": 30000001, "title": "Mine"}])
    assert title_after(cut) == "Mine alone"
    assert title_after({"id": 30000001, "title": "M", "revision": 9}, source="Feed") == "M"
    for number in (6, 5, 4, 3):
        collection.undo_import(number)
    assert articles(collection)[0]["title"] == "A title with a misprint"


def test_an_undone_file_is_no_articles_origin(collection, tmp_path):
    collection.add(table(tmp_path / "wrong.csv", TRIAL, WALLS), table(tmp_path / "a.csv", TRIAL))
    collection.undo_import(1)
    collection.add(table(tmp_path / "b.csv", WALLS))
    assert [one["imported_from"] for one in articles(collection)] == ["a.csv", "b.csv"]


def test_a_deleted_article_comes_back_with_its_file(collection, tmp_path):
    file = table(tmp_path / "search.csv", TRIAL | {"PMID": "30000001"})
    deletion = {"id": 30000001, "deleted": True}
    for source in (deletion, write_jsonl(tmp_path / "gone.jsonl", [deletion])):
        assert (collection.add(file).new, collection.add(source).deleted) == (1, 1)
        assert collection.imports()["articles"] == 0


@pytest.mark.parametrize(
    ("search", "reason"),
    [({"searched": "03/04/2026"}, "no clear date"), ({"source": "x" * 201}, "200")],
)
def test_an_unclear_search_is_refused_before_anything_is_read(collection, search, reason):
    with pytest.raises(LitsiftError, match=reason):
        collection.add({"id": 1}, **search)
    assert not collection.imports()["imports"]


def test_the_commands(tmp_path):
    folder, task = tmp_path / "c", write(tmp_path / "task.toml", FRUIT_TASK)
    abstract = TRIAL | {"PMID": "30000009", "Journal": "Invented Fruit Congress", "Volume": ""}
    file = table(tmp_path / "a.csv", TRIAL | {"PMID": "30000001"}, TRIAL, abstract | {"Pages": ""})
    options = "--source", "Embase", "--strategy", f"@{write(tmp_path / 's.txt', '1. fruit')}"
    told = litsift(
        "run", file, table(tmp_path / "b.csv"), "--dir", folder, "--task", task, *options
    )
    assert "Read 3 records: 2 new, 1 duplicate." in told.stderr
    assert "b.csv is empty" in told.stderr
    assert "Possible duplicates to check: 1 pair" in told.stderr
    assert "They differ in: journal" in litsift("duplicates", "--dir", folder).stdout
    litsift("duplicates", "merge", 30000001, 30000009, "--dir", folder)
    assert (
        "no article 7"
        in litsift("duplicates", "split", 30000001, 7, "--dir", folder, status=2).stderr
    )
    listed = litsift("imports", "--dir", folder).stdout
    assert "3 records identified: 1 article and 2 duplicates" in listed
    assert "1. fruit" in listed
    assert "with them 1 article" in litsift("imports", "--dir", folder, "undo", 1).stderr


MEETING = TRIAL | {"Pages": "S97", "Volume": "32", "Journal": "Fruit Congress Abstracts"}
WORKS = [TRIAL, TRIAL | {"PMID": "30000001"}, WALLS, WALLS | {"PMID": "30000002"}, MEETING]
CHANGES = [
    {},
    {"Date": "2004-04"},
    {"Abstract": "An apple."},
    {"Abstract": "A plum tree."},
    {"Journal": "J Invent Fruit", "Authors": "Author, A. B.; Other, C."},
    {"Journal": "", "Volume": "", "Pages": ""},
]
ROW = st.builds(dict.__or__, st.sampled_from(WORKS), st.sampled_from(CHANGES))


@settings(max_examples=25)
@given(st.lists(st.lists(ROW, min_size=1, max_size=4), min_size=2, max_size=4), st.data())
def test_order_changes_nothing_and_an_undone_import_leaves_no_trace(files, data):
    def result(name, order, undone=None):
        with Collection(folder / name, task) as collection:
            for number in order:
                rows = data.draw(st.permutations(files[number]))
                summary = collection.add(table(folder / "in.csv", *rows), source=str(number))
                assert summary.new + summary.duplicates == len(rows)
            if undone is not None:
                collection.undo_import(order.index(undone) + 1)
            texts = Counter(
                json.dumps([one.get(key) for key in FIELDS]) for one in articles(collection)
            )
            found = collection.imports()
            queue = len(collection.possible_duplicates())
            return texts, found["identified"], found["overlap"], queue, collection.status()["sums"]

    with tempfile.TemporaryDirectory() as name:
        folder, numbers = Path(name), range(len(files))
        task = write(folder / "task.toml", FRUIT_TASK)
        expected = result("a", numbers[1:])
        assert expected[1] == {str(number): len(files[number]) for number in numbers[1:]}
        assert result("b", data.draw(st.permutations(numbers)), undone=0) == expected
