"""Tables of scores. Each function gives the rows and their caption."""

from collections.abc import Sequence

import pandas as pd

from incongruity.analysis.audit.audit import Audit
from incongruity.analysis.bootstrap import Estimate
from incongruity.analysis.scores import Comparison
from incongruity.report.style import METRIC_NAMES, interval

Table = tuple[pd.DataFrame, str]


def scores(
    comparison: Comparison,
    with_interval: Sequence[str] = ("accuracy", "macro_f1", "roc_auc"),
    without: Sequence[str] = ("f1", "pr_auc", "mcc"),
) -> Table:
    rows = []
    for model in comparison.rows:
        estimate = comparison.scores(model)
        summary = estimate.summary()
        row = {"model": model, "encoders": comparison.encoders[model]}
        row |= {METRIC_NAMES[name]: interval(summary.loc[name]) for name in with_interval}
        row |= {METRIC_NAMES[name]: f"{100 * summary.at[name, 'value']:.1f}" for name in without}
        if estimate.runs.index.get_level_values("fold").nunique() > 1:
            first = 100 * estimate.runs.xs(0, level="fold").mean()
            row["fold 0: macro-F1 / ROC-AUC"] = f"{first['macro_f1']:.1f} / {first['roc_auc']:.1f}"
        rows.append(row)
    runs = f"mean of {len(estimate.runs)} runs" if len(estimate.runs) > 1 else "one run"
    caption = f"{comparison.title}: test scores × 100, {runs}, with 95 % intervals"
    return pd.DataFrame(rows), caption


def ablations(comparison: Comparison, model: str) -> Table:
    rows = []
    for variant in comparison.ablations(model):
        summary = comparison.difference(variant, model).summary()
        changes = {
            f"Δ {METRIC_NAMES[name]}": interval(summary.loc[name], signed=True)
            for name in ("accuracy", "f1", "macro_f1", "roc_auc")
        }
        rows.append({"variant": variant, "encoders": comparison.encoders[variant], **changes})
    return pd.DataFrame(
        rows
    ), f"{comparison.title}: each variant minus {model}, in points, with paired 95 % intervals"


def contrasts(comparison: Comparison, estimates: dict[str, Estimate]) -> Table:
    rows = [
        {"difference": name, "runs": len(estimate.runs)}
        | {
            f"Δ {METRIC_NAMES[metric]}": interval(estimate.summary().loc[metric], signed=True, digits=2)
            for metric in ("macro_f1", "roc_auc")
        }
        for name, estimate in estimates.items()
    ]
    about = comparison.naming(name.partition(" ")[0] for name in estimates)
    return pd.DataFrame(rows), f"{about}: paired differences in points, with 95 % intervals"


def choices(comparisons: list[Comparison], models: Sequence[str]) -> Table:
    rows = []
    for comparison in comparisons:
        for model in comparison.among(models):
            kept = comparison.histories[model].query("kept")
            chosen = kept["candidate"] if "candidate" in kept else "epoch " + kept["epoch"].astype(str)
            rows.append({"data": comparison.title, "model": model, "chosen in each run": ", ".join(chosen)})
    return pd.DataFrame(rows), "What the validation rows chose"


def shortcuts(audits: list[Audit]) -> Table:
    rows = [
        {
            "dataset": audit.corpus.title,
            "cue": each.subject,
            "held-out rows": each.rows,
            "ROC-AUC": f"{100 * each.roc_auc:.1f}",
            "accuracy": each.accuracy,
            "majority class": each.majority,
        }
        for audit in audits
        for each in sorted(audit.shortcuts, key=lambda each: -each.roc_auc)
        if each.found and each.kind != "column"
    ]
    return pd.DataFrame(rows), "The findings that need no other column"


def copies(audits: list[Audit]) -> Table:
    rows = [
        {
            "dataset": audit.corpus.title,
            "same": each.size["modality"],
            "where": " also in ".join(each.size.get("splits", [])[::-1]) or "anywhere",
            "rows": each.size["rows"],
            "of which identical": each.size["exact_rows"],
        }
        for audit in audits
        for each in audit.findings
        if each.kind == "duplicate"
    ]
    return pd.DataFrame(rows), "Rows that repeat another"


def conflicts(audits: list[Audit]) -> Table:
    names = {
        "modality": "same",
        "sets": "sets",
        "rows": "rows in them",
        "exact_sets": "sets, if identical only",
    }
    rows = [
        {"dataset": audit.corpus.title, **{shown: each.size[name] for name, shown in names.items()}}
        for audit in audits
        for each in audit.findings
        if each.kind == "conflicting-labels"
    ]
    return pd.DataFrame(rows), "Sets of copies whose labels conflict"
