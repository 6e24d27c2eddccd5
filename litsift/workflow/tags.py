"""The tags that people have put on articles."""

from streams.errors import BadRequestError
from streams.records.events import Tagging
from streams.records.opinions import identity
from streams.storage.sqlite.archive import Archive

MAX_TAG_LENGTH = 60


class Tags:
    """Each tag's articles, by their canonical ids. A tag keeps the spelling that it first had."""

    def __init__(self, archive: Archive) -> None:
        log, names = archive.events(Tagging), dict[str, str]()
        canonical = archive.canonical_ids({one for event in log for one in event.ids})
        tagged: dict[str, set[str]] = {}
        for event in log:
            own = tagged.setdefault(names.setdefault(identity(event.tag), event.tag), set())
            ids = (canonical.get(one, one) for one in event.ids)
            (own.difference_update if event.removed else own.update)(ids)
        self.articles = {tag: tagged[tag] for tag in sorted(tagged, key=identity) if tagged[tag]}

    def of(self, article_id: str) -> list[str]:
        """Return an article's tags."""
        return [tag for tag, ids in self.articles.items() if article_id in ids]

    def tagged(self, tag: str) -> set[str]:
        """Return the articles with a tag, however that is spelt."""
        found = (ids for own, ids in self.articles.items() if identity(own) == identity(tag))
        return next(found, set())


def checked_tag(tag: str) -> str:
    """Return a tag as it is stored, or raise `BadRequestError`."""
    text = " ".join(tag.split())
    # An export has semicolons between an article's tags.
    if not 0 < len(text) <= MAX_TAG_LENGTH or ";" in text or not text.isprintable():
        raise BadRequestError(f"a tag has 1 to {MAX_TAG_LENGTH} characters, and no semicolon")
    return text
