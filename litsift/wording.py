"""Numbers as they stand in a sentence."""


def counted(count: int, noun: str) -> str:
    """Return "1 record" or "2,000 records"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(share: float) -> str:
    """Return a share with as many digits as it needs.

    >>> [percent(share) for share in (0.95, 0.975, 0.017, 0.00042)]
    ['95%', '97.5%', '1.7%', '0.042%']
    """
    return f"{100 * share:.{3 if share >= 0.1 else 2}g}%" if share >= 1e-5 else "less than 0.001%"
