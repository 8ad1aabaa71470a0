"""One leaderboard for each dataset: its main task's models, with what each costs."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from incongruity.analysis.scores import Comparison

COSTS = "costs.csv"
COST_COLUMNS = ["dataset", "model", "training_seconds", "posts_per_second"]
# Variants that stand for a model where its images are missing, or that are a model's control.
ALSO_RANKED = {"multitask-text_only": "multitask", "best-linear_probe": ""}
UNRANKED = ("text_probe", "warm_start")


@dataclass(frozen=True)
class Board:
    """`comparison` has the ranked models, the highest ROC-AUC first. `costs` has a row for each."""

    comparison: Comparison
    costs: pd.DataFrame


def ranked(comparison: Comparison) -> list[str]:
    """The whole models that have this task as their main one."""
    rows = comparison.rows
    names = [name for name in rows if "-" not in name and name not in UNRANKED]
    names += [name for name, unless in ALSO_RANKED.items() if name in rows and unless not in rows]
    return [name for name in names if len(comparison.runs[name])]


def boards(comparisons: Iterable[Comparison], reports: Path) -> list[Board]:
    """The fullest first. A cost that the study has not measured is NaN."""
    costs = pd.DataFrame(columns=COST_COLUMNS)
    if (reports / COSTS).exists():
        costs = pd.read_csv(reports / COSTS, converters={"dataset": str})
    found = []
    for each in (one for one in comparisons if "majority" in one.rows):
        if models := sorted(ranked(each), key=lambda name: (-each.scores(name).runs["roc_auc"].mean(), name)):
            own = costs[costs["dataset"] == each.dataset].set_index("model").reindex(models)
            found.append(Board(each.only(models), own))
    return sorted(found, key=lambda board: -len(board.costs))
