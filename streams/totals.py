"""A task's running sums: one `Sums` for each criterion."""

import hashlib
from dataclasses import dataclass

import msgspec

from labelmodel.sums import Sums
from streams.lineup import Lineup
from streams.states import States

_decode = msgspec.msgpack.Decoder(tuple[int, int, dict[str, bytes]]).decode


@dataclass(frozen=True)
class Totals:
    """The sums of a partition or a whole collection, in the current lineup's columns."""

    sums: dict[str, Sums]

    @classmethod
    def of(cls, states: States, lineup: Lineup) -> "Totals":
        """Return what these states add to the totals that hold them."""
        counted, sums = states.header["counted"], {}
        for criterion, columns in lineup.columns.items():
            tallied = states.header["lineup"] >= lineup.tallied_since[criterion]
            sums[criterion] = Sums.of(states.votes[counted & tallied, columns])
            if (untallied := counted & ~tallied).any():
                sums[criterion] += Sums.of(states.votes[untallied, columns]).without_tallies()
        return cls(sums)

    @classmethod
    def from_bytes(cls, data: bytes | None, lineup: Lineup) -> "Totals":
        """Read stored totals, of this lineup or an earlier one. None stands for no articles."""
        number, articles, stored = _decode(data) if data else (lineup.number, 0, {})
        result = {}
        for criterion, names in lineup.layouts[-1].items():
            if criterion in stored:
                sums = Sums.from_bytes(stored[criterion])
                if number != lineup.number:
                    sums = sums.select(lineup.sources(number, criterion))
            else:
                sums = Sums.empty(len(names))
                sums = Sums(articles, sums.pairs, sums.tallies)
            tallied = number >= lineup.tallied_since[criterion]
            result[criterion] = sums if tallied else sums.without_tallies()
        return cls(result)

    def to_bytes(self, lineup: Lineup) -> bytes:
        """Pack for a store."""
        packed = {criterion: sums.to_bytes() for criterion, sums in self.sums.items()}
        return msgspec.msgpack.encode((lineup.number, self.articles, packed))

    def __add__(self, other: "Totals") -> "Totals":
        return Totals({name: sums + other.sums[name] for name, sums in self.sums.items()})

    def __sub__(self, other: "Totals") -> "Totals":
        return Totals({name: sums - other.sums[name] for name, sums in self.sums.items()})

    @property
    def articles(self) -> int:
        """How many articles the sums count."""
        return next(iter(self.sums.values())).count

    def digest(self) -> str:
        """Return a hash that is equal for equal sums, whichever runner kept them."""
        digest = hashlib.sha256(str(self.articles).encode())
        for sums in self.sums.values():
            digest.update(sums.pairs.astype("<i8").tobytes() + sums.tallies.astype("<i8").tobytes())
        return digest.hexdigest()[:32]
