"""People's exclusions that the language models, or a column's votes, strongly dispute."""

import numpy as np

from labelmodel.votes import decode
from streams.storage.sqlite.archive import Archive
from streams.training.examples import decided

# The vote of a "probably yes".
_STRONG_VOTE = 0.75


def disputed_exclusions(archive: Archive) -> list[str]:
    """Return the excluded articles for which every answer is a strong yes, the likeliest first.

    Each criterion that is judged must have an answer.
    """
    scorer = archive.scorer()
    task_version = scorer.task_version
    if not (judges := [own for name in task_version.columns if (own := task_version.judges(name))]):
        return []
    states = decided(archive, task_version)
    votes, disputed = decode(states.votes), states.decisions[:, 0] == 0
    for own in judges:
        disputed &= ~np.isnan(votes[:, own]).all(axis=1) & ~(votes[:, own] < _STRONG_VOTE).any(
            axis=1
        )
    states = states.take(np.flatnonzero(disputed))
    return [states.ids[row] for row in np.argsort(-scorer.score(states.votes).probability)]
