"""Follows a PubMed search, into a collection or onto Kafka."""

from litsift.pubmed.client import Ncbi, NcbiError
from litsift.pubmed.feeder import Feeder, Outcome

__all__ = ["Feeder", "Ncbi", "NcbiError", "Outcome"]
