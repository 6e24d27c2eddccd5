"""A review's settings, tags, studies, rounds and flow, whichever runner keeps the collection."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from litsift.api.duplicates import citation, index_view
from litsift.api.imports import Provenance
from litsift.api.results import Results
from litsift.api.round_status import round_status
from litsift.prisma.files import write_flow
from litsift.prisma.flow import Flow
from litsift.prisma.methods import methods_of
from litsift.workflow.event_log import log_event
from litsift.workflow.outcomes import Outcomes, Step
from litsift.workflow.rounds import Rounds, next_full_second
from litsift.workflow.settings import ReviewSettings, checked_reasons
from litsift.workflow.studies import Studies
from litsift.workflow.study_suggestions import suggested_pairs
from litsift.workflow.tags import Tags, checked_tag
from streams.errors import BadRequestError
from streams.records.events import RoundClosed, Settings, Stop, StudyLink, Tagging, Undo
from streams.steps.score import Record


class Workflow(Results):
    """Takes a collection from its abstracts to a published flow. An article is an id or a DOI."""

    def settings(self) -> ReviewSettings:
        """Return whether each stage is screened twice, the reasons, and the known articles."""
        with self._archive.reading():
            return ReviewSettings.of(self._archive)

    def configure(
        self,
        *,
        double_abstract: bool | None = None,
        double_full_text: bool | None = None,
        reasons: Iterable[str] | None = None,
    ) -> None:
        """Change the settings that are given. Decisions keep the reasons that they have."""
        listed = None if reasons is None else checked_reasons(reasons)
        log_event(self._archive, Settings(double_abstract, double_full_text, listed))

    def tags(self) -> dict[str, list[str]]:
        """Return each tag's articles."""
        with self._archive.reading():
            return {tag: sorted(ids) for tag, ids in Tags(self._archive).articles.items()}

    def tag(self, tag: str, *articles: str | int, remove: bool = False, reviewer: str = "") -> None:
        """Put a tag on some articles, or take it off."""
        event = Tagging(self._articles_named(articles), checked_tag(tag), remove, reviewer=reviewer)
        log_event(self._archive, event)

    def link(
        self,
        *articles: str | int,
        answer: Literal["link", "different", "unlink"] = "link",
        reviewer: str = "",
    ) -> None:
        """Say that articles report one study or "different" ones, or "unlink" them."""
        if len(ids := self._articles_named(articles)) < (1 if answer == "unlink" else 2):
            raise BadRequestError("name at least two different articles")
        log_event(self._archive, StudyLink(ids, answer, reviewer=reviewer))

    def studies(self) -> Record:
        """Return the `studies` that have several reports, and the `suggested` pairs."""
        index_view(archive := self._archive)
        with archive.reading():
            studies, provenance = Studies(archive), Provenance(archive)
            still_in = Outcomes(archive).at(Step.AWAITING_ASSESSMENT, Step.INCLUDED)
            stored = archive.articles([*still_in, *studies.linked()])
            pairs = suggested_pairs(
                archive, {key: stored[key].article for key in still_in}, studies
            )

        def reports(ids: Iterable[str]) -> list[Record]:
            return [citation(stored[key], provenance) for key in ids if key in stored]

        return {
            "studies": [
                {"id": name, "reports": reports(sorted(studies.reports(name)))}
                for name in sorted(studies.names(studies.linked()))
            ],
            "suggested": [
                {"reports": reports(pair), "grounds": why} for pair, why in pairs.items()
            ],
        }

    def prisma(self, *outputs: str | os.PathLike[str], round: int | None = None) -> Record:
        """Return the counts of the PRISMA 2020 flow, and write it to .svg, .png and .csv files.

        A closed `round` has the flow that it had when it was closed.
        """
        with self._archive.reading():
            closed = self._closed_round(round)
            counts = closed.flow if closed else Flow(self._archive).counts()
        for output in outputs:
            write_flow(counts, Path(output))
        return counts

    def methods(self, round: int | None = None) -> str:
        """Return a methods paragraph and a search appendix, filled from the log."""
        with self._archive.reading():
            if closed := self._closed_round(round):
                return closed.methods
            return methods_of(self._archive, flow := Flow(self._archive), flow.counts())

    def round_status(self) -> Record:
        """Return what is new in the present round, how much of it to read, and any retractions."""
        with self._archive.reading():
            return round_status(self._archive, Flow(self._archive))

    def stop_screening(self, *, reviewer: str = "") -> None:
        """Set aside the abstracts that no one has read. They count as excluded by automation."""
        log_event(self._archive, Stop(time=next_full_second(), reviewer=reviewer))

    def close_round(self, *, reviewer: str = "") -> Record:
        """End the round and return its flow. What is imported from now on is an update."""
        archive, now = self._archive, next_full_second()
        with archive.reading():
            flow = Flow(archive, closing=True)
            if not (flow.articles or flow.imports()):
                raise BadRequestError("this round has no records yet, so there is nothing to close")
            counts = flow.counts()
            parts = flow.test["may_stop"], counts, methods_of(archive, flow, counts)
        included = tuple(sorted(flow.included))
        log_event(archive, RoundClosed(*parts, included, time=now, reviewer=reviewer))
        return counts

    def reopen(self, *, reviewer: str = "") -> None:
        """Take back the stop of screening, or else the closing of the last round."""
        with self._archive.reading():
            rounds = Rounds.of(self._archive)
        if not (last := rounds.stop or next(reversed(rounds.closed), None)):
            raise BadRequestError("screening has not been stopped, and no round is closed")
        log_event(self._archive, Undo(last.key, reviewer=reviewer))

    def _closed_round(self, number: int | None) -> RoundClosed | None:
        rounds = Rounds.of(self._archive)
        if number is None or number == rounds.number:
            return None
        if not 1 <= number < rounds.number:
            raise BadRequestError(f"there is no round {number}; this is round {rounds.number}")
        return rounds.closed[number - 1]

    def _articles_named(self, names: Iterable[str | int]) -> tuple[str, ...]:
        ids = list(map(self._record_named, names))
        with self._archive.reading():
            return tuple(dict.fromkeys(self._archive.article_ids(ids)))
