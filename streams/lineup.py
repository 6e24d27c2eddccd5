"""The numbered history of a collection's LFs, which lets its task change while it is live."""

from functools import cached_property

import msgspec

from labelmodel.votes import MAX_LFS
from labelmodel.weights import Priors
from lfs.spec import MATCHING_VERSION, TaskSpec
from streams.errors import LitsiftError


class Lineup(msgspec.Struct, frozen=True, dict=True):
    """The current task, and what is needed to read votes and sums stored under earlier ones.

    `number` is the `model` of records. `layouts[n - 1]` names the vote columns under number n.
    An LF has had its present definition `since` some number; older votes of that name are void.
    A criterion last lost an LF at `tallied_since`; older rows are not in its sums' tallies.
    `matching` is the `MATCHING_VERSION` under which the rules and grammars vote.
    """

    spec: TaskSpec
    layouts: tuple[dict[str, tuple[str, ...]], ...]
    since: dict[str, int]
    tallied_since: dict[str, int]
    matching: int = 1

    @classmethod
    def of(cls, spec: TaskSpec, earlier: "Lineup | None" = None) -> "Lineup":
        """Return the lineup for a task: `earlier` if nothing has changed, else its successor."""
        layout = {
            criterion: tuple(name for name, lf in spec.lfs.items() if lf.criterion == criterion)
            for criterion in spec.criteria
        }
        if len(spec.lfs) > MAX_LFS or not all(layout.values()):
            raise LitsiftError(f"each criterion of {spec.name} needs from 1 to {MAX_LFS} LFs")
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
        number = earlier.number + 1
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
        return cls(spec, (*earlier.layouts, layout), since, tallied_since, MATCHING_VERSION)

    @property
    def number(self) -> int:
        """The model number, from 1 up."""
        return len(self.layouts)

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
    def priors(self) -> dict[str, Priors]:
        """What the task says of each criterion before any vote."""
        return {
            criterion: Priors(
                tuple(self.spec.lfs[name].weight for name in names),
                tuple(self.spec.lfs[name].family for name in names),
                self.spec.criteria[criterion].prevalence,
            )
            for criterion, names in self.layouts[-1].items()
        }

    def names_at(self, number: int) -> list[str]:
        """Return the LF of each vote column under an earlier number."""
        return [name for names in self.layouts[number - 1].values() for name in names]

    def sources(self, number: int, criterion: str | None = None) -> list[int | None]:
        """For each present column, return its index under `number`, or None if it was not there.

        With a `criterion`, both count only that criterion's columns.
        """
        now = self.names if criterion is None else self.layouts[-1][criterion]
        then = self.names_at(number) if criterion is None else self.layouts[number - 1][criterion]
        return [then.index(name) if self.since[name] <= number else None for name in now]

    def to_json(self) -> bytes:
        """Encode for a store."""
        return msgspec.json.encode(self)

    @classmethod
    def from_json(cls, data: bytes) -> "Lineup":
        """Read what `to_json` wrote."""
        return msgspec.json.decode(data, type=cls)
