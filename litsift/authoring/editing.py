"""Help with editing a task: what an edit would change, and rules that the labels suggest."""

import heapq
import os
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from lfs import Task
from lfs.text import fold
from litsift.api.collection import Collection
from litsift.backups import copy_file
from streams.records.label import NO_DECISION
from streams.steps.score import Record
from streams.storage.sqlite.archive import Archive
from streams.storage.sqlite.database import FILE_NAME
from streams.training.examples import training_labels, with_texts

_EXAMPLES = 5
# Punctuation counts, so that no phrase runs across it.
_TOKEN = r"\w+|[.,;:()]"  # noqa: S105
_MIN_ARTICLES = 3
# The share of suggestions that may be chance findings.
_FALSE_DISCOVERIES = 0.1


def try_task(directory: str | os.PathLike[str], task: str | os.PathLike[str] | Task) -> Record:
    """Run a task on a copy of a collection, and tell what would change."""
    with Collection(directory) as now, tempfile.TemporaryDirectory(prefix="litsift-") as folder:
        copy_file(now.directory / FILE_NAME, Path(folder, FILE_NAME))
        with closing(Archive(Path(folder), create=False)) as copy, copy.writing():
            copy.forget("prefix")
        with Collection(folder, task) as edited:
            failures = edited.add([]).lf_failures
            statuses = now.status(), edited.status()
            cuts = [min(part["threshold"] for part in one["criteria"].values()) for one in statuses]
            result = _differences(now.predictions(), edited.predictions(), cuts)
    old, new = ({lf["name"]: lf for lf in one["lfs"]} for one in statuses)
    return result | {
        "lfs": list(new.values()),
        "added": [name for name in new if name not in old],
        "removed": [name for name in old if name not in new],
        "lf_failures": {name: failure._asdict() for name, failure in failures.items()},
    }


def _differences(before: Iterator[Record], after: Iterator[Record], cuts: list[float]) -> Record:
    """Compare two runs' predictions by the model's own scores, whatever people have decided."""
    flips: dict[bool, list[tuple[float, str, str, float, float]]] = {True: [], False: []}
    agreeing, labelled = np.zeros(2, int), 0
    for pair in zip(before, after, strict=False):
        old, new = (float(one.get("model_probability", one["probability"]) or 0) for one in pair)
        if "duplicate_of" in (record := pair[1]):
            continue
        if "label" in record:
            labelled += 1
            agreeing += np.greater_equal((old, new), cuts) == record["label"]
        elif pair[0]["relevant"] != record["relevant"]:
            flips[record["relevant"]].append(
                (abs(new - old), record["id"], record["title"], old, new)
            )
    keys = "id", "title", "before", "probability"
    result: Record = {"labels": labelled, "agreeing": agreeing.tolist()}
    for name, flipped in (("gained", flips[True]), ("lost", flips[False])):
        examples = [
            dict(zip(keys, one[1:], strict=True)) for one in heapq.nlargest(_EXAMPLES, flipped)
        ]
        result[name] = {"articles": len(flipped), "examples": examples}
    return result


def suggest_rules(directory: str | os.PathLike[str], count: int = 10) -> list[Record]:
    """Return the phrases that best tell the classes apart, among the labels kept for training."""
    with closing(Archive(Path(directory), create=False)) as archive, archive.reading():
        task_version = archive.required_task_version()
        articles, states = with_texts(archive, training_labels(archive, task_version))
    known = {word.lower() for lf in task_version.spec.lfs.values() for word in lf.words}
    texts, found = np.array([fold(one.text).decode() for one in articles], object), []
    for criterion, labels in zip(task_version.columns, states.decisions.T[1:], strict=True):
        rows = labels != NO_DECISION
        if min(np.count_nonzero(labels == label) for label in (0, 1)) >= _MIN_ARTICLES:
            phrases = _telling_phrases(texts[rows].tolist(), labels[rows] == 1, set(known), count)
            found += [one | {"criterion": criterion} for one in phrases]
    return found


def _telling_phrases(
    texts: list[str], truth: np.typing.NDArray[np.bool_], seen: set[str], count: int
) -> Iterator[Record]:
    # scipy and scikit-learn are slow to load.
    from scipy.stats import false_discovery_control, hypergeom  # noqa: PLC0415
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer  # noqa: PLC0415

    counter = CountVectorizer(binary=True, ngram_range=(1, 2), token_pattern=_TOKEN)
    holds = counter.fit_transform([f"{text} ." for text in texts])
    phrases, ayes, both = (
        counter.get_feature_names_out(),
        truth @ holds,
        np.ones(len(truth), int) @ holds,
    )
    usable = [
        column
        for column in np.flatnonzero(both >= _MIN_ARTICLES)
        if all(
            word[0].isalpha() and word not in ENGLISH_STOP_WORDS for word in phrases[column].split()
        )
    ]
    if not usable:
        return
    chance = hypergeom(len(truth), truth.sum(), both[usable])
    rarer, commoner = chance.cdf(ayes[usable]), chance.sf(ayes[usable] - 1)
    doubt = false_discovery_control(np.minimum(2 * np.minimum(rarer, commoner), 1))
    for rank in np.lexsort((np.minimum(rarer, commoner), doubt)):
        column = usable[rank]
        if doubt[rank] > _FALSE_DISCOVERIES or not count:
            return
        if seen.isdisjoint(words := [phrases[column], *phrases[column].split()]):
            seen.update(words)
            count -= 1
            yield {
                "words": str(phrases[column]),
                "vote": "relevant" if commoner[rank] < rarer[rank] else "irrelevant",
                "relevant": int(ayes[column]),
                "irrelevant": int(both[column] - ayes[column]),
            }
