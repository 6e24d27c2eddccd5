"""The numbered history of a collection's LFs, which lets its task change while it is live."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from labelmodel.votes import MAX_LFS
from labelmodel.weights import DECISIVE_WEIGHT, Priors, Weights, logit, sigmoid
from lfs.hashing import Draw, id_hashes, uniform
from lfs.python import ABSTAIN
from lfs.tasks.spec import DEFAULT_THRESHOLD, MATCHING_VERSION, LFSpec, TaskSpec, vote_value
from streams.errors import LitsiftError
from streams.records.label import Topics


class TaskVersion(msgspec.Struct, frozen=True, dict=True):
    """The current task, and what is needed to read votes and sums stored under earlier ones.

    Each of the `layouts` names the vote columns from one of the `numbers` on. Trainings take
    their numbers from the same count, so there may be gaps.
    An LF has had its present definition `since` some number; older votes of that name are void.
    A criterion last lost an LF at `tallied_since`; older rows are not in its sums' tallies.
    `matching` is the `MATCHING_VERSION` under which the rules and grammars vote.
    """

    spec: TaskSpec
    layouts: tuple[dict[str, tuple[str, ...]], ...]
    since: dict[str, int]
    tallied_since: dict[str, int]
    matching: int = 1
    numbers: tuple[int, ...] = ()

    @classmethod
    def of(
        cls, spec: TaskSpec, earlier: TaskVersion | None = None, trained: int = 0
    ) -> TaskVersion:
        """Return the task version for a task: `earlier` if nothing has changed, else its successor.

        `trained` is the number of the last training.
        """
        learned_last = sorted(spec.lfs.items(), key=lambda item: bool(item[1].learn))
        layout = {
            criterion: tuple(name for name, lf in learned_last if lf.criterion == criterion)
            for criterion in spec.criteria
        }
        if len(spec.lfs) > MAX_LFS:
            raise LitsiftError(f"a task may have at most {MAX_LFS:,} LFs")
        if bare := next((name for name, lfs in layout.items() if not lfs), None):
            raise LitsiftError(f'no LF votes on {bare}; give one criterion = "{bare}"')
        if earlier is None:
            since, tallied_since = dict.fromkeys(spec.lfs, 1), dict.fromkeys(layout, 1)
            return cls(spec, (layout,), since, tallied_since, MATCHING_VERSION)
        same_matching = earlier.matching == MATCHING_VERSION
        if earlier.spec == spec and same_matching:
            return earlier
        if earlier.spec.name != spec.name:
            raise LitsiftError(
                f"this collection belongs to the task {earlier.spec.name}, not {spec.name}; "
                "use another folder or prefix for another task"
            )
        if earlier.spec.independent != spec.independent:
            raise LitsiftError(
                "a decision means something else with topics than without, so a collection cannot "
                "change between the two; use another folder or prefix"
            )
        number = earlier.model_number(trained) + 1
        kept = {
            name: earlier.since[name]
            for name, lf in earlier.spec.lfs.items()
            if name in spec.lfs
            and lf.voting_part() == spec.lfs[name].voting_part()
            and (same_matching or not lf.scans_text)
        }
        intact = {
            criterion: earlier.tallied_since[criterion]
            for criterion, names in earlier.layouts[-1].items()
            if criterion in layout and kept.keys() >= set(names)
        }
        since = dict.fromkeys(spec.lfs, number) | kept
        tallied_since = dict.fromkeys(layout, number) | intact
        layouts, numbers = (*earlier.layouts, layout), (*earlier._numbers, number)
        return cls(spec, layouts, since, tallied_since, MATCHING_VERSION, numbers)

    @property
    def number(self) -> int:
        """The model number at which the task last changed, from 1 up."""
        return self._numbers[-1]

    @property
    def _numbers(self) -> Sequence[int]:
        return self.numbers or range(1, len(self.layouts) + 1)

    @property
    def votes_changed_at(self) -> int:
        """The last number at which an LF was added, changed or removed."""
        return max(*self.since.values(), *self.tallied_since.values())

    @cached_property
    def names(self) -> list[str]:
        """The LF of each vote column. A criterion's columns are next to each other."""
        return self.names_at(self.number)

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Each criterion's vote columns."""
        result, start = {}, 0
        for criterion, names in self.layouts[-1].items():
            result[criterion] = slice(start, start + len(names))
            start += len(names)
        return result

    @cached_property
    def all_criteria(self) -> list[str]:
        """The criteria that the task has or once had, which a logged label may name."""
        names = dict.fromkeys(name for layout in reversed(self.layouts) for name in layout)
        return type(self.criteria)(names)

    @cached_property
    def criteria(self) -> list[str]:
        """The names of the criteria, as `Topics` if they are independent."""
        return Topics(self.columns) if self.spec.independent else list(self.columns)

    @cached_property
    def learned(self) -> dict[str, LFSpec]:
        """The learned LFs, in the order of their columns."""
        return {name: lf for name in self.names if (lf := self.spec.lfs[name]).learn}

    @cached_property
    def is_learned(self) -> NDArray[np.bool_]:
        """Whether each vote column is a learned LF's."""
        return np.array([name in self.learned for name in self.names])

    @cached_property
    def is_slow(self) -> NDArray[np.bool_]:
        """Whether each vote column is a slow LF's."""
        return np.array([self.spec.lfs[name].slow for name in self.names])

    @cached_property
    def is_asked(self) -> NDArray[np.bool_]:
        """Whether each vote column is a language model's answer."""
        return np.array([bool(self.spec.lfs[name].ask) for name in self.names])

    @cached_property
    def is_neural(self) -> NDArray[np.bool_]:
        """Whether each vote column is a local network's."""
        return self.is_slow & ~self.is_asked

    def judges(self, criterion: str) -> list[int]:
        """Return the vote columns of the LFs that judge a whole criterion."""
        lfs = map(self.spec.lfs.__getitem__, self.names)
        return [at for at, lf in enumerate(lfs) if lf.judges and lf.criterion == criterion]

    @cached_property
    def rule_columns(self) -> dict[str, slice]:
        """Each criterion's columns but for its learned LFs, which come last."""
        return {
            criterion: slice(columns.start, columns.stop - int(self.is_learned[columns].sum()))
            for criterion, columns in self.columns.items()
        }

    @cached_property
    def priors(self) -> dict[str, Priors]:
        """What the task says of each criterion before any vote."""
        return self._priors(self.columns)

    @cached_property
    def rule_priors(self) -> dict[str, Priors]:
        """The same for the `rule_columns`."""
        return self._priors(self.rule_columns)

    def model_number(self, trained: int) -> int:
        """Return the `model` of records, given the number of the last training."""
        return max(self.number, trained)

    def threshold(self, criterion: str, prevalence: float = 0.0) -> float:
        """Return the task's threshold for a criterion, in a collection of this prevalence."""
        own, highest = self.spec.criteria[criterion], self.spec.max_threshold
        threshold = own.threshold or self.spec.threshold
        if not (highest and own.prevalence and prevalence > own.prevalence):
            return threshold
        risen = logit(threshold) + logit(prevalence) - logit(own.prevalence)
        return max(min(float(sigmoid(np.array(risen))), highest), threshold)

    @property
    def plain_thresholds(self) -> list[float]:
        """The thresholds for the same votes at their full weights, as other methods count them."""
        return [
            DEFAULT_THRESHOLD if self.temper(criterion) < 1 else self.threshold(criterion)
            for criterion in self.columns
        ]

    def temper(self, criterion: str) -> float:
        """Return the share of their weights at which a criterion's votes count.

        An LF that learns without labels repeats the rules' evidence, so the two count half each.
        """
        own = (lf for lf in self.learned.values() if lf.criterion == criterion)
        return 0.5 if any(lf.learn != "labels" for lf in own) else 1.0

    def has_only_hints(self, criterion: str, rules: Weights) -> bool:
        """Whether a criterion's rules can rank articles, but not tell which are relevant.

        A rule without a weight is more than a hint, unless the prevalence had to be `capped`.
        """
        priors = self.rule_priors[criterion]
        return rules.unvoted or (
            not self._has_decisive_rule and (rules.capped or None not in priors.weights)
        )

    @cached_property
    def _has_decisive_rule(self) -> bool:
        return any(
            (lf.weight or 0) >= DECISIVE_WEIGHT
            and max(map(vote_value, (lf.vote, lf.otherwise))) > ABSTAIN
            for lf in self.spec.lfs.values()
            if not lf.learn
        )

    def holds_out(self, ids: Sequence[str]) -> NDArray[np.bool_]:
        """Whether each article's label is kept for evaluation."""
        return uniform(id_hashes(ids), Draw.HELD_OUT) < self.spec.learning.held_out

    def layout_at(self, number: int) -> dict[str, tuple[str, ...]]:
        """Return each criterion's LFs under an earlier number."""
        return self.layouts[bisect_right(self._numbers, number) - 1]

    def names_at(self, number: int) -> list[str]:
        """Return the LF of each vote column under an earlier number."""
        return [name for names in self.layout_at(number).values() for name in names]

    def sources(self, number: int, criterion: str | None = None) -> list[int | None]:
        """For each present column, return its index under `number`, or None if it was not there.

        With a `criterion`, both count only that criterion's columns.
        """
        now = self.names if criterion is None else self.layouts[-1][criterion]
        then = self.names_at(number) if criterion is None else self.layout_at(number)[criterion]
        return [then.index(name) if self.since[name] <= number else None for name in now]

    def _priors(self, columns: dict[str, slice]) -> dict[str, Priors]:
        lfs = [self.spec.lfs[name] for name in self.names]
        return {
            criterion: Priors(
                tuple(lf.weight for lf in lfs[own]),
                tuple(lf.family for lf in lfs[own]),
                self.spec.criteria[criterion].prevalence,
                searched=True,
            )
            for criterion, own in columns.items()
        }

    def to_json(self) -> bytes:
        """Encode for a store."""
        return msgspec.json.encode(self)

    @classmethod
    def from_json(cls, data: bytes) -> TaskVersion:
        """Read what `to_json` wrote."""
        return msgspec.json.decode(data, type=cls)
