"""What lets a prefix come back after a crash or a loss, and what checks it."""
