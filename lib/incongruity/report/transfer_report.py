"""Tables, figures and findings on transfer between tasks."""

from collections.abc import Mapping
from dataclasses import replace

from matplotlib.figure import Figure

from incongruity.analysis.scores import Comparison
from incongruity.report import score_figures
from incongruity.report.findings import change, direction
from incongruity.report.style import interval

MAJORITY = "majority"


def renamed(comparison: Comparison, names: Mapping[str, str]) -> Comparison:
    """The models that `names` maps to, under its shorter names."""
    rows, encoders = (
        {new: each[old] for new, old in names.items()} for each in (comparison.rows, comparison.encoders)
    )
    return replace(comparison, rows=rows, encoders=encoders)


def figure(comparison: Comparison, source: str) -> Figure:
    estimates = {model: comparison.scores(model) for model in comparison.rows}
    title = f"{comparison.title}: test scores, with transfer from {source}"
    drawn = score_figures.dots(title, estimates, ("accuracy", "macro_f1", "roc_auc"), "{} (%)")
    for axis, metric in zip(drawn.axes, ("accuracy", "macro_f1", "roc_auc"), strict=True):
        axis.axvline(100 * estimates[MAJORITY].runs[metric].mean(), color="black", linestyle=":", zorder=1)
    return drawn


def findings(comparison: Comparison, source: str, model: str) -> str:
    direct = comparison.difference(f"{model}, direct", MAJORITY)
    tuned = comparison.difference(f"{model}, fine-tuned", f"{model}, in domain")
    area = interval(comparison.scores(f"{model}, direct").summary().loc["roc_auc"])
    side = direction(direct, "accuracy", "above", "below", "not clearly apart from")
    effect = direction(tuned, "roc_auc", "raises", "lowers", "does not clearly change")
    return (
        f"From {source} to {comparison.title}, {model}: direct accuracy is {side} the majority class's, "
        f"{interval(direct.summary().loc['accuracy'], signed=True)}, at a ROC-AUC of {area}. "
        f"Fine-tuning in place of a fresh start {effect} ROC-AUC, {change(tuned, 'roc_auc')}."
    )
