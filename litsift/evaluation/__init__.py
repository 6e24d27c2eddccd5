"""Measures of quality: held-out labels, simulation, and the comparison of approaches."""
