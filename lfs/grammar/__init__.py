"""The Long Covid mention recogniser of Leaman et al. (2022)."""

from lfs.grammar.mentions import CANDIDATE, find_mentions, mention_spans

__all__ = ["CANDIDATE", "find_mentions", "mention_spans"]
