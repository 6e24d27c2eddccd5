"""The work on a batch of articles that needs no store, and so can be done ahead of time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from labelmodel.votes import Codes, encode
from lfs import Article, Voter
from streams.duplicates.signature import Signed, signed


@dataclass(frozen=True)
class Prepared:
    """Some articles' signatures, and any votes of the LFs in `names` under a numbered training.

    `rows` finds an article by identity, since a merged copy has the same id and another text.
    """

    signatures: list[Signed]
    votes: Codes | None
    names: list[str]
    trained: int
    rows: dict[int, int] = field(default_factory=dict)

    @classmethod
    def of(cls, articles: Sequence[Article], voter: Voter | None, trained: int) -> Prepared:
        """Do the work."""
        if voter:
            votes = encode(voter.vote(articles))
            # If an LF has failed, the runner votes itself, so that it can tell the user.
            if not voter.take_failures():
                return cls(signed(articles), votes, voter.names, trained)
        return cls(signed(articles), None, [], trained)

    def for_articles(self, articles: Sequence[Article]) -> Prepared:
        """Tie the results to the articles that they are of. Those must outlive the result."""
        return replace(self, rows={id(article): row for row, article in enumerate(articles)})

    def signed(self, articles: Sequence[Article]) -> list[Signed]:
        """Return these articles' signatures, working out only those that are missing."""
        rows = [self.rows.get(id(one)) for one in articles]
        others = iter(signed([one for one in articles if id(one) not in self.rows]))
        return [next(others) if row is None else self.signatures[row] for row in rows]

    def cast(self, articles: Sequence[Article], voter: Voter) -> Codes:
        """Return these articles' votes, casting only those that are missing."""
        if self.votes is None or self.names != voter.names:
            return encode(voter.vote(articles))
        rows = np.array([self.rows.get(id(one), -1) for one in articles], np.intp)
        votes = self.votes[rows]
        if others := np.flatnonzero(rows < 0).tolist():
            votes[others] = encode(voter.vote([articles[at] for at in others]))
        return votes


UNPREPARED = Prepared([], None, [], 0)
