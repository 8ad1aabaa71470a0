"""Sentences whose numbers and direction are computed, so that they stay true on other data."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from incongruity.analysis.audit.audit import Audit
from incongruity.analysis.bootstrap import Estimate
from incongruity.analysis.describe import training_texts
from incongruity.analysis.scores import Comparison
from incongruity.data.corpus import Corpus
from incongruity.report.style import METRIC_NAMES, interval


def direction(estimate: Estimate, name: str, above: str, below: str, unclear: str, zero: float = 0.0) -> str:
    """The words that the interval supports."""
    summary = estimate.summary().loc[name]
    return above if summary["ci_low"] > zero else below if summary["ci_high"] < zero else unclear


def change(estimate: Estimate, name: str, digits: int = 1) -> str:
    """A difference with its interval, and how many runs agree, which the interval does not show."""
    runs = estimate.runs[name]
    word, count = ("lower", (runs < 0).sum()) if runs.mean() < 0 else ("higher", (runs > 0).sum())
    points = interval(estimate.summary().loc[name], signed=True, digits=digits)
    return f"{points}, {word} in {count} of {len(runs)} runs" if len(runs) > 1 else f"{points}, in one run"


def against(comparison: Comparison, model: str, reference: str) -> str:
    difference = comparison.difference(model, reference)
    clauses = [
        f"{direction(difference, name, 'ahead', 'behind', 'no clear difference')} in {METRIC_NAMES[name]}, "
        f"{change(difference, name)}"
        for name in ("roc_auc", "macro_f1")
    ]
    return f"{comparison.title}, {model} against {reference}: {'; '.join(clauses)}."


def leader(comparison: Comparison) -> str:
    """The best model by ROC-AUC, and which others its lead does not clear."""
    area = {model: comparison.scores(model).summary().loc["roc_auc"] for model in comparison.rows}
    best, *others = sorted(area, key=lambda model: -area[model]["value"])
    close = [
        other for other in others if comparison.difference(best, other).summary().at["roc_auc", "ci_low"] <= 0
    ]
    lead = (
        f"is not clearly ahead of {', '.join(close)}"
        if close
        else "is clearly ahead of each other model here"
    )
    return f"{comparison.title}: {best} has the highest ROC-AUC, {interval(area[best])}, and {lead}."


def ablation_effects(comparison: Comparison, model: str) -> list[str]:
    sentences = []
    for variant in comparison.ablations(model):
        difference = comparison.difference(variant, model)
        effect = direction(difference, "roc_auc", "raises", "lowers", "does not clearly change")
        sentences.append(f"{comparison.title}: {variant} {effect} ROC-AUC, {change(difference, 'roc_auc')}.")
    return sentences


def contrast_effects(comparison: Comparison, estimates: dict[str, Estimate]) -> list[str]:
    """The differences in ROC-AUC whose intervals leave out zero, and then the range of the others."""
    sentences, unclear = [], {}
    for name, estimate in estimates.items():
        if word := direction(estimate, "roc_auc", "above", "below", ""):
            sentences.append(
                f"{comparison.title}: {name} is {word} zero in ROC-AUC, {change(estimate, 'roc_auc')}."
            )
        else:
            unclear[name] = 100 * estimate.summary().loc["roc_auc", ["ci_low", "ci_high"]].abs().max()
    if unclear:
        sentences.append(
            f"{comparison.title}: no clear difference in ROC-AUC for {', '.join(unclear)}. "
            f"No interval among these reaches past {max(unclear.values()):.1f} points."
        )
    return sentences


def score_by_label(comparison: Comparison, model: str, column: str) -> str:
    if len(comparison.classes) > 2:
        return f"{comparison.title}: with no positive class, the {column} score has no direction to test."
    estimate = comparison.as_score(model, column)
    low, high = 100 * estimate.runs["roc_auc"].agg(["min", "max"])
    positive = f"for the class '{comparison.classes[1]}'"
    words = (f"is higher {positive}", f"is lower {positive}", "does not clearly separate the classes")
    verdict = direction(estimate, "roc_auc", *words, zero=0.5)
    if low < 50 < high:  # the interval resamples posts, and would hide that training decides the sign
        verdict = f"is higher {positive} in some runs and lower in others"
    return (
        f"{comparison.title}: the {column} score {verdict}. Taken alone it has a ROC-AUC of "
        f"{interval(estimate.summary().loc['roc_auc'])}, where 50 is chance; "
        f"single runs give {low:.1f} to {high:.1f}."
    )


def favoured_level(comparison: Comparison, model: str) -> str:
    columns = [f"weight_{level}" for level in comparison.levels(model)]
    weights = comparison.means(model, columns).runs.rename(columns=lambda name: name.removeprefix("weight_"))
    means = ", ".join(f"{level} {weight:.2f}" for level, weight in weights.mean().items())
    wins = ", ".join(f"{level} in {count}" for level, count in weights.idxmax(axis=1).value_counts().items())
    heaviest = f"Of {len(weights)} runs, the heaviest level is {wins}."
    return f"{comparison.title}: the mean weights are {means}. {heaviest}"


def cross_edges(comparison: Comparison, model: str) -> str:
    means = comparison.means(
        model, ["cross_edge_share_initial", "cross_edge_share", "edge_density"]
    ).summary()
    density = 100 * means.at["edge_density", "value"]
    before, after = (interval(means.iloc[index], digits=2) for index in range(2))
    without = (comparison.rows[model]["cross_edge_share"] == 0).mean()
    return (
        f"{comparison.title}, {model}: the percentage of edges that cross modalities is {before} before "
        f"training and {after} after it. The trained graphs link {density:.0f} % "
        f"of all pairs of nodes, and {100 * without:.0f} % of test posts have no cross-modal edge."
    )


def strongest_shortcuts(audits: list[Audit]) -> list[str]:
    """Per dataset, the best baseline that reads nothing but the post's surface."""
    sentences, clear = [], []
    for audit in audits:
        found = [each for each in audit.shortcuts if each.found and each.kind != "column"]
        found.sort(key=lambda each: -each.roc_auc)
        areas = ", ".join(f"{100 * each.roc_auc:.1f} from {each.subject}" for each in found)
        sentences += [f"{audit.corpus.title} gives a ROC-AUC of {areas}."] if found else []
        clear += [] if found else [audit.corpus.title]
    return sentences + ([f"No surface cue was found in {', '.join(clear)}."] if clear else [])


