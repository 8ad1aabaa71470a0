"""The look that all figures and tables share."""

from collections.abc import Sequence
from math import ceil
from textwrap import fill
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

COLOURS = sns.color_palette("colorblind")
KEY_STYLE: dict[str, Any] = {"fontsize": 9, "color": "0.3"}  # of the line that explains a figure's marks
LITERAL = {"text.parse_math": False}  # a class may be called "$5"
MAX_NAME_LENGTH = 37
CHARACTER_INCHES = 0.075  # the mean width of a tick label's character
METRIC_NAMES = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "macro_f1": "macro-F1",
    "roc_auc": "ROC-AUC",
    "pr_auc": "PR-AUC",
    "mcc": "MCC",
    "kappa": "kappa",
}


def panels(
    title: str, count: int, width: float = 3.2, height: float = 3.0, per_row: int = 4, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    sns.set_theme(context="paper", style="whitegrid", palette=COLOURS, font_scale=1.1, rc=LITERAL)
    columns, rows = min(count, per_row), ceil(count / per_row)
    figure = Figure(figsize=(max(columns * width, 6.5), rows * height + 0.4), layout="constrained")
    figure.suptitle(fill(title, int(11 * figure.get_figwidth())), fontweight="bold", fontsize=11)
    axes = list(figure.subplots(rows, columns, sharey=sharey, squeeze=False).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def shorten_name(name: str, max_length: int = MAX_NAME_LENGTH) -> str:
    """Return `name` on one line, with an ellipsis in the middle if it is longer than `max_length`."""
    name, half = " ".join(name.split()), (max_length - 1) // 2
    return name if len(name) <= max_length else f"{name[:half]}…{name[-half:]}"


def shorten_names(names: Sequence[str], max_length: int = MAX_NAME_LENGTH) -> list[str]:
    """Return distinct labels for `names`: they are numbered if shortening makes two of them equal."""
    labels = [shorten_name(name, max_length) for name in names]
    if len(set(labels)) == len(labels):
        return labels
    return [f"{index}: {label}" for index, label in enumerate(labels)]


def wrap_name(name: str, width: int) -> str:
    """Return `name` in lines of at most `width` characters, shortened to about two lines."""
    return fill(shorten_name(name, 2 * width), width)


def get_class_colors(class_count: int) -> list[Any]:
    """Return a distinct color for each class."""
    return list(
        COLOURS[:class_count] if class_count <= len(COLOURS) else sns.color_palette("husl", class_count)
    )


def draw_class_legend(axis: Axes, classes: Sequence[str], title: str) -> None:
    """Draw a legend beside `axis`. An automatic one would omit a class that starts with an underscore."""
    handles = [Patch(color=color) for color in get_class_colors(len(classes))]
    axis.legend(handles, shorten_names(classes), title=title, loc="upper left", bbox_to_anchor=(1, 1))


def get_legend_height(class_count: int) -> float:
    """Return the height in inches of a panel that fits a legend with a row for each class."""
    return max(2.8, 1.0 + 0.21 * class_count)


def interval(summary: pd.Series, *, signed: bool = False, scale: float = 100, digits: int = 1) -> str:
    """Such as "72.7 (71.2 to 74.1)"."""
    if pd.isna(summary["value"]):
        return "no posts"
    form = f"{'+' if signed else ''}.{digits}f"
    value, low, high = (format(scale * summary[name], form) for name in ("value", "ci_low", "ci_high"))
    return f"{value} ({low} to {high})".replace("-", "−")
