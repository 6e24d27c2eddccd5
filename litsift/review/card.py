"""An article laid out for reading: its abstract in parts, its links, and the LFs' matches."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote, urlencode

from lfs import Article, Match
from lfs.plain import bare_doi
from lfs.tasks.spec import LFSpec
from litsift.api.explanation import Explanation
from litsift.api.labelling import opinion_fields
from litsift.review.replies import Card, Opinion, Paragraph, Reason, Span, Why
from streams.records.opinions import Said
from streams.state.task_version import TaskVersion
from streams.steps.deduplicate import PMID

_USUAL_HEADINGS = (
    "Aim|Background|Case|Conclusion|Context|Data source|Design|Discussion|Ethics|Exposure|Finding"
    "|Funding|Implication|Importance|Interpretation|Intervention|Introduction|Limitation|Main"
    "|Material|Measure|Measurement|Method|Methodology|Objective|Outcome|Participant|Patient"
    "|Primary outcome|Purpose|Question|Rationale|Recent finding|Registration|Result|Setting"
    "|Significance|Study|Subject|Summary|Trial"
)
# Capitals alone could be an abbreviation, such as "COPD:", so one word of them must be long.
_HEADING = re.compile(
    r"(?:^|(?<=[.?!)\]]\s)|(?<=\n))"
    rf"((?=[A-Z ,&/'-]{{0,60}}[A-Z]{{6}})[A-Z][A-Z ,&/'-]{{4,60}}"
    rf"|(?=[A-Z])(?i:(?:{_USUAL_HEADINGS})s?(?:[ ,&/]{{1,3}}[a-z]{{1,15}}){{0,3}})):\s+"
)
_PUBMED = "https://pubmed.ncbi.nlm.nih.gov/"
_INSIDE_WORD = re.compile(r"(?<=\w)\w|(?<=\d)[.,]\d|(?<=\d[.,])\d")
_MAX_MARKS, _WORDS_SHOWN, _LONGEST_WORD = 500, 4, 30


class _Mark(NamedTuple):
    start: int
    end: int
    lf: str
    in_favour: bool
    learned: bool


def card_of(article: Article, explanation: Explanation | None, task_version: TaskVersion) -> Card:
    """Lay out an article. Without an `explanation`, nothing shows what the model thinks."""
    if explanation:
        reasons = [
            replace(
                one, matches=[_whole_words(article, match) for match in one.matches[:_MAX_MARKS]]
            )
            for one in explanation.reasons
        ]
        explanation = replace(explanation, reasons=reasons)
    title, abstract = (
        list(_marks(explanation, field, task_version)) for field in ("title", "abstract")
    )
    return Card(
        id=article.id,
        title=_spans(article.title, 0, len(article.title), title),
        abstract=[
            Paragraph(heading=heading, spans=_spans(article.abstract, start, end, abstract))
            for heading, start, end in parts_of(article.abstract)
        ],
        authors=list(article.authors),
        journal=article.journal,
        date=article.date,
        terms=list(dict.fromkeys((*article.publication_types, *article.keywords, *article.mesh))),
        links=_links(article),
        why=_why(explanation, task_version) if explanation else None,
    )


def opinion_of(said: Said, criteria: Sequence[str]) -> Opinion:
    """Return a reviewer's decision, or the one that stands, as the API gives it."""
    return Opinion(**opinion_fields(said, criteria))


def parts_of(abstract: str) -> list[tuple[str, int, int]]:
    """Return the heading of each part of an abstract, and where its text starts and ends.

    >>> parts_of("AIM: To see. COPD: a cause. Results: None.")
    [('AIM', 5, 28), ('Results', 37, 42)]
    """
    headings = list(_HEADING.finditer(abstract))
    starts = [("", 0), *((found[1], found.end()) for found in headings)]
    ends = [*(found.start() for found in headings), len(abstract)]
    return [
        (heading, start, end)
        for (heading, start), end in zip(starts, ends, strict=True)
        if heading or end > start
    ]


