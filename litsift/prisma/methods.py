"""A methods paragraph and a search appendix, which say only what the log holds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version

from lfs.models.embeddings import MODEL as EMBEDDING_MODEL
from lfs.models.neural import DEFAULT_NLI_MODEL
from lfs.tasks.spec import TaskSpec
from litsift.api.advice import p_value
from litsift.prisma.flow import Flow
from litsift.wording import counted, listed, percent
from litsift.workflow.agreement import agreed_on, cohens_kappa, paired_answers
from litsift.workflow.known import KNOWN_NOTE
from litsift.workflow.outcomes import is_bulk
from streams.records.events import BulkDecision
from streams.records.label import ABSTRACT, FULL_TEXT, NO_DECISION, Stage
from streams.records.opinions import first_answers, in_effect
from streams.records.pair import standing_pairs
from streams.steps.score import Record
from streams.storage.sqlite.archive import Archive


def methods_of(archive: Archive, flow: Flow, counts: Record) -> str:
    """Return the present round's methods and search appendix, as plain text."""
    paragraph = [
        *_searches(archive, flow, counts),
        *_abstracts(archive, flow, counts),
        *_stopping(flow, counts),
        *_full_texts(flow, counts),
    ]
    parts = ["Methods", " ".join(paragraph), "Search appendix", *_appendix(flow)]
    if bulk := [one for one in archive.events(BulkDecision) if one.time >= flow.rounds.began]:
        lines = (
            f"{counted(one.articles, 'record')}, {one.decision}: {one.conditions}" for one in bulk
        )
        parts += ["Decisions on filtered lists", "\n".join(lines)]
    return "\n\n".join(parts) + "\n"


def _searches(archive: Archive, flow: Flow, counts: Record) -> Iterator[str]:
    if flow.rounds.closed:
        yield f"This is update {len(flow.rounds.closed)} of the review."
    if not (identified := counts["identified"]):
        yield "No records have been imported."
        return
    dates: dict[str, set[str]] = {}
    for one in flow.imports():
        dates.setdefault(one.source_name, set()).update(filter(None, [one.searched]))
    sources = [
        f"{name} ({counted(n, 'record')}{f', searched {listed(days)}' if days else ''})"
        for name, n in identified.items()
        for days in [sorted(dates.get(name, ()))]
    ]
    yield f"We identified {counted(sum(identified.values()), 'record')} from {listed(sources)}."
    repeats = ", including records of articles from earlier rounds" * bool(flow.rounds.closed)
    duplicates = counted(counts["duplicates"], "duplicate")
    yield f"litsift {version('litsift')} removed {duplicates}{repeats}."
    pairs = sum(one.time >= flow.rounds.began for one in standing_pairs(archive.pair_log()))
    if pairs:
        yield f"Reviewers decided on {counted(pairs, 'pair')} of possible duplicates."
    if carried := counts["carried_over"]:
        yield f"We carried over {counted(carried, 'record')} from earlier rounds."


def _abstracts(archive: Archive, flow: Flow, counts: Record) -> Iterator[str]:
    if bulk := counts["excluded_in_bulk"]:
        yield f"We removed {counted(bulk, 'record')} with filters, without opening each."
    screened = flow.members("screened")
    yield from _stage(flow, ABSTRACT, screened, "screened {} by title and abstract", "record")
    logs = [log for key, log in flow.outcomes.logs[ABSTRACT].items() if key in screened]
    # Only the page and its API give a label a key.
    on_page = sum(
        any(one.label.key and not one.label.bulk for one in in_effect(log)) for log in logs
    )
    spec = archive.required_task_version().spec
    answered = archive.answering_models(name for name, lf in spec.lfs.items() if lf.ask)
    if on_page or answered or counts["excluded_by_automation"]:
        yield from _model(spec, archive.scorer().model, answered)
    if known := sum(any(one.label.note == KNOWN_NOTE for one in in_effect(log)) for log in logs):
        yield f"We passed {counted(known, 'record')} forward as known to be relevant."
    if on_page and (imported := len(logs) - on_page - known) > 0:
        yield f"The decisions on {counted(imported, 'record')} were made elsewhere and imported."


