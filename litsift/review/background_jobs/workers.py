"""Objects that live in a thread or a process of their own, and are called from any thread."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from streams.errors import LitsiftError

_Kind = TypeVar("_Kind")
_Result = TypeVar("_Result")
_Arguments = ParamSpec("_Arguments")
_Call = tuple[Callable[..., Any], tuple[object, ...], dict[str, object]]


class ThreadWorker(Generic[_Kind]):
    """An object made from a collection's folder on its first call. Calls run one at a time.

    It lives in one thread, as its SQLite connections must.
    """

    def __init__(self, kind: Callable[[Path], _Kind], directory: Path) -> None:
        self._kind, self._directory = kind, directory
        self._thread = ThreadPoolExecutor(1)
        self._object: _Kind | None = None

    def call(
        self,
        method: Callable[Concatenate[_Kind, _Arguments], _Result],
        *arguments: _Arguments.args,
        **keywords: _Arguments.kwargs,
    ) -> _Result:
        """Run one of the object's methods, and wait for its result."""
        result: _Result = self._thread.submit(self._run, (method, arguments, keywords)).result()
        return result

    def _run(self, call: _Call) -> Any:  # noqa: ANN401
        if self._object is None:
            self._object = self._kind(self._directory)
        method, arguments, keywords = call
        return method(self._object, *arguments, **keywords)


class ProcessWorker(ThreadWorker[_Kind]):
    """For long work in Python, which in a thread would hold up every request.

    A process pool will not do: it can hang if its worker is ended in the middle of a reply.
    """

    _process: BaseProcess | None = None
    _closed = False

    def close(self) -> None:
        """End the process at once. Each of its writes is a transaction."""
        self._closed = True
        if process := self._process:
            process.kill()

    def _run(self, call: _Call) -> Any:  # noqa: ANN401
        if self._process is None and not self._closed:
            self._pipe, theirs = multiprocessing.Pipe()
            arguments = self._kind, self._directory, theirs
            process = multiprocessing.get_context("spawn").Process(target=_work, args=arguments)
            with theirs:
                process.start()
            self._process = process
        if self._closed:
            self.close()
            raise LitsiftError("the page is stopping")
        try:
            self._pipe.send(call)
            result, error = self._pipe.recv()
        except (EOFError, OSError):
            self._process = None
            raise LitsiftError("a background process has ended, and will start again") from None
        if error:
            raise error
        return result


def _work(kind: Callable[[Path], object], directory: Path, pipe: Connection) -> None:
    """Answer calls. Ctrl-C is the server's to handle, and this ends with it however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    worker = ThreadWorker(kind, directory)
    while True:
        try:
            pipe.send(_outcome(worker, pipe.recv()))
        except (EOFError, OSError):
            return


def _outcome(worker: ThreadWorker[object], call: _Call) -> tuple[object, Exception | None]:
    method, arguments, keywords = call
    try:
        return worker.call(method, *arguments, **keywords), None
    except Exception as error:
        error.add_note(traceback.format_exc())
        return None, error


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)
