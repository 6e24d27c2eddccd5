"""What a collection remembers between batches."""
