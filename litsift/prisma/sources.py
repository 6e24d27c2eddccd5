"""Where PRISMA lists a source: among the databases, the registers or the other methods."""

import re
from enum import Enum


class Kind(Enum):
    """The values are the headings in the diagram."""

    DATABASE = "Databases"
    REGISTER = "Registers"
    WEBSITE = "Websites"
    ORGANISATION = "Organisations"
    CITATION = "Citation searching"


OTHER_METHODS = (Kind.WEBSITE, Kind.ORGANISATION, Kind.CITATION)
# Cochrane's CENTRAL has "register" in its name, and is a database.
_NAMES = {
    Kind.REGISTER: r".*\b(?:clinical ?trials\.gov|ictrp|isrctn|anzctr|chictr|drks|eudract|ctis"
    r"|eu ?-?ctr|eu clinical trials|trials? regist(?:er|ry|ries))",
    Kind.WEBSITE: r"web ?sites?\b",
    Kind.ORGANISATION: r"organi[sz]ations?\b",
    Kind.CITATION: r"(?:(?:back|for)ward )?citation (?:search|chas|track)|snowball|reference list",
}


def kind_of(source: str) -> Kind:
    """Tell a source's kind from its name.

    >>> [kind_of(one).name for one in ("Embase", "WHO ICTRP", "Citation search", "citations.ris")]
    ['DATABASE', 'REGISTER', 'CITATION', 'DATABASE']
    """
    found = (kind for kind, start in _NAMES.items() if re.match(start, source, re.I))
    return next(found, Kind.DATABASE)
