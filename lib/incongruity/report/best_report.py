"""Our own model against its aims, and how its thresholds and its review hold on test rows."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from incongruity.analysis.bias import community_rates
from incongruity.analysis.contrasts import OURS
from incongruity.analysis.probed import pooled_means
from incongruity.analysis.scores import RUN, Comparison
from incongruity.errors import DataError
from incongruity.report.style import METRIC_NAMES, interval
from incongruity.report.tables import Table
from incongruity.training.policy import Policy, sureness

# Set before the model was built, from the best published figures.
AIMS = (
    ("multibully", "bully", "macro_f1", 0.71),
    ("multibully", "bully", "roc_auc", 0.78),
    ("harmeme", "harmful", "roc_auc", 0.90),
    ("mmsd2", "sarcasm", "accuracy", 0.79),
)
RATES, REVIEWED = (0.05, 0.2), 0.3


def aims_table(comparisons: Iterable[Comparison]) -> Table:
    found, rows = {(each.dataset, each.task): each for each in comparisons}, []
    for dataset, task, metric, aim in AIMS:
        if (dataset, task) in found:
            estimate = found[dataset, task].scores(OURS)
            score, first = estimate.summary().loc[metric], estimate.runs[metric].xs(0, level="fold").mean()
            near = ", within the interval" if score["ci_low"] <= aim <= score["ci_high"] else ""
            rows.append(
                {"dataset": dataset, "metric": METRIC_NAMES[metric], "aim": f"{100 * aim:.0f}"}
                | {"test score": interval(score), "fold 0 or official split": f"{100 * first:.1f}"}
                | {"outcome": ("met" if score["value"] >= aim else "missed") + near}
            )
    return pd.DataFrame(rows), "The aims, × 100, with 95 % intervals"


def decisions_table(comparisons: Iterable[Comparison], folder: Path) -> Table:
    rows = []
    for each in comparisons:
        saved = pd.read_parquet(folder / "predictions" / each.dataset / f"{OURS}.parquet")
        saved, row = saved[saved["task"] == each.task], {"data": each.title}
        for rate in RATES if len(each.classes) == 2 else ():
            row[f"flagged, asking for {rate:.0%}"] = "too few rows"
            with suppress(DataError):
                test = _decided(each, saved, Policy(false_positive_rate=rate))
                negatives = _share(test[test["label"] == 0], "flagged")
                found = 100 * test.loc[test["label"] == 1, "flagged"].mean()
                row[f"flagged, asking for {rate:.0%}"] = f"{negatives} of negatives, {found:.0f} of positives"
        test = _decided(each, saved, Policy(review=REVIEWED))
        row[f"left, asking for {REVIEWED:.0%}"] = _share(test, "left")
        row["wrong: all → the rest"] = (
            f"{100 * test['wrong'].mean():.1f} → {_share(test[~test['left']], 'wrong')}"
        )
        rows.append(row)
    return pd.DataFrame(rows).fillna(""), "Decisions set on validation rows, as percentages of the test rows"


def communities_table(comparison: Comparison, communities: pd.Series) -> Table:
    rates = community_rates(comparison.rows[OURS], communities, len(comparison.classes) == 2)
    rates = rates[rates["enough"]]
    cells = [
        interval(row) + (" *" if row["singled_out"] else "") + f", of {row['posts']:,}"
        for _, row in rates.iterrows()
    ]
    table = rates.assign(cell=cells).pivot(index="community", columns="rate", values="cell")
    about = "errors by community, in % with 95 % intervals, where 30 posts or more count; * is singled out"
    return table.fillna("").reset_index(), f"{comparison.title}, {OURS}: {about}"


def _decided(comparison: Comparison, saved: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """The test rows, under the policy that each run's validation rows settle."""
    parts = []
    for _, run in saved.groupby(RUN):
        val, test = (run[run["split"] == name] for name in ("val", "test"))
        cut, margin = policy.settle(val["label"].to_numpy(), comparison.probabilities(val))
        scores = comparison.probabilities(test)
        left = sureness(scores, cut) < (margin or 0)
        parts.append(
            test.assign(
                flagged=scores[:, 1] >= (cut or np.inf), left=left, wrong=test["pred"] != test["label"]
            )
        )
    return pd.concat(parts)


def _share(rows: pd.DataFrame, column: str) -> str:
    return interval(pooled_means(rows, [column]).summary().loc[column])
