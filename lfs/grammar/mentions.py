"""Finds mentions of Long Covid: a fast scan proposes places, and the grammar parses only there."""

import re
from collections.abc import Iterator
from functools import cache

from lfs.patterns import Pattern
from lfs.scanner import Scanner
from lfs.text import Match, Span, fold, unfold_spans

_OPENER = (
    "long|post|chronic|ongoing|persist|prolonged|protracted|lingering|lasting|residual|late"
    "|sequ[ae]l"
)
_CORE = r"(?:sars?)?[nh]?cov|corona|ncp|wuhan|china|virus(?:es)?\W*2"
_NEAR = r"[^.;:\n]{0,150}"
CANDIDATE = Pattern(
    rf"\b(?:{_OPENER})(?:{_NEAR}[^a-z])?(?:{_CORE})"
    r"|sequ[ae]l|long(?:er)?\W*(?:haul|term|lasting)|\bpasc\b"
    rf"|(?:{_CORE})[^.;:\n]{{0,60}}\b(?:post\W*acute|persist|prolonged|protracted|lingering"
    r"|lasting|chronic|residual|late\b)"
)
_REACH_BYTES = 180
_START = re.compile(rf"(?<![a-z])(?:{_OPENER}|{_CORE}|sars|severe|acute|pasc\b)")
_SPACED = bytes.maketrans(b"-_'\"", b"    ")

# "how long COVID-19 survives", "a year-long COVID-19 study", "MERS coronavirus sequelae"
_OTHER_SENSE_BEFORE = re.compile(
    r"\b(?:how|as|(?:day|week|month|year|life|hour)s?) +(?=long *(?:co|sars|the))"
    r"|\b(?:mers|sars|respiratory +syndrome|feline|canine|bovine|murine) +(?=co)"
    r"|\b(?:simplex|immunodeficiency|type) +(?=virus)"
    r"|\b(?:acute|short +term) +(?=sequ)"
)
_HOW_IT_ACTS = re.compile(
    r"how +long *covid(?: *19)? +(?:affect|impact|chang|shap|develop|differ|manifest|present"
    r"|is (?:defined|diagnosed|treated|managed|experienced))"
)
_LOOK_BACK_BYTES = 30

# These name the condition only in an article about COVID-19.
_SHORT_NAME = re.compile(r"(?:pasc|long *haulers?)\b")
_ABOUT_COVID = re.compile(rb"covid|sars\W*cov\W*2|corona\W*virus")
_PASC_DEFINED = re.compile(rb"\(pasc\)")
_OUR_DEFINITION = re.compile(rb"covid|cov\W*2|corona|sequ[ae]l|post\W*acute")
_DEFINITION_BYTES = 60


def find_mentions(text: str) -> list[Match]:
    """Return the names and descriptions of Long Covid in a text.

    >>> find_mentions("Long-term outcomes of COVID-19 in a post-COVID economy")
    [Match(field='text', start=0, end=30, text='Long-term outcomes of COVID-19')]
    """
    folded = fold(text)
    spans = unfold_spans(text, mention_spans(folded, 0, [folded]))
    return [Match("text", start, end, text[start:end]) for start, end in spans]


def mention_spans(folded: bytes, first_end: int, context: list[bytes]) -> Iterator[Span]:
    """Yield the mentions in a folded text, given where `CANDIDATE` first ends in it.

    `context` is the article's folded fields, which tell what an abbreviation stands for.
    """
    # Imported here because pyparsing is slow to load and many commands never parse.
    from lfs.grammar.longcovid import mention_length  # noqa: PLC0415

    text = folded.translate(_SPACED).decode("latin-1")
    position, is_ours = 0, None
    for end in _candidate_ends(folded, first_end):
        position = max(position, end - _REACH_BYTES)
        while position < end and (found := _START.search(text, position, end + 1)):
            start = found.start()
            length = mention_length(text, start)
            if not length and (short_name := _SHORT_NAME.match(text, start)):
                is_ours = _is_ours(context) if is_ours is None else is_ours
                length = len(short_name[0]) * is_ours
            if length and not _has_other_sense(text, start):
                yield start, start + length
                position = start + length
            else:
                position = found.end()


def _candidate_ends(folded: bytes, first_end: int) -> Iterator[int]:
    """Most callers stop at the first mention, so the others are looked for only on demand."""
    yield first_end
    if hits := _scanner().scan([folded]):
        yield from hits[CANDIDATE][1].tolist()


def _has_other_sense(text: str, start: int) -> bool:
    window = max(0, start - _LOOK_BACK_BYTES), start + _LOOK_BACK_BYTES
    return any(
        before.end() == start and not _HOW_IT_ACTS.match(text, before.start())
        for before in _OTHER_SENSE_BEFORE.finditer(text, *window)
    )


def _is_ours(context: list[bytes]) -> bool:
    """Whether the article is about COVID-19, and does not define PASC as something else."""
    return any(map(_ABOUT_COVID.search, context)) and all(
        _OUR_DEFINITION.search(text, max(0, short.start() - _DEFINITION_BYTES), short.start())
        for text in context
        for short in _PASC_DEFINED.finditer(text)
    )


@cache
def _scanner() -> Scanner:
    return Scanner([CANDIDATE], every_hit=True)
