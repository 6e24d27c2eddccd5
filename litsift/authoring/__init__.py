"""Help with writing and improving a task."""
