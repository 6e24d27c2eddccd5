"""Each vendor's kind of file. Every record here and in `cases` is invented."""

import gzip
import io
import json
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from litsift.api.sources import decision_in
from litsift.formats.readers.reading import read_entries
from streams.records.label import Label
from tests.litsift.formats.samples import BOTH, CSV, ENDNOTE, RIS, content_of, read_path, table
from tests.litsift.formats.vendor_samples import ABSTRACTS, BIBTEX, CITATIONS, SUMMARIES
from tests.support import read_labels

CASES = Path(__file__).with_name("cases")
EXPECTED = json.loads((CASES / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_vendors_file(name):
    copies, rejections = read_path(CASES / name)
    first, labels = copies[0].article, read_labels([CASES / name], ["topic"])
    found = {
        "records": len(copies),
        "id": first.id,
        "first_title": first.title,
        "has_abstract": bool(first.abstract),
        "abstracts": [copy.article.abstract for copy in copies],
        "year": first.date[:4] or None,
        "doi": first.doi or None,
        "journal": first.journal,
        "has_authors": bool(first.authors),
        "retracted": first.retracted,
        "labels": sum(isinstance(one, Label) for one in labels),
    }
    assert ({key: found[key] for key in EXPECTED[name]}, rejections) == (EXPECTED[name], [])


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("abstract_na.ris", "ref-8325bb79707ac55d"),
        ("ebsco_l3_doi.ris", "ref-b7a34b17ec5df797"),
        ("lens_portuguese.csv", "ref-7428f7caf66fd445"),
        ("springer.csv", "ref-6e75203f053e08c4"),
        ("csl.json", "http://zotero.org/users/1/items/AB1"),
    ],
)
def test_a_field_that_280d85e_missed_does_not_change_the_id_that_it_gave(name, stored):
    assert read_path(CASES / name)[0][0].article.id == stored


def test_one_record_has_one_id_in_every_format():
    names = "citesource_no_ty.ris", "endnote.xml", "eric.nbib", "refworks.tsv", "zotero.bib"
    assert len({read_path(CASES / name)[0][0].article.id for name in names}) == 1


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.randoms(), st.booleans(), st.booleans())
def test_tags_in_any_order_stay_with_their_record(articles, chance, is_ris, has_type):
    tags = ["TI  -", "AB  -", "AU  -", "TY  -"] if is_ris else ["%T", "%X", "%A", "%0"]
    records = []
    for n in range(4):
        values = [f"Title {n}", f"Text {n}", f"Ash{n}", "JOUR"]
        lines = [f"{tag} {value}\n" for tag, value in zip(tags, values, strict=True)]
        lines = lines if has_type else lines[:-1]
        records.append("".join(chance.sample(lines, len(lines))) + "ER  - \n" * is_ris)
    found = [(one.title, one.abstract, one.authors) for one in articles("\n".join(records))]
    assert found == [(f"Title {n}", f"Text {n}", (f"Ash{n}",)) for n in range(4)]


def test_a_tag_after_a_records_end_is_not_the_next_records(articles):
    found = articles(RIS.replace("ER  -\n", "ER  -\nDO  - 10.5555/stray\n"))
    assert [one.doi for one in found] == ["10.9999/inv.1", ""]


def test_a_missing_end_without_types_costs_one_record(read):
    text = "".join(f"AU  - Ash{n}\nTI  - Title {n}\nER  - \n" for n in range(3))
    copies, (rejection,) = read(text.replace("ER  - \n", "", 1))
    assert [copy.article.authors for copy in copies] == [("Ash1",), ("Ash2",)]
    assert "no ER line" in rejection.reason


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("big5", "晚間飲茶與燈塔看守人的睡眠質量"),
        ("cp1251", "Сон смотрителей маяка и вечерний чай"),
        ("cp932", "灯台守の睡眠と夕方のお茶について"),
        ("cp949", "등대지기의 수면과 저녁 차에 관한 연구"),
    ],
)
def test_east_asian_encodings(articles, encoding, title):
    assert articles(f"TY  - JOUR\nTI  - {title}\nER  - \n".encode(encoding))[0].title == title


