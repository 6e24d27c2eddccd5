"""The shape of a task file. docs/reference/tasks.md explains each key."""

import math
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from lfs.article import EntityView
from lfs.python import ABSTAIN, IRRELEVANT, RELEVANT
from lfs.text import Field

TASK_FORMAT = 1
MAX_LFS, MAX_TOPICS = 1000, 200
DEFAULT_THRESHOLD = 0.5

Share = Annotated[float, Meta(gt=0, lt=1)]
View = Literal["text", "text_and_mesh", "semantic", "mesh", EntityView]
LATENT_VIEWS = ("text_and_mesh", "semantic")
TEXT_VIEWS = ("text", *LATENT_VIEWS)
VoteName = Literal["relevant", "irrelevant", "abstain"]
Vote = VoteName | Annotated[float, Meta(ge=0, le=1)]
_VOTE_VALUES = {"relevant": RELEVANT, "irrelevant": IRRELEVANT, "abstain": ABSTAIN}
# Raise this when the same task file comes to give other votes (a change to folding, negation or
# a grammar), so that collections backfill their votes.
MATCHING_VERSION = 1


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Terms(_Table, frozen=True):
    """Words and regular expressions, any one of which is a match. `fields` default to the LF's."""

    words: tuple[str, ...] = ()
    regex: tuple[str, ...] = ()
    fields: tuple[Field, ...] = ()


class LFSpec(Terms, frozen=True):
    """One LF, of any kind.

    litsift itself fills in `code`, the `classifier` of which a learned LF is a `member`, and a
    query's `narrower` headings, so that a collection's votes do not depend on a machine's tree.
    """

    query: str = ""
    narrower: dict[str, tuple[str, ...]] | None = None
    learn: Literal["labels", "query", "votes"] | None = None
    view: View = "text"
    classifier: str = ""
    member: int = 0
    members: int = 1
    grammar: Literal["longcovid"] | None = None
    hypothesis: str = ""
    contrary: str = ""
    model: str = ""
    column: str = ""
    ask: Annotated[str, Meta(max_length=4000)] = ""
    outside: bool = False
    code: str = ""
    fields: Annotated[tuple[Field, ...], Meta(min_length=1)] = ("title", "abstract")
    needs: tuple[Field, ...] = ()
    vote: Vote = "relevant"
    otherwise: Vote = "abstain"
    negation: bool = False
    requires: Terms | None = None
    unless: Terms | None = None
    weight: Annotated[float, Meta(gt=0, le=10)] | None = None
    family: str = ""
    criterion: str = ""
    description: str = ""

    @property
    def scans_text(self) -> bool:
        """Whether this LF is a rule, a query or a grammar."""
        return bool(self.words or self.regex or self.grammar or self.query) and not self.learn

    @property
    def neural(self) -> bool:
        """Whether this LF runs a neural network on this machine."""
        return bool(self.hypothesis or self.model) and not self.ask

    @property
    def slow(self) -> bool:
        """Whether this LF votes after the others."""
        return self.neural or bool(self.ask)

    @property
    def judges(self) -> bool:
        """Whether this LF passes on another's judgement of a whole criterion."""
        return bool(self.column or self.ask)

    def voting_part(self) -> LFSpec:
        """Return this LF without the settings that have no bearing on its votes."""
        return msgspec.structs.replace(self, weight=None, family="", description="")


class CriterionSpec(_Table, frozen=True):
    """One of the conditions that a relevant article meets."""

    prevalence: Share | None = None
    threshold: Share | None = None
    description: str = ""


class AlertBudget(_Table, frozen=True):
    """How many alerts a collection may raise, and the share of them that is an `audit`."""

    share: Annotated[float, Meta(ge=0, le=1)] = 0.02
    floor: Annotated[int, Meta(ge=0)] = 10
    audit: Annotated[float, Meta(ge=0, le=1)] = 0.25

    def at(self, articles: int) -> int:
        """Return the most alerts in all, once this many articles have been seen."""
        return max(self.floor, int(self.share * articles))

    @property
    def kept_for_audits(self) -> int:
        """The budget that other alerts leave free, so that a random draw is seldom turned down."""
        return math.ceil(self.audit * self.floor) if self.share else 0


class Learning(_Table, frozen=True):
    """How labels are used: the `members` of each family, and the share that is `held_out`."""

    members: Annotated[int, Meta(ge=1, le=10)] = 3
    held_out: Annotated[float, Meta(ge=0, lt=1)] = 0.25


class TaskSpec(_Table, frozen=True):
    """A whole task file. Its `topics` become `criteria` that are `independent`."""

    name: Annotated[str, Meta(min_length=1)]
    format: int = TASK_FORMAT
    description: str = ""
    guidelines: str = ""
    prevalence: Share | None = None
    threshold: Share = DEFAULT_THRESHOLD
    max_threshold: Share | None = None
    target_recall: Share | None = None
    method: Literal["covariance", "paper", "majority"] = "covariance"
    alerts: AlertBudget = AlertBudget()
    learning: Learning = Learning()
    comparisons: dict[str, str] = {}
    python: tuple[str, ...] = ()
    fragments: dict[str, str] = {}
    criteria: dict[str, CriterionSpec] = {}
    independent: bool = False
    lfs: dict[str, LFSpec] = {}


def vote_value(vote: Vote) -> float:
    """Return a task file's vote as a number."""
    return _VOTE_VALUES[vote] if isinstance(vote, str) else vote
