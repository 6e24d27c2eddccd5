"""How far reviewers agree: Kartchner et al.'s Figures 3, 4 and 6, and Cohen's kappa."""

import numpy as np
from numpy.typing import NDArray

from litsift.report import charts
from litsift.report.parts import Figure, Row, Section, share_of
from litsift.workflow.agreement import agreed_on, cohens_kappa, paired_answers
from streams.records.opinions import Said, Standing, first_answers
from streams.state.task_version import TaskVersion
from streams.storage.sqlite.archive import Archive

_WHOLE = "whole article"

Opinions = list[dict[str, Said]]


def agreement_section(archive: Archive, task_version: TaskVersion) -> Section:
    """Compare each named reviewer's own first answer, before they could know another's."""
    section, criteria = (
        Section("agreement", "Agreement between reviewers"),
        task_version.criteria,
    )
    ids = sorted(archive.first_labelled())
    states = archive.states(ids, task_version)
    counted = states.take(np.flatnonzero(states.counted)).ids
    logs = [log for log in archive.labels(counted).values() if len(log) > 1]
    if disputed := sum(Standing.of(log, criteria).in_conflict for log in logs):
        section.findings.append(
            f"Conflicts that no one has settled: {disputed:,}. This report counts those articles "
            "by the model's verdict."
        )
    answers = (first_answers(log, criteria) for log in logs)
    if not (opinions := [one for one in answers if len(one) > 1]):
        section.needs.append("This needs articles that two named reviewers have both decided.")
        return section
    names = [_WHOLE, *criteria] if len(criteria) > 1 else [_WHOLE]
    said = [np.array([one.decisions[: len(names)] for one in own.values()]) for own in opinions]
    yes, no = (np.array([(one == side).sum(axis=0) for one in said]) for side in (1, 0))
    agreed = int((yes[:, 0] * no[:, 0] == 0).sum())
    section.findings.append(
        f"The reviewers all agree on {share_of(agreed, len(opinions))} articles that two or "
        "more have decided."
    )
    section.figures += [_unanimity(names, yes, no), _by_answer(names, yes, no)]
    if len(names) > 1 and (complete := (yes + no > 1).all(axis=1)).any():
        section.figures.append(_count_agreed((yes * no == 0)[complete, 1:]))
    caption = "Cohen's kappa is the agreement beyond chance. It is blank if no answer ever varied."
    section.figures.append(
        Figure("kappa", "Each pair of reviewers", caption, _pairs(names, opinions))
    )
    return section


def _unanimity(names: list[str], yes: NDArray[np.int64], no: NDArray[np.int64]) -> Figure:
    compared = yes + no > 1
    kinds = {"all say yes": no == 0, "split": yes * no > 0, "all say no": yes == 0}
    counts = {kind: (rows & compared).sum(axis=0).tolist() for kind, rows in kinds.items()}
    rows = [
        {"decision": name} | {kind: counts[kind][at] for kind in kinds}
        for at, name in enumerate(names)
    ]
    chart = charts.bars(
        names, counts, "articles", stacked=True, colours=(*charts.COLOURS[:2], charts.GREY)
    )
    return Figure(
        "agreement",
        "Unanimous and split decisions",
        "Each row counts the articles on which two or more reviewers decided it.",
        rows,
        chart,
    )


def _by_answer(names: list[str], yes: NDArray[np.int64], no: NDArray[np.int64]) -> Figure:
    rows: list[Row] = [{"decision": name} for name in names]
    for answer, own in (("yes", yes), ("no", no)):
        agreeing, all_pairs = (own * (own - 1)).sum(axis=0), (own * (yes + no - 1)).sum(axis=0)
        for row, part, whole in zip(rows, agreeing.tolist(), all_pairs.tolist(), strict=True):
            row[f"agreement on {answer}"] = part / whole if whole else None
    series = {
        answer: [row[f"agreement on {answer}"] or 0 for row in rows] for answer in ("yes", "no")
    }
    return Figure(
        "agreement-by-answer",
        "Agreement on yes and on no",
        "When one reviewer gives an answer, how often another reviewer of that article does too.",
        rows,
        charts.bars(
            names, series, "agreement", shares=True, colours=(charts.COLOURS[0], charts.GREY)
        ),
    )


def _count_agreed(unanimous: NDArray[np.bool_]) -> Figure:
    counts = np.bincount(unanimous.sum(axis=1), minlength=unanimous.shape[1] + 1).tolist()
    names = [f"{number} of {unanimous.shape[1]}" for number in range(len(counts))]
    return Figure(
        "agreement-counts",
        "Criteria with complete agreement",
        "Among the articles on which two or more reviewers decided every criterion.",
        [{"criteria": number, "articles": count} for number, count in enumerate(counts)],
        charts.bars(names, {"articles": counts}, "articles"),
    )


def _pairs(names: list[str], opinions: Opinions) -> list[Row]:
    written = {key: said.last.label.reviewer for own in opinions for key, said in own.items()}
    return [
        {"decision": name, "reviewer": written[one], "other reviewer": written[other]}
        | {"articles": len(pairs), "agreed": agreed_on(pairs)}
        | {"kappa": cohens_kappa(pairs)}
        for column, name in enumerate(names)
        for (one, other), pairs in paired_answers(opinions, column).items()
    ]
