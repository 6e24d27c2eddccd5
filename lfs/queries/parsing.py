"""Reads a search strategy in whichever syntax it has, and refuses those of other databases."""

import re
from functools import cache
from itertools import accumulate

from lfs.queries import ovid, pubmed
from lfs.queries.lines import split_lines
from lfs.queries.nodes import Line, Node, Query, QueryError, Reference, leaves

MAX_QUERY_LENGTH = 100_000
MAX_BRACKETS = 40

_PLAIN = str.maketrans(
    "\u201c\u201d\u201e\u2018\u2019\u2013\u2014\u2010\u2011\xa0\ufeff", '"""\'\'----  '
)
# These are looked for outside double quotes.
_FOREIGN = {
    "Embase's": r"(?i:'\s*/\s*(?:exp|de|mj|br|syn)\b|\w/(?:exp|mj)\b|\]/(?:lim|py|sd)|\bNEXT/\d)",
    "Embase's or the Cochrane Library's": (
        r"[\w')\"*]:(?i:ti|ab|kw|de|it|au|tn|lnk|pt)\b|(?i:MeSH descriptor|\[mh\s+[\"^\w])|[{}]"
    ),
    "Scopus's": (
        r"\b(?i:TITLE-ABS(?:-KEY)?(?:-AUTH)?|AUTHKEY|INDEXTERMS|LIMIT-TO|SRCTITLE|DOCTYPE)\s*\("
        r"|\b(?:TITLE|ABS|KEY)\s?\(|\bPUBYEAR\b|\b(?i:W|PRE)/\d"
    ),
    "Web of Science's": r"\b(?:TS|TI|AB|AK|AU|SO|PY|ALL|WC)\s*=",
    "EBSCO's": (
        r"\b(?:MH|MM|DE|MW)\s+\"|(?:^|\(|\b(?:AND|OR) )\s*(?:TI|AB|TX|SU)\s+(?!AND|OR|NOT)[\w(\"]"
        r"|^\(?S\d+\s+(?:AND|OR|NOT)\s+\(?S\d|[\w)*\"] [NW]\d{1,2} (?!AND|OR|NOT)[(\"]"
        r"|[)*\"] [NW]\d{1,2} (?!AND|OR|NOT|and|or)\w"
    ),
    "ProQuest's": r"\b(?i:MAINSUBJECT|\w+\.EXACT)\b|\b(?:ti|ab|su|noft|ti,ab)\(",
    "another database's": r"\b(?i:NEAR)/\d|[)*\"] (?:NEXT|NEAR|SAME) ",
    "another Ovid database's": r"(?:^\d+|[./)]) use \w+$|^limit \d+ to .*\bembase",
}
_OVID_MARKS = re.compile(
    rf"[\w)*$?:\"] ?\.(?i:ti|ab|tw|mp|kf|kw|pt|sh|fs|hw|af|nm|rn|au|jn|xs|ui|ot)(?:[.,]|$|\s)"
    rf"|[\s)]{ovid.ADJACENT}|{ovid.LIST_OF_LINES}|^(?i:limit\s+#?\d+\s+to\s)"
)
# PubMed has these too, in a few places.
_WEAK_OVID_MARKS = re.compile(
    r"[\w)\"] ?/(?:[a-z]{2}(?:, ?[a-z]{2})*)?(?:$|[\s)])|\w\$|^(?i:exp)\s"
)
_REFERS = re.compile(r"#\d|^[\s(]*\d+[\s)]+(?i:and|or|not)\b|\b(?i:and|or|not)[\s(]+\d{1,3}[\s)]*$")


