"""Each vendor's kind of file. Every record here and in `cases` is invented."""

import gzip
import io
import json
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from litsift.api.sources import decision_in, read_labels
from litsift.formats.readers.reading import read_entries
from streams.records.label import Label
from tests.litsift.formats.samples import BOTH, CSV, ENDNOTE, RIS, content_of, read_path, table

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
        ("cp932", "灯台守の睡眠と夕方のお茶について"),
        ("cp949", "등대지기의 수면과 저녁 차에 관한 연구"),
    ],
)
def test_east_asian_encodings(articles, encoding, title):
    assert articles(f"TY  - JOUR\nTI  - {title}\nER  - \n".encode(encoding))[0].title == title


BIBTEX = r"""Exported for a test
@string{inv = "J Invented"}
@comment{nothing}
@InProceedings{O'Ash, Jr2021,
  Title = {{Tea in {HIV}: 50% \& more of {\textless}i{\textgreater}$\beta${\textless}/i{\textgreater}}},
  author = {S{\o}ren M\"{u}ller and
            {Ash and Oak Group} and others},
  booktitle = inv # " Res", year = 2021, month = mar, volume = {6}, number = "3",
  pages = {11--19}, doi = {10.5555/a\_b}, keywords = {tea, sleep}, keywords = {dusk},
  abstract = {It cost $5 or $6 for ~40 men {[}1]; write to a@b.example.},
  file = {Full Text:C\:\\files\\a.pdf:application/pdf}, note = {PMID: 99000001}, rating = {5}
}
@article{, title = {No key}} @article{same, title = {On one line}}
"""  # noqa: E501


def test_bibtex_as_tools_write_it(articles):
    first, *others = articles(BIBTEX)
    assert (first.id, first.title) == ("99000001", "Tea in HIV: 50% & more of β")
    assert first.abstract == "It cost $5 or $6 for ~40 men [1]; write to a@b.example."
    assert first.authors == ("Søren Müller", "Ash and Oak Group")
    assert (first.journal, first.date, first.doi) == ("J Invented Res", "2021-03", "10.5555/a_b")
    assert first.keywords == ("tea", "sleep", "dusk")
    assert first.extra.items() >= {"TY": "CONF", "L1": r"C:\files\a.pdf", "rating": "5"}.items()
    assert [one.title for one in others] == ["No key", "On one line"]


ABSTRACTS = """1. J Inv. 2021 Apr 3;6(3):11-19. doi: 10.5555/invented.1. Epub 2021
Mar 1.

[Tea and long-
term sleep].

[Article in German]

Ash C(1)(2), de Oak JH(#)(2); Tea Study Group.

Author information:
(1)An invented place.

Retraction in
    J Inv. 2022;7:1.

AIM: To count cups in
2019. Two were enough.

2. A numbered point.

Copyright © 2021 Invented Press.

DOI: 10.5555/invented.1
PMCID: PMC9900001
PMID: 99000001 [Indexed for MEDLINE]

Conflict of interest statement: None.


2. J Inv. 2022;7:5.

A letter.

[No authors listed]

PMID: 99000002
"""
SUMMARIES = """1: Ash C, de Oak JH; Tea Study Group. Tea in the U.S. after COVID-
19: does it help? J Inv (Lond). 2021 Apr 3;6(3):11-19. doi: 10.5555/invented-
1. Erratum in: J Inv. 2022;7:1. PMID: 99000001; PMCID: PMC9900001.

2: A letter. J Inv. 2022;7:5. PMID:
99000002.

3: Ash C. A chapter. 2020 Jul 10. In: Invented Book [Internet]. Inv: Press; 2021
Jan–. PMID: 99000003.
"""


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


def row(header, cells):
    return table([header.split(","), cells.split("|")])


