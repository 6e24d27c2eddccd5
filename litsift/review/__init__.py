"""The review page and the JSON API under it. docs/reference/review-page.md describes both."""
