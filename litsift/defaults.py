"""Defaults that the command line and the Python API share."""

from enum import StrEnum
from pathlib import Path

DEFAULT_DIRECTORY = Path("litsift-collection")
DEFAULT_PREFIX = "litsift"
DEFAULT_PARTITIONS = 4
# A review that has no rules yet.
BLANK_TASK = "review"
DEFAULT_SIMULATED_TASK = "review"
DEFAULT_BATCH = 10
# PubMedBERT, under its present name, and the second paper's number of epochs.
DEFAULT_ENCODER = "microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract-fulltext"
DEFAULT_EPOCHS = 5


class Role(StrEnum):
    """The parts of a served prefix. The curator is the trainer and the view together."""

    VOTES = "votes"
    AGGREGATE = "aggregate"
    TRAINER = "trainer"
    VIEW = "view"
    CURATOR = "curator"
    SLOW = "slow"


class Strategy(StrEnum):
    """What to read next: the most probable articles, those of highest priority, any, or those
    nearest to even odds.
    """

    RELEVANT = "relevant"
    UNCERTAIN = "uncertain"
    RANDOM = "random"
    ENTROPY = "entropy"

    @classmethod
    def _missing_(cls, value: object) -> Strategy | None:
        name = str(value).lower().replace("_", "-")
        # With two classes, these rank as entropy does.
        name = "entropy" if name in ("least-confidence", "breaking-ties") else name
        return cls.__members__.get(name.upper())
