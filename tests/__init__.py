"""A regular package, or the `tests` that pubmed_parser installs would be imported instead."""
