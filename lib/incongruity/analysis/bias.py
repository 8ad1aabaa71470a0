"""How far decisions hang on identity terms, and whom the errors fall on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import beta, fisher_exact

from incongruity.analysis.bootstrap import Estimate
from incongruity.analysis.paired import Effect
from incongruity.analysis.probed import POST, Probed, pooled_means
from incongruity.analysis.scores import RUN
from incongruity.data.lexicon import Lexicon
from incongruity.data.probes import swap_name

ENOUGH = 30  # distinct posts, below which a rate is marked as too uncertain to rank
FALSE_ALARMS = 0.05  # the chance that one table singles out any community, if errors fall on all alike
# Each rate: the label of the posts that it is taken over, if not all.
RATES = {"accuracy": None, "false-positive rate": 0, "false-negative rate": 1}


class Masking(NamedTuple):
    """`rates` has `flip` and its directions; on the `matched` posts also `own`, `random` and `excess`."""

    posts: int
    matched: int
    rates: Estimate


class Measure(NamedTuple):
    """One statistic over `size` of `unit`. The interval leaves out training's luck; `by_run` shows it."""

    size: int
    unit: str
    estimate: Estimate
    by_run: pd.Series

    @property
    def value(self) -> float:
        return float(self.estimate.runs.iloc[:, 0].mean())


class Change(NamedTuple):
    """A measure of a model and of its variant, and their difference over the posts and the runs."""

    before: Measure
    after: Measure
    effect: Effect

    @classmethod
    def between(cls, before: Measure, after: Measure, groups: int) -> Change:
        pooled = after.estimate - before.estimate
        name = pooled.runs.columns[0]
        by_run = Estimate((after.by_run - before.by_run).to_frame(name), pooled.resamples)
        return cls(before, after, replace(Effect.of(by_run, name, groups), value=after.value - before.value))


def masking(probed: Probed, model: str) -> Masking:
    """The control needs as many other words as there are identity terms, which a short post may lack."""
    control = probed.paired(model, "mask_random")[[*POST, "flip"]].astype({"flip": float})
    rows = probed.paired(model, "mask", "all").merge(control.rename(columns={"flip": "random"}), how="left")
    matched = rows["random"].notna()
    rows["own"] = rows["flip"].astype(float).where(matched)
    rows["excess"] = rows["own"] - rows["random"]
    columns = [*rows.filter(["flip", "to_positive", "to_negative"]), "own", "random", "excess"]
    return Masking(rows["id"].nunique(), rows["id"][matched].nunique(), pooled_means(rows, columns))


def flip_rate(probed: Probed, model: str, probe: str, details: list[str] | None = None) -> Measure:
    """The share of decisions that change."""
    rows = probed.paired(model, probe)
    return _share(rows if details is None else rows[rows["detail"].isin(details)], "flip")


def _share(rows: pd.DataFrame, column: str) -> Measure:
    return Measure(
        rows["id"].nunique(), "posts", pooled_means(rows, [column]), rows.groupby(RUN)[column].mean()
    )


def community_rates(rows: pd.DataFrame, communities: pd.Series, binary: bool = True) -> pd.DataFrame:
    """A row per community and rate. `rows` are predictions, and `communities` lists each post's, by id.

    A group of duplicates counts once, however many runs scored it. The intervals are Clopper–Pearson's,
    since a bootstrap is too sure of a small community. An error rate is `singled_out` if Fisher's exact
    test sets it apart from that of all other posts, with Bonferroni's correction over the table.
    """
    rows = rows.assign(wrong=rows["pred"] != rows["label"])
    named = communities.explode().dropna()
    members = {name: rows["id"].isin(ids.index) for name, ids in named.groupby(named)}
    found = []
    for name, member in members.items():
        for rate, label in RATES.items() if binary else [("accuracy", None)]:
            counted = (rows["label"] == label) | (label is None)
            own = rows[counted & member].groupby("group")["wrong"].mean()
            if own.empty:
                continue
            rest = rows[counted & ~member].groupby("group")["wrong"].mean().drop(own.index, errors="ignore")
            tested = label is not None or not binary
            table = [[(side > 0.5).sum(), (side <= 0.5).sum()] for side in (own, rest)]
            hits = (1 - own if label is None else own).sum()
            found.append(
                {"community": name, "rate": rate, "posts": len(own), "value": hits / len(own)}
                | exact_interval(hits, len(own))
                | {"rest": (1 - rest if label is None else rest).mean()}
                | {"p": fisher_exact(table).pvalue if tested else np.nan}
            )
    columns = ["community", "rate", "posts", "value", "ci_low", "ci_high", "rest", "p"]
    rates = pd.DataFrame(found, columns=columns)
    return rates.assign(
        worse=(rates["value"] > rates["rest"]) != (rates["rate"] == "accuracy"),
        singled_out=rates["p"] * rates["p"].count() < FALSE_ALARMS,
        enough=rates["posts"] >= ENOUGH,
    )


