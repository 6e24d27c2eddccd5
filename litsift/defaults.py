"""Defaults that the command line and the Python API share."""

from enum import StrEnum
from pathlib import Path

DEFAULT_DIRECTORY = Path("litsift-collection")
DEFAULT_PREFIX = "litsift"
DEFAULT_PARTITIONS = 4
DEFAULT_SIMULATED_TASK = "review"
DEFAULT_BATCH = 10


class Role(StrEnum):
    """The parts of a served prefix."""

    VOTES = "votes"
    AGGREGATE = "aggregate"
    CURATOR = "curator"


class Strategy(StrEnum):
    """What to read next: the most probable articles, those of highest priority, or any."""

    RELEVANT = "relevant"
    UNCERTAIN = "uncertain"
    RANDOM = "random"
