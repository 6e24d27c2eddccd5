"""A broken record costs that record, and a file that cannot be read gets one line."""

import gzip
import io
import json
import tracemalloc
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from litsift.api.sources import read_sources
from tests.litsift.formats.samples import TEXT_FORMATS, XML, pubmed_article, pubmed_xml
from tests.support import litsift, read_labels


def ris(n):
    return f"TY  - JOUR\nTI  - Item {n}\nAB  - Some text\nER  - \n"


def medline(n):
    return f"PMID- {n}\nTI  - Item {n}\nAB  - Some text\nSO  - J Inv.\n\n"


def row(n):
    return f'{n},Item {n},"Some text"\n'


def xml(n):
    return pubmed_article(
        n, f"Item {n}", "<Abstract><AbstractText>Some text</AbstractText></Abstract>"
    )


def bioc(n):
    mention = {"id": "1", "text": "Item"}
    title = {"infons": {}, "text": f"Item {n}", "annotations": [mention]}
    return json.dumps({"id": n, "passages": [title, {"text": "Some text"}]}) + ",\n"


def pubtator(n):
    return f"{n}|t|Item {n}\n{n}|a|Some text\n\n"


def bibtex(n):
    return f"@article{{key{n},\n  title = {{Item {n}}},\n  abstract = {{Some text}}\n}}\n"


def pubmed_text(n):
    return f"{n}. J Inv. 2021;6:1.\n\nItem {n}\n\nAsh C.\n\nSome text\n\nPMID: {n}\n\n\n"


AROUND = {
    row: ("pmid,title,abstract\n", ""),
    xml: ("<PubmedArticleSet>\n", "</PubmedArticleSet>"),
    bioc: ('{"PubTator3": [\n', "]}"),
}


def file_of(record, middle):
    """Return five records with the third replaced, and the line on which that starts."""
    start, end = AROUND.get(record, ("", ""))
    before = start + record(1) + record(2)
    return before + middle + record(4) + record(5) + end, before.count("\n") + 1


