"""Puts dates of publication into months, quarters or years, whichever suits their span."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from litsift.report.parts import Row

# A date is 100 times its year, plus its month if that is known. 0 is no date.
Dates = NDArray[np.int32]

_MOST_PERIODS = 40
_WITH_A_MONTH = 0.9
_UNITS = {1: "month", 3: "quarter", 12: "year"}


def date_code(iso: str) -> int:
    """Return the code of a date in ISO form.

    >>> date_code("2021-03-09"), date_code("2021"), date_code("")
    (202103, 202100, 0)
    """
    return 100 * int(iso[:4] or 0) + int(iso[5:7] or 0)


class Periods(NamedTuple):
    """`length` periods of some `months` each. The `first` is counted from the year 0."""

    months: int
    first: int
    length: int

    @classmethod
    def spanning(cls, dates: Dates) -> Periods | None:
        """Return the finest periods that nearly all dates fit in, or None without any date.

        >>> Periods.spanning(np.array([202011, 202101, 0])).labels
        ['2020-11', '2020-12', '2021-01']
        """
        if not len(dates := dates[dates > 0]):
            return None
        has_months = (dates % 100 > 0).mean() >= _WITH_A_MONTH
        for months in _UNITS if has_months else (12,):
            numbers = _numbers(dates, months)
            first, last = int(numbers[numbers >= 0].min()), int(numbers.max())
            if last - first < _MOST_PERIODS:
                break
        return cls(months, first, last - first + 1)

    @property
    def unit(self) -> str:
        """The name of a period."""
        return _UNITS[self.months]

    @property
    def labels(self) -> list[str]:
        """Each period's name."""
        pattern = {1: "{}-{:02}", 3: "{} Q{}", 12: "{}"}[self.months]
        numbers = range(self.first, self.first + self.length)
        parts = (divmod(number, 12 // self.months) for number in numbers)
        return [pattern.format(year, part + 1) for year, part in parts]

    def totals(self, dates: Dates, weights: ArrayLike | None = None) -> list[float]:
        """Count the dates of each period, or add up their weights."""
        places = _numbers(dates, self.months) - self.first
        inside = (places >= 0) & (places < self.length)
        kept = None if weights is None else np.asarray(weights)[inside]
        return [*np.bincount(places[inside], kept, self.length).tolist()]

    def rows(self, series: dict[str, list[float]]) -> list[Row]:
        """Return a row for each period, with a column for each series."""
        columns: dict[str, Sequence[object]] = {self.unit: self.labels}
        # A topic may be called "year" too.
        columns |= {f"“{name}”" if name == self.unit else name: one for name, one in series.items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def left_out(self, dates: Dates) -> str:
        """Return a sentence on the articles that lie in no period, if there are any."""
        missing = len(dates) - int(sum(self.totals(dates)))
        return f" Left out for want of a {self.unit}: {missing:,}." if missing else ""


def _numbers(dates: Dates, months: int) -> NDArray[np.int32]:
    year, month = np.divmod(dates, 100)
    known = (month if months < 12 else year) > 0
    numbers: NDArray[np.int32] = (12 * year + np.maximum(month - 1, 0)) // months
    numbers[~known] = -1
    return numbers
