"""A collection's folder."""
