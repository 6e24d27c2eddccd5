"""Two invented articles in each format, and a way to read a file as `run` does."""

import csv
import io
import textwrap

import msgspec

from litsift.api.sources import read_sources

FIRST = {
    "id": "31000001",
    "title": '"Tired, always": fatigue in Sjögren’s disease',
    "abstract": "BACKGROUND: An invented cohort; it was followed for a year, and p<0.05 held. "
    "SAMD9 variants were seen in 3 of 40 patients – none in controls.",
    "date": "2021-03-25",
    "journal": "J Invented Res",
    "doi": "10.9999/inv.1",
    "authors": ("Ash, Cy", "de Oak, Jo"),
}
SECOND = {"id": "31000002", "title": "A title alone"}
BOTH = [FIRST, SECOND]
HEADER = ["PMID", "Title", "Abstract", "Date", "Journal", "DOI", "Authors"]
ROWS = [
    [*list(FIRST.values())[:-1], "; ".join(FIRST["authors"])],
    [*SECOND.values(), "", "", "", "", ""],
]


def table(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _wrapped(text, indent):
    return f"\n{indent}".join(textwrap.wrap(text, 77))


CSV = table([HEADER, *ROWS])
RIS = f"""TY  - JOUR
TI  - {FIRST["title"]}
AU  - Ash, Cy
AU  - de Oak, Jo
AB  - {_wrapped(FIRST["abstract"], "")}
PY  - 2021
DA  - 2021/03/25/
T2  - J Invented Res
DO  - https://doi.org/10.9999/INV.1
AN  - 31000001
DP  - NLM
ER  -

TY  - JOUR
T1  - A title alone
UR  - https://pubmed.ncbi.nlm.nih.gov/31000002/
ER  -
"""
MEDLINE = f"""PMID- 31000001
OWN - NLM
DP  - 2021 Mar 25
TI  - {FIRST["title"]}
AB  - {_wrapped(FIRST["abstract"], " " * 6)}
FAU - Ash, Cy
AU  - Ash C
FAU - de Oak, Jo
AU  - de Oak J
TA  - J Invented Res
AID - S1 [pii]
AID - 10.9999/inv.1 [doi]
SO  - J Invented Res. 2021 Mar 25.

PMID- 31000002
OWN - NLM
TI  - A title alone
SO  - Unknown.
"""
WEB_OF_SCIENCE = f"""FN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Ash, C
   de Oak, J
AF Ash, Cy
   de Oak, Jo
TI {FIRST["title"]}
SO J Invented Res
AB {_wrapped(FIRST["abstract"], " " * 3)}
PD MAR 25
PY 2021
DI 10.9999/inv.1
PM 31000001
ER

PT J
TI A title
   alone
PM 31000002
ER

EF
"""
ENDNOTE = f"""%0 Journal Article
%A Ash, Cy
%A de Oak, Jo
%T {FIRST["title"]}
%J J Invented Res
%D 2021
%8 Mar 25
%R 10.9999/inv.1
%X {FIRST["abstract"]}
%M 31000001
%W NLM

%0 Journal Article
%T A title alone
%Z PMID: 31000002
"""


def pubmed_article(pmid, title, inside="", after=""):
    return (
        f'<PubmedArticle><MedlineCitation><PMID Version="1">{pmid}</PMID>\n'
        f"<Article><ArticleTitle>{title}</ArticleTitle>{inside}</Article>{after}"
        "</MedlineCitation></PubmedArticle>\n"
    )


def pubmed_xml(*records, doctype=""):
    body = f"<PubmedArticleSet>\n{''.join(records)}</PubmedArticleSet>\n"
    return f'<?xml version="1.0"?>{doctype}\n{body}'


XML = pubmed_xml(
    pubmed_article(
        31000001,
        FIRST["title"],
        "<Journal><JournalIssue><PubDate><Year>2021</Year><Month>Mar</Month><Day>25</Day></PubDate>"
        "</JournalIssue><ISOAbbreviation>J Invented Res</ISOAbbreviation></Journal>"
        '<ELocationID EIdType="doi">10.9999/INV.1</ELocationID><Abstract>'
        f'<AbstractText Label="BACKGROUND">{FIRST["abstract"][12:].replace("<", "&lt;")}'
        "</AbstractText></Abstract><AuthorList>"
        "<Author><LastName>Ash</LastName><ForeName>Cy</ForeName></Author>"
        "<Author><LastName>de Oak</LastName><ForeName>Jo</ForeName></Author></AuthorList>",
    ),
    pubmed_article(31000002, "A title alone"),
)
TEXT_FORMATS = {
    "csv": CSV,
    "ris": RIS,
    "medline": MEDLINE,
    "wos": WEB_OF_SCIENCE,
    "endnote": ENDNOTE,
}


def read_path(path):
    """Return a file's copies and its rejections."""
    batches = list(read_sources([path]))
    return [one for batch in batches for one in batch[1]], [
        one for batch in batches for one in batch[2]
    ]


def content_of(copies):
    """Return the articles' own fields."""
    records = [msgspec.to_builtins(copy.article) for copy in copies]
    return [{key: one[key] for key in one if key != "extra"} for one in records]
