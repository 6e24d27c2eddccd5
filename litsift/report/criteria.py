"""How often each criterion is met, and with which others: Kartchner et al.'s Figures 2 and 5."""

from collections.abc import Sequence

import numpy as np

from labelmodel.votes import Floats
from litsift.report import charts
from litsift.report.batches import Batch
from litsift.report.parts import Figure, Row, Section, share_of
from streams.records.label import Topics

MOST_CRITERIA_DRAWN = 25


class Criteria:
    """Sums over the current verdicts, with a last column for the whole article."""

    def __init__(self, names: list[str]) -> None:
        self._names = [*names, "any topic" if isinstance(names, Topics) else "all criteria"]
        self._articles, self._by_people = 0, 0
        self._together = np.zeros((len(self._names),) * 2, np.int64)
        self._decided = np.zeros((2, len(self._names)), np.int64)

    def read(self, batch: Batch) -> None:
        """Add a batch's verdicts on each criterion to the sums."""
        judged = batch.relevant | batch.irrelevant
        met = np.column_stack((batch.met, batch.relevant))[judged].astype(np.int64)
        self._articles += len(met)
        self._together += met.T @ met
        decisions = np.roll(batch.decisions, -1, axis=1)
        self._decided += [(decisions == side).sum(axis=0) for side in (0, 1)]
        self._by_people += int((decisions >= 0).all(axis=1).sum())

    def section(self) -> Section:
        """Return the rates, the co-occurrence and the correlation."""
        section, names = Section("criteria", "Criteria"), self._names
        if len(names) <= 2 or not self._articles:
            section.needs.append(
                "This needs a task with several criteria, and articles that are judged."
            )
            return section
        met, correlation = self._together.diagonal(), self._correlation()
        rarest = int(met[:-1].argmin())
        section.findings.append(
            f"The criterion met least often is {names[rarest]}: "
            f"{share_of(int(met[rarest]), self._articles)} articles. People have decided every "
            f"criterion of {self._by_people:,} articles, and the model fills in the rest."
        )
        rates = [
            {"criterion": name, "met": count, "share met": count / self._articles}
            | {
                "decided by people": no + yes,
                "share met by people": yes / (no + yes) if no + yes else None,
            }
            for name, count, no, yes in zip(
                names, met.tolist(), *self._decided.tolist(), strict=True
            )
        ]
        shares = {"met": (met / self._articles).tolist()}
        drawn = len(names) <= MOST_CRITERIA_DRAWN
        section.figures += [
            Figure(
                "criteria-rates",
                "Positive rates",
                "By the current verdicts. An exclusion that names no criterion leaves each to "
                "the model.",
                rates,
                charts.bars(names, shares, "share of the articles", shares=True),
            ),
            Figure(
                "criteria-together",
                "Co-occurrence",
                "The articles that meet both criteria.",
                _square(names[:-1], self._together[:-1, :-1].tolist()),
                charts.heat_map(names[:-1], self._together[:-1, :-1], "{:,.0f}", signed=False)
                if drawn
                else None,
            ),
            Figure(
                "criteria-correlation",
                "Correlation",
                "Pearson's coefficient. A criterion that is always or never met has none.",
                _square(names, np.ma.masked_invalid(correlation).tolist()),
                charts.heat_map(names, correlation, "{:z.2f}", signed=True) if drawn else None,
            ),
        ]
        return section

    def _correlation(self) -> Floats:
        means = self._together.diagonal() / self._articles
        spread = np.sqrt(means * (1 - means))
        spread[spread == 0] = np.nan
        correlation: Floats = (self._together / self._articles - np.outer(means, means)) / np.outer(
            spread, spread
        )
        return correlation


def _square(names: list[str], cells: Sequence[Sequence[float | None]]) -> list[Row]:
    return [
        {"": name} | dict(zip(names, row, strict=True))
        for name, row in zip(names, cells, strict=True)
    ]
