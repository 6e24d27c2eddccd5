"""Parses PubMed's query syntax into terms joined by AND, OR and NOT."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, permutations
from typing import TYPE_CHECKING, NamedTuple

from lfs.rules.patterns import Pattern, item_pattern, patterns_of
from lfs.text import Field, fold

if TYPE_CHECKING:
    import pyparsing as pp

MAX_QUERY_LENGTH = 100_000
MAX_BRACKETS = 20
MAX_NEAR_WORDS, MAX_NEAR_DISTANCE = 4, 50

_TEXT: tuple[Field, ...] = ("title", "abstract", "keywords")
# Each tag's spellings, the fields that it reads, and whether a term must be a whole item there.
_TAGS: dict[str, tuple[tuple[Field, ...], bool]] = {
    spelling: meaning
    for spellings, meaning in {
        "all|all fields|tw|text word": ((*_TEXT, "mesh", "publication_types"), False),
        "tiab|title/abstract": (_TEXT, False),
        "ti|title": (("title",), False),
        "ab|abstract": (("abstract",), False),
        "ot|other term": (("keywords",), False),
        "mh|mesh|mesh terms|majr|mesh major topic|nm|supplementary concept": (("mesh",), True),
        "pt|publication type": (("publication_types",), True),
        "ta|journal": (("journal",), True),
        "au|author": (("authors",), False),
        "topic": (("topics",), True),
    }.items()
    for spelling in spellings.split("|")
}
_DATE_TAGS = ("dp", "pdat", "publication date", "date - publication")
_FILTER_TAGS = ("filter", "filt", "sb", "subset")
_TRIALS = (
    '"Clinical Trial"[pt] OR "Clinical Trial, Phase *"[pt] OR "* Clinical Trial"[pt] '
    'OR "* Controlled Trial"[pt]'
)
_ADULTS = '"Adult"[mh] OR "Young Adult"[mh] OR "Middle Aged"[mh] OR "Aged"[mh]'
# PubMed's filters as queries, by their names without spaces and hyphens.
_FILTERS = {
    **{
        re.sub("[- ]", "", kind.lower()): f'"{kind}"[pt]'
        for kind in (
            *("Case Reports", "Comparative Study", "Controlled Clinical Trial", "Editorial"),
            *("Letter", "Meta-Analysis", "Multicenter Study", "Observational Study", "Preprint"),
            *(
                "Randomized Controlled Trial",
                "Retracted Publication",
                "Review",
                "Systematic Review",
            ),
        )
    },
    **{name: f'"{name}"[mh]' for name in ("humans", "female", "male", "aged", "adolescent")},
    "animal": "Animals[mh]",
    "alladult": _ADULTS,
    "allchild": '"Child"[mh] OR "Child, Preschool"[mh] OR "Infant"[mh] OR "Adolescent"[mh]',
    "clinicaltrial": _TRIALS,
    "clinicalstudy": f'{_TRIALS} OR "Clinical Study"[pt] OR "Observational Study"[pt]',
    "systematic": '"Systematic Review"[pt] OR "systematic review"[ti]',
    **dict.fromkeys(("hasabstract", "fha"), "*[ab]"),
}
_DATE = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?")
_CURLY_QUOTES = str.maketrans("\u201c\u201d", '""')


Day = tuple[int, int, int]


class QueryError(ValueError):
    """A query that cannot be used. The message says why."""


class Term(NamedTuple):
    """A word or phrase and where to look for it, or the first and last `dates` that count."""

    text: str
    patterns: list[Pattern]
    fields: tuple[Field, ...]
    dates: tuple[Day, Day] | None = None

    def spans_date(self, date: str) -> bool:
        """Whether any day of a date, which may be a year or a month, lies within `dates`."""
        assert self.dates is not None
        first, last = _days(date)
        return first <= self.dates[1] and last >= self.dates[0]


class Query(NamedTuple):
    """Operands, each with the operator before it. As in PubMed, they apply from left to right."""

    steps: list[tuple[str, Term | Query]]

    def terms(self, *, excluded_too: bool = True) -> Iterator[Term]:
        """Yield the terms, or only those that a hit may hold."""
        for operator, operand in self.steps:
            if excluded_too or operator != "NOT":
                if isinstance(operand, Term):
                    yield operand
                else:
                    yield from operand.terms(excluded_too=excluded_too)


@cache
def parse_query(text: str) -> Query:
    """Parse a query, or raise `QueryError`.

    >>> [term.text for term in parse_query('"long covid" OR (fatigue AND SARS-CoV-2[mh])').terms()]
    ['long covid', 'fatigue', 'SARS-CoV-2']
    """
    # pyparsing is slow to load, and most commands parse no query.
    import pyparsing as pp  # noqa: PLC0415

    if len(text) > MAX_QUERY_LENGTH:
        raise QueryError(f"the query is over {MAX_QUERY_LENGTH:,} characters")
    depths = accumulate(1 if bracket == "(" else -1 for bracket in re.findall("[()]", text))
    if max(depths, default=0) > MAX_BRACKETS:
        raise QueryError(f"the query's brackets are more than {MAX_BRACKETS} deep")
    try:
        query: Query = _grammar().parse_string(text.translate(_CURLY_QUOTES), parse_all=True)[0]
    except pp.ParseBaseException as error:
        rest = " ".join(text[error.loc :].split())
        place = f"from {rest[:40]!r}" if rest else "at its end"
        raise QueryError(
            f"the query cannot be read {place}; check its brackets, quotes and operators"
        ) from None
    return query


@cache
def _grammar() -> pp.ParserElement:
    import pyparsing as pp  # noqa: PLC0415

    operator = r"(?i:AND|OR|NOT)(?![^\s()\"])"
    word = rf'(?!{operator})[^\s()"\[\]]++'
    tag = r"\s*\[(?P<tag>[^\]]*)\]"
    phrase = pp.Regex(rf'"(?P<text>[^"]*)"(?:{tag})?')
    # Before a tag, bare words are one phrase. Without one, each must be found.
    words = pp.Regex(rf"(?P<text>{word}(?:\s+{word}){{0,20}}){tag}") | pp.Regex(f"(?P<text>{word})")
    day = r'"?(\d{4}[\d/]*)"?'
    # PubMed's search builder writes a tag after both ends of a range.
    dates = pp.Regex(rf"(?P<text>{day}\s*(?:\[[^\]]*\])?\s*:\s*{day}){tag}")
    term = (dates | phrase | words).set_parse_action(
        lambda found: [_term(found.text, found.get("tag"))]
    )
    query = pp.Forward()
    operand = term | pp.Suppress("(") - query - pp.Suppress(")")
    step = pp.Regex(operator) - operand | pp.Empty().set_parse_action(lambda: "AND") + operand
    query <<= (operand + pp.ZeroOrMore(step)).set_parse_action(_query)
    return query


def _query(parts: pp.ParseResults) -> list[Query]:
    operators = ["OR", *(operator.upper() for operator in parts[1::2])]
    return [Query(list(zip(operators, parts[::2], strict=True)))]


def _term(text: str, tag: str | None) -> Term | Query:
    name, _, distance = " ".join((tag or "all").lower().split()).partition(":")
    if name in _DATE_TAGS:
        if not (ends := [found[0] for found in _DATE.finditer(text)]):
            raise QueryError(f"{text!r} is no date; write 2020, 2020/03/01 or 2019:2021")
        return Term("", [Pattern(r"\d{4}")], ("date",), (_days(ends[0])[0], _days(ends[-1])[1]))
    if name in _FILTER_TAGS or (not tag and text.lower() == "hasabstract"):
        if (meaning := _FILTERS.get(re.sub("[- ]", "", text.lower()))) is None:
            raise QueryError(f"the filter {text}[{tag}] is not supported")
        return parse_query(meaning)
    if name not in _TAGS or not re.fullmatch(r" ?(?:noexp|~ ?\d{1,9})?", distance):
        raise QueryError(f"the tag [{tag}] is not supported")
    fields, whole_item = _TAGS[name]
    if text == "*" and tag:
        return Term("", [Pattern(r"\S")], fields)
    if fields == ("mesh",):
        # Articles keep their headings without subheadings.
        text = text.partition("/")[0]
    if not re.search(r"\w", text):
        raise QueryError(f"{text!r} is not a word")
    if "~" in distance:
        return Term(text, _near(text, int(distance.partition("~")[2])), fields)
    return Term(text, [item_pattern(text)] if whole_item else patterns_of([text], []), fields)


def _near(text: str, distance: int) -> list[Pattern]:
    """Match words in any order, with at most `distance` others between each and the next."""
    words = re.findall(r"[\w*]+", fold(text).decode())
    if len(words) > MAX_NEAR_WORDS or distance > MAX_NEAR_DISTANCE:
        raise QueryError(
            f"a proximity search may have {MAX_NEAR_WORDS} words, at most {MAX_NEAR_DISTANCE} apart"
        )
    # Possessive repeats keep `re` quick, and leave hyperscan only the words to look for.
    gap = rf"[^\w\n]++(?:\w++[^\w\n]++){{0,{distance}}}" if distance else r"[^\w\n]+"
    orders = dict.fromkeys(permutations(word.replace("*", r"\w*") for word in words))
    return patterns_of([], [rf"\b{gap.join(order)}\b" for order in orders])


def _days(date: str) -> tuple[Day, Day]:
    """Return the first and last day of a year, month or day."""
    year, month, day = (int(part or 0) for part in (_DATE.findall(date) or [(0, 0, 0)])[0])
    return (year, month or 1, day or 1), (year, month or 12, day or 31)
