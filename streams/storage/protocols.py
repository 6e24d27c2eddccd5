"""What the steps and the training read, whether SQLite or Redis holds it."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Protocol

from streams.records.label import Entry
from streams.records.pair import Pair
from streams.state.agreement_sums import AgreementSums
from streams.state.article_state import States
from streams.state.article_version import Stored, Version
from streams.state.copies import Origins
from streams.state.model import Progress, Training
from streams.state.task_version import TaskVersion


class Texts(Protocol):
    """Articles' current versions."""

    def articles(self, ids: Iterable[str]) -> dict[str, Stored]:
        """Return those of these articles that have been seen, deleted ones too."""


class MergedTexts(Texts, Protocol):
    """Current versions, with what is needed to merge further copies with them."""

    def origins(self, ids: Iterable[str]) -> dict[str, Origins]:
        """Return the origins of those of these articles that were merged from several copies."""


class DuplicateIndex(Protocol):
    """Finds the articles that a new one may duplicate."""

    def candidates(self, keys: Collection[int]) -> Mapping[int, Sequence[str]]:
        """Return the ids under these keys of signatures."""

    def pairs(self, ids: Collection[str]) -> list[Pair]:
        """Return the merges and splits that name any of these ids."""

    def versions(self, ids: Collection[str]) -> Mapping[str, Version]:
        """Return the versions of those of these ids that have been seen."""


class ArticleStates(Protocol):
    """Each article's votes, decisions and last verdict."""

    def states(self, ids: Collection[str], task_version: TaskVersion) -> States:
        """Return a state for each of these distinct ids."""

    def all_states(self, task_version: TaskVersion) -> Iterator[States]:
        """Yield every state, in chunks. States may be written between chunks."""


class Labels(Protocol):
    """The label log, and the groups of duplicates that share their labels."""

    def canonical_ids(self, ids: Iterable[str]) -> dict[str, str]:
        """Return the canonical id of each of these articles that is a duplicate."""

    def duplicates_of(self, canonical_ids: Iterable[str]) -> dict[str, str]:
        """Return the duplicates of these articles, each with its canonical id."""

    def entries(self, ids: Iterable[str]) -> list[Entry]:
        """Return the labels that name these ids, oldest first."""

    def decision_times(self, ids: Collection[str], task_version: TaskVersion) -> Mapping[str, int]:
        """Return the time that each of these articles' decisions has, if one was ever made."""


class Counts(Protocol):
    """How a whole collection stands, which tells whether a training is due."""

    def article_count(self) -> int:
        """Return how many articles the sums count."""

    def alerts_granted(self) -> int:
        """Return how many alerts have been taken from the budget."""

    def progress(self) -> Progress:
        """Return the counts of revisions, and of changes to the training labels."""

    def trained(self) -> int:
        """Return the number of the last training, or 0."""

    def training(self) -> Training | None:
        """Return the last training, unless there is none or it is damaged."""


class TrainingSource(Texts, ArticleStates, Counts, Protocol):
    """All that a training reads."""

    def totals(self, task_version: TaskVersion) -> AgreementSums:
        """Return the running sums."""

    def labelled_ids(self) -> Collection[str]:
        """Return the ids that have labels. A canonical id stands for its duplicates."""

    def audits(self) -> Collection[str]:
        """Return the ids of the audit sample."""
