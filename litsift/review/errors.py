"""The review service's own error."""

from streams.errors import LitsiftError


class RefusedError(LitsiftError):
    """A request that cannot be met as things stand."""
