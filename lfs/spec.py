"""The shape of a task file. docs/tasks.md explains each key."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from lfs.python import ABSTAIN, IRRELEVANT, RELEVANT
from lfs.text import Field

TASK_FORMAT = 1
MAX_LFS = 1000

Share = Annotated[float, Meta(gt=0, lt=1)]
VoteName = Literal["relevant", "irrelevant", "abstain"]
Vote = VoteName | Annotated[float, Meta(ge=0, le=1)]
_VOTE_VALUES = {"relevant": RELEVANT, "irrelevant": IRRELEVANT, "abstain": ABSTAIN}
# Raise this when the same task file comes to give other votes (a change to folding, negation or
# a grammar), so that collections vote again.
MATCHING_VERSION = 1


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Terms(_Table, frozen=True):
    """Words and regular expressions, any one of which is a match. `fields` default to the LF's."""

    words: tuple[str, ...] = ()
    regex: tuple[str, ...] = ()
    fields: tuple[Field, ...] = ()


class LFSpec(Terms, frozen=True):
    """One LF: a rule, a grammar, a Python function (`code`) or one that runs outside litsift."""

    grammar: Literal["longcovid"] | None = None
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
        """Whether this LF is a rule or a grammar."""
        return bool(self.words or self.regex or self.grammar)

    def voting_part(self) -> "LFSpec":
        """Return this LF without the settings that have no bearing on its votes."""
        return msgspec.structs.replace(self, weight=None, family="", description="")


class CriterionSpec(_Table, frozen=True):
    """One of the conditions that a relevant article meets."""

    prevalence: Share | None = None
    threshold: Share | None = None
    description: str = ""


class AlertBudget(_Table, frozen=True):
    """How many alerts a collection may raise."""

    share: Annotated[float, Meta(ge=0, le=1)] = 0.02
    floor: Annotated[int, Meta(ge=0)] = 10

    def at(self, articles: int) -> int:
        """Return the most alerts in all, once this many articles have been seen."""
        return max(self.floor, int(self.share * articles))


class TaskSpec(_Table, frozen=True):
    """A whole task file."""

    name: Annotated[str, Meta(min_length=1)]
    format: int = TASK_FORMAT
    description: str = ""
    prevalence: Share | None = None
    threshold: Share = 0.5
    method: Literal["covariance", "paper", "majority"] = "covariance"
    alerts: AlertBudget = AlertBudget()
    python: tuple[str, ...] = ()
    fragments: dict[str, str] = {}
    criteria: dict[str, CriterionSpec] = {}
    lfs: dict[str, LFSpec] = {}


def vote_value(vote: Vote) -> float:
    """Return a task file's vote as a number."""
    return _VOTE_VALUES[vote] if isinstance(vote, str) else vote
