"""Hands articles out to reviewers, and turns what they do into labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from lfs.hashing import Draw, id_hashes, uniform
from litsift.api.results import Results
from litsift.defaults import Strategy
from litsift.review import consensus, schemas
from litsift.review.card import card_of, opinion_of
from litsift.review.collection_view import CollectionView, View
from litsift.review.consensus import identity
from litsift.review.ranking import Mask
from litsift.review.session_store import HandOut, Step
from streams.errors import LitsiftError
from streams.records.label import NO_DECISION, Label

# The share of hand-outs that come from the audit sample, while it has undecided articles.
_AUDIT_SHARE = 0.125


class RefusedError(LitsiftError):
    """A request that cannot be met as things stand."""


class Plan(NamedTuple):
    """The labels to write, each with its group's head, and each reviewer's step to remember."""

    labels: list[tuple[str, Label]]
    steps: list[tuple[str, Step]]


class Assignments(CollectionView):
    """Every method is quick, since all reviewers wait for the one thread that it lives in."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self._results = Results(self.archive)

    def next(self, turn: schemas.Turn) -> schemas.Next:
        """Hand out an article. A reviewer keeps theirs until they decide or skip it."""
        with self._session(turn.reviewer) as reviewer:
            self._check_named(reviewer)
            view, held = self.view(reviewer), self.sessions.hand_outs()
            own, card = held.pop(reviewer, None), None
            wanted = view.to_decide & ~view.skipped
            free = wanted & ~self._taken(view, held)
            with_others = int(wanted.sum() - free.sum())
            kept = own.id if own and own.strategy == turn.strategy else None
            while card is None and (row := self._choose(view, free, turn, kept)) is not None:
                # An article may have been deleted since the ranking was made.
                card, free[row] = self._card(view.ranking.ids[row], reviewer), False
            self.sessions.hand_out(reviewer, HandOut(card.id, turn.strategy) if card else None)
        return schemas.Next(
            article=card,
            skipped=int(view.skipped.sum()),
            with_others=with_others,
        )

    def article(self, asked: schemas.OneArticle) -> schemas.Card | None:
        """Return one article, if the collection counts it."""
        with self._session(asked.reviewer) as reviewer:
            return self._card(asked.id, reviewer)

    def skip(self, skip: schemas.Skip) -> None:
        """Put an article aside for one reviewer. Others may still get it."""
        with self._session(skip.reviewer) as reviewer:
            self.sessions.skip(reviewer, skip.id, skip.note)
            self.sessions.push(reviewer, Step(skip.id))
            self.sessions.hand_out(reviewer, None)

    def unskip(self, name: str) -> None:
        """Bring back all that a reviewer has skipped."""
        with self._session(name) as reviewer:
            self.sessions.unskip(reviewer)

    def release(self, name: str) -> None:
        """Let others have a reviewer's article."""
        with self._session(name) as reviewer:
            self.sessions.hand_out(reviewer, None)

    def configure(self, settings: schemas.Settings) -> None:
        """Change what holds for the whole team."""
        with self._session():
            self.sessions.double_screening = settings.double_screening

    def plan(self, decisions: Sequence[tuple[str, Label]]) -> Plan:
        """Work out what reviewers' labels add to the log. `carried_out` or `failed` must follow."""
        plan = Plan([], [])
        with self.archive.reading():
            heads = self.archive.groups(label.id for _, label in decisions)
        with self._session():
            self._check_named(*(name for name, _ in decisions))
            for name, label in decisions:
                start = len(self.label_index.log(head := heads.get(label.id, label.id)))
                if added := self._expect(head, [label]):
                    plan.labels.extend(added)
                    step = Step(head, start, start + len(added), label.reviewer)
                    plan.steps.append((identity(name), step))
        return plan

    def plan_undo(self, turn: schemas.Turn) -> Plan:
        """The same for taking back a reviewer's last step, which is the plan's first."""
        with self._session(turn.reviewer) as reviewer:
            if (step := self.sessions.last_step(reviewer)) is None:
                raise RefusedError("there is nothing to undo")
            self.sessions.unskip(reviewer, step.id)
            self.sessions.hand_out(reviewer, HandOut(step.id, turn.strategy))
            log, added = self.label_index.log(step.id), []
            if step.stop and log:
                entries, undone = range(step.start, step.stop), self.sessions.undone(step.id)
                added = self._expect(step.id, consensus.undoing(log, entries, undone, step.speaker))
        own = Step(step.id, len(log), len(log) + len(added))
        return Plan(added, [(reviewer, step), (reviewer, own)])

    def carried_out(self, plan: Plan) -> list[str]:
        """Note that a plan's labels are written. Returns their ids that have no article yet."""
        with self._session():
            for reviewer, step in plan.steps:
                self.sessions.push(reviewer, step)
        with self.archive.reading():
            known = self.archive.versions(ids := dict(plan.labels))
        return [article_id for article_id in ids if article_id not in known]

    def undone(self, plan: Plan) -> schemas.Card | None:
        """Note that an undo's labels are written, and return its article."""
        reviewer, step = plan.steps[0]
        with self._session():
            self.sessions.pop(reviewer, (one for _, one in plan.steps))
            return self._card(step.id, reviewer)

    def failed(self, plan: Plan) -> None:
        """Note that a plan's labels could not be written."""
        for article_id, _ in plan.labels:
            self.label_index.give_up(article_id)
        self.overlay(dict(plan.labels))

    def viewed_by(self, name: str) -> View:
        """Return what a reviewer may know of each article."""
        with self._session(name) as reviewer:
            return self.view(reviewer)

    def visit(self, visit: schemas.Visit) -> schemas.Overview:
        """Note that a reviewer is here, and tell them how things stand."""
        with self._session(visit.reviewer) as reviewer:
            last_seen, spec, label_index = (
                self.sessions.visit(reviewer),
                self.task_version.spec,
                self.label_index,
            )
            double, included = self.sessions.double_screening, self.decisions == 1
            return schemas.Overview(
                task=schemas.Task(
                    name=spec.name,
                    description=spec.description,
                    guidelines=spec.guidelines,
                    criteria={name: one.description for name, one in spec.criteria.items()},
                ),
                version=f"{self.rankings}.{label_index.position}.{double:d}",
                model=self.ranking.model,
                learning=not self.ranking.learned
                or self.ranking.log_position < label_index.position,
                articles=len(self.decisions),
                decided=int((self.decisions != NO_DECISION).sum()),
                included=int(included.sum()),
                left=int(self.view(reviewer).to_decide.sum()),
                retracted=int((self.ranking.retracted & included).sum()),
                conflicts=len(label_index.conflicts) * double,
                double_screening=double,
                can_undo=self.sessions.last_step(reviewer) is not None,
                since=visit.since or datetime.fromtimestamp(int(last_seen), UTC),
                unlogged=len(label_index.on_their_way),
            )

    def team(self) -> schemas.Team:
        """Return who has decided how much, how well they agree, and where they do not."""
        with self._session():
            label_index, double = self.label_index, self.sessions.double_screening
        ids = list(label_index.conflicts)[: schemas.MAX_ROWS * double]
        with self.archive.reading():
            stored = self.archive.articles(ids)
        conflicts = [
            schemas.Conflict(id=key, title=stored[key].article.title, opinions=self._opinions(key))
            for key in ids
            if key in stored
        ]
        return schemas.Team(
            reviewers=label_index.tallies(),
            agreements=label_index.agreements(),
            conflicts=conflicts,
        )

    @contextmanager
    def _session(self, name: str = "") -> Iterator[str]:
        self.catch_up()
        with self.sessions.writing():
            yield identity(name)

    def _check_named(self, *names: str) -> None:
        if self.sessions.double_screening and not all(map(identity, names)):
            raise RefusedError("double screening is on, so a reviewer needs a name")

    def _taken(self, view: View, held: dict[str, HandOut]) -> Mask:
        """Mark the articles that enough other reviewers have before them."""
        holders = Counter(one.id for one in held.values())
        once = self.ranking.having(holders)
        if not self.sessions.double_screening:
            return once
        return once & view.awaiting | self.ranking.having(holders - Counter(set(holders)))

    def _choose(self, view: View, free: Mask, turn: schemas.Turn, kept: str | None) -> int | None:
        ranking = view.ranking
        if kept and (row := ranking.row_of(kept)) is not None and free[row]:
            return row
        moment = f"{turn.reviewer} {len(self.label_index.standings)} {view.skipped.sum()}"
        audit_is_due = uniform(id_hashes([moment]), Draw.AUDIT)[0] < _AUDIT_SHARE
        # Second opinions come at random, or their order would tell what the first ones were.
        for among, strategy in (
            (free & view.awaiting, Strategy.RANDOM),
            (free & ranking.alerted("audit") & audit_is_due, Strategy.RANDOM),
            (free & ranking.to_read & (turn.strategy == Strategy.RELEVANT), turn.strategy),
            (free, turn.strategy),
        ):
            if among.any():
                order = ranking.orders[strategy]
                return int(order[among[order].argmax()])
        return None

    def _card(self, article_id: str, reviewer: str) -> schemas.Card | None:
        with self.archive.reading():
            stored = self.archive.articles([article_id]).get(article_id)
            state = self.archive.states([article_id], self.task_version)
        if stored is None or not state.counted[0]:
            return None
        standing, row = self.label_index.standings.get(article_id), self.ranking.row_of(article_id)
        double, audited = (
            self.sessions.double_screening,
            row in self.ranking.alerts.get("audit", ()),
        )
        withheld: schemas.Withheld | None = None
        if double and standing and standing.only_reviewer not in (None, reviewer):
            withheld = "second_opinion"
        elif audited and (not standing or standing.said.decisions[0] == NO_DECISION):
            withheld = "audit"
        explanation = None if withheld else self._results.explain(article_id)
        card = card_of(stored.article, explanation, self.task_version)
        card.withheld, card.retracted = withheld, bool(state.retracted[0])
        card.own_note = self.sessions.note(reviewer, article_id)
        if standing and withheld != "second_opinion":
            card.decision = opinion_of(standing.said, self.label_index.criteria)
            card.opinions = self._opinions(article_id)
            card.in_conflict = double and standing.in_conflict
        said = (entry.label for entry in reversed(self.label_index.log(article_id)))
        own = (one for one in said if identity(one.reviewer) == reviewer)
        # What was typed comes back after an undo.
        if last := next((one for one in own if one.label != NO_DECISION), None):
            card.own_labels, card.own_note = last.labels, last.note
        return card

    def _opinions(self, article_id: str) -> list[schemas.Opinion]:
        opinions = self.label_index.standings[article_id].opinions.values()
        return [opinion_of(one, self.label_index.criteria) for one in opinions]

    def _expect(self, article_id: str, labels: list[Label]) -> list[tuple[str, Label]]:
        label_index, double = self.label_index, self.sessions.double_screening
        added = consensus.to_append(
            label_index.log(article_id), labels, label_index.criteria, double=double
        )
        for label in added:
            label_index.expect(article_id, label)
        self.overlay([article_id])
        return [(article_id, label) for label in added]
