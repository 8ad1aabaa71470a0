"""Figures of the ladder's gates and of its identity term."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from incongruity.analysis import mechanisms
from incongruity.analysis.reliance import BRANCHES
from incongruity.analysis.scores import Comparison
from incongruity.report.style import COLOURS, KEY_STYLE, panels


def gates(comparison: Comparison, models: list[str]) -> Figure:
    title = f"{comparison.title}: the gate on test posts"
    figure, (shares, entropy) = panels(title, 2, width=5.0, height=1.2 + 0.34 * len(models), sharey=True)
    runs = {model: mechanisms.gates(comparison, model) for model in models}
    means = pd.DataFrame({b: {m: each[f"gate_{b}"].mean() for m, each in runs.items()} for b in BRANCHES})
    stacked(shares, means)
    shares.set_xlabel("mean gate")
    for row, each in enumerate(runs.values()):
        entropy.plot(each["gate_entropy"], np.full(len(each), row), "o", color="0.25", alpha=0.6)
    entropy.axvspan(0, mechanisms.COLLAPSED, color=COLOURS[3], alpha=0.12, label="collapsed")
    entropy.axvline(np.log(len(BRANCHES)), color="black", linestyle=":", label="equal gates")
    entropy.set(xlabel="mean entropy (a dot per run)", xlim=(-0.02, 1.15))
    figure.legend(loc="outside lower center", ncols=5)
    return figure


def stacked(axis: Axes, shares: pd.DataFrame) -> None:
    """A bar for each row, whose columns add up to the whole."""
    for colour, (name, ends) in zip(COLOURS, shares.cumsum(axis=1).items(), strict=False):
        axis.barh(range(len(shares)), shares[name], left=ends - shares[name], color=colour, label=str(name))
    axis.set_yticks(range(len(shares)), list(shares.index))
    axis.set(xlim=(0, shares.sum(axis=1).max()), ylim=(len(shares) - 0.5, -0.5))


def scalars(comparison: Comparison, models: list[str]) -> Figure:
    curves = [
        (model, name, rows)
        for model in models
        for name, rows in mechanisms.scalars(comparison, model).groupby("scalar", sort=False)
    ]
    title = f"{comparison.title}: the identity term's scalars during training"
    figure, axes = panels(title, len(curves), width=2.3, height=2.8, per_row=5)
    for axis, (model, name, rows) in zip(axes, curves, strict=True):
        for _, run in rows.groupby(["seed", "fold"]):
            axis.plot(run["epoch"], run["value"], color=COLOURS[0], alpha=0.7)
            axis.plot(run["epoch"][run["kept"]], run["value"][run["kept"]], "o", color=COLOURS[0])
        axis.plot(rows.groupby("epoch")["decayed"].mean(), color="black", linestyle="--")
        axis.set(title=model, xlabel="epoch", ylabel=name)
        axis.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.supxlabel(
        "a line per run     dot: the epoch that was kept     dashed: weight decay alone", **KEY_STYLE
    )
    return figure


def agreement(title: str, shares: dict[str, pd.DataFrame]) -> Figure:
    """A matrix for each thing that the models may agree on."""
    size = len(next(iter(shares.values())))
    figure, axes = panels(title, len(shares), width=1.2 + 0.9 * size, height=1.0 + 0.42 * size, sharey=True)
    low = 100 * min(each.min().min() for each in shares.values())
    for axis, (name, each) in zip(axes, shares.items(), strict=True):
        hidden = np.eye(size, dtype=bool)
        sns.heatmap(
            100 * each,
            mask=hidden,
            annot=True,
            fmt=".1f",
            vmin=low,
            vmax=100,
            cmap="Blues",
            cbar=False,
            ax=axis,
        )
        axis.set_title(f"the same {name} (% of test predictions)")
        axis.tick_params(rotation=0)
        axis.grid(visible=False)
    return figure
