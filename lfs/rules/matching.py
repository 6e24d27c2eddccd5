"""Runs all of a task's rules, queries and grammars over a batch."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lfs import grammar
from lfs.article import Article
from lfs.errors import TaskError
from lfs.queries.batch import Batch, vocabulary_of
from lfs.queries.evaluation import Search
from lfs.queries.headings import narrower_headings
from lfs.queries.nodes import Query
from lfs.queries.parsing import parse_query
from lfs.rules.patterns import NEGATION_CUE, Pattern, patterns_of
from lfs.rules.scanner import Hits, PatternError, Scanner
from lfs.tasks.spec import LFSpec, Terms, vote_value
from lfs.text import Field, Match, Span, field_text, fold, unfold_spans

# "non" also negates a word that it is joined to.
_CUE = Pattern(rf"{NEGATION_CUE}|\bnon")
_REST_OF_WORD = re.compile(rb"(?<=[a-z])[a-z]+|(?<=\d)[\d.]*\d")
# Once a rule has timed out on this many texts, its slow check is skipped for the rest of the batch.
_MAX_TIMEOUTS = 8

Mask = NDArray[np.bool_]


class _Patterns(NamedTuple):
    patterns: list[Pattern]
    fields: tuple[Field, ...]


class _Rule(NamedTuple):
    """A compiled LF. Its `query`, or else its `own` search, finds what makes it fire."""

    spec: LFSpec
    query: Query | None
    own: _Patterns
    requires: _Patterns
    unless: _Patterns


class _Scanned(NamedTuple):
    """One field of a batch: each article's folded text, and what was found in them.

    `given_up` collects the rows that the rule at hand could not judge in time, in any field.
    """

    texts: list[bytes]
    present: Mask
    hits: Hits
    given_up: list[int]


_Scan = dict[Field, _Scanned]


class Rules:
    """Runs the LFs that scan text. `given_up` has the last batch's rows on which each timed out."""

    def __init__(self, lfs: Mapping[str, LFSpec]) -> None:
        self._rules = {name: _rule(lf) for name, lf in lfs.items()}
        # A field is scanned only for its own patterns, each noted with the LF that needs it.
        wanted: defaultdict[Field, dict[Pattern, str]] = defaultdict(dict)
        for name, rule in self._rules.items():
            cues = _Patterns([_CUE] * (rule.spec.negation and not rule.query), rule.own.fields)
            for search in (rule.own, rule.requires, rule.unless, cues):
                for field in search.fields if search.patterns else ():
                    wanted[field] |= dict.fromkeys(search.patterns, name)
        self._vocabulary = vocabulary_of(rule.query for rule in self._rules.values() if rule.query)
        self.given_up: dict[str, list[int]] = {}
        self._scanners: dict[Field, Scanner] = {}
        for field, owners in wanted.items():
            try:
                self._scanners[field] = Scanner(list(owners))
            except PatternError as error:
                raise TaskError(f"lfs.{owners[error.pattern]}: {error}") from None

    def vote(self, articles: Sequence[Article]) -> dict[str, NDArray[np.float64]]:
        """Return each LF's votes: NaN where an article lacks what it reads or needs."""
        rows: list[int] = []
        scan, votes, self.given_up = self._scan(articles, rows), {}, {}
        batch = Batch(articles, self._vocabulary)
        for name, rule in self._rules.items():
            search = _searched(rule, batch)
            present = (scan[field].present for field in rule.own.fields)
            looked = search.looked if search else np.logical_or.reduce(list(present))
            for field in rule.spec.needs:
                looked &= np.array([bool(getattr(article, field)) for article in articles], bool)
            values = vote_value(rule.spec.vote), vote_value(rule.spec.otherwise)
            votes[name] = np.where(looked, np.where(_fires(rule, scan, search), *values), np.nan)
            if rows:
                votes[name][rows], self.given_up[name] = np.nan, sorted(set(rows))
                rows.clear()
        return votes

    def matches(self, article: Article) -> dict[str, list[Match]]:
        """Return the words that made each LF fire on an article."""
        scan, found = self._scan([article], []), defaultdict[str, list[Match]](list)
        batch = Batch([article], self._vocabulary)
        for name, rule in self._rules.items():
            # A grammar by itself fires exactly where it has spans, so one parse will do.
            is_plain = rule.spec.grammar and not (rule.requires.patterns or rule.unless.patterns)
            search = _searched(rule, batch)
            if not is_plain and not _fires(rule, scan, search)[0]:
                continue
            if search:
                found[name] += search.matches()
            for field in () if search else rule.own.fields:
                text = field_text(article, field)
                for start, end in unfold_spans(text, sorted(_spans(rule, scan, field))):
                    found[name].append(Match(field, start, end, text[start:end]))
        return dict(found)

    def _scan(self, articles: Sequence[Article], given_up: list[int]) -> _Scan:
        scan = {}
        for field, scanner in self._scanners.items():
            texts = [
                fold(field_text(article, field)) if getattr(article, field) else b""
                for article in articles
            ]
            present = np.fromiter(map(bool, texts), bool, len(texts))
            scan[field] = _Scanned(texts, present, scanner.scan(texts), given_up)
        return scan


