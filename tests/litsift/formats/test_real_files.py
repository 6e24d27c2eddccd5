"""Real exports: their true counts, and their texts as independent parsers read them."""

import csv
import gzip
import html
import json
import re
import xml.etree.ElementTree as ET

import openpyxl
import pytest
import rispy
from Bio import Medline

from tests.litsift.formats.samples import read_path
from tests.support import read_labels


def opened(path):
    return (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig")


def pubmed_texts(file):
    def text(element):
        label = element.get("Label", "UNLABELLED")
        return ("" if label == "UNLABELLED" else f"{label}:") + "".join(element.itertext())

    root = ET.parse(file).getroot()
    for record in [*root.iter("MedlineCitation"), *root.iter("BookDocument")]:
        parts = record.findall(".//Abstract/AbstractText") or record.findall(
            "OtherAbstract[1]/AbstractText"
        )
        title = text(record.find(".//ArticleTitle"))
        if title in ("", "[Not Available]."):
            title = record.findtext(".//VernacularTitle") or title
        yield title, "".join(map(text, parts))


def bioc_texts(documents):
    for passages in documents:
        parts = [(kind or "", text or "") for kind, text in passages]
        abstract = (
            text if kind == "abstract" else f"{text.rstrip(':')}:"
            for kind, text in parts
            if kind.startswith("abstract") and text.lower() != "abstract"
        )
        yield parts[0][1], "".join(abstract)


def bioc_xml_texts(file):
    return bioc_texts(
        [
            (one.findtext("infon[@key='type']"), one.findtext("text"))
            for one in document.iter("passage")
        ]
        for document in ET.parse(file).getroot().iter("document")
    )


def bioc_json_texts(file):
    whole = json.load(file)
    return bioc_texts(
        [(one["infons"].get("type"), one.get("text")) for one in document["passages"]]
        for document in (whole["PubTator3"] if isinstance(whole, dict) else whole[1])
    )


def named_texts(records):
    for record in records:
        names = {str(name).lower(): value for name, value in record.items() if value}
        title = next(
            names[n]
            for n in ("title", "primary_title", "document_title", "ti", "title_e")
            if n in names
        )
        abstract = next((names[n] for n in ("abstract", "notes_abstract", "ab") if n in names), "")
        yield (
            str(title).removesuffix(" [References]."),
            abstract.replace("[No abstract available]", ""),
        )


def workbook_texts(path):
    header, *rows = openpyxl.load_workbook(path, read_only=True).active.values
    return named_texts(dict(zip(header, row, strict=False)) for row in rows)


def tsv_texts(file):
    return named_texts(csv.DictReader((line for line in file if line[0] != "#"), delimiter="\t"))


PARSERS = {
    r"bioc\.xml": bioc_xml_texts,
    r"bioc\.json": bioc_json_texts,
    r"\.xml": pubmed_texts,
    r"nbib|medline_old": lambda file: named_texts(Medline.parse(file)),
    r"wos": lambda file: named_texts(rispy.load(file, implementation=rispy.WokParser)),
    r"ris": lambda file: named_texts(rispy.load(file)),
    r"\.csv": lambda file: named_texts(csv.DictReader(file)),
    r"\.tsv": tsv_texts,
    r"\.xlsx": lambda file: workbook_texts(file.name),
    r"\.pubtator": lambda file: re.findall(r"\|t\|(.*)\n\d+\|a\|(.*)", file.read()),
}


def letters(text):
    return re.sub(r"</?(?:su[bp]|inf|[ib])/?>|\s", "", html.unescape(text))


def test_every_file_has_its_count_and_its_whole_texts(data):
    counts = json.loads((data / "formats/counts.json").read_text())
    assert len(counts) == 35
    for name, count in counts.items():
        copies, rejections = read_path(data / "formats" / name)
        articles = [copy.article for copy in copies if not copy.deleted]
        assert (len(articles), rejections) == (count["records"], []), name
        assert len(copies) - len(articles) == count.get("deleted", 0), name
        parse = next(parser for sign, parser in PARSERS.items() if re.search(sign, name))
        with opened(data / "formats" / name) as file:
            for article, texts in zip(articles, parse(file), strict=True):
                ours = article.title, article.abstract
                assert list(map(letters, ours)) == list(map(letters, texts)), (name, article.id)


@pytest.mark.parametrize(
    ("name", "included", "excluded", "disputed"),
    [("rayyan_decisions.ris", 4, 7, 1), ("asreview_labels.ris", 9, 9, 0)],
)
def test_real_decisions(data, name, included, excluded, disputed):
    said = {}
    for one in read_labels([data / "formats" / name], ["topic"]):
        said.setdefault(one.id, set()).add(one.label)
    counts = [list(said.values()).count(one) for one in ({1}, {0}, {0, 1})]
    assert counts == [included, excluded, disputed]
