"""What the relevant articles call the concept: Leaman et al.'s Figures 2 and 3."""

import re
from collections import Counter
from itertools import compress

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from lfs.rules.matching import Rules
from lfs.tasks.spec import LFSpec, TaskSpec
from lfs.text import fold
from litsift.report import charts
from litsift.report.batches import Batch
from litsift.report.parts import Figure, Section, share_of
from litsift.report.periods import Periods
from streams.errors import LitsiftError

_NAMES_DRAWN = 20
_FEWEST_FOR_A_SLOPE = 10
_WORD = re.compile(r"[^\W\d_]+|\d+")


class Naming:
    """Counts an LF's matches in the relevant articles."""

    def __init__(self, lf: LFSpec | None) -> None:
        self._lf = lf
        self._rules = Rules({"names": self._lf}) if self._lf else None
        self._mentions: Counter[str] = Counter()
        self._names: list[tuple[str, ...]] = []
        self._dates: list[int] = []
        self._without_abstract: list[bool] = []

    def read(self, batch: Batch) -> None:
        """Find the names in a batch."""
        if not self._rules or not (articles := batch.articles(batch.relevant)):
            return
        self._dates += batch.dates[batch.relevant].tolist()
        self._without_abstract += [not one.abstract for one in articles]
        for article in articles:
            matches = self._rules.matches(article).get("names", ())
            names = [name for match in matches if (name := _normal(match.text))]
            self._mentions.update(names)
            self._names.append(tuple(set(names)))

    def section(self) -> Section:
        """Return the names, their ranks and their trend."""
        section = Section("names", "Names of the concept")
        if not self._lf:
            section.needs.append(
                "This needs a task with a grammar, or a rule for the concept's names (--names LF)."
            )
        elif not self._names:
            section.needs.append("This needs relevant articles.")
        else:
            section.findings.append(self._never_named(self._lf))
        if not self._mentions:
            return section
        ranked = sorted(self._mentions.items(), key=lambda one: (-one[1], one[0]))
        articles = Counter(name for names in self._names for name in names)
        rows = [
            {"rank": rank, "name": name, "mentions": count, "articles": articles[name]}
            for rank, (name, count) in enumerate(ranked, 1)
        ]
        (commonest, count), drawn = ranked[0], dict(ranked[:_NAMES_DRAWN])
        section.findings.append(
            f"The commonest name is “{commonest}”, with {share_of(count, self._mentions.total())} "
            f"mentions. Distinct names: {len(ranked):,}."
        )
        chart = charts.bars(list(drawn), {"mentions": list(drawn.values())}, "mentions")
        caption = "In the relevant articles, without regard to letter case and punctuation."
        section.figures.append(Figure("names", "The most frequent names", caption, rows, chart))
        if len(ranked) >= _FEWEST_FOR_A_SLOPE:
            section.figures.append(_ranks([count for _, count in ranked]))
        if periods := Periods.spanning(np.array(self._dates, np.int32)):
            section.figures.append(self._trend(periods, commonest))
        else:
            section.needs.append("The naming trend needs relevant articles with dates.")
        return section

    def _never_named(self, lf: LFSpec) -> str:
        unnamed = [not names for names in self._names]
        where = "" if lf.query else f" in their {' or '.join(lf.fields).replace('_', ' ')}"
        share = share_of(sum(unnamed), len(unnamed))
        finding = f"{share} relevant articles never name the concept{where}."
        if bare := sum(compress(self._without_abstract, unnamed)):
            finding += f" Of those, {bare:,} came without an abstract."
        return finding

    def _trend(self, periods: Periods, commonest: str) -> Figure:
        dates = np.array(self._dates, np.int32)
        # "long covid syndrome" uses the name "long covid" too.
        using = {name for name in self._mentions if f" {commonest} " in f" {name} "}
        kinds = np.array(
            [2 if not names else int(using.isdisjoint(names)) for names in self._names]
        )
        titles = f"“{commonest}”", "only another name", "no name"
        series = {title: periods.totals(dates[kinds == kind]) for kind, title in enumerate(titles)}
        colours = *charts.COLOURS[:2], charts.GREY
        return Figure(
            "naming-trend",
            "Naming over time",
            f"Each relevant article counts once. A longer name that holds “{commonest}” counts as "
            f"a use of it.{periods.left_out(dates)}",
            periods.rows(series),
            charts.over_time(periods.labels, series, "relevant articles", colours=colours),
        )


def naming_lf(task: TaskSpec, name: str | None) -> LFSpec | None:
    """Return the LF of this name, or by default the task's grammar."""
    rules = {key: lf for key, lf in task.lfs.items() if lf.scans_text}
    if name is not None and name not in rules:
        known = f"choose from {', '.join(rules)}" if rules else "it has none"
        raise LitsiftError(f"the task has no rule, query or grammar called {name}; {known}")
    return rules[name] if name else next((lf for lf in rules.values() if lf.grammar), None)


def _normal(name: str) -> str:
    """Drop letter case and punctuation.

    >>> _normal("Post-COVID19  Syndrome")
    'post covid 19 syndrome'
    """
    return " ".join(_WORD.findall(fold(name).decode()))


def _ranks(counts: list[int]) -> Figure:
    ranks = np.arange(1, len(counts) + 1)
    slope, intercept = np.polyfit(np.log(ranks), np.log(counts), 1)

    def draw(axes: Axes) -> None:
        # Equal counts lie on one line, and its two ends say as much as all its points.
        ends = (np.diff(counts, prepend=0) != 0) | (np.diff(counts, append=0) != 0)
        axes.loglog(ranks[ends], np.array(counts)[ends], ".-", lw=0.8)
        axes.loglog(
            ranks[[0, -1]], np.exp(intercept) * ranks[[0, -1]] ** slope, "--", color=charts.GREY
        )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
            axis.set_minor_formatter(NullFormatter())
        axes.set(xlabel="rank", ylabel="mentions")
        axes.grid()

    return Figure(
        "name-ranks",
        "Rank and frequency of the names",
        f"A straight line on these axes is Zipf's law. The fitted line has the slope {slope:.2f}. "
        f"Names that are used only once: {counts.count(1):,}.",
        [{"rank": rank, "mentions": count} for rank, count in enumerate(counts, 1)],
        charts.picture(draw, 3.6, 5.0),
    )