def _stage(flow: Flow, stage: Stage, ids: set[str], done: str, noun: str) -> Iterator[str]:
    """Say who decided some articles at a stage, and how well they agreed."""
    outcomes, names, by_number = flow.outcomes, dict[str, str](), Counter[int]()
    answers, settled, in_bulk = [], 0, 0
    for key, standing in outcomes.standings(stage):
        if key in ids and standing.decision != NO_DECISION:
            log = outcomes.logs[stage][key]
            names |= standing.names
            by_number[min(len(standing.opinions), 2)] += 1
            answers.append(first_answers(log, outcomes.criteria))
            settled += len({one.decisions[0] for one in standing.opinions.values()}) > 1
            in_bulk += is_bulk(log)
    if not (total := by_number.total()):
        return
    yield f"We {done.format(counted(total, noun))}."
    if names:
        people = listed([names[key] for key in sorted(names)])
        yield f"The {'reviewers were' if len(names) > 1 else 'reviewer was'} {people}."
        shares = {
            2: "by at least two reviewers",
            1: "by one reviewer",
            0: "without a reviewer's name",
        }
        parts = [f"{by_number[n]:,} {text}" for n, text in shares.items() if by_number[n]]
        yield f"The log has decisions on {listed(parts)}."
    if in_bulk:
        yield f"Of these, {in_bulk:,} were decided together from a filtered list."
    for (one, other), pairs in paired_answers(answers).items():
        agreed, kappa = agreed_on(pairs), cohens_kappa(pairs)
        beyond_chance = "" if kappa is None else f"; Cohen's kappa {kappa:.2f}"
        yield (
            f"The first answers of {names[one]} and {names[other]} agreed on {agreed:,} of "
            f"{len(pairs):,} ({percent(agreed / len(pairs)) if agreed else '0%'}{beyond_chance})."
        )
    if settled:
        yield f"A final decision settled {counted(settled, 'disagreement')}."


def _model(spec: TaskSpec, number: int, answered: dict[str, int]) -> Iterator[str]:
    lfs = {lf.classifier or name: lf for name, lf in spec.lfs.items()}.values()
    kinds = {
        "rule": sum(lf.scans_text for lf in lfs),
        "learned classifier": sum(bool(lf.learn) for lf in lfs),
        "neural model": sum(lf.neural for lf in lfs),
        "question": sum(bool(lf.ask) for lf in lfs) * bool(answered),
        "imported score": sum(bool(lf.column) for lf in lfs),
        "custom program": sum(bool(lf.code or lf.outside) for lf in lfs),
    }
    parts = [counted(n, kind) for kind, n in kinds.items() if n]
    yield (
        f"litsift ranked the records with a weak-supervision label model (task {spec.name}, "
        f"model {number}), from the votes of {listed(parts)}."
    )
    models = {lf.model or DEFAULT_NLI_MODEL for lf in lfs if lf.neural}
    models |= {EMBEDDING_MODEL for lf in lfs if lf.learn and lf.view == "semantic"}
    if models:
        yield f"Pretrained language models ({listed(sorted(models))}) served this ranking only."
    for model, articles in answered.items():
        yield f"The language model {model} answered questions on {counted(articles, 'record')}."
    if answered:
        yield "These model-labelled answers were votes in the ranking, and no decisions."
    elif not (models or kinds["custom program"] or kinds["imported score"]):
        yield "This ranking used no language model."


def _stopping(flow: Flow, counts: Record) -> Iterator[str]:
    if waiting := counts["awaiting_screening"]:
        yield f"Screening is not finished: {counted(waiting, 'record')} still to decide."
    if not (unread := counts["excluded_by_automation"]):
        return
    test = flow.test
    scope = " of this update" * bool(flow.rounds.tested_since)
    claim = (
        f"at least {percent(test['recall_target'])} of the relevant records{scope} had been found"
    )
    rule = "A hypergeometric stopping test, adapted from Callaghan and Müller-Hansen,"
    yield (
        f"Screening stopped with {counted(unread, 'record')} unread, which we report as excluded "
        "by automation."
    )
    shown = (
        f"showed with {percent(test['confidence'])} confidence"
        if test["may_stop"]
        else "did not show"
    )
    yield f"{rule} {shown} that {claim} ({p_value(test['p_value'])})."
    if test["may_stop"]:
        yield test["caveats"][0]


def _full_texts(flow: Flow, counts: Record) -> Iterator[str]:
    if not (sought := counts["sought"]):
        return
    missing = f", and could not retrieve {counts['not_retrieved']:,}" * bool(
        counts["not_retrieved"]
    )
    yield f"We sought {counted(sought, 'report')}{missing}."
    yield from _stage(flow, FULL_TEXT, flow.members("assessed"), "assessed {} in full", "report")
    if waiting := counts["awaiting_assessment"]:
        yield f"Assessment is not finished: {counted(waiting, 'report')} still to decide."
    if counts["assessed"]:
        new = "new " * bool(flow.rounds.closed)
        total = f", which makes {_studies(counts['total_studies'])} in all" * bool(new)
        yield (
            f"We included {counted(counts['included_reports'], f'{new}report')} and "
            f"{_studies(counts['included_studies'], new)}{total}."
        )


def _studies(count: int, new: str = "") -> str:
    return counted(count, f"{new}study", f"{new}studies")


def _appendix(flow: Flow) -> Sequence[str]:
    entries = [
        f"{number}. {one.source_name}\n"
        f"Searched: {one.searched or 'date not recorded'}\n"
        + ("" if one.is_stream or one.rows is None else f"Records: {one.rows - one.rejected:,}\n")
        + (f"Strategy:\n{one.strategy}" if one.strategy else "Strategy: not recorded")
        for number, one in enumerate(flow.imports(), 1)
    ]
    return entries or ["No search is recorded."]
