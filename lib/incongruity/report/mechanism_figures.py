"""Figures of what the graph models compute on their way to a prediction."""

import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from incongruity.analysis.scores import Comparison
from incongruity.report.score_figures import draw_estimate
from incongruity.report.style import (
    COLOURS,
    KEY_STYLE,
    draw_class_legend,
    get_class_colors,
    get_legend_height,
    panels,
    shorten_names,
)


def score_by_label(comparison: Comparison, model: str, column: str) -> Figure:
    """Run by run, since each run learns its own scale."""
    rows = comparison.rows[model]
    run = "fold" if rows["fold"].nunique() > 1 else "seed"
    title = f"{comparison.title}: {model}'s {column} score on test posts"
    class_count = len(comparison.classes)
    figure, (axis,) = panels(title, 1, max(8.5, 4 + 0.4 * class_count), 0.4 + get_legend_height(class_count))
    rows = rows.assign(label=rows["label"].map(dict(enumerate(comparison.classes))))
    sns.boxplot(
        rows,
        x=run,
        y=column,
        hue="label",
        hue_order=comparison.classes,
        palette=get_class_colors(class_count),
        whis=(5, 95),
        showfliers=False,
        gap=0.15,
        ax=axis,
    )
    axis.set(xlabel=f"{run} (boxes: quartiles; whiskers: 5th to 95th percentile)", ylabel=f"{column} score")
    draw_class_legend(axis, comparison.classes, "true class")
    return figure


def level_weights(comparison: Comparison, model: str) -> Figure:
    levels = comparison.levels(model)
    columns = [f"weight_{level}" for level in levels]
    figure, (axis,) = panels(
        f"{comparison.title}: {model}'s level weights on test posts",
        1,
        width=8.5,
        height=get_legend_height(len(comparison.classes) + 1),
    )
    handles, colors = [], get_class_colors(len(comparison.classes))
    for code, name in enumerate(shorten_names(comparison.classes)):
        shift, colour = 0.72 * ((code + 0.5) / len(comparison.classes) - 0.5), colors[code]
        estimate = comparison.means(model, columns, label=code)
        for row, column in enumerate(columns):
            draw_estimate(axis, row + shift, estimate, column, colour, scale=1)
        handles.append(Line2D([], [], color=colour, marker="o", label=name))
    handles.append(axis.axvline(1 / len(levels), color="black", linestyle=":", label="equal weights"))
    axis.set_yticks(range(len(levels)), levels)
    axis.set(xlim=(-0.02, 1.02), ylim=(len(levels) - 0.5, -0.5), ylabel="level")
    axis.set_xlabel("mean weight (line: 95 % interval; ticks: single runs)")
    axis.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def training(comparison: Comparison, models: list[str]) -> Figure:
    """Each run's cross-modal edges, on a scale for each model, and its validation loss."""
    title = f"{comparison.title}: validation rows during training"
    figure, axes = panels(title, len(models) + 1, width=3.5, height=3.2)
    *edge_axes, loss = axes
    for colour, model, edges in zip(COLOURS, models, edge_axes, strict=False):
        for _, run in comparison.histories[model].groupby(["seed", "fold"]):
            for axis, values in ((edges, 100 * run["cross_edge_share"]), (loss, run["val_loss"])):
                axis.plot(run["epoch"], values, color=colour, alpha=0.7)
                axis.plot(run["epoch"][run["kept"]], values[run["kept"]], "o", color=colour)
        edges.set(title=model, ylabel="edges that cross modalities (%)", ylim=(0, 1.1 * edges.get_ylim()[1]))
    loss.set(title="loss, in the same colours" if len(models) > 1 else "loss", ylabel="log loss")
    for axis in axes:
        axis.set_xlabel("epoch")
        axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.supxlabel("a line per run     dot: the epoch that was kept     epoch 0: untrained", **KEY_STYLE)
    return figure
