"""The vote step: current versions of articles in, their LFs' outputs out."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from labelmodel.votes import encode
from lfs import Article, Voter
from streams.intake import Admitted
from streams.lineup import Lineup
from streams.outputs import MAX_TITLE_LENGTH, Outputs
from streams.scoring import Record, Scorer
from streams.states import Rows, States


def vote(admitted: Collection[Admitted], voter: Voter, lineup: Lineup, model: int) -> Outputs:
    """Vote on a batch with the voter of a numbered `model`. A deletion passes without votes."""
    articles = [entry.article for entry in admitted]
    outputs = Outputs.blank([article.id for article in articles], model, lineup)
    outputs.revisions[:] = [entry.version.revision for entry in admitted]
    outputs.deleted[:] = [entry.version.deleted for entry in admitted]
    outputs.titles[:] = [article.title[:MAX_TITLE_LENGTH] for article in articles]
    outputs.duplicate_of[:] = [entry.version.duplicate_of for entry in admitted]
    outputs.retracted[:] = [article.retracted for article in articles]
    present = np.flatnonzero(~outputs.deleted)
    cells = np.ix_(present, _columns(voter, lineup))
    outputs.reported[cells] = True
    outputs.votes[cells] = encode(voter.vote([articles[row] for row in present.tolist()]))
    return outputs


def classify(articles: Sequence[Article], voter: Voter, scorer: Scorer) -> Iterator[Record]:
    """Yield predictions for articles that belong to no collection, with their titles."""
    lineup, ids = scorer.lineup, [article.id for article in articles]
    states = States.unpack(ids, [None] * len(ids), lineup)
    states.votes[:, _columns(voter, lineup)] = encode(voter.vote(articles))
    for name, votes in voter.vote_slowly(articles).items():
        states.votes[:, [lineup.names.index(name)]] = encode(votes[:, None])
    states.header["revision"], states.header["counted"] = 0, True
    states.header["model"] = scorer.model
    for prediction, article in zip(scorer.predictions(states), articles, strict=True):
        yield prediction | {"title": article.title}


def _columns(voter: Voter, lineup: Lineup) -> Rows:
    return np.array([lineup.names.index(name) for name in voter.names], np.intp)
