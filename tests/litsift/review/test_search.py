"""What people type or paste into the search. All articles and names are invented."""

import sqlite3
from contextlib import closing

import pytest

from litsift.review.ranking.scoring import RankingWriter
from litsift.review.ranking.text_index import TextIndexer
from litsift.review.schemas import Search
from litsift.review.service import Review
from streams.storage.sqlite.archive import Archive
from tests.litsift.review.reviewing import collect

SPELLINGS = ["Ashel, Osk O", "Osk O. Ashel", "Ashel O.O.", "Ashel, O. O.", "Ashel OO"]
BY_ASHEL = [f"a{n}" for n in range(len(SPELLINGS))]
ARTICLES = [
    *({"id": f"a{n}", "title": f"Item {n}", "authors": [one]} for n, one in enumerate(SPELLINGS)),
    {"id": "b", "title": "Sleep in evening tea drinkers", "authors": ["Ashel, Pia"]},
    {"id": "99000001", "title": "Tea in the evening", "doi": "10.5555/inv(21).1"}
    | {"authors": ["Søndergran, Łu"]},
    {"id": "99000002", "title": "Tea in the evening", "doi": "10.5555/inv(21).1"},
]


def index(directory):
    with closing(Archive(directory, create=False)) as archive:
        with closing(RankingWriter(directory, archive)) as ranking:
            ranking.update()
        with closing(TextIndexer(directory, archive)) as indexer:
            indexer.index_after(0)


def found(review, text):
    return sorted(row.id for row in review.search(Search(text=text)).articles)


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    index(directory := collect(tmp_path_factory.mktemp("search"), ARTICLES))
    with closing(Review(directory)) as review:
        yield review


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        *((text, BY_ASHEL) for text in ("Ashel OO", '"ashel oo"', "Ashel O")),
        *(
            (text, ["99000001"])
            for text in (
                "https://doi.org/10.5555/INV%2821%29.1",
                "https://example.org/doi/10.5555/inv(21).1/full?a=b",
                "doi: 10.5555/inv(21).1.",
                "tea doi:10.5555/inv(21).1",
                "PMID: 99000001",
                "99000001[pmid]",
                "PMID: 99000002",
                "https://pubmed.ncbi.nlm.nih.gov/99000001/",
                "Sondergran L",
                "SØNDERGRAN",
                "Soendergran",
            )
        ),
        ("evening tea", ["99000001", "b"]),
        ("“evening tea”", ["b"]),
        ("„evening tea“", ["b"]),
        ("https://doi.org/10.5555/%22a", []),
    ],
)
def test_search(review, text, ids):
    assert found(review, text) == ids


def test_an_index_of_format_2_is_made_again(tmp_path):
    index(directory := collect(tmp_path, ARTICLES))
    with closing(sqlite3.connect(directory / "review-search.sqlite")) as file, file:
        file.execute("INSERT INTO words (words) VALUES ('delete-all')")
        file.execute("INSERT INTO words (rowid, text) SELECT entry, 'earlier' FROM ranking")
        file.execute("PRAGMA user_version = 2")
    with closing(Review(directory)) as review:
        assert len(found(review, "earlier")) == len(ARTICLES) - 1
        index(directory)
        assert (found(review, "Ashel OO"), found(review, "earlier")) == (BY_ASHEL, [])
