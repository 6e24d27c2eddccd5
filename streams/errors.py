"""Failures that a user can act on."""


class LitsiftError(Exception):
    """Work cannot go on. The message is one line that says why, and needs no traceback."""


class LockedError(LitsiftError):
    """Another process has held a collection's file for too long."""


class BadRequestError(LitsiftError):
    """What was asked for names nothing, or is not well formed. Asking again will not help."""
