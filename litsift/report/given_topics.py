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
    """Keeps the dates of the relevant articles' own `topics`."""

    def __init__(self) -> None:
        self._dates: defaultdict[str, list[int]] = defaultdict(list)

    def read(self, batch: Batch) -> None:
        """Note a batch's dates."""
        dates = batch.dates[batch.relevant].tolist()
        for article, date in zip(batch.articles(batch.relevant), dates, strict=True):
            for topic in {topic.strip().casefold() for topic in article.topics}:
                self._dates[topic].append(date)

    def section(self, tally: Tally) -> Section:
        """Return the topics' rates, and the course of the commonest."""
        section = Section("given-topics", "The sources' own topics")
        if not tally.relevant:
            section.needs.append(
                "This needs relevant articles that carry topics, as LitCovid's do."
            )
            return section
        rows = _rates(tally)
        series = {"relevant": [row["per 1,000 relevant"] for row in rows[:_TOPICS_DRAWN]]}
        caption = "Among the articles that carry any topic."
        if tally.irrelevant:
            series["irrelevant"] = [row["per 1,000 irrelevant"] for row in rows[:_TOPICS_DRAWN]]
            caption += (
                " Two-sided Fisher's exact test, adjusted by Benjamini and Hochberg's method."
            )
            section.findings.append(_differences(rows))
        names, colours = [row["topic"] for row in rows], (charts.COLOURS[0], charts.GREY)
        chart = charts.bars(names[:_TOPICS_DRAWN], series, "per 1,000 articles", colours=colours)
        section.figures.append(Figure("topic-rates", "Rates of the topics", caption, rows, chart))
        dates = {
            name: np.array(self._dates[name.casefold()], np.int32)
            for name in names[:_TOPICS_FOLLOWED]
        }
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


def _rates(tally: Tally) -> list[Row]:
    relevant, others, counts = tally
    tested = sorted(counts, key=lambda one: -one.relevant - one.irrelevant)[:_TOPICS_TESTED]
    tested.sort(key=lambda one: -one.relevant)
    rows: list[Row] = [
        {"topic": name, "relevant": own, "per 1,000 relevant": 1000 * own / relevant}
        for _, name, own, _ in tested
    ]
    if others:
        tables = ([[own, relevant - own], [other, others - other]] for _, _, own, other in tested)
        p = [float(fisher_exact(table).pvalue) for table in tables]
        for row, one, raw, corrected in zip(rows, tested, p, adjusted(p).tolist(), strict=True):
            row |= {
                "irrelevant": one.irrelevant,
                "per 1,000 irrelevant": 1000 * one.irrelevant / others,
            }
            row |= {"p": raw, "adjusted p": corrected}
    return rows


def _differences(rows: list[Row]) -> str:
    sides: dict[bool, list[str]] = {True: [], False: []}
    for row in rows[:_TOPICS_DRAWN]:
        if row["adjusted p"] < FALSE_DISCOVERY_RATE:
            sides[row["per 1,000 relevant"] > row["per 1,000 irrelevant"]].append(row["topic"])
    more, less = ("; ".join(side) or "none" for side in sides.values())
    return f"Commoner among the relevant articles: {more}. Rarer among them: {less}."
