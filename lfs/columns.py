"""Votes that a user's own records hold, such as a score that was made elsewhere."""

from collections.abc import Mapping
from typing import Any

from lfs.article import Article

_WORDS = {
    **dict.fromkeys(("yes", "y", "true", "include", "included", "relevant"), 1.0),
    **dict.fromkeys(("no", "n", "false", "exclude", "excluded", "irrelevant"), 0.0),
    **dict.fromkeys(("maybe", "unsure", "unclear"), 0.5),
    **dict.fromkeys(("", "na", "n/a", "#n/a", "nan", "null", "none", "-"), None),
}


def column_vote(article: Article, column: str) -> object:
    """Return a field's value as a number, None if it is blank, or else as it stands.

    >>> article = Article("1", extra={"My score": "0,8", "llm": {"a": "Yes", "b": "25%"}})
    >>> [column_vote(article, name) for name in ("my score", "llm.a", "llm.b", "other")]
    [0.8, 1.0, 0.25, None]
    """
    value = _field(article.extra, column)
    if not isinstance(value, str):
        return value
    if (text := value.strip().lower()) in _WORDS:
        return _WORDS[text]
    try:
        return float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        return value


def _field(fields: Mapping[str, Any], name: str) -> object:
    if name in fields:
        return fields[name]
    wanted = name.strip().casefold()
    for key, value in fields.items():
        if (own := key.strip().casefold()) == wanted:
            return value
        if isinstance(value, dict) and wanted.startswith(f"{own}."):
            return _field(value, wanted.removeprefix(f"{own}."))
    return None
