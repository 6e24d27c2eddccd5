"""The review page and the JSON API under it. docs/review.md describes both."""
