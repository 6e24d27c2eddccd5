"""Finds reports that may be of one study: by a trial's registration number, or by likeness."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations, pairwise

from rapidfuzz import fuzz, utils

from lfs import Article
from litsift.formats.names import person
from litsift.workflow.studies import Studies
from streams.storage.sqlite.archive import Archive

# ClinicalTrials.gov, the EU's two registers, and WHO's other primary registries.
_NUMBER = re.compile(
    r"\b(?:(?:NCT|ISRCTN|DRKS)[ :#-]{0,3}\d{8}|ACTRN[ :#-]{0,3}\d{14}|PACTR ?\d{15,16}"
    r"|ChiCTR-?(?:[A-Z]{2,4}-)?\d{8,10}|CTRI/\d{4}/\d{2,3}/\d{6}|UMIN ?\d{9}|jRCT[a-z]?\d{9,10}"
    r"|IRCT ?\d{10,18}N\d+|KCT\d{7}|TCTR\d{11}|NTR ?\d{3,4}|RBR-[a-z\d]{6,8}"
    r"|20\d\d-[05]\d{5}-\d\d)\b",
    re.I,
)
# An article that names more trials than this is about other people's.
_MOST_NUMBERS = 3
_TITLE_LIKENESS, _SHORTEST_TITLE_WORDS = 80, 5
# More reports than this share a family name only because it is a common one.
_MOST_OF_AN_AUTHOR = 200


def registration_numbers(article: Article) -> set[str]:
    """Return the numbers of the trials that an article reports, from its record or its full text.

    >>> registration_numbers(Article("1", abstract="Registered as nct 01234567."))
    {'NCT01234567'}
    """
    record = " ".join([article.id, article.text, *map(str, article.extra.values())])
    found = _NUMBER.findall(record) or _NUMBER.findall(" ".join(s.text for s in article.sections))
    numbers = {re.sub(r"(?<=[A-Z])[ :#-]+(?=\d)", "", one.upper()) for one in found}
    return numbers if len(numbers) <= _MOST_NUMBERS else set()


def suggested_pairs(
    archive: Archive, articles: Mapping[str, Article], studies: Studies
) -> dict[tuple[str, str], str]:
    """Return the pairs among some articles that no one has answered, each with its grounds."""
    found: dict[frozenset[str], tuple[tuple[str, str], str]] = {}
    for source in (_by_number(articles), _by_record(archive), _by_title(articles)):
        for one, other, grounds in source:
            if one in articles and other in articles and not studies.is_answered(one, other):
                found.setdefault(frozenset(studies.names((one, other))), ((one, other), grounds))
    return dict(found.values())


def _by_number(articles: Mapping[str, Article]) -> Iterator[tuple[str, str, str]]:
    reports = defaultdict(list)
    for key, article in articles.items():
        for number in registration_numbers(article):
            reports[number].append(key)
    for number, ids in sorted(reports.items()):
        yield from ((one, other, f"Both name the trial {number}") for one, other in pairwise(ids))


def _by_record(archive: Archive) -> Iterator[tuple[str, str, str]]:
    similar = archive.similar()
    canonical = archive.canonical_ids({one for pair in similar for one in pair})
    for one, other in similar:
        yield canonical.get(one, one), canonical.get(other, other), "Their citations are much alike"


def _by_title(articles: Mapping[str, Article]) -> Iterator[tuple[str, str, str]]:
    """Compare the titles of reports that share two authors, or their only one."""
    titles = {key: utils.default_process(one.title) for key, one in articles.items()}
    authors = {
        key: {name.family.casefold() for name in map(person, one.authors[:50]) if name}
        for key, one in articles.items()
        if len(titles[key].split()) >= _SHORTEST_TITLE_WORDS
    }
    reports = defaultdict(list)
    for key, own in authors.items():
        for name in own:
            reports[name].append(key)
    groups = (ids for ids in reports.values() if len(ids) <= _MOST_OF_AN_AUTHOR)
    for one, other in sorted({pair for ids in groups for pair in combinations(ids, 2)}):
        shared = authors[one] & authors[other]
        is_one_team = len(shared) > 1 or shared in (authors[one], authors[other])
        if is_one_team and fuzz.token_set_ratio(titles[one], titles[other]) >= _TITLE_LIKENESS:
            yield one, other, "They share authors, and their titles are alike"
