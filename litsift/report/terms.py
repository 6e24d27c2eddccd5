"""Chooses the words, phrases and headings of the relevant articles that topics are made of."""

import string
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from labelmodel.metrics import Mask
from lfs import Article
from lfs.text import fold
from litsift.report.statistics import enrichment
from litsift.report.tallies import heading_key

MOST_TERMS = 2000
MESH_MARK = " [mh]"
_FEWEST_ARTICLES = 5
# A term of most articles is the collection's subject, and no topic within it.
_LARGEST_SHARE = 0.5
_MOST_CHARACTERS = 10_000
_STEM_LETTERS = 7
# A word that nearly always stands in one phrase gives way to it.
_INSIDE_A_PHRASE = 0.8
# Punctuation ends a phrase, but a hyphen does not.
_BREAKS = bytes.maketrans(string.punctuation.encode(), b"." * len(string.punctuation))
_BOILERPLATE = """
    abstract aim aimed aims author authors background compared conclusion conclusions conducted
    copyright design did does elsevier et al findings following importance included including
    introduction main method methods objective objectives participants performed purpose
    reported reserved respectively result results rights setting showed shown significant
    significantly studies study total use used using versus vs
"""
_MEDICAL = {"back", "system", "mill", "fire", "thin", "thick", "side", "full", "first", "third"}
_STOP_WORDS = (ENGLISH_STOP_WORDS - _MEDICAL) | frozenset(_BOILERPLATE.split())
# Indexers give these to whole classes of articles, whatever their subject.
_CHECK_TAGS = frozenset(("humans", "male", "female"))


class Terms(NamedTuple):
    """Terms in alphabetical order, and a column for each that says which articles have it.

    `lengths` count each article's terms, whether chosen or not.
    """

    names: list[str]
    has_term: csc_array
    lengths: NDArray[np.intp]

    @property
    def kinds(self) -> NDArray[np.intp]:
        """Each term's kind: 1 for a heading, and 0 for a term of the text."""
        return np.array([name.endswith(MESH_MARK) for name in self.names], np.intp)

    def trivial_pairs(self) -> Mask:
        """Mark the terms of the text that share a word's stem, and so say nothing of each other."""
        trivial, holders = np.zeros((len(self.names),) * 2, bool), defaultdict(list)
        for number, name in enumerate(self.names):
            for stem in () if name.endswith(MESH_MARK) else stems(name):
                holders[stem].append(number)
        for numbers in holders.values():
            trivial[np.ix_(numbers, numbers)] = True
        return trivial


def choose_terms(relevant: Sequence[Article], others: Sequence[Article]) -> Terms:
    """Return the terms that mark the relevant articles most; without others, the commonest."""
    sets = list(map(terms_of, relevant))
    counts = Counter(chain.from_iterable(sets))
    limit = _LARGEST_SHARE * len(relevant)
    frequent = {term: count for term, count in counts.items() if count >= _FEWEST_ARTICLES}
    names = sorted(
        term for term in frequent.keys() - _inside_phrases(frequent) if counts[term] <= limit
    )
    order = _by_promise(names, counts, relevant, others)
    names = sorted(names[at] for at in order[:MOST_TERMS])
    columns = {name: column for column, name in enumerate(names)}
    cells = [(row, columns[term]) for row, own in enumerate(sets) for term in own & columns.keys()]
    places = np.array(cells, np.int32).reshape(-1, 2).T
    shape = len(sets), len(names)
    has_term = csc_array((np.ones(len(cells), np.int64), tuple(places)), shape)
    return Terms(names, has_term, np.array(list(map(len, sets)), np.intp))


def terms_of(article: Article) -> set[str]:
    """Return an article's words, its phrases of two and three, and its headings.

    >>> sorted(terms_of(Article("1", "Brain fog in 30 nurses", mesh=("Fatigue", "Humans"))))
    ['brain', 'brain fog', 'fatigue [mh]', 'fog', 'nurses']
    """
    text = fold(f"{article.title}. {article.abstract}"[:_MOST_CHARACTERS])
    text = text.replace(b"-", b" ").replace(b"'s ", b" ").translate(_BREAKS).replace(b".", b" . ")
    words = list(map(_word, text.split()))
    pairs = [one and other and f"{one} {other}" for one, other in pairwise(words)]
    triples = [
        f"{pair} {word}" for pair, word in zip(pairs, words[2:], strict=False) if pair and word
    ]
    headings = set(map(heading_key, article.mesh)) - _CHECK_TAGS - {""}
    terms = {*words, *pairs, *triples, *(f"{one}{MESH_MARK}" for one in headings)}
    terms.discard("")
    return terms


def stems(term: str) -> set[str]:
    """Return a term's words without their endings.

    >>> sorted(stems("frequently recovered lungs"))
    ['frequen', 'lung', 'recover']
    """
    return {word.removesuffix("s")[:_STEM_LETTERS] for word in term.split()}


@lru_cache(maxsize=1 << 17)
def _word(token: bytes) -> str:
    """Return a word, or nothing for a token that ends a phrase."""
    word = token.decode()
    return word if word not in _STOP_WORDS and word[0].isalpha() and len(word) > 1 else ""


def _inside_phrases(counts: dict[str, int]) -> set[str]:
    inside = set()
    for phrase, count in counts.items():
        if " " in phrase and not phrase.endswith(MESH_MARK):
            parts = phrase.partition(" ")[2], phrase.rpartition(" ")[0]
            inside |= {part for part in parts if count >= _INSIDE_A_PHRASE * counts[part]}
    return inside


def _by_promise(
    names: list[str], counts: Counter[str], relevant: Sequence[Article], others: Sequence[Article]
) -> list[int]:
    """Order the terms that are commoner among the relevant by Fisher's p, each within its view."""
    wanted = set(names)
    outside = Counter(chain.from_iterable(terms_of(one) & wanted for one in others))
    is_heading = np.array([name.endswith(MESH_MARK) for name in names], bool)
    inside, rest = (np.array([side[name] for name in names], int) for side in (counts, outside))
    log_p, kept = np.zeros(len(names)), np.ones(len(names), bool)
    for members, has_view in (
        (is_heading, lambda one: bool(one.mesh)),
        (~is_heading, lambda _: True),
    ):
        sizes = [sum(map(has_view, side)) for side in (relevant, others)]
        log_p[members], _ = enrichment(inside[members], rest[members], *sizes)
        kept[members] = inside[members] * sizes[1] >= rest[members] * sizes[0]
    return [at for at in np.lexsort((-inside, log_p)).tolist() if kept[at]]
