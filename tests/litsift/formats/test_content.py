"""What each source's fields become. Every record here is invented."""

import json

import pytest

from litsift import Collection
from tests.litsift.formats.samples import CSV, RIS, pubmed_article, pubmed_xml, table
from tests.support import FRUIT_TASK, write

MARKED_UP = "Vitamin D<sub>3</sub> and <i>PTSD</i>"
TITLE = {"infons": {"type": "front", "section_type": "TITLE"}, "text": "Fatigue"}
MENTION = {
    "text": "tired",
    "infons": {"type": "Disease", "identifier": "D005221", "name": "Fatigue"},
}
DOCUMENT = {
    "_id": "7001|PMC9",
    "id": "9",
    "pmcid": "PMC9",
    "passages": [
        TITLE,
        {"infons": {"section_type": "ABSTRACT", "type": "abstract_title_1"}, "text": "Aim"},
        {"infons": {"section_type": "ABSTRACT", "type": "abstract"}, "text": "To count."},
        {
            "infons": {"section_type": "RESULTS"},
            "text": "All were tired.",
            "annotations": [MENTION],
        },
        {"infons": {"section_type": "RESULTS"}, "sentences": [{"text": "None"}, {"text": "left."}]},
        {"infons": {"section_type": "REF"}, "text": "Another article", "annotations": [MENTION]},
    ],
}
ENTITY = {"type": "Disease", "id": "MESH:D005221", "text": "tired", "source": "pubtator"}


def test_markup_labelled_parts_and_mathml_give_the_whole_text(articles):
    abstract = (
        '<Abstract><AbstractText Label="AIM">To <b>count</b> them.</AbstractText>'
        '<AbstractText Label="RESULTS">We found <mml:math><mml:mi>x</mml:mi><mml:mo>=</mml:mo>'
        "<mml:mn>2</mml:mn></mml:math> in all.</AbstractText></Abstract>"
    )
    (article,) = articles(pubmed_xml(pubmed_article(1, MARKED_UP, abstract)))
    assert article.abstract == "AIM: To count them. RESULTS: We found x=2 in all."
    others = articles(f"title\n{MARKED_UP}\n") + articles(f"TY  - JOUR\nTI  - {MARKED_UP}\nER  -\n")
    assert {one.title for one in (article, *others)} == {"Vitamin D3 and PTSD"}


def test_mesh_and_a_retraction_in_xml_and_medline(articles):
    after = (
        '<SupplMeshList><SupplMeshName Type="Disease">invented syndrome</SupplMeshName>'
        '</SupplMeshList><CommentsCorrectionsList><CommentsCorrections RefType="RetractionIn">'
        "<PMID>2</PMID></CommentsCorrections></CommentsCorrectionsList><MeshHeadingList>"
        "<MeshHeading><DescriptorName>Fatigue</DescriptorName><QualifierName>therapy"
        "</QualifierName></MeshHeading></MeshHeadingList>"
    )
    medline = (
        "PMID- 1\nTI  - A\nRN  - 0 (Salts)\nRN  - invented syndrome\nRIN - J Inv. PMID: 2\n"
        "MH  - Fatigue/*therapy\n"
    )
    for text in (pubmed_xml(pubmed_article(1, "A", after=after)), medline):
        (article,) = articles(text)
        assert (article.id, article.mesh) == ("1", ("Fatigue", "invented syndrome"))
        assert article.publication_types == ("Retracted Publication",)


def test_an_update_file_revises_and_deletes_and_a_thin_list_erases_nothing(saved, tmp_path):
    abstract = "<Abstract><AbstractText>pear</AbstractText></Abstract>"
    baseline = pubmed_xml(pubmed_article(1, "Old", abstract), pubmed_article(2, "Gone"))
    deletion = "<DeleteCitation><PMID>2</PMID><PMID>3</PMID></DeleteCitation>"
    update = pubmed_xml(pubmed_article(1, "New", abstract), deletion)
    files = (
        saved(baseline, "a"),
        saved(update, "b"),
        saved("# A notice\npmid\ttitle_e\n1\tNew\n", "c"),
    )
    with Collection(tmp_path / "kept", write(tmp_path / "t.toml", FRUIT_TASK)) as collection:
        assert collection.add(*files).rejected == 0
        (kept,) = collection.predictions()
    assert (kept["title"], kept["abstract"], kept["imported_from"]) == ("New", "pear", "a")


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"PubTator3": [DOCUMENT]}),
        json.dumps({"source": "[x]", "infons": {}, "documents": [DOCUMENT], "key": {}}, indent=2),
        json.dumps([{"documents": [DOCUMENT]}]),
        json.dumps([[{"Please cite": ["someone"]}], [DOCUMENT]]),
        json.dumps(DOCUMENT) + "\n",
    ],
)
def test_bioc_json_in_any_wrapper(articles, text):
    (article,) = articles(text)
    assert (article.id, article.title, article.abstract) == ("7001", "Fatigue", "Aim: To count.")
    assert [(one.name, one.text) for one in article.sections] == [
        ("results", "All were tired.\nNone left.")
    ]
    assert article.entities == (ENTITY | {"name": "Fatigue", "section": "results"},)


