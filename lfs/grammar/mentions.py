"""Finds mentions of Long Covid: a fast scan proposes places, and the grammar parses only there."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from lfs.rules.patterns import Pattern
from lfs.rules.scanner import Scanner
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
# `re` skips quickly to a pattern's first character, but not to a look-behind.
_BEFORE_START = re.compile(rf"[^a-z]({_OPENER}|{_CORE}|sars|severe|acute|pasc\b)")
_SPACED = bytes.maketrans(b"-_'\"", b"    ")

# "how long COVID-19 survives", "a year-long COVID-19 study", "MERS coronavirus sequelae"
_OTHER_SENSES = {
    r"long *(?:co|sars|the)": "how|as|(?:day|week|month|year|life|hour)s?",
    "co": "mers|sars|respiratory +syndrome|feline|canine|bovine|murine",
    "virus": "simplex|immunodeficiency|type",
    "sequ": "acute|short +term",
}
_OPENING = re.compile("|".join(f"({opening})" for opening in _OTHER_SENSES))
_BEFORE_OPENING = [re.compile(rf"\b(?:{words}) +\Z") for words in _OTHER_SENSES.values()]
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
    # One space ahead, so that every word follows a character that is no letter.
    text, mention_length = " " + folded.translate(_SPACED).decode("latin-1"), _parser()
    position, is_ours = 0, None
    for end in _candidate_ends(folded, first_end):
        position = max(position, end - _REACH_BYTES)
        while position < end and (found := _BEFORE_START.search(text, position, end + 2)):
            start = found.start(1)
            length = mention_length(text, start)
            if not length and (short_name := _SHORT_NAME.match(text, start)):
                is_ours = _is_ours(context) if is_ours is None else is_ours
                length = len(short_name[0]) * is_ours
            if length and not _has_other_sense(text, start):
                yield start - 1, (position := start - 1 + length)
            else:
                position = found.end() - 1


def _candidate_ends(folded: bytes, first_end: int) -> Iterator[int]:
    """Yield where each candidate mention ends, lazily: most callers stop at the first."""
    yield first_end
    if hits := _scanner().scan([folded]):
        yield from hits[CANDIDATE][1].tolist()


def _has_other_sense(text: str, start: int) -> bool:
    if (opening := _OPENING.match(text, start)) is None:
        return False
    reach = max(0, start - _LOOK_BACK_BYTES)
    before = _BEFORE_OPENING[(opening.lastindex or 0) - 1].search(text, reach, start)
    return before is not None and not _HOW_IT_ACTS.match(text, before.start())


def _is_ours(context: list[bytes]) -> bool:
    """Whether the article is about COVID-19, and does not define PASC as something else."""
    return any(map(_ABOUT_COVID.search, context)) and all(
        _OUR_DEFINITION.search(text, max(0, short.start() - _DEFINITION_BYTES), short.start())
        for text in context
        for short in _PASC_DEFINED.finditer(text)
    )


@cache
def _parser() -> Callable[[str, int], int]:
    # pyparsing is slow to load, and many commands never parse.
    from lfs.grammar.longcovid import mention_length  # noqa: PLC0415

    return mention_length


@cache
def _scanner() -> Scanner:
    return Scanner([CANDIDATE], every_hit=True)
