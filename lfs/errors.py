"""The error of every task that cannot be used."""


class TaskError(ValueError):
    """A task that cannot be used. The message says where and why."""
