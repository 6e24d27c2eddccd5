"""The review service's own errors."""

from streams.errors import LitsiftError


class RefusedError(LitsiftError):
    """A request that cannot be met as things stand."""


class ForbiddenError(LitsiftError):
    """A request that only a lead may make."""
