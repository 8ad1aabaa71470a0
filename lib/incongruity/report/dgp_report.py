"""DGP's tables, figures and findings."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from incongruity.analysis import branches
from incongruity.analysis.scores import Comparison
from incongruity.data.corpus import Corpus
from incongruity.data.features import OCR
from incongruity.report.findings import change, direction
from incongruity.report.style import COLOURS, KEY_STYLE, METRIC_NAMES, panels, shorten_names, wrap_name
from incongruity.report.tables import Table

MODEL = "dgp"


def inputs_table(comparisons: list[Comparison], texts: Mapping[str, tuple[Corpus, Corpus]]) -> Table:
    """`texts` has each corpus as it was read, and as DGP reads it."""
    rows = []
    for dataset, each in {each.dataset: each for each in comparisons}.items():
        objects, (own, joined) = each.rows[MODEL].drop_duplicates("id")["objects"], texts[dataset]
        source = "the text is the image's" if own.printed else "the dataset's" if OCR in own.table else "ours"
        rows.append(
            {
                "dataset": own.title,
                "objects per test image": f"{objects.mean():.1f}",
                "images with none": float((objects == 0).mean()),
                "OCR text": "none"
                if source == "ours" and own.table["text"].equals(joined.table["text"])
                else source,
                "texts that it adds to": float((own.table["text"] != joined.table["text"]).mean()),
            }
        )
    return pd.DataFrame(rows), "What DGP reads"


def sweep_figure(comparison: Comparison, deltas: Mapping[str, float]) -> Figure:
    """`deltas` has each model's δ, the full model's among them."""
    swept = comparison.only(sorted(deltas, key=deltas.__getitem__))
    others = [model for model in swept.rows if model != MODEL]
    runs = len(swept.scores(MODEL).runs)
    title = f"{comparison.title}: δ, on {'one run' if runs == 1 else f'{runs} runs'}"
    figure, axes = panels(title, 2, width=5.0, height=3.0)
    for axis, metric in zip(axes, ("roc_auc", "macro_f1"), strict=True):
        found = 100 * pd.DataFrame([swept.difference(m, MODEL).summary().loc[metric] for m in others])
        axis.vlines([deltas[m] for m in others], found["ci_low"], found["ci_high"], color=COLOURS[0], lw=2.2)
        axis.plot([deltas[m] for m in others], found["value"], "o", color=COLOURS[0])
        axis.plot(deltas[MODEL], 0, "D", color="black")
        axis.axhline(0, color="black", linewidth=0.8, zorder=1)
        axis.set(
            xlabel="δ", ylabel=f"change in test {METRIC_NAMES[metric]} (points)", xticks=[*deltas.values()]
        )
    figure.supxlabel("diamond: the model's own δ     line: paired 95 % interval", **KEY_STYLE)
    return figure


def sweep_finding(comparison: Comparison, deltas: Mapping[str, float], metric: str) -> str:
    swept, own = comparison.only(sorted(deltas, key=deltas.__getitem__)), f"δ = {deltas[MODEL]:g}"
    scores = pd.Series({deltas[m]: 100 * swept.scores(m).runs[metric].mean() for m in swept.rows})
    sides = pd.Series(
        {deltas[m]: direction(swept.difference(m, MODEL), metric, "above", "below", "") for m in swept.rows}
    )
    clear = [
        f"Clearly {side} {own}: {', '.join(map(str, sides.index[sides == side]))}."
        for side in ("above", "below")
        if (sides == side).any()
    ]
    if clear and len(swept.scores(MODEL).runs) == 1:
        clear.append("Each δ has one run, so the luck of training could be the cause.")
    return (
        f"{comparison.title}: over δ, {METRIC_NAMES[metric]} runs from {scores.min():.1f} (at "
        f"{scores.idxmin():g}) to {scores.max():.1f} (at {scores.idxmax():g}). "
    ) + (" ".join(clear) or f"No value clearly differs from {own}.")


def branch_figure(comparison: Comparison) -> Figure:
    rows, positive = comparison.rows[MODEL], comparison.classes[1]
    figure, axes = panels(
        f"{comparison.title}: what each classifier says of test posts", 3, 3.5, 2.7, sharey=True
    )
    for axis, branch, column in zip(axes, branches.BRANCHES, branches.COLUMNS, strict=True):
        for code, name in enumerate(shorten_names(comparison.classes)):
            values = rows[column][rows["label"] == code]
            counts, edges = np.histogram(values, bins=20, range=(0, 1))
            axis.stairs(100 * counts / len(values), edges, color=COLOURS[code], linewidth=1.8, label=name)
        axis.set(title=branch, xlabel=wrap_name(f"probability of '{positive}'", 30))
    axes[0].set_ylabel("share of the class (%)")
    axes[-1].legend(title="true class", loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def rule_findings(comparison: Comparison) -> list[str]:
    parts, rows = branches.apart(comparison, MODEL), comparison.rows[MODEL]
    gain = parts.difference(MODEL, branches.AVERAGE)
    moved = (parts.rows[branches.AVERAGE]["pred"] != rows["pred"]).mean()
    surest = branches.surest(rows)
    shares = ", ".join(
        f"{branch} on {100 * share.mean():.0f} % ({100 * share.min():.0f} to {100 * share.max():.0f} by run)"
        for branch, share in surest.items()
    )
    effect = direction(gain, "roc_auc", "raises", "lowers", "does not clearly change")
    return [
        f"{comparison.title}: against a plain average of the same three probabilities, the multiplicative "
        f"rule changes {100 * moved:.1f} % of decisions and {effect} ROC-AUC, {change(gain, 'roc_auc', 2)}.",
        f"{comparison.title}: the surest classifier is {shares}.",
    ]
