"""Counts the MeSH headings and entities of relevant and of irrelevant articles."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import Any

from lfs import Article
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
            by_article = [_entity_sets(one) for one in articles if one.entities]
            for view in set(chain.from_iterable(by_article)):
                self[view].add((sets.get(view, set()) for sets in by_article), relevant=relevant)
        for article in batch.articles(batch.relevant):
            for heading in article.mesh:
                self["mesh"].note_name(heading_key(heading), heading_name(heading))
            for entity in article.entities:
                self[entity_view(entity)].note_name(_entity_key(entity), _entity_name(entity))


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


def _entity_sets(article: Article) -> dict[str, set[str]]:
    sets: dict[str, set[str]] = defaultdict(set)
    for entity in article.entities:
        sets[entity_view(entity)].add(_entity_key(entity))
    return sets


def _entity_key(entity: dict[str, Any] | str) -> str:
    if isinstance(entity, str):
        return f"\x1f\x1f{entity.casefold()}"
    # Genes and species are numbered alike, so the type is part of the term.
    if identifier := entity.get("id") or entity.get("identifier"):
        return f"{entity.get('type') or ''}\x1f{identifier}\x1f"
    return f"{entity.get('type') or ''}\x1f\x1f{_entity_name(entity).casefold()}"


def _entity_name(entity: dict[str, Any] | str) -> str:
    if isinstance(entity, str):
        return entity
    return str(next(filter(None, map(entity.get, ("name", "text", "id", "identifier"))), ""))
