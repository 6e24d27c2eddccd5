"""Running sums by integer time bucket, so that forgetting is exact too."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from labelmodel.sums import Sums


@dataclass(frozen=True)
class History:
    """The `total` of the last `window` buckets, or of all if `window` is None.

    `buckets` holds those in the window. Without one it holds only the newest, for drift.
    """

    total: Sums
    window: int | None = None
    buckets: dict[int, Sums] = field(default_factory=dict)

    @property
    def newest(self) -> int:
        """The number of the highest time bucket so far."""
        return max(self.buckets, default=0)

    def plus(self, sums: Sums, bucket: int) -> History:
        """Return this history with rows added to a bucket."""
        if bucket not in self.buckets:
            return self.merged(History(sums, self.window, {bucket: sums}))
        total, held = self.total + sums, self.buckets[bucket]
        # Without time buckets, the one bucket is the total, and need not be added up twice.
        return History(
            total,
            self.window,
            self.buckets | {bucket: total if held is self.total else held + sums},
        )

    def minus(self, sums: Sums, bucket: int) -> History:
        """Return this history with rows taken from a bucket. Forgotten rows are already gone."""
        if not self.total.fully_tallied:
            # After a change of LFs there is no telling whether these rows are in the tallies.
            sums = sums.without_tallies()
        result = self.plus(Sums.empty(sums.lf_count) - sums, bucket)
        if any(part.count < 0 or (part.pairs < 0).any() for part in result.parts()):
            raise ValueError(f"these rows were not in the model (in bucket {bucket})")
        return result

    def merged(self, other: History) -> History:
        """Return the sum of this history and another, bucket by bucket."""
        total, buckets = self.total + other.total, dict(self.buckets)
        for bucket, sums in other.buckets.items():
            buckets[bucket] = buckets[bucket] + sums if bucket in buckets else sums
        oldest_kept = max(buckets, default=0) - (self.window or 1) + 1
        for bucket in [bucket for bucket in buckets if bucket < oldest_kept]:
            forgotten = buckets.pop(bucket)
            total = total - forgotten if self.window else total
        return History(total, self.window, buckets)

    def select(self, lfs: Sequence[int | None]) -> History:
        """Return the history for other LFs, as `Sums.select` does."""
        buckets = {bucket: sums.select(lfs) for bucket, sums in self.buckets.items()}
        return History(self.total.select(lfs), self.window, buckets)

    def parts(self) -> list[Sums]:
        """Return the total and every bucket."""
        return [self.total, *self.buckets.values()]
