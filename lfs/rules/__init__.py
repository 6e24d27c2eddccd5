"""LFs that match words, regular expressions and PubMed queries."""
