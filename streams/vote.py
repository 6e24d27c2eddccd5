"""The vote step: current versions of articles in, their LFs' outputs out."""

from collections.abc import Collection

import numpy as np

from labelmodel.votes import MISSING, encode
from lfs import Voter
from streams.intake import Admitted
from streams.lineup import Lineup
from streams.outputs import MAX_TITLE_LENGTH, Outputs


def vote(admitted: Collection[Admitted], voter: Voter, lineup: Lineup) -> Outputs:
    """Vote on a batch. A deletion passes through without votes."""
    articles = [entry.article for entry in admitted]
    deleted = np.array([entry.version.deleted for entry in admitted], bool)
    reported = np.zeros((len(articles), len(lineup.names)), bool)
    votes = np.full(reported.shape, MISSING, np.int8)
    present = np.flatnonzero(~deleted)
    cells = np.ix_(present, np.array([lineup.names.index(name) for name in voter.names], np.intp))
    reported[cells] = True
    votes[cells] = encode(voter.vote([articles[row] for row in present.tolist()]))
    return Outputs(
        [article.id for article in articles],
        np.array([entry.version.revision for entry in admitted], np.int64),
        deleted,
        [article.title[:MAX_TITLE_LENGTH] for article in articles],
        votes,
        reported,
    )
