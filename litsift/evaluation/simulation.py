"""Simulates screening a labelled file: read the next few articles, label them, train, repeat."""

import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labelmodel.metrics import score_metrics
from lfs import Article, Task, load_task
from lfs.article import parse_id
from litsift.api import ordering
from litsift.api.collection import Collection
from litsift.api.sources import Source, decision_in
from litsift.api.summary import Summary
from litsift.defaults import DEFAULT_BATCH, DEFAULT_SIMULATED_TASK, Strategy
from litsift.wording import briefly
from streams.errors import LitsiftError
from streams.records.label import NO_DECISION, Entry
from streams.records.opinions import decisions_of
from streams.runners.in_memory import InMemoryCollection
from streams.state.article_state import Decisions, Rows
from streams.steps.score import Record
from streams.storage.sqlite.archive import Archive

_RECALL_TARGET = 0.95
_SHARES_READ = (0.05, 0.1, 0.2, 0.5)


class Step(NamedTuple):
    """How a simulation stands after a round.

    The `held_out` figures are on all held-out articles, whether they have been read or not.
    """

    read: int
    found: int
    held_out_auc: float | None
    held_out_average_precision: float | None


@dataclass(frozen=True)
class Simulation:
    """A simulation's result. `order` has each id once, with duplicates after their canonical id.

    Figures leave the start articles out. `loss` is 1 minus the AUC of that order, and `wss95` is
    0.95 minus the share that was read when 95% of the relevant articles were found. Both are None
    without both classes.
    """

    order: list[str]
    relevant: list[bool | None]
    curve: list[Step]
    loss: float | None
    wss95: float | None
    summary: Summary

    def __repr__(self) -> str:
        loss, wss95 = (one and round(one, 3) for one in (self.loss, self.wss95))
        relevant = self.relevant.count(True)
        return briefly(self, articles=len(self.order), relevant=relevant, loss=loss, wss95=wss95)

    def recall_after(self, share: float) -> float:
        """Return the share of the relevant articles that lie in this first share of the order."""
        first = self.relevant[: round(share * len(self.order))]
        return first.count(True) / max(self.relevant.count(True), 1)

    def report(self) -> Record:
        """Return what `litsift simulate --json` prints."""
        return {
            "articles": len(self.order),
            "relevant": self.relevant.count(True),
            "unlabelled": self.relevant.count(None),
            "loss": self.loss,
            "wss95": self.wss95,
            "recall_after": {f"{share:.0%}": self.recall_after(share) for share in _SHARES_READ},
            "curve": [step._asdict() for step in self.curve],
        }


def simulate(
    *sources: Source,
    task: str | os.PathLike[str] | Task = DEFAULT_SIMULATED_TASK,
    start: Iterable[str | int] = (),
    batch: int = DEFAULT_BATCH,
    strategy: str = Strategy.RELEVANT,
    limit: int | None = None,
    semantic: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
) -> Simulation:
    """Screen labelled articles in a temporary collection, revealing a label only once it is read.

    After `limit` articles there is no more training, and the rest follow as they then rank.
    """
    if batch < 1:
        raise LitsiftError("the batch must have 1 or more articles")
    try:
        strategy = Strategy(strategy)
    except ValueError:
        raise LitsiftError(f"the strategy must be one of {', '.join(Strategy)}") from None
    if semantic:
        task = (task if isinstance(task, Task) else load_task(os.fspath(task))).with_embeddings()
    simulated, gold, row_of, summary = prepare(sources, task)
    ids = [article.id for article in simulated.articles]
    start_ids = list(dict.fromkeys(map(parse_id, start)))
    if unknown := [article_id for article_id in start_ids if article_id not in row_of]:
        raise LitsiftError(f"there is no article {unknown[0]} to start from")
    order = starts = np.array(list(dict.fromkeys(map(row_of.get, start_ids))), np.intp)
    goal = len(ids) if limit is None else min(limit, len(ids))
    unread, newest, curve = np.ones(len(ids), bool), starts, []
    shuffled = ordering.shuffled(ids)
    while True:
        unread[newest] = False
        simulated.label(newest, gold[newest])
        curve.append(_step(simulated, gold, order))
        if on_progress:
            on_progress(len(order), goal)
        preferences = ordering.preference(simulated.scores, strategy)
        ranked = ordering.ranked(shuffled[unread[shuffled]], preferences)
        if len(order) >= goal:
            break
        order = np.append(order, newest := ranked[: min(batch, goal - len(order))])
    order = np.append(order, ranked)
    place = order.argsort().tolist()
    read = list(dict.fromkeys(start_ids + sorted(row_of, key=lambda one: place[row_of[one]])))
    truth = gold[[row_of[article_id] for article_id in read], 0]
    relevant = [None if one == NO_DECISION else one == 1 for one in truth.tolist()]
    return Simulation(read, relevant, curve, *_figures(truth[len(start_ids) :]), summary)


