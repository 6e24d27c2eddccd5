"""A served prefix's working state."""
