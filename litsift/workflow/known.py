"""The articles that a review lists as known to be relevant."""

from collections.abc import Collection

from litsift.workflow.finding import Finder
from litsift.workflow.settings import ReviewSettings
from streams.steps.score import Record
from streams.storage.sqlite.archive import Archive

KNOWN_NOTE = "Listed as known to be relevant."


def known_articles(archive: Archive, among: Collection[str] | None = None) -> dict[str, list[str]]:
    """Return the articles that each known name finds. A title is looked for only `among` some."""
    finder = Finder(archive, among or ())
    return {
        name: sorted(finder.named(name, everywhere=among is None))
        for name in ReviewSettings.of(archive).known
    }


def known_labels(archive: Archive, among: Collection[str] | None) -> list[Record]:
    """Return a label that includes each known article that has arrived, and has no label yet."""
    found = dict.fromkeys(key for ids in known_articles(archive, among).values() for key in ids)
    labelled = archive.labels(found)
    return [{"id": key, "label": 1, "note": KNOWN_NOTE} for key in found if key not in labelled]