def query_hits(queries: Mapping[str, str], articles: Sequence[Article]) -> dict[str, Mask]:
    """Return which articles each query finds."""
    return {name: votes == 1 for name, votes in query_votes(queries, articles).items()}


def query_votes(
    queries: Mapping[str, str], articles: Sequence[Article]
) -> dict[str, NDArray[np.float64]]:
    """Return each query's votes, as an LF would cast them."""
    return _rules_of(tuple(queries.items())).vote(articles)


@lru_cache(maxsize=8)
def _rules_of(queries: tuple[tuple[str, str], ...]) -> Rules:
    return Rules(
        {
            name: LFSpec(query=query, narrower=narrower_headings(parse_query(query)))
            for name, query in queries
        }
    )


def _rule(lf: LFSpec) -> _Rule:
    own, requires, unless = (
        _Patterns(patterns_of(terms.words, terms.regex), terms.fields or lf.fields)
        for terms in (lf, lf.requires or Terms(), lf.unless or Terms())
    )
    own = _Patterns([grammar.CANDIDATE], lf.fields) if lf.grammar else own
    return _Rule(lf, parse_query(lf.query) if lf.query else None, own, requires, unless)


def _searched(rule: _Rule, batch: Batch) -> Search | None:
    spec = rule.spec
    if not rule.query:
        return None
    return Search(rule.query, spec.narrower or {}, batch, negation=spec.negation)


def _fires(rule: _Rule, scan: _Scan, search: Search | None) -> Mask:
    if search:
        fires = search.found.copy()
    elif rule.spec.grammar:
        fires = _mentioned(rule.own.fields, scan)
    else:
        fires = _matched(rule.own, scan, guarded=rule.spec.negation)
    if rule.requires.patterns:
        fires &= _matched(rule.requires, scan)
    if rule.unless.patterns:
        fires &= ~_matched(rule.unless, scan)
    return fires


def _matched(search: _Patterns, scan: _Scan, *, guarded: bool = False) -> Mask:
    matched = np.zeros_like(scan[search.fields[0]].present)
    for texts, _, hits, given_up in map(scan.__getitem__, search.fields):
        for pattern in search.patterns:
            if (found := hits.get(pattern)) is None:
                continue
            rows, ends = found
            if pattern.exact and not (guarded and _CUE in hits):
                matched[rows] = True
                continue
            if pattern.exact:
                # A match that ends before the text's first cue cannot be negated.
                first_cue = np.full(len(texts), np.inf)
                first_cue[hits[_CUE][0]] = hits[_CUE][1]
                matched[rows[ends < first_cue[rows]]] = True
            for row in rows[~matched[rows]].tolist():
                with contextlib.suppress(TimeoutError):
                    if len(given_up) < _MAX_TIMEOUTS:
                        matched[row] = any(pattern.spans(texts[row], skip_negated=guarded))
                        continue
                given_up.append(row)
    return matched


def _mentioned(fields: Sequence[Field], scan: _Scan) -> Mask:
    mentioned = np.zeros_like(scan[fields[0]].present)
    for field in fields:
        if (found := scan[field].hits.get(grammar.CANDIDATE)) is not None:
            for row, end in found[:, ~mentioned[found[0]]].T.tolist():
                mentioned[row] = any(_mentions(scan, field, row, end))
    return mentioned


def _mentions(scan: _Scan, field: Field, row: int, first_end: int) -> Iterator[Span]:
    context = [scanned.texts[row] for scanned in scan.values()]
    return grammar.mention_spans(scan[field].texts[row], first_end, context)


def _spans(rule: _Rule, scan: _Scan, field: Field) -> Iterator[Span]:
    """Yield a rule's matches in one field of the batch's first article."""
    (folded, *_), _, hits, _ = scan[field]
    for pattern in hits.keys() & rule.own.patterns:
        if rule.spec.grammar:
            yield from _mentions(scan, field, 0, int(hits[pattern][1, 0]))
            continue
        shown = 0
        with contextlib.suppress(TimeoutError):
            for start, end in pattern.spans(folded, skip_negated=rule.spec.negation):
                if start >= shown:
                    # An expression may stop at a stem, but people should see the whole word.
                    rest = _REST_OF_WORD.match(folded, end)
                    yield start, (shown := rest.end() if rest else end)
