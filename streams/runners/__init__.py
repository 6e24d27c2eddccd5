"""What moves records through the steps and commits the results."""
