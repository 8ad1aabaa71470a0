"""The study's paired comparisons: models against ours and late fusion, and variants against theirs."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from incongruity.analysis.leaderboard import ranked
from incongruity.analysis.paired import ALPHA, Effect, holm, mcnemar
from incongruity.analysis.scores import Comparison

OURS, BASELINE = "best", "late_fusion"
MARGIN = 0.01  # a difference of less than a point is no reason to choose a model
TESTED = ("roc_auc", "macro_f1")
FAMILY = ["dataset", "task", "family", "metric"]
COLUMNS = [
    *("dataset", "task", "family", "model", "reference", "metric", "value", "ci_low", "ci_high"),
    *("runs", "spread", "p", "p_within", "p_mcnemar"),
]
HIGHER, LOWER, SAME, UNCLEAR = "higher", "lower", "no effect within 1 point", "too little data"


def pairs(comparison: Comparison) -> Iterator[tuple[str, str, str]]:
    """A family's name, a model and its reference. A variant of a variant is set against the latter."""
    names = sorted(comparison.rows)
    for name in names:
        stem, _, variant = name.partition("-")
        if OURS in names and name != OURS and (stem == OURS or name in ranked(comparison)):
            yield OURS, OURS, name
        if variant and stem not in ("majority", OURS):
            stand_ins = [each for each in names if name.startswith(f"{each}_") and "-" in each]
            moved = "_from_" in variant and f"{stem}-second_task" in names
            reference = (
                f"{stem}-second_task" if moved else stem if stem in names else min(stand_ins, default="")
            )
            if reference:
                yield f"{stem} variants", name, reference
        if not variant and BASELINE in names and name not in (BASELINE, OURS, "majority"):
            yield f"against {BASELINE}", name, BASELINE


def contrasts_table(comparisons: Iterable[Comparison]) -> pd.DataFrame:
    """The rows of comparisons.csv. Each p-value has Holm's correction within its family and metric."""
    rows = []
    for comparison in comparisons:
        for family, model, reference in pairs(comparison):
            both = comparison.only([model, reference])
            difference = both.difference(model, reference)
            p_mcnemar = mcnemar(both.rows[model], both.rows[reference])
            for metric in TESTED:
                effect = Effect.of(difference, metric, both.groups)
                about = (comparison.dataset, comparison.task, family, model, reference, metric)
                size = (effect.value, *effect.interval, effect.runs, effect.spread)
                rows.append((*about, *size, effect.p_beyond(0), effect.p_within(MARGIN), p_mcnemar))
    table = pd.DataFrame(rows, columns=COLUMNS)
    for column in ("p", "p_within", "p_mcnemar"):
        table[column] = table.groupby(FAMILY)[column].transform(holm)
    clear = table["p"] < ALPHA
    cases = [clear & (table["value"] > 0), clear, table["p_within"] < ALPHA]
    return table.assign(outcome=np.select(cases, [HIGHER, LOWER, SAME], UNCLEAR))
