"""`Collection`, and what its methods do."""
