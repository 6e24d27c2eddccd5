"""Serves the page and its API on one collection."""

import contextlib
import html
import mimetypes
import re
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from lfs import InvalidRecordError, Task, TaskError
from lfs.text import encodable
from litsift.api.collection import Collection
from litsift.defaults import BLANK_TASK
from litsift.review import workflow_api
from litsift.review.access import Access, check_token, own_token, write_private
from litsift.review.api import router
from litsift.review.errors import ForbiddenError, RefusedError
from litsift.review.security import SecurityMiddleware
from litsift.review.service import Review
from streams.errors import BadRequestError, LitsiftError
from streams.storage.sqlite.database import FILE_NAME

MAX_BODY_BYTES = 20_000_000
MAX_CONNECTIONS = 500
_SHUTDOWN_SECONDS = 3
_LINK_FILE = "review-link.html"
# An upload has its search strategy in the address.
_MAX_HEAD_BYTES = 1_000_000
# An error's place also names the types that were tried.
_FIELD_NAME = r"(?!int$|str$)[a-z_]+"
# The HTTP status of each kind of error. The first kind that fits counts.
_STATUSES: dict[type[Exception], int] = {
    InvalidRecordError: 422,
    BadRequestError: 422,
    ForbiddenError: 403,
    RefusedError: 409,
    ClientDisconnect: 400,
    LitsiftError: 503,
    TaskError: 503,
    OSError: 503,
}


def serve(
    directory: Path,
    task: str | Task | None,
    address: tuple[str, int],
    token: str | None,
    on_ready: Callable[[str], None],
    *,
    open_browser: bool = False,
) -> None:
    """Serve until SIGTERM or Ctrl-C. A new folder starts as an empty collection."""
    host = address[0]
    if token is not None:
        check_token(token)
    if task is None and not (directory / FILE_NAME).is_file():
        task = BLANK_TASK
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise LitsiftError(
            f"cannot listen on {host} port {address[1]}: {error.strerror}; "
            "choose another with --port"
        ) from None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with listener, contextlib.ExitStack() as stack, contextlib.suppress(KeyboardInterrupt):
        with Collection(directory, task) as collection:
            if task is not None:
                collection.add()
            # Without a Python LF of the task, the earlier groups stay until the next `run`.
            with contextlib.suppress(LitsiftError):
                collection.regroup()
        review = stack.enter_context(contextlib.closing(Review(directory.resolve())))
        review.start()
        access = Access(directory, secret := token or own_token(directory))
        config = uvicorn.Config(
            SecurityMiddleware(_application(review, access), access),
            log_level="warning",
            lifespan="off",
            ws="none",
            h11_max_incomplete_event_size=_MAX_HEAD_BYTES,
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        shown = f"[{host}]" if ":" in host else host
        page = f"http://{shown}:{listener.getsockname()[1]}/"
        link = f"{page}#token={quote(secret, safe='')}"
        on_ready(page if token else link)
        if open_browser:
            _open_in_browser(directory.resolve() / _LINK_FILE, link)
        uvicorn.Server(config).run([listener])


def _open_in_browser(path: Path, link: str) -> None:
    """Other accounts can read a browser's arguments, so the link goes in a private file."""
    write_private(path, f'<meta http-equiv="refresh" content="0; url={html.escape(link)}">')
    threading.Thread(target=webbrowser.open, args=(path.as_uri(),), daemon=True).start()


def _application(review: Review, access: Access) -> FastAPI:
    app = FastAPI(
        title="litsift",
        version=version("litsift"),
        summary="Classify articles, record decisions, and hand out the next ones to review.",
        # The usual viewers load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.review, app.state.access = review, access
    # `SecurityMiddleware` checks the token. This only puts it in the OpenAPI description.
    for routes in (router, workflow_api.router):
        app.include_router(routes, dependencies=[Depends(HTTPBearer(auto_error=False))])
    # Windows may have it registered as plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    for kind in (*_STATUSES, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app


async def _explain(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        # Of the alternatives that a body may be, the one that got furthest says most.
        worst = max(error.errors(), key=lambda one: (len(one["loc"]), "_type" not in one["type"]))
        place = [part for part in worst["loc"] if re.fullmatch(_FIELD_NAME, str(part))]
        record = [f"record {part + 1}, " for part in worst["loc"][1:] if isinstance(part, int)]
        record *= worst["type"] != "json_invalid"
        status, reason = 422, f"{''.join(record[:1])}{place[-1]}: {worst['msg']}"
    else:
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        reason = str(error)
    return JSONResponse({"detail": encodable(reason)}, status)
