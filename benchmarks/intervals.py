"""Do the intervals cover, and do false alarms stay at their rate? Simulated studies with a known truth.

    python benchmarks/intervals.py [--studies 400]

Two models score posts that come in groups of copies. Each run's model is better or worse by luck, with a
deviation of `luck` points of ROC-AUC. The true difference is known, so each rate can be counted.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import norm

from incongruity.analysis.bias import community_rates
from incongruity.analysis.bootstrap import Estimate, bootstrap
from incongruity.analysis.metrics import METRICS, weighted_metrics
from incongruity.analysis.paired import ALPHA, Effect, holm, mcnemar

AREA = 0.75
MARGIN = 0.2  # so wide that every interval could fit within it, which is the worst case


def simulate(
    rng: np.random.Generator, groups: int, folded: bool, luck: float, gain: float
) -> list[pd.DataFrame]:
    """The test rows of a model whose mean ROC-AUC is `gain` above its reference's, and of that reference."""
    group = np.repeat(np.arange(groups), rng.choice([1, 2, 5], groups, p=[0.85, 0.1, 0.05]))
    label, hardness, models = rng.integers(2, size=groups), rng.normal(size=groups), []
    for area in (AREA + gain, AREA):
        own, runs = rng.normal(size=groups), []
        for run in range(5 if folded else 3):
            noise = 0.9 * hardness + 0.35 * own + np.sqrt(1 - 0.9**2 - 0.35**2) * rng.normal(size=groups)
            shift = np.sqrt(2) * norm.ppf(area + luck / 100 * rng.normal())
            prob = norm.cdf(noise + shift * (label - 0.5))
            rows = pd.DataFrame({"id": np.arange(len(group)), "group": group, "label": label[group]})
            rows = rows.assign(prob=prob[group], pred=(prob[group] >= 0.5).astype(int))
            runs.append(
                rows[group % 5 == run].assign(seed=0, fold=run) if folded else rows.assign(seed=run, fold=0)
            )
        models.append(pd.concat(runs, ignore_index=True))
    return models


def scores(rows: pd.DataFrame) -> Estimate:
    def metrics(run: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
        both = np.column_stack([1 - run["prob"], run["prob"]])
        return weighted_metrics(run["label"].to_numpy(), run["pred"].to_numpy(), both, weights)

    return bootstrap(rows, metrics, list(METRICS))


def rates(rng: np.random.Generator, studies: int, groups: int, folded: bool, luck: float) -> dict[str, float]:
    """With no true difference. A family is five studies' tests, under Holm's correction."""
    found = []
    for _ in range(studies):
        model, reference = simulate(rng, groups, folded, luck, gain=0.0)
        own = scores(model)
        difference = own - scores(reference)
        (low, high), plain = own.summary().loc["roc_auc", ["ci_low", "ci_high"]], difference.summary()
        effect = Effect.of(difference, "roc_auc", groups)
        found.append(
            {
                "score covered": low <= AREA <= high,
                "alarm, posts alone": not plain.at["roc_auc", "ci_low"]
                <= 0
                <= plain.at["roc_auc", "ci_high"],
                "alarm, McNemar": mcnemar(model, reference) < ALPHA,
                "alarm, our test": effect.p_beyond(0) < ALPHA,
                # As if the truth lay on the margin, where "no effect" is wrong and likeliest to be said.
                "false no effect": replace(effect, value=effect.value + MARGIN).p_within(MARGIN) < ALPHA,
                "p": effect.p_beyond(0),
            }
        )
    table = pd.DataFrame(found)
    family = table.pop("p").groupby(table.index // 5).agg(lambda p: (holm(p) < ALPHA).any())
    return {**table.mean(), "alarm in a family": family.mean()}


def community_alarms(rng: np.random.Generator, tables: int) -> float:
    """The share of tables that single out one of eight communities, when errors fall on all alike."""
    alarms = 0
    for _ in range(tables):
        label = rng.integers(2, size=1000)
        rows = pd.DataFrame({"id": np.arange(1000), "group": np.arange(1000), "label": label})
        member = rng.random((1000, 8)) < np.geomspace(0.01, 0.4, 8)
        communities = pd.Series([np.flatnonzero(each).tolist() for each in member])
        alarms += community_rates(rows.assign(pred=label ^ (rng.random(1000) < 0.3)), communities)[
            "singled_out"
        ].any()
    return alarms / tables


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--studies", type=int, default=400)
    studies, rng = parser.parse_args().studies, np.random.default_rng(0)
    for design, groups, folded in (("3 seeds", 300, False), ("5 folds", 1000, True)):
        for luck in (0.0, 1.5):
            shares = rates(rng, studies, groups, folded, luck)
            print(f"{design}, luck {luck}:", ", ".join(f"{k} {v:.1%}" for k, v in shares.items()), flush=True)
    alarms = community_alarms(np.random.default_rng(0), studies)
    print(f"communities: an alarm in {alarms:.1%} of {studies} tables")


if __name__ == "__main__":
    main()
