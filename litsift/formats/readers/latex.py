"""Turns the LaTeX in a BibTeX field into text.

Databases leave %, & and $ unescaped, which a LaTeX parser would drop with the text after them.
So pylatexenc is given one command or formula at a time, which also lets its answers be cached.
"""

import re
from functools import cache, lru_cache

from pylatexenc.latex2text import LatexNodes2Text  # type: ignore[import-untyped]
from pylatexenc.latexencode import get_builtin_uni2latex_dict  # type: ignore[import-untyped]

_LETTER = r"(?:\\[ij]\b ?|[^\W\d_])"
_LATEX = re.compile(
    r"(?=[\\${}~`'-])(?:"
    rf"""(?P<command>\\["'`^~=.] ?(?:\{{{_LETTER}\}}|{_LETTER})"""
    rf"|\\[bcdkruvH](?:\{{{_LETTER}\}}| {_LETTER}))"
    r"|\\(?P<word>[A-Za-z]+) *|\\(?P<sign>.)"
    r"|(?P<formula>\$(?:[<>=+-]|[^\W\d]|(?=[^$]{0,200}[\\^_])[^\s$][^$]{0,200}(?<![\s\\]))\$(?!\d))"
    r"|(?<=[\w.])~(?=\w)|[{}]|---?|``|'')",
    re.S,
)
_PLAIN = {"{": "", "}": "", "~": " ", "--": "\u2013", "---": "\u2014", "``": '"', "''": '"'}
_SIGNS = {"\\": " ", ",": " ", ";": " ", "-": "", "/": "", "!": "", "(": "", ")": ""}
# pylatexenc gives these no text, or a typesetter's look-alike.
_WORDS = {
    "textbraceleft": "{",
    "textbraceright": "}",
    "textbar": "|",
    "textunderscore": "_",
    "textasciicircum": "^",
    "textasciigrave": "`",
    "textquotedbl": '"',
    "par": " ",
    "textasciitilde": "~",
    "textbackslash": "\\",
    "textless": "<",
    "textgreater": ">",
}
_NEEDS_ARGUMENTS = ("frac", "url", "href", "input", "include", "sqrt", "begin", "end", "today")


def latex_text(latex: str) -> str:
    r"""Return the text that some LaTeX prints.

    >>> latex_text(r"{S{\o}ren} M\"{u}ller's $\beta$: \emph{50% \& more}, $5 or $6")
    "Søren Müller's β: 50% & more, $5 or $6"
    """
    return _LATEX.sub(_replacement, latex).strip()


def verbatim_text(latex: str) -> str:
    """Return a link or a path, in which only signs are escaped."""
    return re.sub(r"\\url\b|\\textunderscore ?|\\([_%&#$~])|[{}]", _unescaped, latex).strip()


def _unescaped(found: re.Match[str]) -> str:
    return found[1] or ("_" if "underscore" in found[0] else "")


def _replacement(found: re.Match[str]) -> str:
    match found.lastgroup:
        case None:
            return _PLAIN[found[0]]
        case "sign":
            return _SIGNS.get(found["sign"], found["sign"])
        case "word":
            word = found["word"]
            return (
                "" if word in _NEEDS_ARGUMENTS else _symbols().get(word) or _converted(f"\\{word}")
            )
        case _:
            return _converted(re.sub(r"(?<!\\)([%&])", r"\\\1", found[0]))


@cache
def _symbols() -> dict[str, str]:
    known = get_builtin_uni2latex_dict().items()
    return {latex[1:]: chr(code) for code, latex in known if latex.startswith("\\text")} | _WORDS


@lru_cache(maxsize=1 << 12)
def _converted(latex: str) -> str:
    try:
        return str(_converter().latex_to_text(latex))
    except LookupError, ValueError, TypeError, AttributeError, RecursionError:
        # The library fails in many ways on a command that lacks its arguments.
        return latex


@cache
def _converter() -> LatexNodes2Text:
    return LatexNodes2Text()
