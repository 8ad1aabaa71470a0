"""What a gate or an added term does, post by post and run by run."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from incongruity.analysis.bootstrap import Estimate
from incongruity.analysis.probed import POST, pooled_means
from incongruity.analysis.reliance import BRANCHES
from incongruity.analysis.scores import Comparison

COLLAPSED = 0.5  # a gate's mean entropy, of at most ln 3 = 1.10. HateFusion warns below this.


def side_by_side(comparison: Comparison, model: str, reference: str) -> pd.DataFrame:
    """For each prediction of both: whether the decisions `agree`, and the probabilities' `distance`."""
    left, right = (comparison.rows[name].set_index(POST) for name in (model, reference))
    left, right = left.align(right, join="inner", axis=0)
    distance = abs(comparison.of_true_class(left) - comparison.of_true_class(right))
    return left[["group"]].assign(agree=left["pred"] == right["pred"], distance=distance).reset_index()


def agreement(
    comparison: Comparison,
    models: list[str],
    of: Callable[[pd.DataFrame], pd.Series] = lambda rows: rows["pred"],
) -> pd.DataFrame:
    """For each two models, the share of their common predictions on which `of` is the same."""
    indexed = {model: of(comparison.rows[model].set_index(POST)) for model in models}

    def share(one: pd.Series, other: pd.Series) -> float:
        one, other = one.align(other, join="inner")
        return float((one == other).mean())

    return pd.DataFrame([[share(a, b) for b in indexed.values()] for a in indexed.values()], models, models)


def gates(comparison: Comparison, model: str) -> pd.DataFrame:
    """A row per run: its mean gates, their entropy, the branches' sizes, and whether the gate collapsed."""
    columns = ["gate_entropy", *(f"{what}_{branch}" for what in ("gate", "size") for branch in BRANCHES)]
    runs = comparison.rows[model].groupby(["seed", "fold"])[columns].mean()
    return runs.assign(collapsed=runs["gate_entropy"] < COLLAPSED)


def identity_attention(comparison: Comparison, model: str) -> tuple[int, Estimate]:
    """On the posts with identity tokens: the attention that those get, their share, and the `excess`."""
    rows = comparison.rows[model].query("identity_share > 0")
    rows = rows.assign(excess=rows["identity_attention"] - rows["identity_share"])
    return rows["id"].nunique(), pooled_means(rows, ["identity_attention", "identity_share", "excess"])


def scalars(comparison: Comparison, model: str) -> pd.DataFrame:
    """A row per run, epoch and scalar: its `value`, and where weight decay alone would have `decayed` it."""
    history = comparison.histories[model]
    names = [name for name in ("lambda", "alpha") if name in history]
    long = history.melt(["seed", "fold", "epoch", "kept", "decay_alone"], names, "scalar")
    long["scalar"] = long["scalar"].map({"lambda": "λ", "alpha": "α"})
    start = long.groupby(["seed", "fold", "scalar"])["value"].transform("first")
    long = long.assign(start=start, decayed=start * long["decay_alone"])
    return long.assign(side=np.sign((long["value"] - long["decayed"]).round(4)))  # closer is only rounding
