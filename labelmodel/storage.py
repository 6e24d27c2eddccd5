"""The file of a saved label model: JSON with a format version, never a pickle."""

import base64
import json
import os
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from labelmodel.gold import Gold
from labelmodel.history import History
from labelmodel.sums import Sums

MODEL_FORMAT = 1


class Saved(NamedTuple):
    """Everything that makes up a fitted label model, as its file holds it."""

    settings: dict[str, Any]
    history: History
    gold: Gold
    carried_prevalence: float | None


def write_model(path: Path, saved: Saved) -> None:
    """Write a model, so that a crash leaves the old file or the new one."""
    document = {
        "format": MODEL_FORMAT,
        "settings": saved.settings,
        "carried_prevalence": saved.carried_prevalence,
        "total": _text(saved.history.total),
        "buckets": {bucket: _text(sums) for bucket, sums in saved.history.buckets.items()},
        "gold": [(row.hex(), label, count) for (row, label), count in saved.gold.counts.items()],
    }
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    partial.write_text(json.dumps(document, default=lambda value: np.asarray(value).tolist()))
    partial.replace(path)


def read_model(path: Path) -> Saved:
    """Read what `write_model` wrote, or raise `ValueError`."""
    try:
        document = json.loads(path.read_bytes())
        if document["format"] != MODEL_FORMAT:
            raise ValueError(
                f"its format is {document['format']}; this version reads {MODEL_FORMAT}"
            )
        total = _sums(document["total"])
        buckets = {int(bucket): _sums(text) for bucket, text in document["buckets"].items()}
        gold = {(bytes.fromhex(row), label): count for row, label, count in document["gold"]}
        return Saved(
            document["settings"],
            History(total, document["settings"]["window"], buckets),
            Gold(total.lf_count, Counter(gold)),
            document["carried_prevalence"],
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is no usable label model: {error}") from None


def _text(sums: Sums) -> str:
    return base64.b64encode(sums.to_bytes()).decode()


def _sums(text: str) -> Sums:
    return Sums.from_bytes(base64.b64decode(text))
