"""A model's answers on changed posts, read back and set beside its answers on the posts as they were."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from incongruity.analysis.bootstrap import Estimate, bootstrap
from incongruity.analysis.predictions import read_metadata
from incongruity.analysis.scores import Comparison

POST = ["seed", "fold", "id"]


@dataclass
class Probed:
    """`rows[model]` has the answers on changed posts. `posts` has facts about each post, by id."""

    comparison: Comparison
    rows: dict[str, pd.DataFrame]
    posts: pd.DataFrame
    lexicon: str

    @property
    def name(self) -> str:
        return self.comparison.name

    @property
    def title(self) -> str:
        return self.comparison.title

    def only(self, models: list[str]) -> Probed:
        return replace(self, rows={model: self.rows[model] for model in models if model in self.rows})

    def paired(self, model: str, probe: str, detail: str | None = None) -> pd.DataFrame:
        """With `flip`, its direction, and `drop`: how far the true class's probability fell."""
        rows = self.rows[model]
        rows = rows[(rows["probe"] == probe) & ((rows["detail"] == detail) | (detail is None))]
        before = rows[POST].merge(self.comparison.rows[model], on=POST, how="left", validate="many_to_one")
        after, true = rows.reset_index(drop=True), self.comparison.of_true_class
        changes = {"flip": after["pred"] != before["pred"], "drop": true(before) - true(after)}
        if len(self.comparison.classes) == 2:
            changes |= {
                "to_positive": after["pred"] > before["pred"],
                "to_negative": after["pred"] < before["pred"],
                "shift": after["prob"] - before["prob"],
            }
        return after.assign(**changes)

    def scores(self, model: str, probe: str) -> Estimate:
        """The metrics on the changed posts, for a probe that changes every post. Repeats are pooled."""
        rows = self.rows[model]
        return replace(self.comparison, rows={model: rows[rows["probe"] == probe]}).scores(model)


def read_probed(folder: Path, comparisons: list[Comparison]) -> list[Probed]:
    """From `probes/<kind>`, for each comparison that it has rows of."""
    found = []
    for comparison in comparisons:
        paths = {model: folder / comparison.dataset / f"{model}.parquet" for model in comparison.rows}
        rows = {
            model: pd.read_parquet(path, filters=[("task", "==", comparison.task)])
            for model, path in paths.items()
            if path.exists()
        }
        rows = {model: each for model, each in rows.items() if len(each)}  # a further head is not probed
        if rows:
            facts = folder.with_name("posts") / f"{comparison.dataset}.parquet"
            posts = pd.read_parquet(facts).set_index("id")
            found.append(Probed(comparison, rows, posts, read_metadata(facts)["lexicon"]))
    return found


def pooled_means(rows: pd.DataFrame, columns: list[str]) -> Estimate:
    """Each column's mean over the rows of all runs, which suits a subset too small to score run by run.

    NaN marks a row that a column does not count. Groups are resampled, as everywhere.
    """
    by_group = rows[columns].astype(float).groupby(rows["group"].to_numpy())
    sums, counts = by_group.sum(), by_group.count().to_numpy(dtype=float)
    if sums.empty:
        nothing = pd.DataFrame(np.nan, index=[0], columns=columns)
        return Estimate(nothing, nothing)

    def means(_: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return weights @ sums.to_numpy() / (weights @ counts)

    return bootstrap(pd.DataFrame({"group": sums.index, "seed": 0, "fold": 0}), means, columns)
