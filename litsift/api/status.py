"""How a collection stands, in one shape for both runners."""

from itertools import zip_longest

from labelmodel.analysis import lf_table
from labelmodel.gold import Gold
from litsift.api.advice import verdicts_rest_on
from streams.state.agreement_sums import AgreementSums
from streams.state.article_state import States
from streams.state.model import Training
from streams.state.task_version import TaskVersion
from streams.steps.score import Record, Scorer


def status_of(
    task_version: TaskVersion,
    totals: AgreementSums,
    training: Training | None,
    alerts: int,
    decided: States | None = None,
) -> Record:
    """Return what `litsift status --json` prints. Only a folder knows the `decided` articles."""
    scorer = Scorer.of(task_version, totals, training)
    criteria, lfs = {}, []
    for number, (criterion, weights) in enumerate(scorer.weights.items()):
        criteria[criterion] = {
            "prevalence": scorer.prevalences[number],
            "threshold": scorer.thresholds[number],
            "status": weights.status,
            "verdicts": verdicts_rest_on(scorer, criterion),
        }
        names, rules = task_version.layouts[-1][criterion], totals.sums[criterion]
        gold = None
        if decided is not None:
            gold = Gold.of(
                decided.votes[:, task_version.columns[criterion]], decided.decisions[:, 1 + number]
            )
        table = lf_table(names, totals.of_all_lfs(criterion), weights, gold)
        # Learned LFs vote on nearly everything, so a rule's overlaps are those with other rules.
        among_rules = lf_table(names[: rules.lf_count], rules, weights)
        for row, rule in zip_longest(table, among_rules):
            shares = {"overlaps": rule.overlaps, "conflicts": rule.conflicts} if rule else {}
            lfs.append(row._asdict() | shares | {"criterion": criterion})
    return {
        "task": task_version.spec.name,
        "model": scorer.model,
        "articles": totals.articles,
        "provisional": scorer.provisional,
        **({"labels": len(decided.ids)} if decided else {}),
        "trained_on": training and {"articles": training.articles, "labels": training.labels},
        "alerts": alerts,
        "alert_budget": scorer.alert_budget,
        "sums": totals.digest(),
        "criteria": criteria,
        "lfs": lfs,
    }
