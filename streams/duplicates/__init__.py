"""Tells from two records' citations whether they describe one publication."""
