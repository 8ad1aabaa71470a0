"""Tables, a figure and sentences from the rows of comparisons.csv."""

import pandas as pd
from matplotlib.figure import Figure

from incongruity.analysis.contrasts import HIGHER, LOWER, MARGIN, OURS, SAME, UNCLEAR
from incongruity.analysis.paired import Effect
from incongruity.analysis.scores import Comparison
from incongruity.report.style import COLOURS, KEY_STYLE, METRIC_NAMES, interval, panels, shorten_names
from incongruity.report.tables import Table

OUTCOMES = {HIGHER: COLOURS[2], LOWER: COLOURS[3], SAME: COLOURS[0], UNCLEAR: "0.55"}


def of(contrasts: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
    return contrasts[(contrasts["dataset"] == comparison.dataset) & (contrasts["task"] == comparison.task)]


def _ours(contrasts: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
    return of(contrasts[contrasts["family"] == OURS], comparison)


def ours_table(contrasts: pd.DataFrame, comparison: Comparison) -> Table:
    own = _ours(contrasts, comparison)
    f1 = own[own["metric"] == "macro_f1"].set_index("reference")
    rows = [
        {
            f"{OURS} minus": row["reference"],
            "Δ ROC-AUC": _cell(row),
            "Δ macro-F1": _cell(f1.loc[row["reference"]]),
            "McNemar's p": "< 0.001" if row["p_mcnemar"] < 0.001 else f"{row['p_mcnemar']:.3f}",
        }
        for _, row in own[own["metric"] == "roc_auc"].sort_values("value").iterrows()
    ]
    about = "paired differences in points, with 95 % intervals; outcomes and p have Holm's correction"
    return pd.DataFrame(rows), f"{comparison.title}: {about}"


def _cell(row: pd.Series) -> str:
    return f"{interval(row, signed=True)}: {row['outcome']}"


def ours_finding(contrasts: pd.DataFrame, comparison: Comparison) -> str:
    own = _ours(contrasts, comparison).query("metric == 'roc_auc' and reference != 'majority'")
    others = own[~own["reference"].str.startswith(f"{OURS}-")].sort_values("value")
    area = interval(comparison.scores(OURS).summary().loc["roc_auc"])
    if others.empty:
        return f"{comparison.title}: {OURS} has a ROC-AUC of {area}."
    nearest, counts = others.iloc[0], others["outcome"].value_counts()
    return (
        f"{comparison.title}: {OURS} has a ROC-AUC of {area}. Of {len(others)} other models, it is clearly "
        f"ahead of {counts.get(HIGHER, 'none')} and clearly behind {counts.get(LOWER, 'none')}. "
        f"Against the strongest, {nearest['reference']}, the difference is {interval(nearest, signed=True)}."
    )


def source_of_gain(comparison: Comparison) -> str:
    def gain(control: str) -> str:
        effect = Effect.of(comparison.difference(OURS, f"{OURS}-{control}"), "roc_auc", comparison.groups)
        summary = pd.Series([effect.value, *effect.interval], ["value", "ci_low", "ci_high"])
        return interval(summary, signed=True)

    return (
        f"{comparison.title}: in ROC-AUC, its own encoders are worth {gain('study_encoders')} points "
        f"over the study's, and the stack {gain('linear_probe')} over a linear probe."
    )


def ablations(contrasts: pd.DataFrame) -> pd.DataFrame:
    """Without the variants that learnt from other data: transfer is another question, on another scale."""
    return contrasts[contrasts["family"].str.endswith("variants") & ~contrasts["model"].str.contains("from_")]


def outcomes_table(contrasts: pd.DataFrame) -> Table:
    variants = ablations(contrasts).query("metric == 'roc_auc'")
    counts = pd.crosstab(variants["family"], variants["outcome"]).reindex(
        columns=list(OUTCOMES), fill_value=0
    )
    return (
        counts.reset_index(),
        "Ablations minus their models in ROC-AUC, on all datasets and tasks: the outcomes",
    )


def forest(title: str, rows: pd.DataFrame, metric: str = "roc_auc") -> Figure:
    rows = rows[rows["metric"] == metric]
    figure, (axis,) = panels(title, 1, width=9, height=1.2 + 0.2 * len(rows))
    axis.axvspan(-100 * MARGIN, 100 * MARGIN, color="0.92", zorder=0)
    axis.axvline(0, color="black", linewidth=0.8)
    rows = rows.assign(place=range(len(rows)))
    for outcome, colour in OUTCOMES.items():
        part = rows[rows["outcome"] == outcome]
        axis.hlines(part["place"], 100 * part["ci_low"], 100 * part["ci_high"], color=colour, linewidth=2)
        axis.plot(100 * part["value"], part["place"], "o", color=colour, markersize=5, label=outcome)
    if len(once := rows[rows["runs"] == 1]):
        hollow = {"color": OUTCOMES[UNCLEAR], "markerfacecolor": "white", "markersize": 5}
        axis.plot(100 * once["value"], once["place"], "o", **hollow, label="one run, which decides nothing")
    axis.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    axis.set_yticks(rows["place"], shorten_names(list(rows["model"] + " − " + rows["reference"]), 65))
    axis.set(xlabel=f"difference in {METRIC_NAMES[metric]} (points)", ylim=(len(rows) - 0.5, -0.5))
    axis.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, title="after Holm's correction")
    figure.supxlabel("line: 95 % interval, over posts and runs     grey band: the margin", **KEY_STYLE)
    return figure
