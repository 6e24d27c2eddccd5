"""A collection's growth by date of publication, and the articles that are new."""

from datetime import date, datetime
from functools import cache
from itertools import accumulate

import numpy as np

from labelmodel.metrics import Mask
from litsift.formats.writers.selection import Selection
from litsift.report import charts
from litsift.report.batches import Batch
from litsift.report.parts import Figure, Row, Section
from litsift.report.periods import Dates, Periods


class Growth:
    """Articles by date of publication, and those that were imported lately."""

    def __init__(self, since: str | date | None, imports: tuple[str, ...]) -> None:
        """Count as new what was imported `since` some time, by default the last import's day.

        `imports` holds the times of the first import and the last.
        """
        days = {datetime.fromisoformat(time).astimezone().date() for time in imports}
        self._since = since or (max(days) if len(days) > 1 else None)
        selection = Selection(since=self._since)
        self._is_new = cache(lambda time: selection.takes({"imported_at": time}, ()))
        self._dates, self._relevant = [np.zeros(0, np.int32)], [np.zeros(0, bool)]
        self._new, self._new_relevant = 0, list[Row]()

    def read(self, batch: Batch) -> None:
        """Count a batch's articles by date, and note the new ones."""
        self._dates.append(batch.dates)
        self._relevant.append(batch.relevant)
        if not self._since:
            return
        new = np.array([self._is_new(one.imported_at) for one in batch.stored], bool)
        self._new += int(new.sum())
        by_people = batch.by_people
        for row in np.flatnonzero(new & batch.relevant).tolist():
            article = batch.stored[row].article
            self._new_relevant.append(
                {"id": article.id, "title": article.title, "published": article.date}
                | {"probability": float(batch.probability[row])}
                | {"decided by": "people" if by_people[row] else "the model"}
            )

    def section(self) -> Section:
        """Return the growth, and the new relevant articles."""
        section = Section("growth", "Growth")
        dates, relevant = np.concatenate(self._dates), np.concatenate(self._relevant)
        drawn = dates[relevant] if dates[relevant].any() else dates
        if periods := Periods.spanning(drawn):
            section.figures.append(_growth(periods, dates, relevant))
        else:
            section.needs.append("Growth over time needs articles with dates of publication.")
        if not self._since:
            section.needs.append("What is new needs a date (--since), or imports on several days.")
            return section
        section.findings.append(
            f"Imported since {self._since}: {self._new:,}, of which "
            f"{len(self._new_relevant):,} relevant."
        )
        if rows := sorted(self._new_relevant, key=lambda row: -row["probability"]):
            title = f"Relevant articles imported since {self._since}"
            section.figures.append(Figure("new", title, "The most probable come first.", rows))
        return section


def _growth(periods: Periods, dates: Dates, relevant: Mask) -> Figure:
    own, every = periods.totals(dates[relevant]), periods.totals(dates)
    what, shown = ("Relevant articles", dates[relevant]) if any(own) else ("Articles", dates)
    return Figure(
        "growth",
        f"{what} by {periods.unit} of publication",
        f"The last {periods.unit} may be incomplete.{periods.left_out(shown)}",
        periods.rows({"relevant": own, "relevant so far": list(accumulate(own)), "all": every}),
        charts.over_time(periods.labels, {what: periods.totals(shown)}, "articles"),
    )
