"""Fine-tunes an encoder on a collection's weak labels, or on people's decisions."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from labelmodel.votes import MISSING, Codes, Floats, has_evidence
from lfs.finetuning import Lessons, fine_tuned, save
from litsift.defaults import DEFAULT_ENCODER, DEFAULT_EPOCHS
from streams.archive import Archive
from streams.curator import lessons, sample_ids, with_texts
from streams.errors import LitsiftError
from streams.labels import NO_DECISION
from streams.lineup import Lineup
from streams.scoring import Scorer
from streams.states import Decisions


def finetune(
    directory: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    weak: bool = False,
    model: str = DEFAULT_ENCODER,
    epochs: int = DEFAULT_EPOCHS,
    on_progress: Callable[[int, int], None] | None = None,
) -> list[str]:
    """Write a model into a new folder, and return the criteria that it has an output for."""
    if Path(output).exists():
        # Stored votes name their model by its folder, so a folder must keep its model.
        raise LitsiftError(f"{output} exists; give each model a new folder")
    with closing(Archive(Path(directory), create=False)) as archive, archive.reading():
        lineup = archive.required_lineup()
        rules = Scorer.of(lineup, archive.totals(lineup), None)
        chosen = (
            archive.states(sample_ids(archive, lineup), lineup)
            if weak
            else lessons(archive, lineup)
        )
        articles, states = with_texts(archive, chosen)
    targets = weak_targets(rules, states.votes) if weak else gold_targets(states.decisions)
    if np.isnan(targets).all():
        lacking = "no rule has voted" if weak else "there are no labels for training; try --weak"
        raise LitsiftError(f"there is nothing to learn from: {lacking}")
    network = fine_tuned(
        model, Lessons(articles, list(lineup.columns), targets), epochs, on_progress
    )
    save(network, Path(output), [] if weak else states.ids)
    return list(lineup.columns)


def rules_alone(votes: Codes, lineup: Lineup) -> Codes:
    """Return votes with those of learned and neural LFs missing, so that none teaches itself."""
    return np.where(lineup.is_learned | lineup.is_slow, MISSING, votes)


def weak_targets(scorer: Scorer, votes: Codes) -> Floats:
    """Return the rules' probabilities, and NaN for a criterion on which none has voted."""
    lineup, votes = scorer.lineup, rules_alone(votes, scorer.lineup)
    spoken = np.column_stack([has_evidence(votes[:, own]) for own in lineup.columns.values()])
    return np.where(spoken, scorer.score(votes).by_model, np.nan)


def gold_targets(decisions: Decisions) -> Floats:
    """Return each criterion's decisions, and NaN where there is none."""
    return np.where(decisions[:, 1:] == NO_DECISION, np.nan, decisions[:, 1:])
