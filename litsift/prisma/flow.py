"""Counts the boxes of the flow from the log, and knows the articles in each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from labelmodel.stopping import DEFAULT_CONFIDENCE, DEFAULT_RECALL
from litsift.api.imports import Brought, Provenance
from litsift.api.stopping import stopping_of
from litsift.prisma.sources import OTHER_METHODS, kind_of
from litsift.wording import counted
from litsift.workflow.outcomes import ASSESSED, SOUGHT, Outcome, Outcomes, Step
from litsift.workflow.rounds import Rounds
from litsift.workflow.studies import Studies
from streams.errors import BadRequestError
from streams.records.imports import Import
from streams.records.label import FULL_TEXT, STAGES
from streams.records.opinions import identity
from streams.steps.score import Record
from streams.storage.sqlite.archive import Archive

AUTOMATION, AWAITING_SCREENING = "excluded_by_automation", "awaiting_screening"
_UNREAD = Outcome(Step.UNREAD)
# The boxes that count articles, in the order of the flow.
_ARTICLE_BOXES = (
    *("carried_over", AUTOMATION, Step.EXCLUDED_IN_BULK, AWAITING_SCREENING, "screened"),
    *(Step.EXCLUDED, "sought", Step.NOT_RETRIEVED, Step.AWAITING_ASSESSMENT, "assessed"),
)
_PASSED_THROUGH = {
    "screened": (Step.EXCLUDED, *SOUGHT),
    "sought": SOUGHT,
    "assessed": ASSESSED,
}
DATABASES, OTHER = "databases", "other_methods"


class Flow:
    """The present round's flow. With `closing`, all that no one has read is set aside.

    A box is named by its key in `counts`, and a line of it by `key:source` or `key:reason`.
    """

    def __init__(self, archive: Archive, *, closing: bool = False) -> None:
        self._archive, self._closing = archive, closing
        self.rounds, self.outcomes = Rounds.of(archive), Outcomes(archive)
        self.provenance, self.studies = Provenance(archive), Studies(archive)
        self.included = set(self.outcomes.at(Step.INCLUDED))
        last = self.rounds.closed[-1] if self.rounds.closed else None
        self._previous = set(archive.article_ids(last.included if last else ()))
        self._previous_flow = last.flow if last else {}
        self.records, earlier = self._records_of_round()
        self._new = self.records.keys() - earlier
        self.articles = self._new | self._carried_over(earlier)
        self._boxes = self._sorted_into_boxes()

    @cached_property
    def test(self) -> Record:
        """The stopping test as it stands."""
        return stopping_of(self._archive, DEFAULT_RECALL, DEFAULT_CONFIDENCE)

    def counts(self) -> Record:
        """Return what `litsift prisma --json` prints."""
        counts = {"round": self.rounds.number, **self._column(None)}
        studies, new = self.studies, self._boxes[Step.INCLUDED]
        kept = self._previous & self.included
        counts["included_studies"] = len(studies.names(new) - studies.names(kept))
        if self._previous_flow:
            counts |= {
                "previous_reports": self._previous_flow["total_reports"],
                "previous_studies": self._previous_flow["total_studies"],
                "no_longer_included": self._previous_flow["total_reports"] - len(kept),
            }
        counts["total_reports"] = len(self.included)
        counts["total_studies"] = len(studies.names(self.included))
        if self._other_sources:
            counts |= {column: self._column(column) for column in (DATABASES, OTHER)}
        return counts | {"notes": list(self._notes())}

    def members(self, box: str) -> set[str]:
        """Return the articles in a box. `databases/` or `other_methods/` before it is a column."""
        column, _, rest = box.partition("/")
        if column in (DATABASES, OTHER):
            return self.members(rest) & self._articles_of(column)
        key, _, line = box.partition(":")
        if key in ("identified", "kind") and line:
            named = {one for one in self.sources() if line in (one, kind_of(one).name)}
            records = self.records.items()
            return {own for own, found in records if any(one.source in named for one in found)}
        if key == Step.EXCLUDED_REPORT and line:
            reasons = {one: identity(self.outcomes.now[one].reason) for one in self._boxes[key]}
            return {one for one, reason in reasons.items() if reason == identity(line)}
        if (key := key.replace("_studies", "_reports")) not in self._boxes:
            raise BadRequestError(f"the flow has no box {box[:100]}, only {', '.join(self._boxes)}")
        return self._boxes[key]

    def retracted(self) -> list[str]:
        """Return the retracted reports that are included, or are still to be assessed."""
        ids = self.outcomes.at(Step.INCLUDED, Step.AWAITING_ASSESSMENT)
        states = self._archive.states(ids, self._archive.required_task_version())
        return states.take(states.retracted.nonzero()[0]).ids

    def _records_of_round(self) -> tuple[dict[str, list[Brought]], set[str]]:
        """Return each article's records of this round, and the articles with earlier ones."""
        began, imports = self.rounds.began, self.provenance.imports
        files = {key: one.time >= began for key, one in imports.items() if not one.is_stream}
        recent = self._archive.imported_since(began) if began else None
        records, earlier = defaultdict(list), set()
        for article_id, record_id, brought in self.provenance.all_records():
            if recent is None or files.get(brought.key, record_id in recent):
                records[article_id].append(brought)
            else:
                earlier.add(article_id)
        return dict(records), earlier

    def _carried_over(self, earlier: set[str]) -> set[str]:
        """Return earlier rounds' articles that were left open, or have been decided otherwise."""
        if not (began := self.rounds.began):
            return set()
        still_open = self.outcomes.at(Step.IN_CONFLICT, Step.AWAITING_ASSESSMENT, Step.INCLUDED)
        changed = (
            key
            for key, now in self.outcomes.now.items()
            if now.step != self.outcomes.of(key, before=began).step
        )
        return earlier & {*still_open, *changed, *self._archive.arrivals(began)} - self._previous

    def _sorted_into_boxes(self) -> dict[str, set[str]]:
        at: dict[Step, set[str]] = {step: set() for step in Step}
        for key in self.articles:
            at[self.outcomes.now.get(key, _UNREAD).step].add(key)
        waiting = self._still_to_read(unread := at.pop(Step.UNREAD))
        repeated = (
            key
            for key, own in self.records.items()
            if key not in self._new or len(own) > 1 or own[0].records > 1
        )
        return {
            "identified": set(self.records),
            "duplicates": set(repeated),
            "carried_over": self.articles - self._new,
            AUTOMATION: unread - waiting,
            AWAITING_SCREENING: waiting | at[Step.IN_CONFLICT],
            **{key: set().union(*map(at.__getitem__, own)) for key, own in _PASSED_THROUGH.items()},
            **{step.value: ids for step, ids in at.items()},
            "previous_reports": self._previous,
            "no_longer_included": self._previous - self.included,
            "total_reports": self.included,
        }

    def _still_to_read(self, unread: set[str]) -> set[str]:
        if self.rounds.stop:
            unread = unread & self._archive.arrivals(self.rounds.stop.time).keys()
        return set() if self._closing or not unread or self.test["may_stop"] else unread

    @cached_property
    def _other_sources(self) -> set[str]:
        return {one for one in self.sources() if kind_of(one) in OTHER_METHODS}

    def sources(self) -> list[str]:
        """Return this round's sources in the order of their imports, even those without records."""
        used = (source for _, source in self._brought)
        return list(dict.fromkeys((*(one.source_name for one in self.imports()), *used)))

    def imports(self) -> list[Import]:
        """Return this round's imports, and earlier streams that have brought records in it."""
        used = {key for key, _ in self._brought}
        return [
            one
            for one in self.provenance.imports.values()
            if not one.undone and (one.time >= self.rounds.began or one.key in used)
        ]

    @cached_property
    def _brought(self) -> Counter[tuple[str, str]]:
        """The number of this round's records from each import and source."""
        counts = Counter[tuple[str, str]]()
        for own in self.records.values():
            for key, source, records in own:
                counts[key, source] += records
        return counts

    def _articles_of(self, column: str) -> set[str]:
        """An article counts under the other methods only if no database has it."""
        others = {
            key
            for key in self.records
            if all(one.source in self._other_sources for one in self.records[key])
        }
        return others if column == OTHER else (self.articles | self.records.keys()) - others

    def _column(self, column: str | None) -> Record:
        """Count the flow of one column's articles, or of all."""
        boxes: Mapping[str, set[str]] = self._boxes
        sources, new = self.sources(), self._new
        if column:
            own = self._articles_of(column)
            boxes, new = {key: ids & own for key, ids in boxes.items()}, new & own
            sources = [one for one in sources if (one in self._other_sources) == (column == OTHER)]
        records = Counter[str]()
        for (_, source), count in self._brought.items():
            records[source] += count
        identified = {source: records[source] for source in sources}
        return {
            "identified": identified,
            "duplicates": sum(identified.values()) - len(new),
            **{str(key): len(boxes[key]) for key in _ARTICLE_BOXES},
            "excluded_reports": self._reasons(boxes[Step.EXCLUDED_REPORT]),
            "included_reports": len(boxes[Step.INCLUDED]),
        }

    def _reasons(self, ids: Iterable[str]) -> dict[str, int]:
        """Count each reason, however it is spelt: the review's own in their order, then others."""
        given = sorted(self.outcomes.now[one].reason for one in ids)
        counts = Counter(map(identity, given))
        spellings = {identity(one): one for one in reversed(given)}
        order = [*map(identity, self.outcomes.settings.reasons), *dict(counts.most_common())]
        return {spellings[key]: counts[key] for key in order if key in spellings}

    def _notes(self) -> Iterator[str]:
        """Yield what keeps the flow from being final."""
        boxes, outcomes = self._boxes, self.outcomes
        conflicts = len(boxes[Step.IN_CONFLICT])
        seconds = sum(
            bool(standing.only_reviewer) and key in self.articles
            for stage in STAGES
            if outcomes.settings.is_double(stage)
            for key, standing in outcomes.standings(stage)
        )
        overruled = sum(
            standing.decision == 1 and key in boxes[Step.EXCLUDED]
            for key, standing in outcomes.standings(FULL_TEXT)
        )
        unreadable = sum(one.rejected for one in self.imports())
        for count, noun, note in (
            (
                len(boxes[AWAITING_SCREENING]) - conflicts,
                "record",
                "Not read yet: {}. If you stop screening, they count as excluded by automation.",
            ),
            (conflicts, "conflict", "Not settled yet: {} over a title and abstract."),
            (seconds, "decision", "Without a second opinion so far: {}."),
            (len(boxes[Step.AWAITING_ASSESSMENT]), "report", "Not assessed in full yet: {}."),
            (overruled, "report", "Included in full, but counted as excluded by the abstract: {}."),
            (len(self.retracted()), "report", "Retracted, and not excluded: {}."),
            (unreadable, "row", "Unreadable in an imported file, and not counted: {}."),
        ):
            if count:
                yield note.format(counted(count, noun))
