"""The vote step: current versions of articles in, their LFs' outputs out."""

from collections.abc import Collection, Iterator, Sequence
from typing import cast

import numpy as np

from labelmodel.votes import encode
from lfs import Article, Voter
from streams.records.lf_output import MAX_TITLE_LENGTH, Outputs
from streams.state.article_state import Rows, States
from streams.state.task_version import TaskVersion
from streams.steps.intake import Admitted
from streams.steps.prepared import UNPREPARED, Prepared
from streams.steps.score import Record, Scorer


def vote(
    admitted: Collection[Admitted],
    voter: Voter,
    task_version: TaskVersion,
    model: int,
    prepared: Prepared = UNPREPARED,
) -> Outputs:
    """Vote on a batch with the voter of a numbered `model`. A deletion passes without votes."""
    articles = [entry.article for entry in admitted]
    outputs = Outputs.blank([article.id for article in articles], model, task_version)
    outputs.revisions[:] = [entry.version.revision for entry in admitted]
    outputs.deleted[:] = [entry.version.deleted for entry in admitted]
    outputs.titles[:] = [article.title[:MAX_TITLE_LENGTH] for article in articles]
    outputs.duplicate_of[:] = [entry.version.duplicate_of for entry in admitted]
    outputs.retracted[:] = [article.retracted for article in articles]
    present = np.flatnonzero(~outputs.deleted)
    cells = np.ix_(present, _columns(voter, task_version))
    outputs.reported[cells] = True
    outputs.votes[cells] = prepared.cast([articles[row] for row in present.tolist()], voter)
    return outputs


def classify(articles: Sequence[Article], voter: Voter, scorer: Scorer) -> Iterator[Record]:
    """Yield predictions for articles that belong to no collection, with their titles."""
    task_version, ids = scorer.task_version, [article.id for article in articles]
    states = States.unpack(ids, [None] * len(ids), task_version)
    states.votes[:, _columns(voter, task_version)] = encode(voter.vote(articles))
    for name, votes in voter.vote_slowly(articles).items():
        states.votes[:, [task_version.names.index(name)]] = encode(votes[:, None])
    states.header["revision"], states.header["counted"] = 0, True
    states.header["model"] = scorer.model
    for prediction, article in zip(scorer.predictions(states), articles, strict=True):
        # Adding to the same dict is quicker than making another.
        (record := cast("Record", prediction))["title"] = article.title
        yield record


def _columns(voter: Voter, task_version: TaskVersion) -> Rows:
    return np.array([task_version.names.index(name) for name in voter.names], np.intp)
