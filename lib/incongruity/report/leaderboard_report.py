"""A dataset's leaderboard, and its plots of cost and calibration."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from incongruity.analysis.calibration import calibration_error, reliability
from incongruity.analysis.leaderboard import Board
from incongruity.analysis.scores import Comparison
from incongruity.report.score_figures import draw_estimate
from incongruity.report.style import COLOURS, KEY_STYLE, interval, panels
from incongruity.report.tables import Table


def table(board: Board) -> Table:
    comparison, rows = board.comparison, []
    for model, cost in board.costs.iterrows():
        estimate = comparison.scores(model)
        summary, runs = estimate.summary(), estimate.runs
        row = {"model": model, "ROC-AUC": interval(summary.loc["roc_auc"])}
        row["macro-F1"] = interval(summary.loc["macro_f1"])
        if runs.index.get_level_values("fold").nunique() > 1:
            row["fold 0 ROC-AUC"] = f"{100 * runs['roc_auc'].iloc[0]:.1f}"
        rows.append(
            row
            | {
                "calibration error": f"{100 * calibration_error(comparison, model):.1f}",
                "encoders": comparison.encoders[model],
                "trained parameters": _rough(comparison.runs[model]["parameters"].median()),
                "training (s)": _rough(cost["training_seconds"]),
                "posts a second": _rough(cost["posts_per_second"]),
            }
        )
    return pd.DataFrame(rows), f"{comparison.title}: test scores × 100 with 95 % intervals, and costs"


def cost_figure(board: Board) -> Figure:
    """A row for each model, since a scatter would pile most of them on one spot."""
    comparison, costs = board.comparison, board.costs.dropna()
    title = f"{comparison.title}: score against cost"
    figure, (score, *axes) = panels(title, 3, width=3.3, height=1.0 + 0.27 * len(costs), sharey=True)
    for row, model in enumerate(costs.index):
        draw_estimate(score, row, comparison.scores(model), "roc_auc", COLOURS[0])
    score.set_yticks(range(len(costs)), list(costs.index))
    score.set(xlabel="test ROC-AUC (%)", ylim=(len(costs) - 0.5, -0.5))
    prices = {
        "seconds to train,\nwith the encoders' outputs cached": costs["training_seconds"].clip(lower=0.01),
        "seconds to score 1,000 posts,\nencoders included": 1000 / costs["posts_per_second"],
    }
    for axis, (label, price) in zip(axes, prices.items(), strict=True):
        axis.plot(price, range(len(costs)), "o", color=COLOURS[1])
        for row, seconds in enumerate(price):
            axis.annotate(_rough(seconds), (seconds, row), (6, 0), textcoords="offset points", va="center")
        axis.set(xscale="log", xlabel=label, xlim=(price.min() / 2, price.max() * 5))
        axis.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        axis.tick_params(axis="x", which="minor", labelbottom=False)
        axis.grid(visible=False, axis="y")
    figure.supxlabel("line: 95 % interval     ticks: single runs     seconds are on a log scale", **KEY_STYLE)
    return figure


def calibration_figure(comparison: Comparison, models: Sequence[str]) -> Figure:
    title = f"{comparison.title}: are the probabilities calibrated?"
    figure, axes = panels(title, len(models), width=2.5, height=2.6, sharey=True)
    for axis, model in zip(axes, models, strict=True):
        bins = 100 * reliability(comparison, model)
        axis.plot([0, 100], [0, 100], color="grey", linestyle=":")
        axis.plot(bins["said"], bins["seen"], "o-", color=COLOURS[0], markersize=4)
        error = f"{100 * calibration_error(comparison, model):.1f}"
        axis.set(
            title=f"{model}: error {error}", xlabel="probability given (%)", xlim=(0, 100), ylim=(0, 100)
        )
    for axis in axes[::4]:
        axis.set_ylabel("positive (%)" if len(comparison.classes) == 2 else "right (%)")
    figure.supxlabel("each dot: a tenth of the test predictions     dotted: perfect calibration", **KEY_STYLE)
    return figure


def _rough(value: float) -> str:
    """To two digits, which is all that a timing is good for."""
    if np.isnan(value):
        return ""
    return f"{float(f'{value:.2g}'):,.10g}"
