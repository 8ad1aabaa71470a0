"""Tables about the ladder's stages, their gates and their identity term."""

import pandas as pd

from incongruity.analysis import mechanisms
from incongruity.analysis.probed import Probed, pooled_means
from incongruity.analysis.reliance import BRANCHES
from incongruity.analysis.scores import Comparison
from incongruity.report.style import interval
from incongruity.report.tables import Table


def thresholds(comparison: Comparison) -> Table:
    tuned, rows = comparison.at_validation_threshold(), []
    for model, runs in comparison.runs.items():
        if model in comparison.rows:
            rows.append(
                {
                    "model": model,
                    "trained parameters": int(runs["parameters"].max()),
                    "macro-F1 at 0.5": interval(comparison.scores(model).summary().loc["macro_f1"]),
                    "false positives at 0.5": _false_positives(comparison.rows[model]),
                    "chosen threshold": span(runs["threshold"]),
                    "macro-F1 there": interval(tuned.scores(model).summary().loc["macro_f1"]),
                    "false positives there": _false_positives(tuned.rows[model]),
                }
            )
    return pd.DataFrame(
        rows
    ), f"{comparison.naming(comparison.rows)}: at 0.5, and at the threshold that validation rows chose"


def gates(comparison: Comparison, models: list[str]) -> Table:
    rows = []
    for model in models:
        runs = mechanisms.gates(comparison, model)
        triples = {
            f"{heading}: text / image / struct": " / ".join(
                f"{runs[f'{what}_{b}'].mean():.2f}" for b in BRANCHES
            )
            for what, heading in (("gate", "mean gate"), ("size", "branch size"))
        }
        collapsed = f"{runs['collapsed'].sum()} of {len(runs)}"
        rows.append(
            {"model": model, "entropy": span(runs["gate_entropy"]), "runs collapsed": collapsed, **triples}
        )
    return pd.DataFrame(
        rows
    ), f"{comparison.naming(models)}: the gate on test posts; equal gates have an entropy of 1.10"


def switched(comparison: Comparison, pairs: list[tuple[str, str]]) -> Table:
    rows = []
    for changed, model in pairs:
        both = mechanisms.side_by_side(comparison, changed, model)
        summary = comparison.difference(changed, model).summary()
        rows.append(
            {
                "model": model,
                "beside": changed,
                "decisions that differ": f"{(~both['agree']).sum():,} of {len(both):,}",
                "probability moves by: mean / most": "{:.4f} / {:.3f}".format(
                    *both["distance"].agg(["mean", "max"])
                ),
                "Δ macro-F1": interval(summary.loc["macro_f1"], signed=True, digits=2),
                "Δ ROC-AUC": interval(summary.loc["roc_auc"], signed=True, digits=2),
            }
        )
    return pd.DataFrame(rows), f"{comparison.naming([model])}: Δ is the second minus the first, in points"


def attention(comparison: Comparison, models: list[str], lexicon: str) -> Table:
    rows = []
    for model in models:
        posts, estimate = mechanisms.identity_attention(comparison, model)
        summary = estimate.summary()
        rows.append(
            {
                "model": model,
                "posts": posts,
                "attention on identity tokens": interval(summary.loc["identity_attention"]),
                "if uniform": interval(summary.loc["identity_share"]),
                "excess": interval(summary.loc["excess"], signed=True),
            }
        )
    return pd.DataFrame(
        rows
    ), f"{comparison.naming(models)}, lexicon {lexicon}: in %, on test posts with a term"


def scalars(comparison: Comparison, models: list[str]) -> Table:
    rows = [
        {
            "model": model,
            "scalar": name,
            "at the start": f"{kept['start'].mean():.2f}",
            "learnt": span(kept["value"], 4),
            "by weight decay alone": span(kept["decayed"], 4),
            "runs above / at / below that": " / ".join(
                str((kept["side"] == side).sum()) for side in (1, 0, -1)
            ),
        }
        for model in models
        for name, kept in mechanisms.scalars(comparison, model).query("kept").groupby("scalar", sort=False)
    ]
    return pd.DataFrame(rows), f"{comparison.naming(models)}: λ and α at the kept epoch; mean and range"


def case_audit(probed: Probed) -> Table:
    rows = []
    for model in probed.rows:
        summary = (probed.scores(model, "lowercase") - probed.comparison.scores(model)).summary()
        flips = pooled_means(probed.paired(model, "lowercase"), ["flip"]).summary()
        rows.append(
            {
                "model": model,
                "decisions that change (%)": interval(flips.loc["flip"]),
                "Δ macro-F1": interval(summary.loc["macro_f1"], signed=True),
                "Δ ROC-AUC": interval(summary.loc["roc_auc"], signed=True),
            }
        )
    return pd.DataFrame(rows), f"{probed.comparison.naming(probed.rows)}: the change when fed lowercase"


def span(values: pd.Series, digits: int = 2) -> str:
    """The mean over runs, and their range."""
    mean, low, high = (f"{value:.{digits}f}" for value in (values.mean(), values.min(), values.max()))
    return mean if low == high else f"{mean} [{low}, {high}]"


def _false_positives(rows: pd.DataFrame) -> float:
    return float(rows["pred"][rows["label"] == 0].mean())