def _whole_words(article: Article, match: Match) -> Match:
    """Widen a match to whole words and numbers, since "2%" would misquote "94.2%"."""
    if match.field not in ("title", "abstract") or not (core := match.text.strip()):
        return match
    text, start = getattr(article, match.field), match.start + match.text.index(core)
    end = start + len(core)
    while match.start - start < _LONGEST_WORD and _INSIDE_WORD.match(text, start):
        start -= 1
    while end - match.end < _LONGEST_WORD and _INSIDE_WORD.match(text, end):
        end += 1
    return Match(match.field, start, end, text[start:end])


def _marks(
    explanation: Explanation | None, field: str, task_version: TaskVersion
) -> Iterator[_Mark]:
    """Yield a field's matches: rules first, then by strength. A span has its first one's colour."""
    reasons = explanation.reasons if explanation else []
    for reason in sorted(reasons, key=lambda reason: reason.lf in task_version.learned):
        name = task_version.spec.lfs[reason.lf].classifier or reason.lf
        in_favour, learned = (reason.vote or 0) > 0.5, reason.lf in task_version.learned
        for match in reason.matches:
            if match.field == field:
                yield _Mark(match.start, match.end, name, in_favour, learned)


def _spans(text: str, start: int, end: int, marks: list[_Mark]) -> list[Span]:
    marks = [mark for mark in marks[:_MAX_MARKS] if mark.start < end and mark.end > start]
    cuts = {start, end, *(cut for mark in marks for cut in mark[:2] if start < cut < end)}
    spans = []
    for left, right in pairwise(sorted(cuts)):
        spans.append(span := Span(text=text[left:right]))
        if over := [mark for mark in marks if mark.start <= left < mark.end]:
            span.lfs = list(dict.fromkeys(mark.lf for mark in over))
            span.side, span.learned = "for" if over[0].in_favour else "against", over[0].learned
    return spans


def _why(explanation: Explanation, task_version: TaskVersion) -> Why:
    """Return the model's score and its reasons. The members of a learned family are one reason."""
    reasons: dict[str, Reason] = {}
    for one in explanation.reasons:
        if one.vote not in (None, 0.5):
            name = task_version.spec.lfs[one.lf].classifier or one.lf
            blank = Reason(
                lf=name, criterion=one.criterion, description=one.description, weight=0, words=[]
            )
            reason = reasons.setdefault(name, blank)
            reason.weight += one.weight
            reason.absent = not (
                one.matches or one.lf in task_version.learned
            ) and _looks_for_words(task_version.spec.lfs[one.lf])
            words = [*reason.words, *(match.text for match in one.matches)]
            reason.words = list({word.lower(): word for word in words}.values())[:_WORDS_SHOWN]
    prediction = explanation.prediction
    return Why(
        model=prediction["model"],
        probability=(
            prediction["model_probability" if "model_probability" in prediction else "probability"]
        ),
        provisional=prediction.get("provisional", False),
        criteria={name: part["probability"] for name, part in prediction["criteria"].items()},
        reasons=sorted(reasons.values(), key=lambda reason: -abs(reason.weight)),
    )


def _looks_for_words(lf: LFSpec) -> bool:
    """Such a rule describes what it looks for, and may vote because that is absent."""
    return lf.otherwise != "abstain"


def _links(article: Article) -> dict[str, str]:
    """Return links to PubMed and the DOI. No record can bring an address of its own."""
    links = {}
    if pmid := PMID.fullmatch(article.id) or PMID.fullmatch(str(article.extra.get("pmid"))):
        links["PubMed"] = f"{_PUBMED}{pmid[0]}/"
    elif article.title:
        links["Search PubMed"] = f"{_PUBMED}?{urlencode({'term': article.title[:500]})}"
    if doi := bare_doi(article.doi):
        links["DOI"] = f"https://doi.org/{quote(doi)}"
    return links
