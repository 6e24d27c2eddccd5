"""Reads PubMed's XML: efetch replies, baseline and update files, books and deletions."""

from collections.abc import Iterable, Iterator

from lfs import InvalidRecordError
from lfs.article import RETRACTED
from lfs.plain import bare_doi
from lfs.queries.fields import CHEMICALS, DATE_ONLINE, JOURNAL_TITLE, LANGUAGE, MESH_TERMS
from litsift.formats.dates import iso_date
from litsift.formats.entry import Entry, Fields
from litsift.formats.locators import article_number
from litsift.formats.readers.xml_records import Element, read_xml, tidied, whole_text
from litsift.formats.values import qualified_terms

ROOTS = ("PubmedArticleSet", "PubmedBookArticleSet", "MedlineCitationSet", "BookDocumentSet")

_NO_TITLE = ("", "[Not Available].", "[Not Available]")

Children = dict[object, Element]


def read_pubmed_xml(chunks: Iterable[bytes], root: str, encoding: str = "utf-8") -> Iterator[Entry]:
    """Yield the articles and deletions of a file whose outermost element is `root`."""
    return read_xml(chunks, root, PARSERS, encoding, _trimmed)


def _trimmed(data: bytes) -> bytes:
    """Cut out a record's references, which are a third of a file and are not used."""
    if (start := data.find(b"<ReferenceList")) > 0:
        _, closing, rest = data[start:].rpartition(b"</ReferenceList>")
        return data[:start] + rest if closing else data
    return data


def _children(element: Element | None) -> Children:
    """Return an element's children by tag, which is much quicker than a `find` for each."""
    return {} if element is None else {child.tag: child for child in element}


def _journal_article(element: Element) -> Iterator[Fields]:
    parts = _children(element)
    cited = parts.get("MedlineCitation", element)
    citation = _children(cited)
    article = _children(citation.get("Article"))
    journal = _children(article.get("Journal"))
    issue = _children(journal.get("JournalIssue"))
    identifiers = _identifiers(_children(parts.get("PubmedData")).get("ArticleIdList"))
    if "doi" not in identifiers and "Article" in citation:
        located = citation["Article"].iterchildren("ELocationID")
        dois = (one for one in located if one.get("EIdType") == "doi" and one.get("ValidYN") != "N")
        identifiers["doi"] = whole_text(next(dois, None))
    abstract = _abstract(article.get("Abstract"))
    if not abstract and "OtherAbstract" in citation:
        others = cited.iterchildren("OtherAbstract")
        abstract = _abstract(min(others, key=lambda one: one.get("Language", "eng") != "eng"))
    kinds = _texts(article.get("PublicationTypeList"), "PublicationType")
    links = citation.get("CommentsCorrectionsList")
    if links is not None and any(link.get("RefType") == "RetractionIn" for link in links):
        kinds = list(dict.fromkeys([*kinds, RETRACTED]))
    name = journal.get("ISOAbbreviation")
    if name is None:
        name = _children(citation.get("MedlineJournalInfo")).get("MedlineTA", journal.get("Title"))
    details = {
        "volume": whole_text(issue.get("Volume")),
        "issue": whole_text(issue.get("Issue")),
        "pages": _pages(article.get("Pagination")) or _article_number(citation.get("Article")),
        "pmcid": identifiers.get("pmc"),
        MESH_TERMS: "; ".join(_qualified(citation.get("MeshHeadingList"))),
        CHEMICALS: "; ".join(_texts(citation.get("ChemicalList"), "NameOfSubstance")),
        LANGUAGE: "; ".join(_texts(citation.get("Article"), "Language")),
        JOURNAL_TITLE: whole_text(journal.get("Title")),
        DATE_ONLINE: _date(article.get("ArticleDate")),
    }
    yield {
        "id": _pmid(citation.get("PMID")),
        "title": _title(article.get("ArticleTitle"), article.get("VernacularTitle")),
        "abstract": abstract,
        "date": _date(issue.get("PubDate")),
        "journal": whole_text(name),
        "doi": bare_doi(identifiers.get("doi", "")),
        "authors": _authors(article.get("AuthorList")),
        "mesh": _texts(citation.get("MeshHeadingList"), "DescriptorName")
        + _texts(citation.get("SupplMeshList"), "SupplMeshName"),
        "publication_types": kinds,
        "keywords": _keywords(cited),
        "extra": {name: value for name, value in details.items() if value},
    }


