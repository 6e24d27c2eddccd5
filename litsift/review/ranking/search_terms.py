"""The words that the search index holds for an article, and the query for what people type."""

import re
from functools import lru_cache

from lfs import Article
from litsift.formats.names import person
from litsift.formats.pasted import pasted_identifier

_PHRASE_OR_WORD = re.compile(r'"([^"]*)"|([^\s"]+)')
_QUOTES = re.compile("[\u201c-\u201f\xab\xbb\uff02]")
# SQLite takes accents off, but to Unicode these are letters of their own.
_LETTERS = {
    "ø": "o",
    "æ": "ae",
    "œ": "oe",
    "ß": "ss",
    "ł": "l",
    "đ": "d",
    "ð": "d",
    "þ": "th",
    "\u0131": "i",
    "ħ": "h",
}
_OWN_LETTER = re.compile(f"[{''.join(_LETTERS)}ØÆŒŁĐÐÞĦ]")
_WRITTEN_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


def match_expression(text: str) -> str:
    """Return the full-text query for every word of a text, and every phrase in double quotes.

    Each is quoted, so that nothing in it is an operator.

    >>> match_expression('cats NOT "big dogs"')
    '"cats" "NOT" "big dogs"'
    """
    text = _QUOTES.sub('"', text)
    typed = _PHRASE_OR_WORD.findall(pasted_identifier(text) or text)
    terms = (pasted_identifier(word) or word or phrase for phrase, word in typed)
    plain = (_plain_letters(term).replace("\0", " ").replace('"', " ") for term in terms)
    return " ".join(f'"{term}"' for term in dict.fromkeys(plain)) or '""'


def indexed_text(article: Article) -> str:
    """Return all the text by which an article can be found."""
    texts = (
        *(article.id, article.doi, article.title, article.abstract, article.journal),
        *map(_spellings, article.authors),
        *(*article.keywords, *article.mesh, *article.publication_types),
        *(section.text for section in article.sections),
    )
    return "\n".join(map(_plain_letters, texts))


@lru_cache(maxsize=1 << 14)
def _spellings(author: str) -> str:
    """Return a name as it stands and as PubMed prints it, with all its initials and with fewer."""
    if not (name := person(author)):
        return author
    families = dict.fromkeys((name.family.lower(), name.family.lower().translate(_WRITTEN_OUT)))
    initials = dict.fromkeys((name.initials, name.initials[:2], name.initials[:1]))
    return "\n".join([author, *(f"{family} {one}" for family in families for one in initials)])


def _plain_letters(text: str) -> str:
    if text.isascii():
        return text
    return _OWN_LETTER.sub(lambda found: _LETTERS[found[0].lower()], text)