def test_bibtex_as_tools_write_it(articles):
    first, *others = articles(BIBTEX)
    assert (first.id, first.title) == ("99000001", "Tea in HIV: 50% & more of β")
    assert first.abstract == "It cost $5 or $6 for ~40 men [1]; write to a@b.example."
    assert first.authors == ("Søren Müller", "Ash and Oak Group")
    assert (first.journal, first.date, first.doi) == ("J Invented Res", "2021-03", "10.5555/a_b")
    assert first.keywords == ("tea", "sleep", "dusk")
    assert first.extra.items() >= {"TY": "CONF", "L1": r"C:\files\a.pdf", "rating": "5"}.items()
    assert [one.title for one in others] == ["No key", "On one line"]


def test_pubmeds_abstracts_as_text(articles):
    first, second = articles(ABSTRACTS)
    assert (first.id, first.title) == ("99000001", "[Tea and long-term sleep].")
    assert first.abstract == "AIM: To count cups in 2019. Two were enough. 2. A numbered point."
    assert (first.authors, first.retracted) == (("Ash C", "de Oak JH", "Tea Study Group"), True)
    assert (first.journal, first.date, first.doi) == ("J Inv", "2021-04-03", "10.5555/invented.1")
    assert (second.title, second.abstract, second.authors) == ("A letter.", "", ())


def test_pubmeds_summaries_as_text(articles):
    found = articles(SUMMARIES)
    assert [(one.id, one.title, one.journal, one.date, len(one.authors)) for one in found] == [
        (
            "99000001",
            "Tea in the U.S. after COVID-19: does it help?",
            "J Inv (Lond)",
            "2021-04-03",
            3,
        ),
        ("99000002", "A letter.", "J Inv", "2022", 0),
        ("99000003", "A chapter.", "", "2020", 1),
    ]
    assert found[0].doi == "10.5555/invented-1"


@pytest.mark.parametrize("number", ["1:", "2:"])
def test_a_record_that_has_lost_its_number_is_named_and_lends_no_other_its_pmid(read, number):
    text = (CASES / "pubmed_summary.txt").read_text("utf-8")
    copies, (rejection,) = read(text.replace(f"{number} ", "", 1))
    assert "no number" in rejection.reason
    assert [copy.article.id for copy in copies] == (["99000002"] if number == "1:" else [])


def test_bibtex_entries_with_no_line_between_them_have_a_size_each(articles):
    entry = f"@ARTICLE{{1,\n  title={{Tea}},\n  note={{{'x' * 1_000_000}}},}}"
    assert len(articles(entry * 6)) == 6


def test_a_cell_that_looks_like_another_format_is_a_cell(articles):
    for cell in (BIBTEX, SUMMARIES, "a\nER  - \n", "a\n%T b\n%A c\n"):
        assert [one.title for one in articles(table([["title", "notes"], ["A", f"\n{cell}"]]))] == [
            "A"
        ]


@pytest.mark.parametrize("name", CITATIONS)
def test_a_citations_parts_have_the_same_names_from_every_vendor(articles, name):
    (one,) = articles(CITATIONS[name])
    assert (one.title, one.journal, one.date[:4], len(one.authors)) == ("Tea", "J Inv", "2021", 2)
    extra = {key.lower(): value for key, value in one.extra.items()}
    assert (one.id[:4], extra["volume"], extra["issue"], extra["pages"]) == (
        "ref-",
        "6",
        "3",
        "11-19",
    )