@cache
def parse_query(text: str) -> Query:
    r"""Parse a query or a strategy of several lines, or raise `QueryError`.

    >>> [line.text for line in parse_query("exp Stroke/\naspirin.tw.\n1 and 2").lines_in_use()]
    ['exp Stroke/', 'aspirin.tw.', '1 and 2']
    """
    if len(text) > MAX_QUERY_LENGTH:
        raise QueryError(f"the query is over {MAX_QUERY_LENGTH:,} characters")
    if not (statements := split_lines(text.translate(_PLAIN))):
        raise QueryError("the query is empty")
    unquoted = {number: re.sub(r'"[^"]*"', '""', one) for number, one in statements.items()}
    is_ovid = _is_ovid(list(unquoted.values()))
    lines: dict[int, Line] = {}
    is_one_query = not (is_ovid or any(map(_REFERS.search, unquoted.values())))
    for number, statement in statements.items():
        try:
            _check(bare := unquoted[number], is_ovid=is_ovid)
            if len(statements) > 1 and bare.count("(") != bare.count(")"):
                raise QueryError("its brackets do not match")
            node = ovid.parse_ovid(statement) if is_ovid else _pubmed(statement, lines, statements)
            _check_references(node, lines)
        except QueryError as error:
            if len(statements) == 1:
                raise
            raise QueryError(f"line {number} ({statement[:40]}): {error}") from None
        lines[number] = Line(number, statement, node)
    if is_one_query and len(lines) > 1:
        # Lines that never name each other are one wrapped query, whose terms must all be found.
        number = max(lines) + 1
        joined = " AND ".join(f"#{one}" for one in lines)
        lines[number] = Line(number, joined, pubmed.parse_pubmed(joined))
    return Query(lines)


def _pubmed(statement: str, earlier: dict[int, Line], statements: dict[int, str]) -> Node:
    only_numbers = re.fullmatch(r"(?:[\s()#]|\d{1,3}\b|(?i:and|or|not))++", statement)
    is_combination = only_numbers and (len(statements) > 1 or not statement.isdecimal())
    return pubmed.parse_pubmed(statement, range(1000) if is_combination else earlier)


def _is_ovid(statements: list[str]) -> bool:
    if any(map(_OVID_MARKS.search, statements)):
        return True
    return not any(map(pubmed.TAG.search, statements)) and any(
        map(_WEAK_OVID_MARKS.search, statements)
    )


def _check(unquoted: str, *, is_ovid: bool) -> None:
    depths = accumulate(1 if one == "(" else -1 for one in re.findall("[()]", unquoted))
    if max(depths, default=0) > MAX_BRACKETS:
        raise QueryError(f"the query's brackets are more than {MAX_BRACKETS} deep")
    if re.search(r"\band/or\b", unquoted, re.I):
        raise QueryError("and/or is no operator; write OR")
    searched = re.sub(r"\[[^\]]*\]", "[]", unquoted) if is_ovid else unquoted
    is_marked = pubmed.TAG.search(unquoted) or _OVID_MARKS.search(unquoted)
    for whose, marks in _FOREIGN.items():
        # "AB blood group[tiab]" is no field code.
        if (found := re.search(marks, searched)) and not (whose == "EBSCO's" and is_marked):
            start, end = searched.rfind(" ", 0, found.start() + 1), searched.find(" ", found.end())
            shown = searched[start + 1 : end if end > 0 else None][:40]
            raise QueryError(
                f"{shown!r} is {whose} syntax; litsift reads PubMed's and Ovid MEDLINE's"
            )
    # Ovid's own remarks, as in "Stroke/di [Diagnosis]", follow a term that is complete.
    tag = pubmed.TAG.search(unquoted) if is_ovid else None
    if tag and not unquoted[: tag.start()].rstrip().endswith((".", "/")):
        raise QueryError(f"the tag {tag[0]} is PubMed's, but the strategy is in Ovid's syntax")


def _check_references(node: Node, earlier: dict[int, Line]) -> None:
    for leaf in leaves(node):
        if isinstance(leaf, Reference) and leaf.number not in earlier:
            raise QueryError(f"it refers to line {leaf.number}, but no such line comes before it")
