"""The topics of the relevant articles, and their course over time: Leaman et al.'s Figure 5."""

import heapq
from collections.abc import Sequence
from operator import itemgetter

import msgspec
import numpy as np
from scipy.special import bdtrc

from labelmodel.metrics import Mask
from lfs import Article
from lfs.hashing import id_hashes
from litsift.report import charts
from litsift.report.batches import Batch
from litsift.report.clustering import Group, find_topics
from litsift.report.parts import Figure, Section, share_of
from litsift.report.periods import Dates, Periods
from litsift.report.terms import MESH_MARK, Terms, choose_terms, stems

SAMPLE_ARTICLES = 10_000
FEWEST_ARTICLES = 20
_MEMBER_CHANCE = 0.01
_TERMS_IN_A_NAME, _CENTRAL_TERMS = 3, 12
_TOPICS_IN_A_CHART, _CHARTS = 6, 4


class _Sample:
    """A sample of the articles whose ids have the lowest hashes, whatever their order."""

    def __init__(self) -> None:
        self.seen = 0
        self._kept: list[tuple[int, int, Article]] = []
        self._highest = 1 << 64

    def add(self, articles: Sequence[Article], dates: Dates) -> None:
        self.seen += len(articles)
        hashes = id_hashes([one.id for one in articles]).tolist()
        self._kept += [
            (key, date, msgspec.structs.replace(one, sections=(), entities=(), extra={}))
            for key, date, one in zip(hashes, dates.tolist(), articles, strict=True)
            if key < self._highest
        ]
        if len(self._kept) > 1.2 * SAMPLE_ARTICLES:
            self._kept = heapq.nsmallest(SAMPLE_ARTICLES, self._kept, itemgetter(0))
            self._highest = self._kept[-1][0]

    def drawn(self) -> tuple[list[Article], Dates]:
        kept = heapq.nsmallest(SAMPLE_ARTICLES, self._kept, itemgetter(0))
        return [one for _, _, one in kept], np.array([date for _, date, _ in kept], np.int32)


class Topics:
    """Keeps a sample of the relevant articles, and one of the others to set them against."""

    def __init__(self) -> None:
        self._relevant, self._others = _Sample(), _Sample()

    def read(self, batch: Batch) -> None:
        """Add a batch's articles to the two samples."""
        for sample, rows in ((self._relevant, batch.relevant), (self._others, batch.irrelevant)):
            sample.add(batch.articles(rows), batch.dates[rows])

    def section(self) -> Section:
        """Return the topics, and charts of the first."""
        section = Section("topics", "Topics")
        articles, dates = self._relevant.drawn()
        if len(articles) < FEWEST_ARTICLES:
            section.needs.append(f"This needs {FEWEST_ARTICLES} relevant articles or more.")
            return section
        terms = choose_terms(articles, self._others.drawn()[0])
        found = find_topics(terms.has_term, terms.kinds, terms.trivial_pairs())
        names = _distinct([_name(terms, group) for group in found])
        members = {name: _members(terms, one) for name, one in zip(names, found, strict=True)}
        if not found:
            section.findings.append("No group of terms occurs together more than chance explains.")
            return section
        covered = int(np.any(list(members.values()), axis=0).sum())
        section.findings.append(
            f"{len(terms.names):,} terms of the relevant articles form {len(found):,} "
            f"topic{'s' * (len(found) > 1)}, which cover {share_of(covered, len(articles))} "
            "of those articles."
        )
        if self._relevant.seen > len(articles):
            section.findings.append(
                f"These are a random sample of the {self._relevant.seen:,} relevant articles, and "
                "the counts below are the sample's."
            )
        rows = [
            {"topic": name, "articles": int(members[name].sum())}
            | {"terms": "; ".join(terms.names[at] for at in group)}
            for name, group in zip(members, found, strict=True)
        ]
        caption = (
            "PDC-style distributional clustering of words, phrases and MeSH headings (marked "
            "[mh]). A topic is named by its most central terms. An article may belong to several."
        )
        if periods := Periods.spanning(dates):
            section.figures += _courses(members, dates, periods)
        else:
            section.needs.append("Topics over time need relevant articles with dates.")
        section.figures.append(
            Figure("topics", "The topics, the best supported first", caption, rows)
        )
        return section


def _members(terms: Terms, group: Group) -> Mask:
    """Mark a topic's articles: those with most of its terms, or more than chance explains."""
    held = terms.has_term[:, group].sum(axis=1)
    by_chance = bdtrc(held - 1, terms.lengths, held.sum() / terms.lengths.sum())
    members: Mask = ((by_chance < _MEMBER_CHANCE) | (2 * held > len(group))) & (held >= 2)
    return members


def _name(terms: Terms, group: Group) -> str:
    """Take the most central terms that say something new. A phrase stands for its words."""
    names = [terms.names[at].removesuffix(MESH_MARK) for at in group.tolist()]
    phrases = [name for name in names[:_CENTRAL_TERMS] if " " in name]
    chosen, said = list[str](), set[str]()
    for name in names:
        phrase = next((one for one in phrases if name in one.split()), name)
        if len(chosen) < _TERMS_IN_A_NAME and said.isdisjoint(stems(phrase)):
            chosen.append(phrase)
            said |= stems(phrase)
    return " / ".join(chosen)


def _distinct(names: list[str]) -> list[str]:
    """Number repeated topic names. A word and a heading may be spelt alike, and name two topics."""
    return [f"{name} ({at + 1})" if name in names[:at] else name for at, name in enumerate(names)]


def _courses(members: dict[str, Mask], dates: Dates, periods: Periods) -> list[Figure]:
    names, figures = list(members)[: _CHARTS * _TOPICS_IN_A_CHART], []
    for number, start in enumerate(range(0, len(names), _TOPICS_IN_A_CHART), 1):
        shown = names[start : start + _TOPICS_IN_A_CHART]
        topics_held = np.sum([members[name] for name in shown], axis=0)
        share = 1 / np.maximum(topics_held, 1)
        series = {name: periods.totals(dates, members[name] * share) for name in shown}
        figures.append(
            Figure(
                f"topics-over-time-{number}",
                f"Topics {start + 1} to {start + len(shown)} over time",
                "An article in several topics of this chart is shared between them, and so counts "
                f"once.{periods.left_out(dates[topics_held > 0])}",
                periods.rows(series),
                charts.over_time(periods.labels, series, "relevant articles"),
            )
        )
    return figures
