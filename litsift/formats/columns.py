"""What the columns of a table mean, by their names in each database's and tool's export."""

import re
from functools import lru_cache

# For each field, the names of its columns, the best first, as `column_key` spells them.
_NAMES = {
    "pmid": "pmid pubmedid medlinepmid pmids pubmedids pubmeduid pubmedidentifier pm",
    "id": "id articleid",
    "title": "title articletitle documenttitle primarytitle titlee ti papertitle itemtitle "
    "publicationtitle titles titel titre titulo título",
    "abstract": "abstract abstractnote notesabstract ab abstracttext abstracte abstracts summary",
    "authors": "authors authornames author firstauthors af au authorfullnames",
    "journal": "journal journalbook sourcetitle journalname journaltitle publicationtitle "
    "secondarytitle jn",
    "source": "citation source so",
    "date": "date publicationdate dateofpublication pubdate publishtime datepublished published "
    "pd dp",
    "year": "year publicationyear publishedyear pubyear publishyear yearpublished yr py",
    "month": "month publishedmonth publishmonth",
    "day": "day publishday",
    "doi": "doi di do doilink digitalobjectidentifier",
    "keywords": "keywords authorkeywords keyword de kw manualtags indexkeywords keywordsplus",
    "mesh": "mesh meshterms meshheadings meshsubjectheadings mh",
    "publication_types": "publicationtypes documenttype dt publicationtype pt",
    "topics": "topics",
    "volume": "volume vl vo",
    "issue": "issue is ip",
    "pages": "pages pagestart startpage firstpage bp pg",
    "accession": "accessionnumber ui an ut accession eid",
    "record_number": "covidence key recordid",
    "database": "database db nameofdatabase databaseprovider",
    "links": "url link urls",
    "notes": "notes extra",
}
FIELD_COLUMNS = {field: tuple(names.split()) for field, names in _NAMES.items()}
# These go into the article's own fields. Every other column is kept under `extra`.
CONSUMED = frozenset(_NAMES) - {"source", "volume", "issue", "pages", "accession", "database"}
CONSUMED -= {"record_number", "links", "notes"}

DECISION_COLUMNS = (
    *("label", "decision", "included", "include", "labelincluded", "includedlabel"),
    *("finalincluded", "includedfinal", "includedflag", "finaldecision", "screeningdecision"),
    *("includeexclude", "inclusion", "relevant", "relevance", "debuglabel", "covidencelist"),
)
# ASReview adds this beside the decision column of the file that it was given.
ASREVIEW_COLUMN = "asreviewlabel"
BIOSIFT_CRITERIA = {
    "hashumansubjects": "human_subjects",
    "hastargetdisease": "target_disease",
    "cohortstudyorclinicaltrial": "cohort_or_trial",
    "hasquantitativeoutcomemeasure": "quantitative_outcome",
    "hasstudydrugs": "study_drug",
    "haspopulationsize": "population_size",
    "hascomparatorgroup": "comparator_group",
}

# ASReview's names for the RIS tags, when it turns a RIS file into a table.
RIS_COLUMNS = {
    pair[3:]: pair[:2]
    for pair in (
        *("TY typeofreference", "TI title", "T1 primarytitle", "ST shorttitle", "AB abstract"),
        *("N2 notesabstract", "AU authors", "A1 firstauthors", "JF alternatetitle3"),
        *("T2 secondarytitle", "JO journalname", "JA alternatetitle2", "J2 alternatetitle1"),
        *("PY year", "Y1 publicationyear", "DA date", "DO doi", "KW keywords", "M3 typeofwork"),
        *("C2 custom2", "C5 custom5", "ID id", "AN accessionnumber", "VL volume", "IS number"),
        *("SP startpage", "EP endpage", "N1 notes", "DB nameofdatabase", "DP databaseprovider"),
        *("UR urls", "UR url", "L2 fileattachments2"),
    )
}

_KNOWN = frozenset(
    (*" ".join(_NAMES.values()).split(), *DECISION_COLUMNS, ASREVIEW_COLUMN, *BIOSIFT_CRITERIA)
)


@lru_cache(maxsize=1 << 12)
def column_key(name: str) -> str:
    """Return a column's name without its case, spaces and punctuation.

    >>> column_key(" PubMed_ID "), column_key("Has Study Drug(s)")
    ('pubmedid', 'hasstudydrugs')
    """
    return re.sub(r"[\W_]+", "", name[:200]).lower()


def known_columns(cells: list[str]) -> set[str]:
    """Return the keys of the cells that could be headings."""
    return {key for cell in cells if len(cell) < 100 and (key := column_key(cell)) in _KNOWN}
