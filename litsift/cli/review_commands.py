"""The command that serves the review page."""

from typing import Annotated

import typer

from litsift.cli.options import TASK_HELP, Directory
from litsift.defaults import DEFAULT_DIRECTORY


def review(
    directory: Directory = DEFAULT_DIRECTORY,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8765,
    host: Annotated[
        str, typer.Option(help="Any address but a loopback one needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(envvar="LITSIFT_TOKEN", help="A secret that every reviewer must give."),
    ] = None,
    task: Annotated[str | None, typer.Option(help=f"{TASK_HELP} A new folder needs one.")] = None,
) -> None:
    """Serve the review page and its JSON API, until Ctrl-C."""
    from litsift.cli.display import say
    from litsift.review.server import serve

    serve(directory, task, (host, port), token, lambda url: say(f"Review at {url}", "bold"))


COMMANDS = (review,)
