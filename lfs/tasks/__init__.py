"""Task files: their shape, their checks, and the built-in ones."""
