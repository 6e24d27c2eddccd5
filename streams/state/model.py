"""A numbered model: what one training of a collection has learned."""

from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np
import xxhash

from labelmodel.weights import Weights
from lfs.learned.classifiers import Classifiers
from streams.state.task_version import TaskVersion

TRAINING_FORMAT = 2


class Calibration(msgspec.Struct, frozen=True):
    """What a criterion's probabilities and verdicts rest on.

    `prevalence` is the share of the collection that is expected to meet it. `ayes` and `noes`
    count its training labels, which may have been chosen `by_rank`. Verdicts are `provisional`
    while neither rules nor labels support them. A `cut` stands in for the task's threshold.
    """

    prevalence: float
    ayes: int
    noes: int
    by_rank: bool
    provisional: bool
    cut: float | None = None


class Correction(msgspec.Struct, frozen=True):
    """What training makes of the weights that a criterion's running sums give.

    With a `calibration`, `bias` and `lfs` (each LF's weights for, against and of silence) replace
    those weights, so that no verdict moves until the next training. Without one, as in the papers'
    methods and in format 1, they are added to `scale` times those weights.
    """

    scale: float
    bias: float
    lfs: dict[str, tuple[float, float, float]] = {}
    calibration: Calibration | None = None


class Progress(msgspec.Struct, frozen=True):
    """Counts of the `revisions` taken in, and of changes to the training labels."""

    revisions: int = 0
    label_changes: int = msgspec.field(default=0, name="lessons")


class Renewal(msgspec.Struct, frozen=True):
    """When the alert budget was last renewed, in seconds, and the `alerts` added so far."""

    time: int = 0
    alerts: int = 0


class Training(msgspec.Struct, frozen=True):
    """The small part of a model, which is all that scoring needs, and what it was trained on.

    Until some training has taught an LF, there are no `learned_votes` to cast again. `last_alert`
    is the priority and id of the last article that was worth an alert under this model.
    """

    number: int
    # Format 1 stored it under this name.
    task_version: int = msgspec.field(name="lineup")
    articles: int
    labels: int
    corrections: dict[str, Correction]
    progress: Progress = Progress()
    checksum: int = 0
    learned_votes: bool = True
    last_alert: tuple[float, str] = (0.0, "")
    renewal: Renewal = Renewal()
    # A hash of the training labels.
    label_digest: int = 0
    format: int = TRAINING_FORMAT

    def corrected(self, weights: Weights, criterion: str, task_version: TaskVersion) -> Weights:
        """Correct a criterion's weights, except for LFs that have changed since."""
        correction = self.corrections.get(criterion)
        if correction is None:
            return weights
        names = task_version.layouts[-1][criterion]
        kept = [
            name in correction.lfs and task_version.since[name] <= self.task_version
            for name in names
        ]
        table = np.array([correction.lfs.get(name, (0.0, 0.0, 0.0)) for name in names]).T * kept
        bias, scale = correction.bias, correction.scale
        if correction.calibration:
            bias, table = bias - scale * weights.bias, table - scale * weights.table * kept
        return replace(weights.corrected(scale, bias, table), labels=self.labels)

    def to_json(self) -> bytes:
        """Encode for a store."""
        return msgspec.json.encode(self)

    @classmethod
    def from_json(cls, data: bytes | None) -> Training | None:
        """Read what `to_json` wrote. A damaged one counts as none, and is made again."""
        try:
            training = msgspec.json.decode(data or b"", type=cls)
        except ValueError, TypeError:
            return None
        return training if training.format <= TRAINING_FORMAT else None


def has_learned_votes(training: Training | None, task_version: TaskVersion) -> bool:
    """Whether articles may hold learned votes that a new model must cast again."""
    return bool(task_version.learned) and (training is None or training.learned_votes)


class Model(NamedTuple):
    """A training, with its classifiers packed for a store."""

    training: Training
    packed: bytes

    @classmethod
    def of(cls, training: Training, classifiers: Classifiers) -> Model:
        """Pack a training's classifiers."""
        packed = classifiers.to_bytes()
        checksum = xxhash.xxh32_intdigest(packed)
        return cls(msgspec.structs.replace(training, checksum=checksum), packed)

    @classmethod
    def read(cls, training: bytes | None, packed: bytes | None) -> Model | None:
        """Return a stored model, unless there is none or it is damaged."""
        found = Training.from_json(training)
        if found and isinstance(packed, bytes) and xxhash.xxh32_intdigest(packed) == found.checksum:
            return cls(found, packed)
        return None

    def classifiers(self, task_version: TaskVersion) -> Classifiers:
        """Return the classifiers of the LFs that have not changed since the training."""
        stored = Classifiers.from_bytes(self.packed)
        kept = {
            lf.classifier: stored.by_name[lf.classifier]
            for name, lf in task_version.learned.items()
            if task_version.since[name] <= self.training.task_version
            and lf.classifier in stored.by_name
        }
        return Classifiers(stored.spaces, kept)
