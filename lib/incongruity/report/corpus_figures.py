"""Figures of the data, before any model."""

from collections.abc import Collection

import seaborn as sns
from matplotlib.container import BarContainer
from matplotlib.figure import Figure

from incongruity.analysis.describe import class_counts, training_texts
from incongruity.data.corpus import Corpus
from incongruity.report.style import (
    COLOURS,
    draw_class_legend,
    get_class_colors,
    get_legend_height,
    panels,
    shorten_names,
    wrap_name,
)

SPLIT_COLORS = dict(zip(("train", "val", "test", "all"), COLOURS, strict=False))


def class_balance(corpora: Collection[Corpus]) -> Figure:
    tables = [class_counts(corpus, corpus.main_task).T for corpus in corpora]
    height = max(2.8, 1.0 + 0.2 * max(counts.size for counts in tables))
    figure, axes = panels("Class balance", len(corpora), width=6.5, height=height, per_row=2)
    for axis, corpus, counts in zip(axes, corpora, tables, strict=True):
        counts.plot.barh(ax=axis, width=0.8, color=SPLIT_COLORS)
        axis.set_yticks(range(len(counts)), shorten_names(list(counts.index)))
        for bars in axis.containers:
            assert isinstance(bars, BarContainer)
            axis.bar_label(bars, fmt="{:,.0f}", fontsize=8, padding=2)
        axis.set(
            title=wrap_name(corpus.title, 40), xlabel="posts", ylabel="", xlim=(0, 1.2 * axis.get_xlim()[1])
        )
        axis.invert_yaxis()
        axis.grid(False, axis="y")
        axis.legend(title="split", loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)
    return figure


def other_labels(corpus: Corpus) -> Figure:
    tasks = list(corpus.tasks)[1:]
    height = max(2.3, 1.0 + 0.2 * max(len(corpus.tasks[task]) for task in tasks))
    figure, axes = panels(
        f"{corpus.title}: its other labels", len(tasks), width=5.0, height=height, per_row=2
    )
    for axis, task in zip(axes, tasks, strict=True):
        counts = class_counts(corpus, task).sum()
        axis.bar_label(
            axis.barh(shorten_names(list(counts.index)), counts, color=COLOURS[0]),
            fmt="{:,.0f}",
            fontsize=8,
            padding=2,
        )
        axis.set(title=wrap_name(task, 26), xlabel="posts", xlim=(0, 1.25 * max(counts.max(), 1)))
        axis.invert_yaxis()
        axis.grid(False, axis="y")
    return figure


def text_lengths(corpora: Collection[Corpus]) -> Figure:
    height = get_legend_height(max(len(corpus.tasks[corpus.main_task]) for corpus in corpora))
    figure, axes = panels("Words per training post", len(corpora), width=6.5, height=height, per_row=2)
    for axis, corpus in zip(axes, corpora, strict=True):
        texts = training_texts(corpus)
        classes = corpus.tasks[corpus.main_task]
        sns.ecdfplot(
            texts,
            x="words",
            hue="class",
            hue_order=classes,
            stat="percent",
            palette=get_class_colors(len(classes)),
            ax=axis,
        )
        draw_class_legend(axis, classes, "class")
        axis.set(
            title=wrap_name(corpus.title, 40),
            xlim=(0, texts["words"].quantile(0.99) + 1),
            ylabel="posts this short or shorter (%)",
        )
    return figure
