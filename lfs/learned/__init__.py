"""LFs that are linear models, and their features."""