@pytest.mark.parametrize(
    "text",
    [
        "Title,Art. No.,Page start\nTea,e101,\n",
        "TY  - JOUR\nTI  - Tea\nSP  - N.PAG\nEP  - N.PAG\nC7  - e101\nER  -\n",
        "PMID- 1\nTI  - Tea\nLID - S0000-0000(21)1 [pii]\nLID - e101 [pii]\n",
        "Title,Source\nTea,J Inv (2021) 6:3 Article Number: e101. Date of Publication: 2021\n",
    ],
)
def test_an_article_number_stands_for_missing_pages(articles, text):
    assert articles(text)[0].extra["pages"] == "e101"


def test_the_replies_of_openalex_and_clinicaltrials(articles):
    work = {"id": "https://openalex.org/W1", "title": "Tea", "is_retracted": True}
    work |= {"authorships": [{"author": {"display_name": "Cy Ash"}}], "ids": {"pmid": "99000001"}}
    work["abstract_inverted_index"] = {"tea": [1, 3], "More": [0], "less": [2]}
    (one,) = articles(json.dumps({"meta": {"count": 1}, "results": [work], "group_by": []}))
    assert (one.id, one.abstract, one.authors) == ("99000001", "More tea less tea", ("Cy Ash",))
    assert one.retracted
    study = {"identificationModule": {"nctId": "NCT99000001", "briefTitle": "Tea"}}
    (one,) = articles(json.dumps({"studies": [{"protocolSection": study}], "nextPageToken": "a"}))
    assert (one.id, one.title) == ("NCT99000001", "Tea")


def test_an_article_record_with_fields_of_csls_names_is_taken_as_it_is(articles):
    (one,) = articles(json.dumps({"id": "7", "title": "Tea", "type": "trial", "author": "Ash"}))
    assert (one.id, one.extra) == ("7", {"type": "trial", "author": "Ash"})


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_a_zip_of_any_formats_names_the_file_that_it_cannot_read(read):
    files = {"b/b.gz": gzip.compress(CSV.encode()), "a.enw": ENDNOTE, "b/": "", "c.pdf": "%PDF"}
    copies, (rejection,) = read(zipped(files | {"__MACOSX/._a.enw": "\0" * 50}))
    assert content_of(copies) == BOTH * 2
    assert rejection.place.endswith("export c.pdf")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_files_of_a_zip_share_one_limit(read, monkeypatch, pack):
    monkeypatch.setattr("litsift.formats.readers.content.FREELY_UNPACKED_BYTES", 2_000_000)
    _, (rejection,) = read(zipped({f"{n}": pack(b" " * 1_000_000) for n in range(4)}))
    assert "500 times its size" in rejection.reason


def test_abstrackrs_screeners_and_their_consensus(saved, articles):
    header = ["(internal) id", "pubmed id", "title", "consensus", "a", "b", "general notes (a)"]
    votes = [(-1, 1, -1, "mice"), ("o", "o", 1, ""), ("x", 1, -1, ""), ("o", 0, "o", "")]
    text = table([header, *([n, n, "Tea", *row] for n, row in enumerate(votes, 1))])
    assert list(read_labels([saved(text)], ["topic"])) == [
        Label("1", 1, {}, "a", "mice"),
        Label("1", 0, {}, "b"),
        Label("1", 0, {}, "consensus", "mice"),
        Label("2", 1, {}, "b"),
        Label("3", 1, {}, "a"),
        Label("3", 0, {}, "b"),
        Label("4", 1, {}, "a", maybe=True),
    ]
    assert decision_in(articles(text)[1], ["topic"]).label == 1


def test_eppi_reviewers_flags(saved):
    text = "Included,ID,ShortTitle,Title\nI,1,a,A\nE,2,b,B\nD,3,c,C\n"
    assert list(read_labels([saved(text)], ["topic"])) == [Label("1", 1), Label("2", 0)]


def test_a_vendors_json_is_a_copy_and_no_correction(saved):
    paths = CASES / "csl.json", saved(CITATIONS["Lens JSON"]), saved('[{"id": 7}]', "ours")
    kinds = [next(read_entries(path, lambda _: None)).corrects for path in paths]
    assert kinds == ["", "", "all"]