def _qualified(headings: Element | None) -> list[str]:
    """Return the headings that have a star or a subheading, as MEDLINE writes them."""
    parts = () if headings is None else headings.iter("DescriptorName", "QualifierName")
    text = "".join(
        [
            ("\0" if part.tag == "DescriptorName" else "/")
            + ("*" if part.get("MajorTopicYN") == "Y" else "")
            + (part.text or "")
            for part in parts
        ]
    )
    return qualified_terms(text.split("\0"))


def _book_article(element: Element) -> Iterator[Fields]:
    whole = _children(element).get("BookDocument", element)
    document = _children(whole)
    book = _children(document.get("Book"))
    lists = whole.findall("AuthorList") + whole.findall("Book/AuthorList")
    identifiers = _identifiers(element.find("PubmedBookData/ArticleIdList"))
    identifiers |= _identifiers(document.get("ArticleIdList"))
    yield {
        "id": _pmid(document.get("PMID")),
        "title": _title(document.get("ArticleTitle"), book.get("BookTitle")),
        "abstract": _abstract(document.get("Abstract")),
        "date": _date(book.get("PubDate")),
        "journal": whole_text(book.get("BookTitle")),
        "doi": bare_doi(identifiers.get("doi", "")),
        "authors": _authors(next((one for one in lists if one.get("Type") != "editors"), None)),
        "publication_types": _texts(whole, "PublicationType"),
        "keywords": _keywords(whole),
    }


def _deletions(element: Element) -> Iterator[Fields]:
    return ({"id": _pmid(pmid), "deleted": True} for pmid in element.iter("PMID"))


def _pmid(element: Element | None) -> str:
    if not (pmid := whole_text(element)).isdigit():
        raise InvalidRecordError("the record has no PMID")
    return pmid


def _title(element: Element | None, otherwise: Element | None) -> str:
    title = whole_text(element)
    return (title in _NO_TITLE and whole_text(otherwise)) or title


def _abstract(element: Element | None) -> str:
    parts = []
    for part in () if element is None else element.iterchildren("AbstractText"):
        label, text = part.get("Label"), whole_text(part)
        parts.append(f"{label}: {text}".rstrip() if label and label != "UNLABELLED" else text)
    return " ".join(filter(None, parts))


def _pages(element: Element | None) -> str:
    parts = _children(element)
    ends = (whole_text(parts.get(end)) for end in ("StartPage", "EndPage"))
    return whole_text(parts.get("MedlinePgn")) or "-".join(filter(None, ends))


def _article_number(element: Element | None) -> str:
    return (
        ""
        if element is None
        else article_number(map(whole_text, element.iterchildren("ELocationID")))
    )


def _date(element: Element | None) -> str:
    return (
        "" if element is None else iso_date(" ".join([part.text or "" for part in element])[:100])
    )


def _identifiers(element: Element | None) -> dict[str | None, str]:
    return {} if element is None else {one.get("IdType"): whole_text(one) for one in element}


def _authors(element: Element | None) -> list[str]:
    names: list[str] = []
    for part in () if element is None else element.iter("LastName", "ForeName", "CollectiveName"):
        if (tag := part.tag) == "CollectiveName":
            names.append(whole_text(part))
        elif tag == "ForeName" and names:
            names[-1] += f", {part.text or ''}"
        else:
            names.append(part.text or "")
    return _all_tidied(names)


def _keywords(element: Element) -> list[str]:
    lists = element.iterchildren("KeywordList")
    return [keyword for one in lists for keyword in _texts(one, "Keyword")]


def _texts(element: Element | None, tag: str) -> list[str]:
    found = () if element is None else element.iter(tag)
    return _all_tidied([whole_text(one) if len(one) else one.text or "" for one in found])


def _all_tidied(texts: list[str]) -> list[str]:
    """Tidy many short texts in one go. XML cannot hold a NUL."""
    return list(filter(None, map(str.strip, tidied("\0".join(texts)).split("\0")))) if texts else []


PARSERS = {
    "PubmedArticle": _journal_article,
    "MedlineCitation": _journal_article,
    "PubmedBookArticle": _book_article,
    "BookDocument": _book_article,
    "DeleteCitation": _deletions,
    "DeleteDocument": _deletions,
}
