"""The articles' own topics, such as LitCovid's: Leaman et al.'s Supplementary Figure 1."""

from collections import defaultdict

import numpy as np
from scipy.stats import fisher_exact

from litsift.report import charts
from litsift.report.batches import Batch
from litsift.report.parts import Figure, Row, Section
from litsift.report.periods import Periods
from litsift.report.statistics import FALSE_DISCOVERY_RATE, adjusted
from litsift.report.tallies import Tally

_TOPICS_TESTED, _TOPICS_DRAWN, _TOPICS_FOLLOWED = 200, 20, 4


class GivenTopics:
    """Counts the articles' own `topics`."""

    def __init__(self) -> None:
        self._tally = Tally()
        self._dates: defaultdict[str, list[int]] = defaultdict(list)

    def read(self, batch: Batch) -> None:
        """Count a batch."""
        for relevant, rows in ((True, batch.relevant), (False, batch.irrelevant)):
            sets = [set(map(str.strip, one.topics)) - {""} for one in batch.articles(rows)]
            self._tally.add(sets, relevant=relevant)
            for topics, date in (
                zip(sets, batch.dates[rows].tolist(), strict=True) if relevant else ()
            ):
                for topic in topics:
                    self._dates[topic].append(date)

    def section(self) -> Section:
        """Return the topics' rates, and the course of the commonest."""
        section = Section("given-topics", "The sources' own topics")
        if not self._dates:
            section.needs.append(
                "This needs relevant articles that carry topics, as LitCovid's do."
            )
            return section
        rows = self._rates()
        series = {"relevant": [row["per 1,000 relevant"] for row in rows[:_TOPICS_DRAWN]]}
        caption = "Among the articles that carry any topic."
        if self._tally.articles[False]:
            series["irrelevant"] = [row["per 1,000 irrelevant"] for row in rows[:_TOPICS_DRAWN]]
            caption += (
                " Two-sided Fisher's exact test, adjusted by Benjamini and Hochberg's method."
            )
            section.findings.append(_differences(rows))
        names, colours = [row["topic"] for row in rows], (charts.COLOURS[0], charts.GREY)
        chart = charts.bars(names[:_TOPICS_DRAWN], series, "per 1,000 articles", colours=colours)
        section.figures.append(Figure("topic-rates", "Rates of the topics", caption, rows, chart))
        dates = {name: np.array(self._dates[name], np.int32) for name in names[:_TOPICS_FOLLOWED]}
        if periods := Periods.spanning(np.concatenate(list(dates.values()))):
            courses = {name: periods.totals(own) for name, own in dates.items()}
            chart = charts.over_time(periods.labels, courses, "relevant articles", stacked=False)
            caption = f"An article with a known {periods.unit} counts for each of its topics."
            title = "The commonest topics over time"
            section.figures.append(
                Figure("topic-courses", title, caption, periods.rows(courses), chart)
            )
        else:
            section.needs.append("Their course over time needs relevant articles with dates.")
        return section

    def _rates(self) -> list[Row]:
        inside, outside = self._tally.terms.values()
        relevant, others = self._tally.articles.values()
        both = inside + outside
        tested = sorted(both, key=lambda topic: (-both[topic], topic))[:_TOPICS_TESTED]
        rows: list[Row] = [
            {
                "topic": topic,
                "relevant": inside[topic],
                "per 1,000 relevant": 1000 * inside[topic] / relevant,
            }
            for topic in sorted(tested, key=lambda topic: -inside[topic])
        ]
        for row in rows if others else ():
            own, other = row["relevant"], outside[row["topic"]]
            row |= {"irrelevant": other, "per 1,000 irrelevant": 1000 * other / others}
            row["p"] = float(fisher_exact([[own, relevant - own], [other, others - other]]).pvalue)
        if others:
            for row, value in zip(rows, adjusted([row["p"] for row in rows]).tolist(), strict=True):
                row["adjusted p"] = value
        return rows


def _differences(rows: list[Row]) -> str:
    sides: dict[bool, list[str]] = {True: [], False: []}
    for row in rows[:_TOPICS_DRAWN]:
        if row["adjusted p"] < FALSE_DISCOVERY_RATE:
            sides[row["per 1,000 relevant"] > row["per 1,000 irrelevant"]].append(row["topic"])
    more, less = ("; ".join(side) or "none" for side in sides.values())
    return f"Commoner among the relevant articles: {more}. Rarer among them: {less}."
