"""Keeps a literature collection up to date: articles in, predictions and alerts out."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lfs import (
        ABSTAIN,
        IRRELEVANT,
        MISSING,
        RELEVANT,
        Article,
        TaskError,
        find_mentions,
        labeling_function,
        load_task,
    )
    from litsift.collection import Collection
    from streams.errors import LitsiftError

__all__ = [
    "ABSTAIN",
    "IRRELEVANT",
    "MISSING",
    "RELEVANT",
    "Article",
    "Collection",
    "LitsiftError",
    "TaskError",
    "find_mentions",
    "labeling_function",
    "load_task",
]
_HOMES = {"Collection": "litsift.collection", "LitsiftError": "streams.errors"}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `litsift --help` need not wait for numpy.
    if name in __all__:
        return getattr(import_module(_HOMES.get(name, "lfs")), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
