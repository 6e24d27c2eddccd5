"""Authors' names: which part is the family name, however a database orders and abbreviates them."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

_PARTICLES = frozenset(
    (
        *("al", "bin", "da", "das", "de", "del", "della", "den", "der", "di", "dos", "du", "el"),
        *("la", "le", "st.", "ten", "ter", "van", "von", "zu"),
    )
)
_ORGANISATION = re.compile(
    r"[\d()&]|\b(?:group|consortium|collaborat\w+|investigators|committee|network|team|society|"
    r"association|organi[sz]ation|institutes?|university|college|cent(?:er|re)s?|council|study|"
    r"foundation|ministry|department|agency|academy|force|panel|project|trust|inc|ltd|of|for|and)\b",
    re.I,
)
_SUFFIX = re.compile(r",? ([JS]r\.?|2nd|3rd|\dth|III)$")
_PREFIXES = ("Mc", "Mac", "De", "Di", "La", "Van", "Fitz")
_MOST_INITIALS = 4
_MOST_WORDS = 6


class Person(NamedTuple):
    """A person's name. Initials among the `given` names stand apart, each with its full stop."""

    family: str
    given: str
    suffix: str

    @property
    def initials(self) -> str:
        """The initials as PubMed prints them."""
        return "".join(part[0] for part in re.findall(r"[^\s.-]+", self.given)).upper()

    def __str__(self) -> str:
        return ", ".join(filter(None, self))


@lru_cache(maxsize=1 << 14)
def person(name: str, *, family_first: bool = False) -> Person | None:
    """Take a name apart, unless it is an organisation's or a single word.

    `family_first` is the order of a name that shows it by neither a comma nor initials.

    >>> [str(person(one)) for one in ("Ash C", "de Oak J.H.", "JH de Oak", "Jo de Oak", "Ash,Cy")]
    ['Ash, C.', 'de Oak, J. H.', 'de Oak, J. H.', 'de Oak, Jo', 'Ash, Cy']
    """
    name = name.strip(", ")
    suffix = _SUFFIX.search(name)
    name = name[: suffix.start()] if suffix else name
    family, comma, given = name.partition(",")
    words = name.replace(",", " ").split()
    if not 1 < len(words) <= _MOST_WORDS or "," in given or _ORGANISATION.search(name):
        return None
    if not comma:
        family, given = map(" ".join, _divided(words, family_first))
    # In a name that is all capitals, JO may be a given name.
    most = 2 if comma and name.isupper() else _MOST_INITIALS
    given = " ".join(_dotted(word) if _is_initials(word, most) else word for word in given.split())
    return Person(family.strip(), given, suffix[1] if suffix else "") if family.strip() else None


def joined_names(text: str) -> list[str]:
    """Split the names that Springer writes with nothing between them.

    >>> joined_names("Cy McAshJo de OakÅsa Elm")
    ['Cy McAsh', 'Jo de Oak', 'Åsa Elm']
    """
    names, start, space = [], 0, -1
    for at, (before, letter) in enumerate(pairwise(text), 1):
        if before == " ":
            space = at
        is_joint = before.islower() and letter.isupper() and space > start
        if is_joint and not text.endswith(_PREFIXES, space, at):
            names.append(text[start:at])
            start = at
    return [*names, text[start:]]


def _divided(words: list[str], family_first: bool) -> tuple[list[str], list[str]]:
    """Return the words of the family name, and those of the given names."""
    full = [at for at, word in enumerate(words) if not _is_initials(word, _MOST_INITIALS)] or [0]
    if full[-1] < len(words) - 1:
        return words[: full[-1] + 1], words[full[-1] + 1 :]
    if family_first:
        end = next((at for at, word in enumerate(words) if word.lower() not in _PARTICLES), 0) + 1
        return words[:end], words[end:]
    particles = [at for at in full if at and words[at].lower() in _PARTICLES]
    start = full[0] if full[0] and len(full) == 1 else min(particles, default=len(words) - 1)
    return words[start:], words[:start]


def _is_initials(word: str, most: int) -> bool:
    letters = word.replace(".", "").replace("-", "")
    return letters.isalpha() and letters.isupper() and (len(letters) <= most or "." in word)


def _dotted(initials: str) -> str:
    parts = initials.replace(".", "").split("-")
    return "-".join(" ".join(f"{letter}." for letter in part) for part in parts)
