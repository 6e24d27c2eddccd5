"""A pyparsing grammar of the names and descriptions of Long Covid.

Its vocabulary is closed, so a parse depends only on the run of known words at its start, and
the result for a run can be remembered.
"""

import re
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

import pyparsing as pp

from lfs.grammar import vocabulary as words

_MAX_PHRASE_WORDS = 30
_ASIDE = r"(?: *\([^()\n]{1,100}\))"
_UNKNOWN_WORD = "?"
_known_forms: dict[str, None] = {}


def _any(*classes: str) -> str:
    """Return an expression for one word of these classes, and make the words known."""
    forms = " ".join(classes).split()
    _known_forms.update(dict.fromkeys(forms))
    # Longest first, so that "long term" is one word and not "long".
    ordered = sorted(forms, key=len, reverse=True)
    # `re` tries alternatives one by one, so plain words are grouped under their first letter.
    plain = sorted((form for form in ordered if form.isalpha()), key=itemgetter(0))
    grouped = (
        f"{letter}(?:{'|'.join(form[1:] for form in group)})"
        for letter, group in groupby(plain, itemgetter(0))
    )
    either = "|".join((*(form for form in ordered if not form.isalpha()), *grouped))
    # A word ends where its letters do, or runs into the name, as in "postCOVID".
    return f"(?: *+(?:{either.replace('_', ' *')})(?:(?<![a-z])|(?![a-z])|(?=covid)))"


# What may stand between a name and its noun: "COVID-19 (SARS-CoV-2)-related".
_ITS = f"{_ASIDE}?{_any(words.ADJECTIVE_ENDING)}?"


def _word(*classes: str) -> pp.Regex:
    return pp.Regex(_any(*classes))


def _up_to(count: int, *classes: str) -> pp.Regex:
    return pp.Regex(f"{_any(*classes)}{{0,{count}}}")


def _not_before(*classes: str) -> pp.Regex:
    return pp.Regex(f"(?!{_ITS}{_any(*classes)})")


def _joined(*tokens: pp.Regex) -> pp.Regex:
    """Return one token that matches these in sequence, since pyparsing is slow with many."""
    return pp.Regex("".join(f" *+(?>{token.pattern})" for token in tokens))


def _covid_name() -> pp.Regex:
    """Return a token for any name of COVID-19 or its virus."""
    core = _any(words.COVID_CORE)
    first_sars = f"{_any(words.FIRST_SARS)}(?!{_ASIDE}?{_any(words.SECOND_SARS_MARK)})"
    lead_in = _any(words.NAME_QUALIFIER, words.ILLNESS, words.YEAR, words.CAUSE)
    before = f"(?!{core})(?:{lead_in}|{_ASIDE})"
    noun = _any(words.COVID_CORE, words.ILLNESS, words.YEAR)
    link = f"(?!{noun})(?:{_any(words.NAME_QUALIFIER, words.CAUSE)}|{_ASIDE})"
    after = rf"(?:{link}){{0,4}}+{noun}|{_ASIDE} *2(?![\d.,]?\d)"
    return pp.Regex(f"(?!{first_sars})(?:{before}){{0,12}}+{core}(?:{after})*+")


def _grammar() -> pp.ParserElement:
    aside = pp.Regex(f"{_ASIDE}?")
    its = pp.Regex(_ITS)
    covid_name = _covid_name()
    covid = covid_name + _not_before(words.LONG_EVENT, words.NOT_THE_ILLNESS)
    of_covid = _joined(_word(words.AFTER), _up_to(1, words.DETERMINER)) + covid
    lasting = _word(words.LASTING)
    ailment = _word(words.AILMENT, words.SEQUELAE, words.HAULER)
    effect = _word(words.AILMENT, words.SEQUELAE, words.EFFECT)
    modifiers = _up_to(7, words.BODY_SYSTEM, words.LASTING, words.CONJUNCTION)
    phrase_end = pp.Regex(rf"(?={_any(words.CONJUNCTION, words.AFTER, words.DETERMINER)}|\(|$)")
    or_other = pp.Regex(
        f"(?:{_any(words.CONJUNCTION)}{_any(words.LONG, words.POST, words.LASTING)})?"
    )
    condition = pp.Regex(f"(?:{_ASIDE}?{_any(words.CONDITION, words.SEQUELAE)})?")

    # "long-term outcomes of COVID-19", "persistent COVID-19 symptoms", "prolonged COVID-19"
    description = lasting + (
        _joined(modifiers, effect) + (aside + of_covid | covid)
        | covid + (_joined(its, modifiers, effect) | phrase_end)
    )
    # "long COVID", "post-acute COVID-19 syndrome", "long- or post-COVID"
    name = _joined(
        _word(words.LONG), or_other, covid_name, _not_before(words.LONG_EVENT), condition
    )
    # "post-COVID-19 condition", "post-COVID neurological syndrome"
    post_name = _joined(_word(words.POST), covid_name, its, modifiers, ailment)
    # "sequelae of SARS-CoV-2"
    sequelae_of = _word(words.SEQUELAE) + of_covid
    # "COVID-19 long-term effects", "COVID-19 sequelae", "COVID long-haulers"
    covid_first = (
        covid_name
        + its
        + (
            _joined(lasting, modifiers, effect)
            | _up_to(3, words.BODY_SYSTEM, words.CONDITION) + _word(words.SEQUELAE, words.HAULER)
            | _word(words.LONG_HAUL) + (ailment | phrase_end)
        )
    )
    return (description | name | post_name | sequelae_of | covid_first).streamline()


_MENTION = _grammar()
# A word that can only end a phrase ends the run, which makes runs repeat more often.
_INSIDE = _any(*_known_forms)
_ENDING = _any(words.PHRASE_END)
_KNOWN_RUN = re.compile(
    rf"(?:{_INSIDE}|{_ASIDE}){{0,{_MAX_PHRASE_WORDS}}}+(?:({_ENDING})|( *[a-z0-9]))?"
)
# Every mention holds both of these. Most runs do not, and are spared the parse.
_HAS_CORE = re.compile(_any(words.COVID_CORE))
_HAS_AFTERMATH = re.compile(
    f"{_any(words.LONG, words.LASTING, words.SEQUELAE)}|^post.*{_any(words.AILMENT)}"
)


def mention_length(text: str, start: int) -> int:
    """Return the length of the mention at `start`, or 0 if none starts there."""
    run = _KNOWN_RUN.match(text, start)
    assert run is not None
    if run.lastindex is None:
        return _parsed_length(run[0])
    known = text[start : run.start(run.lastindex)]
    return _parsed_length(known if run[1] else f"{known} {_UNKNOWN_WORD}")


@lru_cache(maxsize=1 << 16)
def _parsed_length(phrase: str) -> int:
    if not (_HAS_CORE.search(phrase) and _HAS_AFTERMATH.search(phrase)):
        return 0
    try:
        end = _MENTION.try_parse(phrase, 0)
    except pp.ParseException:
        return 0
    return len(phrase[:end].rstrip())
