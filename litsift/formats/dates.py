"""Publication dates, however they are spelt, as YYYY, YYYY-MM or YYYY-MM-DD."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache

_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTHS = {name: number for number, name in enumerate(_MONTH_NAMES, 1)}
_MONTH = re.compile(rf"(?<![a-z])(?:{'|'.join(_MONTH_NAMES)})")
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|2[01])\d\d(?!\d)")
_SMALL_NUMBER = re.compile(r"(?<![\d:])\d\d?(?![\d:])")
_WORD = re.compile(r"[a-zà-ÿ]{3}")
_YEAR_AND_MONTH = re.compile(r"\d{4}[./-]\d|\d[./-]\d{4}")
_TIME = re.compile(r"[t ]\d\d?:\d\d.*")
_AS_NUMBER = re.compile(r"(\d+)[.,]0+|([12])[,. \xa0](\d{3})(?:[.,]0+)?")
_PACKED = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_SHORT_YEAR = re.compile(r"(?<=[a-z][- ])\d\d$")
_SPREADSHEET_DAY = re.compile(r"\d{5}(?:\.\d+)?")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_LAST_SHORT_YEAR_OF_THIS_CENTURY = 49


@lru_cache(maxsize=1 << 14)
def iso_date(text: str, year: str = "", day_first: bool | None = None) -> str:
    """Return as much of a date as is certain. `year` comes from a field of its own, and wins.

    >>> [iso_date(one) for one in ("25 Aug 2004", "2019/10//undefined", "1998 Dec-1999 Jan")]
    ['2004-08-25', '2019-10', '1998-12']
    >>> iso_date("JUN 8", year="2004"), iso_date("03/07/2012"), iso_date("13/07/2012")
    ('2004-06-08', '2012', '2012-07-13')
    """
    year = iso_date(year)[:4] if year else ""
    parts = _parts(_tidied(text), year, day_first)
    if not parts or (year and parts[0] != int(year)):
        return year
    if len(parts) > 2 and _exists(*parts[:3]):
        return "{}-{:02}-{:02}".format(*parts)
    return f"{parts[0]}-{parts[1]:02}" if len(parts) > 1 and 1 <= parts[1] <= 12 else str(parts[0])


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """Tell from a column's dates whether 03/07/2012 is in July. None: they do not show it."""
    found = (_YEAR_LAST.fullmatch(_tidied(text)) for text in texts)
    orders = {_order(match) for match in found if match} - {None}
    return orders.pop() if len(orders) == 1 else None


def is_ambiguous(text: str) -> bool:
    """Whether a date's day and month could be either way round."""
    match = _YEAR_LAST.fullmatch(_tidied(text))
    return bool(match and _order(match) is None and int(match[1]) != int(match[3]))


def _tidied(text: str) -> str:
    text = _TIME.sub("", text.strip().lower())
    number = _AS_NUMBER.fullmatch(text)
    return "".join(number.groups("")) if number else text


def _parts(text: str, year: str, day_first: bool | None) -> list[int]:
    if match := _PACKED.fullmatch(text):
        return [int(part) for part in match.groups()]
    if _SPREADSHEET_DAY.fullmatch(text):
        return list((_SPREADSHEET_EPOCH + timedelta(int(float(text)))).timetuple()[:3])
    if match := _YEAR_LAST.fullmatch(text):
        first, second, order = int(match[1]), int(match[3]), _order(match)
        order = day_first if order is None else order
        if order is None and first != second:
            return [_full_year(match[4])]
        return [_full_year(match[4]), *((second, first) if order else (first, second))]
    if not _YEAR.search(text):
        text = _with_year(text, year)
    if not (found := _YEAR.search(text)):
        return []
    numbers = [int(number) for number in _SMALL_NUMBER.findall(text)]
    if month := _MONTH.search(text):
        numbers.insert(0, _MONTHS[month[0]])
    elif re.search("quarter|semester|trimest|suppl|q[1-4]", text):
        numbers = []
    elif len(numbers) == 1 and _WORD.search(text) and not _YEAR_AND_MONTH.search(text):
        # Beside a month's name in another language, the number is a day.
        numbers = []
    return [int(found[0]), *numbers]


def _with_year(text: str, year: str) -> str:
    """Complete "Jun 8" with the record's year, and a spreadsheet's "Mar-24" with its century."""
    short = _SHORT_YEAR.search(text)
    if short and (not year or ("-" in text and year.endswith(short[0]))):
        return f"{text[: short.start()]}{year or _full_year(short[0])}"
    return f"{year} {text}"


def _order(match: re.Match[str]) -> bool | None:
    if int(match[1]) > 12 or int(match[3]) > 12:
        return int(match[1]) > 12
    return True if match[2] == "." else None


def _full_year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 4:
        return year
    return year + (2000 if year <= _LAST_SHORT_YEAR_OF_THIS_CENTURY else 1900)


def _exists(year: int, month: int, day: int) -> bool:
    try:
        date(year, month, day)
    except ValueError:
        return False
    return True
