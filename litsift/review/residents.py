"""Objects that live in a thread or a process of their own, and are called from any thread."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from streams.errors import LitsiftError

_Kind = TypeVar("_Kind")
_Result = TypeVar("_Result")
_Arguments = ParamSpec("_Arguments")
_here = threading.local()


class Resident(Generic[_Kind]):
    """An object made from a collection's folder on its first call. Calls run one at a time.

    A SQLite connection belongs to one thread. Long work in Python needs a process, or it would
    hold up every request.
    """

    def __init__(
        self, kind: Callable[[Path], _Kind], directory: Path, *, in_process: bool = False
    ) -> None:
        self._kind, self._directory, self._in_process = kind, directory, in_process
        self._executor = self._new_executor()

    def call(
        self,
        method: Callable[Concatenate[_Kind, _Arguments], _Result],
        *arguments: _Arguments.args,
        **keywords: _Arguments.kwargs,
    ) -> _Result:
        """Run one of the object's methods, and wait for its result."""
        executor = self._executor
        try:
            result: _Result = executor.submit(
                _call, self._kind, self._directory, method, *arguments, **keywords
            ).result()
        except BrokenExecutor:
            if self._executor is executor:
                self._executor = self._new_executor()
            raise LitsiftError("a background process has ended, and is started again") from None
        return result

    def _new_executor(self) -> Executor:
        if self._in_process:
            return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _tie_to_parent)
        return ThreadPoolExecutor(1)


def end_processes() -> None:
    """End the residents' processes at once. Each of their writes is a transaction."""
    for child in multiprocessing.active_children():
        child.kill()


def _call(
    kind: Callable[[Path], object],
    directory: Path,
    method: Callable[..., Any],
    /,
    *arguments: object,
    **keywords: object,
) -> Any:  # noqa: ANN401
    if not hasattr(_here, "resident"):
        _here.resident = kind(directory)
    return method(_here.resident, *arguments, **keywords)


def _tie_to_parent() -> None:
    """Leave Ctrl-C to the server, and end with it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def follow() -> None:
        parent.join()
        os._exit(0)

    threading.Thread(target=follow, daemon=True).start()
