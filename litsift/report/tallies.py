"""Counts the MeSH headings and entities of relevant and of irrelevant articles."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import msgspec

from lfs.article import entity_view
from litsift.formats.values import mesh_names
from litsift.report.batches import Batch


class Tally:
    """How many `articles` have a view, and how many have each of its `terms`; by relevance."""

    def __init__(self) -> None:
        self.articles = {True: 0, False: 0}
        self.terms: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
        self._names: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, term_sets: Iterable[set[str]], *, relevant: bool) -> None:
        """Count articles. One without terms lacks the view, and is no evidence about any."""
        with_view = list(filter(None, term_sets))
        self.articles[relevant] += len(with_view)
        self.terms[relevant].update(chain.from_iterable(with_view))

    def note_name(self, term: str, name: str) -> None:
        """Remember a way in which a term is written."""
        self._names[term][name] += 1

    def name(self, term: str) -> str:
        """Return the way in which a term is most often written."""
        names = self._names.get(term) or {term: 0}
        return min(names, key=lambda name: (-names[name], name))


class Tallies(defaultdict[str, Tally]):
    """A tally for `mesh`, and for each of the entity views."""

    def __init__(self) -> None:
        super().__init__(Tally)

    def read(self, batch: Batch) -> None:
        """Count a batch."""
        for relevant, rows in ((True, batch.relevant), (False, batch.irrelevant)):
            articles = batch.articles(rows)
            self["mesh"].add(
                (set(map(heading_key, one.mesh)) - {""} for one in articles if one.mesh),
                relevant=relevant,
            )
            by_view: defaultdict[str, list[set[str]]] = defaultdict(list)
            for article in filter(attrgetter("entities"), articles):
                mentions = list(map(_mention, map(bytes, article.entities)))
                for view in set(map(attrgetter("view"), mentions)):
                    by_view[view].append({one.term for one in mentions if one.view == view})
            for view, sets in by_view.items():
                self[view].add(sets, relevant=relevant)
        for article in batch.articles(batch.relevant):
            for heading in article.mesh:
                self["mesh"].note_name(heading_key(heading), heading_name(heading))
            for view, term, name in map(_mention, map(bytes, article.entities)):
                self[view].note_name(term, name)


@lru_cache(maxsize=1 << 17)
def heading_name(heading: str) -> str:
    """Return a heading's descriptor, without its star and qualifiers."""
    return "".join(mesh_names([heading]))


@lru_cache(maxsize=1 << 17)
def heading_key(heading: str) -> str:
    """Return what is the same however a database writes a heading.

    >>> heading_key("*Stroke/therapy")
    'stroke'
    """
    return heading_name(heading).casefold()


def type_and_id(term: str) -> tuple[str, str]:
    """Return the parts of an entity's term. One that is known only by its name has no id."""
    kind, identifier, _ = term.split("\x1f", 2)
    return kind, identifier


class _Mention(NamedTuple):
    view: str
    term: str
    name: str


@lru_cache(maxsize=1 << 18)
def _mention(stored: bytes) -> _Mention:
    entity = msgspec.json.decode(stored)
    fields = {"text": entity} if isinstance(entity, str) else entity
    identifier = fields.get("id") or fields.get("identifier") or ""
    name = str(fields.get("name") or fields.get("text") or identifier)
    # Genes and species are numbered alike, so the type is part of the term.
    term = f"{fields.get('type') or ''}\x1f{identifier}\x1f{'' if identifier else name.casefold()}"
    return _Mention(entity_view(entity), term, name)
