"""Time limits on users' code, so that one article cannot stop the stream."""

import contextlib
import ctypes
import os
import signal
import threading
from collections.abc import Callable, Sequence

from lfs.errors import TaskError

_MAX_SECONDS = 86_400
# Time is counted in ticks, so that a paused process or a closed laptop spends only one.
_TICKS = 4
HANGS_IN_A_ROW = 3


class Hung(BaseException):
    """A call ran out of time. It is no `Exception`, so that a retry loop cannot swallow it."""


def seconds_in(variable: str, default: float) -> float:
    """Read a time limit from the environment."""
    try:
        seconds = float(os.environ.get(variable) or default)
    except ValueError:
        seconds = 0
    if not 0 < seconds <= _MAX_SECONDS:
        raise TaskError(f"{variable} must be a number of seconds, above 0 and up to a day")
    return seconds


def each_within[Item](
    seconds: float, function: Callable[[Item], object], items: Sequence[Item]
) -> list[object]:
    """Return what a function returns or raises for each item, or `Hung` if it takes too long.

    After `HANGS_IN_A_ROW` it gives up, and the list is shorter than `items`.

    >>> import time
    >>> each_within(0.1, time.sleep, [0, 60, None])
    [None, Hung(), TypeError(...)]
    """
    calls = _Calls(function, items)
    # Callers' functions may hold what works in one thread only, such as a SQLite connection.
    if hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
        calls.under_alarm(seconds / _TICKS)
    else:
        calls.in_threads(seconds / _TICKS)
    return calls.results


class _Calls[Item]:
    def __init__(self, function: Callable[[Item], object], items: Sequence[Item]) -> None:
        self._function, self._items = function, items
        self.results: list[object] = []
        self._ticked_at, self._ticks, self._calling = -1, 0, False

    def under_alarm(self, tick: float) -> None:
        def on_alarm(*_: object) -> None:
            if self._is_overdue():
                raise Hung

        handler = signal.signal(signal.SIGALRM, on_alarm)
        timer = signal.setitimer(signal.ITIMER_REAL, tick, tick)
        try:
            while self._is_unfinished():
                try:
                    self._call_all(self.results)
                except Hung as hung:
                    self._calling = False
                    self.results.append(hung.with_traceback(None))
        finally:
            self._calling = False
            signal.setitimer(signal.ITIMER_REAL, *timer)
            signal.signal(signal.SIGALRM, signal.SIG_DFL if handler is None else handler)

    def in_threads(self, tick: float) -> None:
        def work(results: list[object]) -> None:
            with contextlib.suppress(Hung):
                self._call_all(results)

        while self._is_unfinished():
            thread = threading.Thread(target=work, args=(self.results,), daemon=True)
            thread.start()
            thread.join(tick)
            while thread.is_alive() and not self._is_overdue():
                thread.join(tick)
            if thread.is_alive():
                # The thread keeps the old list. This ends it when it next runs Python code.
                self.results = [*self.results[: self._ticked_at], Hung()]
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Hung)
                )

    def _call_all(self, results: list[object]) -> None:
        self._calling = True
        for item in self._items[len(results) :]:
            try:
                results.append(self._function(item))
            except (Exception, SystemExit) as error:
                results.append(error)
        self._calling = False

    def _is_overdue(self) -> bool:
        at = len(self.results)
        self._ticked_at, self._ticks = at, self._ticks + 1 if at == self._ticked_at else 0
        return self._calling and self._ticks >= _TICKS

    def _is_unfinished(self) -> bool:
        hangs = sum(isinstance(result, Hung) for result in self.results[-HANGS_IN_A_ROW:])
        return len(self.results) < len(self._items) and hangs < HANGS_IN_A_ROW
