"""Computed sentences about the ladder, its gates and its identity term."""

import pandas as pd

from incongruity.analysis import mechanisms
from incongruity.analysis.probed import Probed
from incongruity.analysis.scores import Comparison
from incongruity.data.corpus import MISSING, Corpus
from incongruity.report.findings import change, direction


def restates(corpus: Corpus, task: str) -> str:
    """How far a second head's label is the main label again."""
    known = corpus.labels(task) != MISSING
    counts = pd.crosstab(corpus.labels(task)[known], corpus.labels()[known])
    given = 100 * counts.max(axis=1).sum() / known.sum()
    about = f"{corpus.title}: {known.sum():,} of {len(known):,} posts have a {task} label, never an input"
    if counts.shape[1] == 1:
        return f"{about}. All of them are '{corpus.tasks[corpus.main_task][counts.columns[0]]}'."
    return (
        f"{about}. Knowing it gives the {corpus.main_task} label on {given:.1f} % of them; "
        "the higher that is, the less the two heads' scores are separate evidence."
    )


def collapses(comparison: Comparison, models: list[str]) -> str:
    runs = pd.concat({model: mechanisms.gates(comparison, model) for model in models})
    fallen = runs[runs["collapsed"]].groupby(level=0, sort=False).size()
    where = f" ({', '.join(f'{model}: {count}' for model, count in fallen.items())})" if len(fallen) else ""
    low, high = runs["gate_entropy"].agg(["min", "max"])
    return (
        f"{comparison.title}: the gate collapses in {fallen.sum()} of {len(runs)} runs{where}. "
        f"A run's mean entropy lies between {low:.2f} and {high:.2f}."
    )


def switching(comparison: Comparison, changed: str, model: str) -> str:
    agree = mechanisms.side_by_side(comparison, changed, model)["agree"]
    difference = comparison.difference(changed, model)
    effect = direction(difference, "roc_auc", "is higher", "is lower", "does not clearly change")
    points = change(difference, "roc_auc", digits=2)
    return (
        f"{comparison.title}: {changed} differs from {model} in {(~agree).sum():,} of {len(agree):,} "
        f"decisions, and its ROC-AUC {effect}, {points}."
    )


def attention(comparison: Comparison, model: str, reference: str) -> str:
    (posts, own), (_, plain) = (
        mechanisms.identity_attention(comparison, each) for each in (model, reference)
    )
    if not posts:
        return f"{comparison.title}: no test post has an identity term, so the term has nothing to act on."
    given, uniform, _ = 100 * own.runs.mean()
    verdict = direction(
        own - plain, "identity_attention", "more than", "less than", "not clearly more or less than"
    )
    return (
        f"{comparison.title}: {model} gives identity tokens {given:.0f} % of its attention, where uniform is "
        f"{uniform:.0f} %. That is {verdict} {reference} gives them with no term "
        f"({100 * plain.runs['identity_attention'].mean():.0f} %)."
    )


def scalars(comparison: Comparison, model: str) -> str:
    clauses = []
    for name, kept in mechanisms.scalars(comparison, model).query("kept").groupby("scalar", sort=False):
        own, decay = (
            (kept["value"] - kept["decayed"]).abs().mean(),
            (kept["start"] - kept["decayed"]).abs().mean(),
        )
        verdict = "more than" if own > decay else "no more than"
        clauses.append(
            f"The gradient moves {name} by {own:.4f}, {verdict} weight decay does ({decay:.4f}), and "
            f"upwards in {(kept['side'] > 0).sum()} of {len(kept)} runs."
        )
    return f"{comparison.title}, {model}. {' '.join(clauses)}"


def normalising(comparison: Comparison, normed: str, plain: str) -> str:
    """`normed` is `plain` with a LayerNorm on each branch before the gate."""
    entropy = comparison.means(normed, ["gate_entropy"]) - comparison.means(plain, ["gate_entropy"])
    runs, difference = entropy.runs["gate_entropy"], comparison.difference(normed, plain)
    size = f"{runs.mean():+.2f}".replace("-", "−")
    effect = direction(difference, "roc_auc", "raises", "lowers", "does not clearly change")
    return (
        f"{comparison.title}: LayerNorm alone ({normed} − {plain}) changes the gate's entropy by "
        f"{size}, upwards in {(runs > 0).sum()} of {len(runs)} runs. It {effect} ROC-AUC, "
        f"{change(difference, 'roc_auc')}."
    )


def fed_lowercase(probed: Probed, model: str) -> str:
    difference = probed.scores(model, "lowercase") - probed.comparison.scores(model)
    effect = direction(difference, "roc_auc", "raises", "lowers", "does not clearly change")
    flips = 100 * probed.paired(model, "lowercase")["flip"].mean()
    return (
        f"{probed.title}: feeding {model} lowercase text changes {flips:.1f} % of its decisions, and "
        f"{effect} its ROC-AUC, {change(difference, 'roc_auc')}."
    )