@pytest.mark.parametrize(
    ("record", "old", "new", "reason"),
    [
        (ris, "ER  - \n", "", "no ER line"),
        (ris, "TY  - JOUR\nTI  - Item 3\n", "", "no TY line"),
        (ris, "TI  - Item 3\nAB  - Some text", "???", "no title"),
        (ris, "Some", "x" * 5_000_001, "size limit"),
        (medline, "PMID- 3\n", "", "no PMID line"),
        (row, "Item 3", '"Item 3', "quote"),
        (row, "Item 3", "Item, three", "4 cells"),
        (row, "3,", "3.1E+07,", "rounded"),
        (row, "Some", "x" * 5_000_001, "size limit"),
        (xml, "Some", "<i>Some", "not well-formed"),
        (xml, "</PubmedArticle>", "", "no </PubmedArticle>"),
        (xml, ">3<", "><", "no PMID"),
        (xml, "Some", "<i>" * 500 + "</i>" * 500, "depth"),
        (xml, "Some", "x" * 5_000_001, "size limit"),
        (bioc, '"Item 3"', "Item 3", "not JSON"),
        (bioc, '"Item 3"', "3", "not a BioC document"),
        (bibtex, "{Item 3}", "{Item {3}", "brace"),
        (bibtex, "title =", "title", "not BibTeX"),
        (bibtex, "Some", "x\n" * 2_500_001, "size limit"),
        (ris, "Some", "x\nKW  - " * 700_000, "size limit"),
        (pubmed_text, "PMID: 3", "", "no PMID"),
        (pubtator, "3|t|Item 3\n", "", "no title line"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_one_broken_record_costs_only_itself(read, record, old, new, reason):
    text, line = file_of(record, record(3).replace(old, new))
    copies, (rejection,) = read(text)
    assert [copy.article.title for copy in copies] == [f"Item {n}" for n in (1, 2, 4, 5)]
    assert reason in rejection.reason
    assert rejection.place.endswith(f"export line {line}")


@pytest.mark.parametrize("record", [ris, medline, row, xml, bioc, pubtator])
def test_a_stray_byte_spoils_no_other_record(read, record):
    text, _ = file_of(record, record(3).replace("Some", "\0"))
    copies, (rejection,) = read(text.replace("Item", "Äpfel").encode().replace(b"\0", b"\x81"))
    assert [copy.article.title for copy in copies] == [f"Äpfel {n}" for n in (1, 2, 4, 5)]
    assert "encoding" in rejection.reason.lower()


@pytest.mark.parametrize("record", [ris, medline, row, xml, bioc, bibtex, pubmed_text])
def test_a_file_that_is_cut_short_gives_what_it_has_and_one_line(read, record):
    text, _ = file_of(record, record(3))
    copies, (rejection,) = read(text[: text.rindex("text")])
    assert (len(copies), "cut short" in rejection.reason) == (4, True)


@pytest.mark.parametrize("record", [xml, bioc])
def test_a_cut_between_records_is_noticed(read, record):
    copies, (rejection,) = read(AROUND[record][0] + record(1))
    assert (len(copies), "cut short" in rejection.reason) == (1, True)


def test_broken_rows_in_a_run_are_all_accounted_for(read):
    copies, (rejection,) = read(file_of(row, row(3).replace("Item", '"Item') * 3)[0])
    assert (len(copies), rejection.record.count("Item 3")) == (4, 3)
    assert "the 2 lines after it" in rejection.reason


def zipped(name, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"%PDF-1.7\n" + bytes(range(256)) * 50, "a PDF"),
        (b"ELF" + bytes(range(256)) * 50, "not text"),
        ("pmid,journal\n" + "1,J Inv\n" * 50, "no title column, only pmid, journal"),
        ("Dear all,\nhere are my notes.\n", "no format that litsift reads"),
        ("<!DOCTYPE html><html><body>Log in</body></html>", "a web page"),
        ("<records><item>A</item></records>", "unknown kind"),
        ("<eFetchResult><ERROR>Empty id list</ERROR></eFetchResult>", "Empty id list"),
        (zipped("inner.zip", zipped("articles.csv", "title\nA\n")), "unpack it"),
        (zipped("xl/workbook.xml", "<a/>")[:-30], "cut short"),
        (zipped("xl/workbook.xml", "<a/>"), "no workbook"),
        (b"\x1f\x8b\x08", "cut short"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_gets_one_line(read, content, cause):
    copies, (rejection,) = read(content)
    assert (copies, cause in rejection.reason) == ([], True)


def test_xml_entities_are_neither_fetched_nor_expanded(read, saved):
    doubling = "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(40))
    outside = f'<!ENTITY file SYSTEM "{saved("private", "notes").as_uri()}">'
    doctype = f'<!DOCTYPE PubmedArticleSet [<!ENTITY e0 "ha">{doubling}{outside}]>'
    records = pubmed_article(1, "&e40;"), pubmed_article(2, "&file;"), pubmed_article(3, "&amp;")
    copies, rejections = read(pubmed_xml(*records, doctype=doctype))
    assert [copy.article.title for copy in copies] == ["&"]
    assert ["not defined" in rejection.reason for rejection in rejections] == [True, True]


def test_a_gzip_that_unpacks_without_end_is_refused(read):
    _, rejections = read(gzip.compress(b"{") + gzip.compress(b" " * 10_000_000) * 1000)
    assert "500 times its size" in rejections[-1].reason


def test_one_broken_entry_in_13000_on_the_command_line(saved):
    entries = [ris(n) for n in range(13_000)]
    entries[5000] = entries[5000].replace("ER  - \n", "")
    result = litsift("convert", saved("".join(entries), "big.ris"), status=1)
    assert len({json.loads(line)["id"] for line in result.stdout.splitlines()}) == 12_999
    (line,) = result.stderr.splitlines()
    assert "big.ris line 20001: the record has no ER line" in line


@pytest.mark.parametrize("record", [ris, medline, row, xml, bioc, pubtator])
def test_memory_does_not_grow_with_the_file(saved, record, monkeypatch):
    monkeypatch.setattr("litsift.api.sources.BATCH_RECORDS", 20)

    def peak(count):
        start, end = AROUND.get(record, ("", ""))
        body = "".join(record(n + 1).replace("Some", "word " * 4000) for n in range(count))
        path = saved(start + body + end)
        tracemalloc.start()
        assert sum(len(batch[1]) for batch in read_sources([path])) == count
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    # The first reading loads what the reader needs.
    peak(120)
    assert peak(1200) < 1.2 * peak(120)


SAMPLES = [
    *TEXT_FORMATS.values(),
    XML,
    *(file_of(one, "")[0] for one in (bioc, pubtator, bibtex, pubmed_text)),
]


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(SAMPLES), st.data())
def test_no_damage_raises(saved, text, data):
    start = data.draw(st.integers(0, len(text)))
    end = data.draw(st.integers(start, min(start + 80, len(text))))
    patch = data.draw(st.binary(max_size=4) | st.sampled_from([b'"', b"\n", b"<", b"{", b","]))
    path = saved(text[:start].encode() + patch + text[end:].encode())
    assert any(copies or rejections for _, copies, rejections in read_sources([path]))
    assert list(read_labels([path], ["topic"]))
