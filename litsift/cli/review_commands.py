"""The command that serves the review page."""

import sys
from typing import Annotated

import typer

from litsift.cli.options import TASK_HELP, Directory
from litsift.defaults import DEFAULT_DIRECTORY


def review(
    directory: Directory = DEFAULT_DIRECTORY,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port; 0 takes a free one.")
    ] = 8765,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(envvar="LITSIFT_TOKEN", help="The page's password; by default, one is made."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page, if this is a terminal.")] = True,
    task: Annotated[
        str | None, typer.Option(help=f"{TASK_HELP} Without one, the page asks.")
    ] = None,
) -> None:
    """Open the review page in your browser.

    A new folder starts a new review. The page and its JSON API run until you press Ctrl-C.
    """
    from litsift.cli.display import say
    from litsift.review.server import serve

    serve(
        directory,
        task,
        (host, port),
        token,
        lambda url: say(f"Review at {url}", "bold"),
        open_browser=browser and sys.stderr.isatty(),
    )


COMMANDS = (review,)
