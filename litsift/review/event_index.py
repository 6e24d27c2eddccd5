"""What a review's events amount to, worked out when first asked for."""

from functools import cached_property

from litsift.workflow.full_texts import attachments
from litsift.workflow.rounds import Rounds
from litsift.workflow.settings import ReviewSettings
from litsift.workflow.studies import Studies
from litsift.workflow.tags import Tags
from streams.records.events import Attachment, BulkDecision, Tagging
from streams.storage.sqlite.archive import Archive


class EventIndex:
    """Holds until the log gains an event, or articles are grouped otherwise."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    @cached_property
    def settings(self) -> ReviewSettings:
        """The review's settings."""
        return ReviewSettings.of(self._archive)

    @cached_property
    def rounds(self) -> Rounds:
        """The closed rounds, and any stop."""
        return Rounds.of(self._archive)

    @cached_property
    def tags(self) -> Tags:
        """Each tag's articles."""
        return Tags(self._archive)

    @cached_property
    def studies(self) -> Studies:
        """The linked reports."""
        return Studies(self._archive)

    @cached_property
    def attachments(self) -> dict[str, Attachment]:
        """Each article's PDF."""
        return attachments(self._archive)

    @cached_property
    def bulk_actions(self) -> list[Tagging | BulkDecision]:
        """The actions on a list or on several articles that are not undone, oldest first."""
        log: list[Tagging | BulkDecision] = self._archive.events(Tagging, BulkDecision)
        return [
            one for one in log if isinstance(one, BulkDecision) or one.in_bulk or len(one.ids) > 1
        ]
