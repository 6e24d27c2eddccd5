"""What the columns of a table mean, by their names in each database's and tool's export."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from litsift.formats.vendor_fields import (
    HASHED_COLUMNS,
    OTHER_COLUMNS,
    VENDOR_COLUMNS,
    Names,
    column_key,
)

# These go into the article's own fields. Every other column is kept under `extra`.
CONSUMED = frozenset(
    (
        *("pmid", "id", "title", "abstract", "authors", "journal", "date", "year", "month", "day"),
        *("doi", "keywords", "mesh", "publication_types", "topics"),
    )
)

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

_KNOWN = frozenset(
    (
        *(key for names in (*HASHED_COLUMNS.values(), *OTHER_COLUMNS.values()) for key in names),
        *(*DECISION_COLUMNS, ASREVIEW_COLUMN, *BIOSIFT_CRITERIA),
    )
)


def known_columns(cells: list[str]) -> set[str]:
    """Return the keys of the cells that could be headings."""
    return {key for cell in cells if len(cell) < 100 and (key := column_key(cell)) in _KNOWN}


def field_columns(keys: Sequence[str]) -> tuple[dict[str, int], dict[str, int]]:
    """Return the position of each field's column: of those that ids hash, and of the others.

    >>> field_columns(["itemtitle", "itemdoi"]), field_columns(["studytitle", "itemdoi"])
    (({'title': 0}, {'doi': 1}), ({'title': 0, 'doi': 1}, {}))
    """
    if "ut" in keys:
        # In Web of Science's table, ID holds keywords and SO the journal's bare name.
        keys = [{"id": "keywordsplus", "so": "journal"}.get(key, key) for key in keys]
    hashed = _positions(keys, HASHED_COLUMNS)
    others = _positions(keys, OTHER_COLUMNS)
    for sign, columns in VENDOR_COLUMNS:
        if sign.issubset(keys):
            others |= {field: keys.index(key) for field, key in columns.items() if key in keys}
    others = {field: at for field, at in others.items() if field not in hashed}
    if "title" in others:
        return hashed | others, {}
    # No other column can stand in for an id that is a hash already.
    return hashed, {field: at for field, at in others.items() if field != "id"}


def named_fields(extra: Mapping[str, object]) -> dict[str, str]:
    """Return what an article's own columns say of its citation, whatever they were headed.

    >>> named_fields({"Page start": 7, "My rating": "good"})
    {'pages': '7'}
    """
    return {field: str(extra[name]) for field, name in _headings(tuple(extra)) if extra[name]}


@lru_cache(maxsize=256)
def _headings(names: tuple[str, ...]) -> list[tuple[str, str]]:
    hashed, others = field_columns([column_key(name) for name in names])
    return [(field, names[at]) for field, at in (hashed | others).items()]


def _positions(keys: Sequence[str], names: Names) -> dict[str, int]:
    found: dict[str, int] = {}
    for field, own in names.items():
        free = (keys.index(name) for name in own if name in keys)
        if (at := next((at for at in free if at not in found.values()), None)) is not None:
            found[field] = at
    return found
