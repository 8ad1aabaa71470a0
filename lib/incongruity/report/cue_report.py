"""Tables, figures and sentences about the structured features and the lexicon. None shows a term."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from incongruity.data.features import FEATURES, KEPT_BY_SOURCE
from incongruity.data.lexicon import Lexicon
from incongruity.encoders.cues import CueConfig
from incongruity.report.style import COLOURS, KEY_STYLE, panels, wrap_name
from incongruity.report.tables import Table

Selections = dict[str, pd.DataFrame]  # by the dataset's title


def correlations(selections: Selections) -> Figure:
    title = "Each candidate feature's correlation with the label, on training rows"
    figure, axes = panels(title, len(selections), width=3.6, height=4.4, per_row=3, sharey=True)
    for axis, (name, rows) in zip(axes, selections.items(), strict=True):
        chance, cut = 1.96 / np.sqrt(rows["rows"].mean()), CueConfig().min_correlation
        axis.axvspan(-chance, chance, color="0.88", zorder=0)
        for side in (-cut, cut):
            axis.axvline(side, color="black", linestyle=":", linewidth=0.9)
        place = rows["feature"].map(FEATURES.index)
        faces = [COLOURS[0] if kept else "white" for kept in rows["selected"]]
        axis.scatter(rows["correlation"], place, c=faces, edgecolors=COLOURS[0], s=24, zorder=3)
        for feature, row in rows[rows["correlation"].isna()].groupby("feature").first().iterrows():
            word = "constant" if row["supplied"] else "not supplied"
            axis.text(0, FEATURES.index(str(feature)), word, ha="center", va="center", **KEY_STYLE)
        axis.set_yticks(
            range(len(FEATURES)), [f"{each}{' *' * (each in KEPT_BY_SOURCE)}" for each in FEATURES]
        )
        axis.set(xlabel="Pearson's r", ylim=(len(FEATURES) - 0.5, -0.5))
        axis.set_title(wrap_name(name, 26))
    key = "a dot per fold, filled if selected     dotted: the cut\ngrey: 95 % of chance     *: in the source"
    figure.supxlabel(key, **KEY_STYLE)
    return figure


def selected(selections: Selections) -> Table:
    rows = []
    for name, each in selections.items():
        kept = each.groupby("feature", sort=False)["selected"].mean()
        lists = {
            "selected in every fold": kept.index[kept == 1],
            "in some": kept.index[kept.between(0, 1, inclusive="neither")],
            "left out, as the dataset cannot supply it": each["feature"][~each["supplied"]].unique(),
        }
        rows.append(
            {"dataset": name} | {heading: ", ".join(names) or "none" for heading, names in lists.items()}
        )
    return pd.DataFrame(rows), "The features that the training rows select"


def communities_figure(lexicon: Lexicon) -> Figure:
    counts = pd.DataFrame(
        Counter(each for _, each in lexicon.terms).most_common(), columns=["community", "terms"]
    )
    figure, (axis,) = panels(f"Terms for each community: {lexicon.name}", 1, height=0.8 + 0.22 * len(counts))
    axis.bar_label(axis.barh(counts["community"], counts["terms"], color=COLOURS[0]), padding=3)
    axis.set(xlabel="terms", ylim=(len(counts) - 0.5, -0.5))
    return figure


def selection_findings(selections: Selections) -> list[str]:
    sentences = []
    for name, rows in selections.items():
        mean = rows.groupby("feature")["correlation"].mean().dropna()
        if mean.empty:
            continue
        kept, best = rows[rows["selected"]], mean.abs().idxmax()
        weak = (kept["correlation"].abs() < 1.96 / np.sqrt(kept["rows"])).mean()
        count, shared = (
            n / rows["fold"].nunique() for n in (len(kept), kept["feature"].isin(KEPT_BY_SOURCE).sum())
        )
        sentences.append(
            f"{name}: a run keeps {count:.0f} features, of which {shared:.0f} are among HateFusion's nine. "
            f"The strongest is {best} (r = {mean[best]:+.2f}), and {100 * weak:.0f} % of those kept "
            "are no stronger than chance could make them."
        )
    return sentences


def coverage_findings(rows: Iterable[dict], lexicon: Lexicon) -> list[str]:
    return [
        f"{row['dataset']}: the lexicon ({lexicon.name}) hits {100 * row['posts with a term']:.0f} % of "
        f"training posts and {100 * row['words that are terms']:.1f} % of their words."
        for row in rows
        if row["lexicon"] == lexicon.name
    ]