def prepare(
    sources: Iterable[Source], task: str | os.PathLike[str] | Task
) -> tuple[InMemoryCollection, Decisions, dict[str, int], Summary]:
    """Classify labelled articles without using their labels.

    Returns the collection in memory, the gold decisions, each id's row, and the import's summary.
    """
    task = task if isinstance(task, Task) else load_task(os.fspath(task))
    for name, lf in task.spec.lfs.items():
        if lf.column and decision_in(Article(name, extra={lf.column: 1}), list(task.spec.criteria)):
            raise LitsiftError(f"the LF {name} would read the decisions themselves, in {lf.column}")
        if lf.ask:
            raise LitsiftError(
                f"a simulation asks no language model; run `litsift ask` on a collection, export "
                f"it, and give the LF {name} its votes as a column"
            )
    with tempfile.TemporaryDirectory(prefix="litsift-") as folder:
        with Collection(folder, task) as collection:
            summary = collection.add(*sources, strict=False)
        with closing(Archive(Path(folder), create=False)) as archive, archive.reading():
            simulated = InMemoryCollection(archive)
    ids = [article.id for article in simulated.articles]
    row_of = {article_id: row for row, article_id in enumerate(ids)}
    row_of |= {
        article_id: row_of[canonical] for article_id, canonical in simulated.canonical_ids.items()
    }
    gold = _gold(
        [*simulated.articles, *simulated.duplicates], row_of, simulated.task_version.criteria
    )
    if not (gold != NO_DECISION).any():
        reason = f" ({summary.rejections[0].reason})" if summary.rejected and not ids else ""
        raise LitsiftError(f"no article has a label{reason}; add a column `label`, with 1 or 0")
    return simulated, gold, row_of, summary


def _gold(articles: Sequence[Article], row_of: dict[str, int], criteria: list[str]) -> Decisions:
    """Return each row's gold decisions. A group of duplicates is relevant if any record is.

    Reviews mark the further copies of an included article as excluded.
    """
    gold = np.full((len(set(row_of.values())), 1 + len(criteria)), NO_DECISION, np.int8)
    for article in articles:
        if label := decision_in(article, criteria):
            row = row_of[article.id]
            gold[row] = np.maximum(gold[row], decisions_of([Entry(label, 0, "")], criteria))
    return gold


def _step(simulated: InMemoryCollection, gold: Decisions, read: Rows) -> Step:
    rows = simulated.held_out & (gold[:, 0] != NO_DECISION)
    figures = score_metrics(gold[rows, 0] == 1, simulated.scores.probability[rows], intervals=False)
    auc, precision = (
        one.value if (one := figures[key]) else None for key in ("auc", "average_precision")
    )
    return Step(len(read), int((gold[read, 0] == 1).sum()), auc, precision)


def _figures(decisions: Decisions) -> tuple[float | None, float | None]:
    truth = decisions[decisions != NO_DECISION] == 1
    if truth.all() or not truth.any():
        return None, None
    loss = (~truth).cumsum()[truth].mean() / (~truth).sum()
    needed = truth.cumsum().searchsorted(_RECALL_TARGET * truth.sum() - 1e-9) + 1
    return float(loss), float(_RECALL_TARGET - needed / len(truth))