WORK = {"title": "Tea", "volume": "6", "issue": "3"}
CITATIONS = {
    "Google Scholar": row(
        "Authors,Title,Publication,Volume,Number,Pages,Year",
        "Ash, C; Oak, J; |Tea|J Inv|6|3|11-19|2021",
    ),
    "Publish or Perish": row(
        "Cites,Authors,Title,Year,Source,GSRank,Volume,Issue,StartPage,EndPage",
        "0|C Ash, J Oak|Tea|2021|J Inv|1|6|3|11|19",
    ),
    "EBSCO": row(
        "shortDBName,an,title,publicationDate,contributors,source,volume,issue,pageStart,pageEnd",
        "aph|1|Tea|20210403|Ash, C ; Oak, J|J Inv|6|3|11|19",
    ),
    "CENTRAL": row(
        "CENTRAL ID,Author(s),Title,Source,Year,Volume,Issue,Pages",
        "CN-1|Ash, C; Oak, J|Tea|J Inv|2021|6|3|11‐19",
    ),
    "Lens": row(
        "Lens ID,Title,Publication Year,Source Title,Author/s,Volume,Issue Number,"
        "Start Page,End Page",
        "0|Tea|2021|J Inv|Cy Ash; Jo Oak|6|3|11|19",
    ),
    **{
        source: row("Title,Authors,Source", f"Tea|Ash C, Oak J|{source}")
        for source in (
            "J Inv (2021) 6:3 (11-19). Date of Publication: 2021",
            "J Inv. 2021 Apr;6(3):11-19. doi: 10.5555/1.",
            "J Inv. 6(3):11-19, 2021 Apr.",
            "J Inv. 6(3) (pp 11-19), 2021. Date of Publication: 2021.",
            "J Inv. Vol.6,(3), 2021, pp. 11-19.",
            "J Inv. Apr2021, Vol. 6 Issue 3, p11-19. 9p.",
        )
    },
    "RefWorks": "RT Journal Article\nA1 Ash,C\nA1 Oak,J\nT1 Tea\nJF J Inv\nYR 2021\nVO 6\nIS 3\n"
    "SP 11\nOP 19\n",
    "RefWorks XML": "<refworks><reference><a1>Ash,C</a1><a1>Oak,J</a1><t1>Tea</t1><jf>J Inv</jf>"
    "<yr>2021</yr><vo>6</vo><is>3</is><sp>11</sp><op>19</op></reference></refworks>",
    "Cochrane": "Record #1 of 1\nID: CN-1\nAU: Ash C\nAU: Oak J\nTI: Tea\nSO: J Inv\nYR: 2021\n"
    "VL: 6\nNO: 3\nPG: 11‐19\n",
    "EBSCO XML": "<records><rec><header><controlInfo><jinfo><jtl>J Inv</jtl></jinfo>"
    '<pubinfo><dt year="2021"/>'
    "<vid>6</vid><iid>3</iid></pubinfo><artinfo><pages>11-19</pages><tig><atl>Tea</atl></tig>"
    "<aug><au>Ash, C</au><au>Oak, J</au></aug></artinfo></controlInfo></header></rec></records>",
    "CSL": json.dumps(
        [
            WORK
            | {"id": 1, "type": "article-journal", "container-title": "J Inv", "page": "11–19"}
            | {"issued": {"raw": "2021"}, "author": [{"family": "Ash"}, {"literal": "Oak Group"}]}
        ]
    ),
    "Lens JSON": json.dumps(
        WORK
        | {"lens_id": "0", "source": {"title": "J Inv"}, "year_published": 2021}
        | {"start_page": "11", "end_page": "19", "authors": [{"last_name": "Ash"}] * 2}
    ),
}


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


def test_abstrackrs_consensus_or_else_its_screeners(saved, articles):
    header = ["(internal) id", "pubmed id", "title", "consensus", "a", "b", "general notes (a)"]
    votes = [(-1, 1, -1, "mice"), ("o", "o", 1, ""), ("x", 1, -1, ""), ("o", 0, "o", "")]
    text = table([header, *([n, n, "Tea", *row] for n, row in enumerate(votes, 1))])
    settled, alone, disputed = read_labels([saved(text)], ["topic"])
    assert (settled, alone) == (Label("1", 0, {}, "b", "mice"), Label("2", 1, reviewer="b"))
    assert "disagree in Abstrackr" in disputed.reason
    assert decision_in(articles(text)[1], ["topic"]).label == 1


def test_eppi_reviewers_flags(saved):
    text = "Included,ID,ShortTitle,Title\nI,1,a,A\nE,2,b,B\nD,3,c,C\n"
    assert list(read_labels([saved(text)], ["topic"])) == [Label("1", 1), Label("2", 0)]


def test_a_vendors_json_is_a_copy_and_no_correction(saved):
    paths = CASES / "csl.json", saved(CITATIONS["Lens JSON"]), saved('[{"id": 7}]', "ours")
    kinds = [next(read_entries(path, lambda _: None)).corrects for path in paths]
    assert kinds == ["", "", "all"]
