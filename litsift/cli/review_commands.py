"""The command that serves the review page."""

import sys
from typing import Annotated

import typer

from litsift.cli.options import TASK_HELP, Directory
from litsift.defaults import DEFAULT_DIRECTORY


def review(
    directory: Directory = DEFAULT_DIRECTORY,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8765,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(
            envvar="LITSIFT_TOKEN", help="The lead's secret; by default one in the folder."
        ),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page, if this is a terminal.")] = True,
    task: Annotated[
        str | None, typer.Option(help=f"{TASK_HELP} Without one, the page asks.")
    ] = None,
) -> None:
    """Serve the review page and its JSON API, until Ctrl-C."""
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
