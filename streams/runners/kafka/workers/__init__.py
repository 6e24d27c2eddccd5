"""The roles of `litsift serve`."""
