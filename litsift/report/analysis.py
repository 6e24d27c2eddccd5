"""Runs every analysis over one moment of a collection."""

import os
from contextlib import closing
from datetime import date, datetime

from lfs import TaskError
from lfs.queries.mesh_tree import MeshTree, load_tree
from lfs.tasks.spec import LFSpec
from litsift.api.imports import Provenance
from litsift.evaluation.held_out import evaluate
from litsift.report.agreement import agreement_section
from litsift.report.batches import batches, relevant_and_sampled
from litsift.report.criteria import Criteria
from litsift.report.enriched import enriched_section
from litsift.report.flow import Flow
from litsift.report.given_topics import GivenTopics
from litsift.report.growth import Growth
from litsift.report.naming import Naming, naming_lf
from litsift.report.parts import Report, Section
from litsift.report.quality import quality_section
from litsift.report.tallies import Tallies
from litsift.report.topics import SAMPLE_ARTICLES, Topics
from streams.errors import LitsiftError
from streams.runners.helper import Helper, is_worth_a_helper
from streams.storage.sqlite.archive import Archive


def analyse(
    archive: Archive,
    since: str | date | None,
    mesh_tree: str | os.PathLike[str] | int | None,
    names: str | None,
) -> Report:
    """Return the report's parts. `names` is the LF whose matches are the concept's names."""
    try:
        tree = load_tree(mesh_tree) if mesh_tree else None
    except TaskError as error:
        raise LitsiftError(str(error)) from None
    folder = archive.path.parent
    with (
        closing(Helper(folder)) as helper,
        closing(Archive(folder, create=False)) as outside,
        archive.reading(),
    ):
        # The helper sees the same moment only if no one has written since before this reading.
        changes = outside.changes_by_others()
        scorer = archive.scorer()
        task = scorer.task_version.spec
        lf = naming_lf(task, names)
        # Without a log, a waiting writer would keep the helper out.
        is_shared = archive.has_log and is_worth_a_helper(scorer.articles)
        job = helper.submit(_text_sections_apart, lf) if is_shared else None
        flow, growth, quality, enriched, *last = _count_sections(archive, since, tree)
        delivered = job and job.result()
        if not delivered or outside.changes_by_others() != changes:
            delivered = _text_sections(archive, lf)
    naming, topics = delivered
    sections = [flow, growth, quality, naming, enriched, topics, *last]
    made = datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z")
    return Report(task.name, task.description, scorer.model, made, sections)


def _count_sections(
    archive: Archive, since: str | date | None, tree: MeshTree | None
) -> list[Section]:
    """Return the sections that count articles and decisions."""
    scorer = archive.scorer()
    flow = Flow(Provenance(archive), provisional=scorer.provisional)
    growth, tallies, given = Growth(since, archive.import_times()), Tallies(), GivenTopics()
    criteria = Criteria(scorer.task_version.criteria)
    for batch in batches(archive, scorer):
        for reader in (flow, growth, tallies, given, criteria):
            reader.read(batch)
    return [
        *(flow.section(), growth.section(), quality_section(evaluate(archive, with_scores=True))),
        enriched_section(tallies, tree),
        *(given.section(tallies.of("topics")), criteria.section()),
        agreement_section(archive, scorer.task_version),
    ]


def _text_sections(archive: Archive, lf: LFSpec | None) -> list[Section]:
    """Return the sections that read the relevant articles' texts. They take about as long."""
    naming, topics = Naming(lf), Topics()
    for batch in relevant_and_sampled(archive, archive.scorer(), SAMPLE_ARTICLES):
        naming.read(batch)
        topics.read(batch)
    return [naming.section(), topics.section()]


def _text_sections_apart(archive: Archive, lf: LFSpec | None) -> list[Section]:
    with archive.reading():
        return _text_sections(archive, lf)
