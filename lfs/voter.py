"""Applies all of a task's LFs to a batch of articles."""

import time
from collections.abc import Sequence
from contextlib import suppress
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lfs.article import Article
from lfs.columns import column_vote
from lfs.errors import TaskError
from lfs.learned.classifiers import Classifiers
from lfs.limits import HANGS_IN_A_ROW, Hung, each_within, seconds_in
from lfs.models.extras import require
from lfs.models.neural import neural_votes
from lfs.rules.matching import Rules
from lfs.tasks.loading import Task
from lfs.text import Match

_LF_SECONDS = 60
# An LF that keeps hanging is left out for this many times its limit, or nothing would get done.
_REST_FACTOR = 10


class Failure(NamedTuple):
    """How many articles an LF has failed on, and what it did the first time."""

    articles: int
    reason: str


class Voter:
    """Votes with a task's rules, grammars, Python LFs and, given `classifiers`, learned LFs.

    >>> from lfs import load_task
    >>> voter = Voter(load_task("longcovid"))
    >>> votes = voter.vote([Article("1", "Long COVID in children")])[0].tolist()
    >>> by_name = dict(zip(voter.names, votes))
    >>> by_name["mention"], by_name["vaccines"], by_name["mention_full_text"]
    (1.0, 0.5, nan)
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        self.names = [name for name, lf in task.spec.lfs.items() if not (lf.outside or lf.slow)]
        self._slow = {name: lf for name, lf in task.spec.lfs.items() if lf.neural}
        if self._slow:
            require("neural")
        if any(lf.view == "semantic" for lf in task.spec.lfs.values()):
            require("semantic")
        self.classifiers = Classifiers()
        self._learned = {name: lf for name, lf in task.spec.lfs.items() if lf.learn}
        self._functions = task.functions
        self._failures: dict[str, Failure] = {}
        self._limit = seconds_in("LITSIFT_LF_SECONDS", _LF_SECONDS)
        self._resting_until: dict[str, float] = {}
        try:
            self._rules = Rules({name: lf for name, lf in task.spec.lfs.items() if lf.scans_text})
        except TaskError as error:
            raise TaskError(f"{task.source}: {error}") from None

    def vote(self, articles: Sequence[Article]) -> NDArray[np.float64]:
        """Return a row for each article and a column for each of `names`. NaN: could not look."""
        votes = np.full((len(articles), len(self.names)), np.nan)
        in_bulk = self._rules.vote(articles) | self.classifiers.vote(articles, self._learned)
        for column, name in enumerate(self.names):
            if name in in_bulk:
                votes[:, column] = in_bulk[name]
            elif field := self.task.spec.lfs[name].column:
                votes[:, column] = [
                    self._checked(name, one, column_vote(one, field)) for one in articles
                ]
            elif name not in self._learned:
                votes[:, column] = self._python_votes(name, articles)
        for name, rows in self._rules.given_up.items():
            for row in rows:
                self._fail(name, articles[row], "has an expression that takes too long to match")
        return votes

    def vote_slowly(self, articles: Sequence[Article]) -> dict[str, NDArray[np.float64]]:
        """Return the votes of the neural LFs, which `vote` leaves out."""
        return {name: neural_votes(lf, articles) for name, lf in self._slow.items()}

    def matches(self, article: Article) -> dict[str, list[Match]]:
        """Return the words that made each rule and grammar fire on an article."""
        return self._rules.matches(article)

    def take_failures(self) -> dict[str, Failure]:
        """Return the LFs that have failed since the last call. Their votes were NaN."""
        failures, self._failures = self._failures, {}
        return failures

    def _python_votes(self, name: str, articles: Sequence[Article]) -> list[float]:
        results = []
        if time.monotonic() >= self._resting_until.get(name, 0):
            results = each_within(self._limit, self._functions[name], articles)
            if len(results) < len(articles):
                self._resting_until[name] = time.monotonic() + _REST_FACTOR * self._limit
        votes = [self._checked(name, *pair) for pair in zip(articles, results, strict=False)]
        resting = f"was left out after {HANGS_IN_A_ROW} hangs in a row"
        return votes + [self._fail(name, article, resting) for article in articles[len(votes) :]]

    def _checked(self, name: str, article: Article, result: object) -> float:
        if result is None:
            return np.nan
        if isinstance(result, Real | np.bool_):
            with suppress(OverflowError):
                if not ((vote := float(result)) < 0 or vote > 1):
                    return vote
        if isinstance(result, Hung):
            return self._fail(name, article, f"took over {self._limit:g} seconds")
        if isinstance(result, BaseException):
            return self._fail(name, article, f"raised {type(result).__name__}: {result!s:.200}")
        return self._fail(name, article, f"returned {result!r:.60}, which is no vote from 0 to 1")

    def _fail(self, name: str, article: Article, reason: str) -> float:
        earlier = self._failures.get(name, Failure(0, f"{reason} (article {article.id})"))
        self._failures[name] = Failure(earlier.articles + 1, earlier.reason)
        return np.nan
