"""Splits a strategy as people paste it into numbered lines, without titles and counts of hits."""

import re

from lfs.queries.nodes import QueryError

MAX_LINES = 1000
_MOST_TITLE_LINES = 10

_OPERATOR = r"(?i:and|or|not|adj\d*)(?=[\s(]|$)"
_NUMBER = re.compile(
    rf"#?(\d{{1,4}})(?:[.):](?!\d)|(?=\s))\s*+(?!{_OPERATOR}(?!\s+\d+\s*-))(?:(?i:search):?\s+)?(?=\S)"
)
_SYNTAX = re.compile(
    r'[\[*$"#]|/(?!\w{3})|\.[a-z]{2}\b|\b(?:AND|OR|NOT|adj\d*)\b|\d (?:and|or|not|to) '
)
_TITLE = re.compile(
    r"[-=_ ]+|# searche?s?\b.*|(?:database\b|search (?:strategy|history|number|combination)\b"
    r"|(?:ovid |appendix \w+\W+)?(?:medline|pubmed)\b)(?:(?! (?:and|or) )[^\[])*",
    re.I,
)
# "medline.ab." is a search for that word, and no title.
_TERM_END = re.compile(r"(?:\.[a-z]{2}(?:,[a-z]{2})*\.?|[*$/])$")
_OPEN_END = re.compile(rf"(?:^|[\s)]){_OPERATOR}$")
_OPEN_START = re.compile(rf"{_OPERATOR}(?!\s*/|\s+\d+\s*-\s*\d+$)|\)|\[")
_COMBINATION = re.compile(rf"(?:[\s()#\d]|{_OPERATOR})++")
_COUNT = r"\d{1,3}(?:[,.]?\d{3})*"
# A count stands in brackets or in a column of its own, or follows a term that is complete.
_SURE_COUNT = re.compile(
    rf"(?:\s\({_COUNT}(?: results?| hits)?\)?|\t{_COUNT}|(?<=[a-z][./]|.\]) +{_COUNT}"
    rf"|\s{_COUNT} (?:results?|hits))$"
)
_COUNT_AT_END = re.compile(rf"\s{_COUNT}$")


def split_lines(text: str) -> dict[int, str]:
    r"""Return each statement by its number. One that is wrapped is put together again.

    >>> split_lines("My search\n1. exp Stroke/ (812)\n2. (aspirin or\n  ASA).tw.\n3. 1 and 2")
    {1: 'exp Stroke/', 2: '(aspirin or ASA).tw.', 3: '1 and 2'}
    """
    rows = [row for row in map(str.strip, text.splitlines()) if row]
    numbers = [int(found[1]) if (found := _NUMBER.match(row)) else 0 for row in rows]
    given = [number for number in numbers if number]
    if len(given) > 1 and given == list(range(len(given), 0, -1)) and all(numbers[-len(given) :]):
        # PubMed's history has the newest search first.
        rows, numbers = rows[: -len(given) - 1 : -1], given[::-1]
    first = numbers.index(1) if 1 in numbers[:_MOST_TITLE_LINES] else -1
    is_numbered = (
        first >= 0
        and not any(_SYNTAX.search(row) and not _TITLE.fullmatch(row) for row in rows[:first])
        and (2 in numbers[first:] or (len(rows) == first + 1 and rows[first][:2] in ("1.", "#1")))
    )
    lines = _numbered(rows[first:]) if is_numbered else _unnumbered(rows)
    if len(lines) > MAX_LINES:
        raise QueryError(f"a strategy may have at most {MAX_LINES:,} lines")
    return _without_counts(lines) if len(lines) > 1 else lines


def _unnumbered(rows: list[str]) -> dict[int, str]:
    while len(rows) > 1 and _TITLE.fullmatch(rows[0]) and not _TERM_END.search(rows[0]):
        rows = rows[1:]
    statements: list[str] = []
    for row in rows:
        if statements and _goes_on(statements[-1], row):
            statements[-1] += f" {row}"
        else:
            statements.append(row)
    return dict(enumerate(statements, 1))


def _numbered(rows: list[str]) -> dict[int, str]:
    lines, last = dict[int, str](), 0
    for row, following in zip(rows, [*rows[1:], ""], strict=True):
        found = _NUMBER.match(row)
        number = int(found[1]) if found else 0
        is_open = bool(last) and _goes_on(lines[last], row)
        if found and (number == last + 1 or not is_open):
            if number <= last:
                raise QueryError(f"line {number} comes after line {last}")
            lines[last := number] = row[found.end() :]
        elif is_open:
            lines[last] += f" {row}"
        elif _COMBINATION.fullmatch(row) and not following:
            lines[last + 1] = row
        elif _SYNTAX.search(row) and not _SYNTAX.search(lines[last]) and ":" in lines[last]:
            # The numbered line only gave the block a title, as in "1. Population: adults".
            lines[last] = row
        elif _SYNTAX.search(row) or not re.search(r"[./\])\d]$", lines[last]):
            lines[last] += f" {row}"
        # What is left is a heading between two complete lines.
    return lines


def _goes_on(statement: str, row: str) -> bool:
    statement = statement[:-30] + _SURE_COUNT.sub("", statement[-30:])
    is_unclosed = statement.count("(") > statement.count(")") or statement.count('"') % 2
    return bool(is_unclosed or _OPEN_END.search(statement[-10:]) or _OPEN_START.match(row))


def _without_counts(lines: dict[int, str]) -> dict[int, str]:
    def without(count: re.Pattern[str], line: str) -> str:
        found = count.search(line, max(len(line) - 30, 0))
        rest = line[: found.start()].rstrip() if found else line
        return line if _OPEN_END.search(rest[-10:]) else rest

    # A bare number may belong to the search, as in "covid 19", unless every line ends in one.
    bare = {line: without(_COUNT_AT_END, line) for line in lines.values()}
    have_counts = all(rest != line for line, rest in bare.items()) and any(
        _COMBINATION.fullmatch(rest) or line[-3:].isdigit() for line, rest in bare.items()
    )
    count = _COUNT_AT_END if have_counts else _SURE_COUNT
    return {number: without(count, line) for number, line in lines.items()}
