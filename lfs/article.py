"""The article that labeling functions vote on, and how one is made from a JSON record."""

from collections.abc import Container, Mapping
from typing import Any, Literal

import msgspec

MAX_ID_LENGTH = 256
RETRACTED = "Retracted Publication"
_LARGEST_EXACT_FLOAT = 2**53
_SECTION_NAME_KEYS = ("name", "type", "section", "heading", "title")
_RETRACTED = ("retracted publication", "retracted article", "retracted")
_FRONT_SECTIONS = ("", "title", "abstract", "front")

EntityView = Literal["entities", "section_entities", "coronacentral_entities"]


class InvalidRecordError(ValueError):
    """A record that cannot be used. The message is the reason, for people."""


class Section(msgspec.Struct, frozen=True):
    """One part of an article's full text."""

    name: str
    text: str


class Article(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """An article. An empty field is an unknown one; `extra` holds the fields that are not ours."""

    id: str
    title: str = ""
    abstract: str = ""
    date: str = ""
    journal: str = ""
    doi: str = ""
    authors: tuple[str, ...] = ()
    mesh: tuple[str, ...] = ()
    publication_types: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    sections: tuple[Section, ...] = ()
    entities: tuple[dict[str, Any] | str, ...] = ()
    topics: tuple[str, ...] = ()
    extra: dict[str, Any] = {}

    @property
    def text(self) -> str:
        """The title and the abstract."""
        return f"{self.title}\n{self.abstract}"

    @property
    def retracted(self) -> bool:
        """Whether the publication types say that the article has been retracted."""
        return any(map(says_retracted, self.publication_types))

    @property
    def parts(self) -> set[str]:
        """The filled fields and entity views, each of which a partial update may bring."""
        fields = {name for name in CONTENT_FIELDS if getattr(self, name)} - {"entities"}
        return fields.union(map(entity_view, self.entities))

    def only(self, parts: Container[str]) -> Article:
        """Return this article with nothing but these `parts`."""
        values = {name: getattr(self, name) for name in CONTENT_FIELDS if name in parts}
        values["entities"] = tuple(one for one in self.entities if entity_view(one) in parts)
        return Article(self.id, **values)

    def filled_from(self, other: Article) -> Article:
        """Return this article with its empty fields taken from `other`.

        >>> Article("1", title="New").filled_from(Article("1", "Old", "Kept")).text
        'New\\nKept'
        """
        values = {name: getattr(self, name) or getattr(other, name) for name in CONTENT_FIELDS}
        if self.entities and other.entities:
            # Each annotator's entities arrive by themselves, and must not erase another's.
            own = set(map(entity_view, self.entities))
            kept = (entity for entity in other.entities if entity_view(entity) not in own)
            values["entities"] = tuple(sorted((*self.entities, *kept), key=entity_view))
        if other.retracted and self.publication_types and not self.retracted:
            # Few sources mark retractions, so another's silence does not lift one.
            values["publication_types"] = (*self.publication_types, RETRACTED)
        return Article(self.id, **values, extra=other.extra | self.extra)


def says_retracted(publication_type: str) -> bool:
    """Tell whether a publication type is some database's word for a retracted article."""
    return publication_type.lower() in _RETRACTED


def entity_view(entity: dict[str, Any] | str) -> EntityView:
    """Tell which of the learned LFs' views an entity belongs to."""
    if isinstance(entity, str):
        return "entities"
    if str(entity.get("source")).lower() == "coronacentral":
        return "coronacentral_entities"
    in_front = str(entity.get("section") or "").lower() in _FRONT_SECTIONS
    return "entities" if in_front else "section_entities"


CONTENT_FIELDS = tuple(name for name in Article.__struct_fields__ if name not in ("id", "extra"))
_OUR_FIELDS = frozenset((*CONTENT_FIELDS, "id"))


def parse_article(record: Mapping[str, Any]) -> Article:
    """Make an article from a decoded JSON record, or raise `InvalidRecordError`.

    >>> parse_article({"id": 7, "Title": "Fatigue", "abstract": None, "Source": "Scopus"})
    Article(id='7', title='Fatigue', ..., extra={'Source': 'Scopus'})
    """
    ours: dict[str, Any] = {}
    extra: dict[str, Any] = {}
    for key, value in record.items():
        if key in _OUR_FIELDS:
            ours[key] = value
        elif (
            (name := key.strip().lower()) in _OUR_FIELDS
            and name not in record
            and _fits(name, value)
        ):
            ours[name] = value
        else:
            extra[key] = value
    if isinstance(extra.get("extra"), dict):
        extra = extra.pop("extra") | extra
    return _article(ours, extra)


def _fits(name: str, value: object) -> bool:
    """Whether a value suits the article field of this name. A "Date" of true does not."""
    try:
        _article({"id": "any", name: value}, {})
    except InvalidRecordError:
        return False
    return True


def _article(fields: dict[str, Any], extra: dict[str, Any]) -> Article:
    known = {name: value for name, value in fields.items() if value is not None}
    known["id"], known["extra"] = parse_id(known.get("id")), extra
    if type(date := known.get("date")) is int or (type(date) is float and date.is_integer()):
        known["date"] = str(int(date))
    if "sections" in known:
        known["sections"] = _named_sections(known["sections"])
    if type(abstract := known.get("abstract")) is str and abstract.isspace():
        del known["abstract"]
    try:
        return msgspec.convert(known, Article)
    except msgspec.ValidationError as error:
        raise InvalidRecordError(f"wrong type: {error}") from None


def parse_id(value: object) -> str:
    """Return an id as text, so that 7, 7.0 and "7" are one article."""
    if isinstance(value, float) and value.is_integer() and abs(value) < _LARGEST_EXACT_FLOAT:
        value = int(value)
    if value is not None and type(value) not in (str, int):
        raise InvalidRecordError("wrong type: `id` must be text or a whole number")
    text = "" if value is None else str(value).strip()
    if not text:
        raise InvalidRecordError("no id")
    if len(text) > MAX_ID_LENGTH:
        raise InvalidRecordError(f"`id` is longer than {MAX_ID_LENGTH} characters")
    if not text.isprintable():
        raise InvalidRecordError("`id` holds a line break or another unprintable character")
    return text


def _named_sections(sections: object) -> object:
    """Bring the usual ways of writing a full text to one; leave the rest to the type check."""
    if isinstance(sections, dict):
        return [{"name": name, "text": text} for name, text in sections.items() if text]
    if isinstance(sections, list | tuple):
        return [_named_section(section) for section in sections]
    return sections


def _named_section(section: object) -> object:
    if isinstance(section, str):
        return {"name": "", "text": section}
    if isinstance(section, dict):
        name = next((section[key] for key in _SECTION_NAME_KEYS if section.get(key)), "")
        return {"name": name, "text": section.get("text")}
    return section
