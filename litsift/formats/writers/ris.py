"""Writes RIS that Zotero, EndNote and ASReview take, and that litsift reads back whole."""

from litsift.formats.readers.tagged import Tags
from litsift.formats.writers.reference import endnote_name


def ris_bytes(tags: Tags) -> bytes:
    """Return one record, with the line ends that the format prescribes."""
    lines = []
    for tag, values in tags.items():
        if tag == "SP":
            first, dash, last = values[0].partition("-")
            lines += [f"SP  - {first}", f"EP  - {last}"] if dash else [f"SP  - {first}"]
        elif tag == "DA":
            lines.append(f"DA  - {values[0].replace('-', '/')}")
        # RIS has no tag for a PMID. The link holds it.
        elif tag != "PM":
            lines += [f"{tag}  - {endnote_name(one) if tag == 'AU' else one}" for one in values]
    return "\r\n".join([*lines, "ER  - \r\n\r\n"]).encode()