def test_bioc_xml_does_not_take_a_pmc_number_for_a_pmid(articles):
    (article,) = articles(
        '<collection><document><id>9</id><passage><infon key="article-id_pmc">9</infon>'
        '<infon key="type">front</infon><text>So tired</text><annotation><infon key="type">Disease'
        '</infon><infon key="identifier">MESH:D005221</infon><text>tired</text></annotation>'
        "</passage></document></collection>"
    )
    assert (article.id, article.title) == ("PMC9", "So tired")
    assert article.entities == (ENTITY | {"section": "title"},)


def test_pubtator_text(articles):
    (article,) = articles(
        "7|t|So tired\n7|a|tired too\n7\t3\t8\ttired\tDisease\tD005221\n"
        "7\t9\t14\ttired\tDisease\tD005221\n7\tAssociation\tD005221\tD1\n\n"
    )
    assert (article.id, article.title, article.abstract) == ("7", "So tired", "tired too")
    assert article.entities == (ENTITY | {"section": "title"}, ENTITY | {"section": "abstract"})


def test_coronacentral(articles):
    entity = {"type": "Symptom", "id": "Q9690", "normalized": "fatigue", "section": "title"}
    records = [
        {"pubmed_id": "7001", "title": "So tired", "publish_year": 2021, "publish_month": 3}
        | {"topics": ["Long Haul"], "articletypes": ["Review"]}
        | {"entities": [entity | {"start": 3, "end": 8}]},
        {"pubmed_id": None, "cord_uid": "ab1", "title": "B", "categories": ["Vaccines"]},
    ]
    first, second = articles(json.dumps(records, indent=2))
    assert (first.id, first.date, first.topics) == ("7001", "2021-03", ("Long Haul", "Review"))
    assert first.entities[0] == {"type": "Symptom", "id": "Q9690", "text": "tired"} | {
        "name": "fatigue",
        "section": "title",
        "source": "coronacentral",
    }
    assert (second.id[:4], second.topics, second.extra) == (
        "ref-",
        ("Vaccines",),
        {"cord_uid": "ab1"},
    )


@pytest.mark.parametrize(
    ("tags", "is_pmid"),
    [
        ("DB  - Scopus\nC2  - 7001", True),
        ("DB  - Embase\nC5  - 7001", True),
        ("DB  - Ovid MEDLINE(R)\nID  - 7001", True),
        ("C2  - 7001", False),
        ("DP  - NLM\nID  - 7001", False),
        ("DB  - CINAHL\nAN  - 7001", False),
        ("N1  - References: Ash C, PMID: 7001", False),
    ],
)
def test_only_a_pmid_passes_for_one(articles, tags, is_pmid):
    (article,) = articles(f"TY  - JOUR\nTI  - A\n{tags}\nER  -\n")
    assert (article.id == "7001") == is_pmid


def test_a_tools_own_numbering_is_no_pmid(articles):
    (article,) = articles("record_id,title,database\n7001,A,PubMed\n")
    assert (article.id[:4], article.extra["record_id"]) == ("ref-", "7001")


def test_an_id_depends_on_the_record_alone_and_never_changes(articles):
    rows = [["Editorial", "2020", "1", ""], ["Editorial", "2020", "2", ""]]
    rows += [[title, "2020", "", "10.9999/supplement"] for title in ("Poster one", "Poster two")]
    header = ["title", "year", "volume", "doi"]
    ids = [one.id for one in articles(table([header, *rows]))]
    labelled = table([[*header, "label"], *([*row, 1] for row in reversed(rows))], ";")
    assert [one.id for one in articles(labelled, "other.csv")] == ids[::-1]
    assert len(set(ids)) == 4
    # Collections hold these ids, so a change here would make every article new again.
    assert ids[0] == "ref-b73acd36c7fc1e22"


def test_scopus_rows_with_more_funding_texts_than_the_header(articles):
    (article,) = articles("Title,Funding Text 1,PubMed ID,Source\nA,one,two,7001,Scopus\n")
    assert article.id == "7001"
    assert article.extra == {"Funding Text 1": "one two", "Source": "Scopus"}


def test_embase_with_a_row_for_each_field(articles):
    record = [
        ["TITLE", "A"],
        ["AUTHOR NAMES", "Ash C.", "Oak J."],
        ["SOURCE", "J Inv (2004) 1:2 (3-4). Date of Publication: 25 Aug 2004"],
        ["MEDLINE PMID", "7001"],
        [],
    ]
    first, _ = articles(table([["SEARCH QUERY", "a"], [], *record, *record]))
    assert (first.id, first.authors) == ("7001", ("Ash C.", "Oak J."))
    assert (first.journal, first.date) == ("J Inv", "2004-08-25")


def test_the_users_columns_are_kept(articles):
    assert articles(CSV.replace("Journal", "My rating"))[0].extra == {"My rating": "J Invented Res"}
    assert articles(RIS.replace("T2  -", "C1  -"))[0].extra["C1"] == "J Invented Res"
