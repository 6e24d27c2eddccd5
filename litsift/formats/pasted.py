"""A DOI or PMID as people paste it: with a label, in a link, or at the end of a sentence."""

import re

from lfs.plain import bare_doi
from litsift.formats.values import PUBMED_LINK

_PMID = re.compile(r"(?:pmid\s*:?\s*)?([0-9]{1,9})(?:\s*\[(?:pmid|uid)\])?[.;,]?", re.I)
_DOI = re.compile(r"(?:doi\s*:?\s*|\S*?[/=])?(10\.\d{4}\S+)", re.I)
_AFTER_A_LINKED_DOI = re.compile(r"(?:/(?:full|abstract|e?pdf|html|meta))?/?(?:[?#&].*)?$")


def pasted_identifier(text: str) -> str:
    """Return the bare DOI or PMID that a whole text is, however it was pasted, or nothing.

    >>> [pasted_identifier(one) for one in ("PMID: 123", "https://doi.org/10.5555/A.1", "tea 12")]
    ['123', '10.5555/a.1', '']
    """
    text = text.strip(' \t\n\xa0"<>')
    if found := _PMID.fullmatch(text) or (" " not in text and PUBMED_LINK.search(text)):
        return found[1]
    if found := _DOI.fullmatch(text):
        is_link = text[: found.start(1)].endswith(("/", "="))
        return bare_doi(_AFTER_A_LINKED_DOI.sub("", found[1]) if is_link else found[1])
    return ""
