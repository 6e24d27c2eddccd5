"""The command that feeds a collection or a prefix from PubMed."""

import os
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from litsift.cli.options import EXIT_REJECTED, TASK_HELP
from litsift.defaults import DEFAULT_DIRECTORY
from litsift.wording import counted

if TYPE_CHECKING:
    from litsift.api.sources import NamedSource
    from litsift.pubmed import Feeder, Outcome


def pubmed(
    query: Annotated[str | None, typer.Argument(help="A search, as typed into PubMed.")] = None,
    pmids: Annotated[
        Path | None, typer.Option(help="Instead of a search, fill in the PMIDs of this file.")
    ] = None,
    task: Annotated[str | None, typer.Option(help=f"{TASK_HELP} Needed the first time.")] = None,
    directory: Annotated[Path | None, typer.Option("--dir", help="A collection's folder.")] = None,
    prefix: Annotated[str | None, typer.Option(help="Publish to this prefix on Kafka.")] = None,
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d", "%Y/%m/%d", "%Y"], help="Leave out earlier arrivals."),
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Keep polling until stopped.")] = False,
    every: Annotated[float, typer.Option(min=0.01, help="Minutes between polls.")] = 360,
    entities: Annotated[bool, typer.Option(help="Add PubTator3's entities.")] = True,
    cursor: Annotated[Path | None, typer.Option(help="Where to keep the search's place.")] = None,
    accept_rewritten: Annotated[
        bool, typer.Option("--accept-rewritten", help="Go on though PubMed drops a term.")
    ] = False,
    email: Annotated[str | None, typer.Option(help="For NCBI to reach you; or NCBI_EMAIL.")] = None,
) -> None:
    """Fetch the new and revised hits of a PubMed search.

    If you have an API key from NCBI, put it in NCBI_API_KEY.
    """
    if (query is None) == (pmids is None) or (pmids and (follow or since)):
        raise typer.BadParameter("give a query, or --pmids FILE without --follow and --since")
    if prefix and (directory or task):
        raise typer.BadParameter("give --prefix, or --dir and --task, not both")
    from stamina.instrumentation import set_on_retry_hooks

    from litsift.cli.display import say
    from litsift.pubmed import Feeder, Ncbi, NcbiError

    set_on_retry_hooks([lambda retry: say(f"Trying again: {retry.caused_by}", "yellow")])
    target = _Target(directory or DEFAULT_DIRECTORY, task, prefix)
    listed = target.pmids_in(pmids) if pmids else []
    target.check()
    with Ncbi(email=email) as ncbi:
        feed = partial(_feed, partial(Feeder, ncbi, target.store, entities=entities))
        if pmids:
            feed(lambda feeder: feeder.fill(listed, f"PubMed, for {pmids.name}"))
        while query is not None:
            file, first_day = cursor or target.cursor_file(query), since and since.date()
            try:
                poll = partial(Feeder.poll, query=query, cursor_file=file, since=first_day)
                feed(partial(poll, accept_rewritten=accept_rewritten))
                # A term that PubMed drops later has not been accepted.
                accept_rewritten = False
            except NcbiError as error:
                # A wrong key will be wrong at the next poll too.
                if not follow or error.status == HTTPStatus.BAD_REQUEST:
                    raise
                say(f"{error}. The next poll goes on from the same place.", "yellow")
            if not follow:
                break
            time.sleep(60 * every)
    if target.rejected:
        raise typer.Exit(EXIT_REJECTED)


def _feed(make_feeder: Callable[..., Feeder], work: Callable[[Feeder], Outcome]) -> None:
    from litsift.cli.display import bar, say

    with bar("Fetching") as on_progress:
        outcome = work(make_feeder(on_progress=on_progress))
    if outcome.translation:
        say(f"PubMed searched for: {outcome.translation}", "dim")
    details = {
        "had not changed": outcome.repeats,
        "could not be fetched": outcome.unfetched,
        "have no entities yet": outcome.without_entities,
    }
    rest = "".join(f"; {count:,} {what}" for what, count in details.items() if count)
    say(f"PubMed gave {counted(outcome.sent, 'new or revised article')}{rest}.")


class _Target:
    """A collection, or a prefix on Kafka."""

    def __init__(self, directory: Path, task: str | None, prefix: str | None) -> None:
        self._directory, self._task, self._prefix = directory, task, prefix
        self.rejected = 0

    def check(self) -> None:
        """Fail before any request if articles could not be stored."""
        from litsift import Collection, publish

        if self._prefix:
            publish(prefix=self._prefix)
        else:
            with Collection(self._directory, self._task) as collection:
                collection.add()

    def store(self, source: NamedSource) -> None:
        """Store articles, and tell what came of it."""
        from litsift import Collection, publish
        from litsift.cli import collection_display, display

        if self._prefix:
            sent = publish(source, prefix=self._prefix)
            self.rejected += sent.rejected
            if sent.rejected:
                kept_in = f"{self._prefix}.dead-letters"
                display.show_rejections(sent.rejected, sent.rejections, kept_in)
            return
        with Collection(self._directory, self._task) as collection:
            summary = collection.add(source, strict=False)
            self.rejected += summary.rejected
            collection_display.show_summary(summary, collection)

    def pmids_in(self, file: Path) -> list[str]:
        """Return the PMIDs of a list, or of any other supported file."""
        from litsift.api.sources import read_sources
        from litsift.cli.display import say
        from litsift.formats.values import pmid_in
        from streams.errors import LitsiftError

        found: list[str] = []
        for _, copies, rejections in read_sources([file]):
            ids = (copy.article.id for copy in copies if not copy.deleted)
            found += [one for one in ids if one.isdigit() and pmid_in(one) == one]
            self.rejected += len(rejections)
            for rejection in rejections:
                say(f"{rejection.place}: {rejection.reason}")
        if not found:
            raise LitsiftError(f"{file} has no PMIDs")
        return found

    def cursor_file(self, query: str) -> Path:
        """Return a query's own file: in the collection, or for Kafka in the user's state folder."""
        import platformdirs
        import xxhash

        folder, identity = self._directory, query
        if self._prefix:
            folder = platformdirs.user_state_path("litsift")
            identity = f"{os.environ.get('LITSIFT_KAFKA', '')} {self._prefix} {query}"
        return folder / f"pubmed-{xxhash.xxh3_64_hexdigest(os.fsencode(identity))}.json"


COMMANDS = (pubmed,)
