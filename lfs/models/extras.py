"""What the LFs that need pretrained models share: their packages, their files and their results."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.util import find_spec
from typing import Literal

import numpy as np
import platformdirs
import xxhash
from numpy.typing import NDArray

from lfs.article import Article
from lfs.errors import TaskError

Floats32 = NDArray[np.float32]

_PACKAGES = {
    "semantic": ("onnxruntime", "tokenizers", "huggingface_hub"),
    "neural": ("torch", "transformers"),
}
_CACHE_FILE = "model-outputs-1.sqlite"
# Results are stored this many at a time, so that an interrupted run keeps most of its work.
_CHUNK = 256
# Texts are cut here, beyond what a network reads, so that a huge one is not tokenised whole.
_MAX_CHARACTERS = 4000


def install_hint(extra: str) -> str:
    """Say how to install an extra. The bare name would have pip search PyPI, which lacks it."""
    return (
        f"this needs the {extra} extra; in litsift's source folder, run: pip install '.[{extra}]'"
    )


def require(extra: Literal["semantic", "neural"]) -> None:
    """Raise `TaskError` with the install command, unless an extra is installed."""
    if not all(map(find_spec, _PACKAGES[extra])):
        raise TaskError(install_hint(extra))


@contextmanager
def loading(model: str) -> Iterator[None]:
    """Turn the many ways in which a download or a model's files can fail into one line."""
    try:
        yield
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:200]
        raise TaskError(f"cannot load the model {model}: {reason}") from None


def texts_of(articles: Sequence[Article]) -> list[str]:
    """Return what a network reads of each article."""
    return [f"{one.title} {one.abstract}".strip()[:_MAX_CHARACTERS] for one in articles]


def once_each(
    purpose: str, texts: Sequence[str], compute: Callable[[list[str]], Floats32]
) -> Floats32:
    """Return a row for each of one or more texts, computing only those not in the user's cache.

    The cache holds hashes and numbers, and no text.
    """
    keys = [xxhash.xxh3_128_digest(f"{purpose}\n{text}".encode(errors="replace")) for text in texts]
    path = platformdirs.user_cache_path("litsift", ensure_exists=True) / _CACHE_FILE
    with closing(sqlite3.connect(path, timeout=60)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS outputs (key BLOB PRIMARY KEY, row BLOB)")
        query = "SELECT key, row FROM outputs WHERE key = ?"
        rows = dict(found for key in keys for found in cache.execute(query, (key,)))
        wanted = {key: text for key, text in zip(keys, texts, strict=True) if key not in rows}
        # Texts of like length need little padding.
        missing = sorted(wanted, key=lambda key: len(wanted[key]))
        for start in range(0, len(missing), _CHUNK):
            chunk = missing[start : start + _CHUNK]
            computed = compute([wanted[key] for key in chunk]).astype("<f2")
            rows |= (new := dict(zip(chunk, map(np.ndarray.tobytes, computed), strict=True)))
            with cache:
                cache.executemany("INSERT OR REPLACE INTO outputs VALUES (?, ?)", new.items())
    packed = b"".join(map(rows.__getitem__, keys))
    return np.frombuffer(packed, "<f2").reshape(len(keys), -1).astype(np.float32)
