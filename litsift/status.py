"""How a collection stands, in one shape for both runners."""

from labelmodel.analysis import lf_table
from streams.lineup import Lineup
from streams.scoring import Record, Scorer
from streams.totals import Totals


def status_of(lineup: Lineup, totals: Totals, alerts: int) -> Record:
    """Return what `litsift status --json` prints. Equal `sums` mean equal running sums."""
    scorer = Scorer(lineup, totals)
    criteria, lfs = {}, []
    for (criterion, weights), threshold in zip(
        scorer.weights.items(), scorer.thresholds, strict=True
    ):
        criteria[criterion] = {
            "prevalence": weights.prevalence,
            "threshold": threshold,
            "status": weights.status,
        }
        table = lf_table(lineup.layouts[-1][criterion], totals.sums[criterion], weights)
        lfs += [row._asdict() | {"criterion": criterion} for row in table]
    return {
        "task": lineup.spec.name,
        "model": lineup.number,
        "articles": totals.articles,
        "alerts": alerts,
        "alert_budget": scorer.alert_budget,
        "sums": totals.digest(),
        "criteria": criteria,
        "lfs": lfs,
    }