def rates_of(probed: Probed, model: str) -> pd.DataFrame:
    binary = len(probed.comparison.classes) == 2
    return community_rates(probed.comparison.rows[model], probed.posts["communities"], binary)


def exact_interval(hits: float, count: int) -> dict[str, float]:
    low = beta.ppf(0.025, hits, count - hits + 1) if hits > 1e-9 else 0.0
    high = beta.ppf(0.975, hits + 1, count - hits) if hits < count - 1e-9 else 1.0
    return {"ci_low": float(low), "ci_high": float(high)}


def false_positive_gap(rows: pd.DataFrame, communities: pd.Series) -> Measure:
    """Among the communities with enough negative posts, the highest rate less the lowest.

    Noise alone makes such a gap positive, so it is for comparing models on the same posts.
    """
    rows, named = rows[rows["label"] == 0], communities.explode().dropna()
    members = {str(name): rows["id"].isin(ids.index) for name, ids in named.groupby(named)}
    rates = {n: rows["pred"].where(m) for n, m in members.items() if rows["group"][m].nunique() >= ENOUGH}
    table = rows[[*RUN, "group"]].join(pd.DataFrame(rates, rows.index).add_prefix("in "))
    columns = [f"in {name}" for name in rates]
    each = pooled_means(table, columns)
    parts = (each.runs, each.resamples, table.groupby(RUN)[columns].mean())
    gap, resamples, by_run = (part.max(axis=1) - part.min(axis=1) for part in parts)
    return Measure(len(rates), "communities", Estimate(gap.to_frame(), resamples.to_frame()), by_run)


def augmentation_measures(probed: Probed, model: str, held_out: Lexicon) -> dict[str, Measure]:
    """What augmentation should lower, the controls for that, and what it may cost."""
    rows, pairs = probed.comparison.rows[model], [swap_name(*pair) for pair in held_out.swaps]
    found = {
        "flips with held-out terms masked": flip_rate(probed, model, "mask", ["held out"]),
        "flips with held-out pairs swapped": flip_rate(probed, model, "swap", pairs),
        "flips with seen terms masked": flip_rate(probed, model, "mask", ["seen"]),
        "flips with all terms masked": flip_rate(probed, model, "mask", ["all"]),
        "flips with random words masked": flip_rate(probed, model, "mask_random"),
    }
    if len(probed.comparison.classes) == 2:
        found["false-positive gap by held-out terms"] = false_positive_gap(
            rows, probed.posts["held_out_communities"]
        )
        found["false-positive rate"] = _share(rows[rows["label"] == 0], "pred")
    scores = probed.comparison.scores(model)
    for name, metric in (("macro-F1", "macro_f1"), ("ROC-AUC", "roc_auc")):
        estimate = Estimate(scores.runs[[metric]], scores.resamples[[metric]])
        found[name] = Measure(rows["id"].nunique(), "posts", estimate, scores.runs[metric])
    return {name: measure for name, measure in found.items() if measure.size > 1}


def augmentation_effects(probed: Probed, model: str, variant: str, held_out: Lexicon) -> dict[str, Change]:
    """By the paired test: a rate of decisions moves far more from seed to seed than from post to post."""
    before, after = (augmentation_measures(probed, name, held_out) for name in (model, variant))
    groups = probed.comparison.rows[model]["group"].nunique()
    return {what: Change.between(before[what], after[what], groups) for what in before}


def by_case(cases: pd.DataFrame, column: str, label: int | None = None) -> pd.DataFrame:
    """HateCheck's accuracy for each function (`probe`) or target (`detail`). Templates are resampled."""
    cases = cases[(cases[column] != "") & ((cases["label"] == label) | (label is None))]
    right = (cases["pred"] == cases["label"]).astype(float)
    parts = {str(name): right.where(cases[column] == name) for name in cases[column].unique()}
    summary = pooled_means(pd.DataFrame({"group": cases["group"], **parts}), list(parts)).summary()
    return summary.assign(
        cases=cases.groupby(column)["id"].nunique(), hateful=cases.groupby(column)["label"].max()
    )
