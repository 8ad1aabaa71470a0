"""Figures that compare models by their test predictions."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from incongruity.analysis.bootstrap import Estimate
from incongruity.analysis.scores import Comparison
from incongruity.report.style import CHARACTER_INCHES, COLOURS, KEY_STYLE, METRIC_NAMES, panels, shorten_names

MAX_ANNOTATED_CLASSES = 20  # a larger confusion matrix has a color bar in place of numbers


def metrics(comparison: Comparison, models: list[str]) -> Figure:
    estimates = {model: comparison.scores(model) for model in models}
    return dots(
        f"{comparison.title}: test scores", estimates, ("accuracy", "f1", "macro_f1", "roc_auc"), "{} (%)"
    )


def ablation_deltas(comparison: Comparison, model: str) -> Figure:
    estimates = {variant: comparison.difference(variant, model) for variant in comparison.ablations(model)}
    return deltas(f"{comparison.title}: each variant minus the full {model}", estimates)


def deltas(title: str, estimates: dict[str, Estimate]) -> Figure:
    figure = dots(title, estimates, ("f1", "macro_f1", "roc_auc"), "change in {} (points)")
    for axis in figure.axes:
        axis.axvline(0, color="black", linewidth=0.8, zorder=1)
    return figure


def confusion(comparison: Comparison, models: list[str]) -> Figure:
    title = f"{comparison.title}: test errors, as shares of the true class and counts"
    labels = shorten_names(comparison.classes)
    is_annotated = len(labels) <= MAX_ANNOTATED_CLASSES
    cell_inches = 0.55 if is_annotated else 0.2
    label_inches = CHARACTER_INCHES * max(map(len, labels))
    is_rotated = label_inches > cell_inches + 0.4 / len(labels)
    side = 1.2 + cell_inches * len(labels)
    width, height = side + label_inches, side + label_inches * is_rotated
    figure, axes = panels(title, len(models), width, height, per_row=max(round(13 / width), 1))
    codes = range(len(comparison.classes))
    for axis, model in zip(axes, models, strict=True):
        rows = comparison.rows[model]
        counts = pd.crosstab(rows["label"], rows["pred"]).reindex(index=codes, columns=codes, fill_value=0)
        counts = counts.to_numpy() / rows["seed"].nunique()
        shares = counts / counts.sum(1, keepdims=True).clip(min=1e-9)
        notes = np.vectorize(lambda share, count: f"{100 * share:.0f} %\n{count:,.0f}")(shares, counts)
        options = {"xticklabels": labels, "yticklabels": labels, "cbar": not is_annotated, "cmap": "Blues"}
        sns.heatmap(shares, annot=notes if is_annotated else None, fmt="", vmin=0, vmax=1, ax=axis, **options)
        axis.tick_params(axis="x", rotation=90 if is_rotated else 0)
        axis.tick_params(axis="y", rotation=0)
        axis.set(title=model, xlabel="predicted", ylabel="true")
    return figure


def curves(comparison: Comparison, models: list[str]) -> Figure:
    figure, (roc, pr) = panels(
        f"{comparison.title}: mean test curves over the runs", 2, width=4.8, height=4.0
    )
    grid = np.linspace(0, 1, 401)
    for model in models:
        recalls, precisions = [], []
        for _, run in comparison.rows[model].groupby(["seed", "fold"]):
            for member, scores in _one_against_rest(run, comparison.classes):
                recalls.append(np.interp(grid, *roc_curve(member, scores)[:2]))
                precision, recall, _ = precision_recall_curve(member, scores)
                # Steps, as average precision counts them: a straight line between two points would flatter.
                precisions.append(precision[::-1][np.searchsorted(recall[::-1], grid[1:])])
        areas = 100 * comparison.scores(model).runs.mean()
        roc.plot(grid, np.mean(recalls, axis=0), label=f"{model} ({areas['roc_auc']:.1f})")
        pr.plot(grid[1:], np.mean(precisions, axis=0), label=f"{model} ({areas['pr_auc']:.1f})")
    share = np.mean([m.mean() for m, _ in _one_against_rest(comparison.rows[models[0]], comparison.classes)])
    for axis, ends in ((roc, [0, 1]), (pr, [share, share])):
        axis.plot([0, 1], ends, color="grey", linestyle=":", label="chance")
    roc.set(xlabel="false-positive rate", ylabel="true-positive rate")
    pr.set(xlabel="recall", ylabel="precision", ylim=(0, 1.03))
    roc.legend(title="model (ROC-AUC)", loc="lower right")
    pr.legend(title="model (PR-AUC)", loc="lower left", ncols=2)
    return figure


def _one_against_rest(rows: pd.DataFrame, classes: list[str]) -> list[tuple[pd.Series, pd.Series]]:
    """Membership and probability: of the positive class, or of each class that occurs."""
    if len(classes) == 2:
        return [(rows["label"] == 1, rows["prob"])]
    return [(rows["label"] == code, rows[f"prob_{classes[code]}"]) for code in np.unique(rows["label"])]


def draw_estimate(
    axis: Axes, row: float, estimate: Estimate, name: str, colour: object, scale: float = 100
) -> None:
    """A dot for the mean and a line for its interval, over a small tick for each run."""
    summary, runs = scale * estimate.summary().loc[name], scale * estimate.runs[name]
    axis.plot(runs, np.full(len(runs), row), "|", color="0.45", markersize=8)
    axis.plot([summary["ci_low"], summary["ci_high"]], [row, row], color=colour, linewidth=2.2)
    axis.plot(summary["value"], row, "o", color=colour)


def dots(title: str, estimates: dict[str, Estimate], names: tuple[str, ...], label: str) -> Figure:
    height = 0.9 + 0.36 * len(estimates)
    figure, axes = panels(title, len(names), width=10.4 / len(names), height=height, sharey=True)
    for axis, name in zip(axes, names, strict=True):
        for row, estimate in enumerate(estimates.values()):
            draw_estimate(axis, row, estimate, name, COLOURS[0])
        axis.set(xlabel=label.format(METRIC_NAMES[name]), ylim=(len(estimates) - 0.5, -0.5))
        axis.set_yticks(range(len(estimates)), shorten_names(list(estimates), 49))
        axis.locator_params(axis="x", nbins=5)  # more labels run into each other
    figure.supxlabel("dot: mean of the runs     line: 95 % interval     ticks: single runs", **KEY_STYLE)
    return figure