def of_kind(audits: list[Audit], kind: str, otherwise: str) -> list[str]:
    """The audits' own sentences."""
    found = [(audit, each) for audit in audits for each in audit.findings if each.kind == kind]
    return [f"{audit.corpus.title}: {each.message}" for audit, each in found] or [otherwise]


def spacing_effect(comparison: Comparison, collapsed: str, raw: str) -> str:
    difference = comparison.difference(raw, collapsed)
    before, after = (interval(comparison.scores(m).summary().loc["accuracy"]) for m in (collapsed, raw))
    effect = direction(difference, "accuracy", "raises", "lowers", "does not clearly change")
    return (
        f"{comparison.title}, {comparison.encoders[raw]}: leaving the spacing in {effect} accuracy, from "
        f"{before} to {after}, a change of {interval(difference.summary().loc['accuracy'], signed=True)}."
    )


def balance(corpora: Iterable[Corpus]) -> list[str]:
    return [
        f"{corpus.title}: always answering '{corpus.tasks[corpus.main_task][counts.argmax()]}' is right on "
        f"{100 * counts.max() / counts.sum():.1f} % of posts, and the median post has "
        f"{training_texts(corpus)['words'].median():.0f} words."
        for corpus in corpora
        for counts in [np.bincount(corpus.labels())]
    ]


def cleaning(overview: pd.DataFrame, protocol: pd.DataFrame) -> list[str]:
    """From `describe.overview` and `describe.protocol`."""
    return [
        f"{row['dataset']}: {row['kept']:,} of {row['rows read']:,} rows are usable"
        + (
            f", and {row['left out of training']:,} training rows are left out, being in a test row's group."
            if row["left out of training"]
            else ", and no training row duplicates a test row."
        )
        for row in overview.merge(protocol).to_dict("records")
    ]
