"""Parses PubMed's query syntax into terms joined by AND, OR and NOT."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from lfs.patterns import Pattern, item_pattern, patterns_of
from lfs.text import Field

if TYPE_CHECKING:
    import pyparsing as pp

MAX_QUERY_LENGTH = 100_000
MAX_BRACKETS = 20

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
        "mh|mesh|mesh terms|mh:noexp|mesh:noexp|mesh terms:noexp": (("mesh",), True),
        "nm|supplementary concept": (("mesh",), True),
        "pt|publication type": (("publication_types",), True),
        "ta|journal": (("journal",), True),
        "au|author": (("authors",), False),
        "topic": (("topics",), True),
    }.items()
    for spelling in spellings.split("|")
}
_CURLY_QUOTES = str.maketrans("\u201c\u201d", '""')


class QueryError(ValueError):
    """A query that cannot be used. The message says why."""


class Term(NamedTuple):
    """A word or phrase, and where to look for it."""

    text: str
    patterns: list[Pattern]
    fields: tuple[Field, ...]


class Query(NamedTuple):
    """Operands, each with the operator before it. As in PubMed, they apply from left to right."""

    steps: list[tuple[str, "Term | Query"]]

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
def _grammar() -> "pp.ParserElement":
    import pyparsing as pp  # noqa: PLC0415

    operator = r"(?i:AND|OR|NOT)(?![^\s()\"])"
    word = rf'(?!{operator})[^\s()"\[\]]++'
    tag = r"\s*\[(?P<tag>[^\]]*)\]"
    phrase = pp.Regex(rf'"(?P<text>[^"]*)"(?:{tag})?')
    # Before a tag, bare words are one phrase. Without one, each must be found.
    words = pp.Regex(rf"(?P<text>{word}(?:\s+{word}){{0,20}}){tag}") | pp.Regex(f"(?P<text>{word})")
    term = (phrase | words).set_parse_action(lambda found: [_term(found.text, found.get("tag"))])
    query = pp.Forward()
    operand = term | pp.Suppress("(") - query - pp.Suppress(")")
    step = pp.Regex(operator) - operand | pp.Empty().set_parse_action(lambda: "AND") + operand
    query <<= (operand + pp.ZeroOrMore(step)).set_parse_action(_query)
    return query


def _query(parts: "pp.ParseResults") -> list[Query]:
    operators = ["OR", *(operator.upper() for operator in parts[1::2])]
    return [Query(list(zip(operators, parts[::2], strict=True)))]


def _term(text: str, tag: str | None) -> Term:
    if (name := " ".join((tag or "all").lower().split())) not in _TAGS:
        raise QueryError(f"the tag [{tag}] is not supported")
    if not re.search(r"\w", text):
        raise QueryError(f"{text!r} is not a word")
    fields, whole_item = _TAGS[name]
    return Term(text, [item_pattern(text)] if whole_item else patterns_of([text], []), fields)
