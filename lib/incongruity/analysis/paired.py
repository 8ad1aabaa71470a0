"""Paired tests of a difference: over the posts that were tested, and over the luck of training."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import chi2, t

from incongruity.analysis.bootstrap import Estimate

ALPHA = 0.05
POST = ["seed", "fold", "id"]


@dataclass(frozen=True)
class Effect:
    """A mean over runs, with its standard error and degrees of freedom. `spread` is the runs' deviation."""

    value: float
    error: float
    freedom: float
    runs: int
    spread: float

    @classmethod
    def of(cls, estimate: Estimate, name: str, groups: int) -> Effect:
        """The bootstrap's variance is that of the posts. The runs' adds that of training.

        Seeds share their test posts, so the two add up. Folds have other posts each, so their variance
        holds both already, and the bootstrap's is its floor. The degrees of freedom are Satterthwaite's.
        Models that agree on all `groups` of test posts may still differ on 3 / `groups` of other posts.
        """
        runs, of_posts = estimate.runs[name], float(estimate.resamples[name].var())
        of_runs = float(runs.var()) / len(runs) if len(runs) > 1 else 0.0
        folded = len(runs) > 1 and runs.index.get_level_values("fold").nunique() > 1
        variance = max(of_posts, of_runs) if folded else of_posts + of_runs
        variance = max(variance, (1.5 / groups) ** 2)
        freedom = (len(runs) - 1) * (variance / of_runs) ** 2 if of_runs > 1e-18 else np.inf
        return cls(float(runs.mean(skipna=False)), variance**0.5, freedom, len(runs), float(runs.std()))

    @property
    def interval(self) -> tuple[float, float]:
        """At 95 %, not corrected for other comparisons."""
        reach = t.ppf(1 - ALPHA / 2, self.freedom) * self.error
        return self.value - reach, self.value + reach

    def p_above(self, bound: float) -> float:
        """Small if the effect is above `bound`. It is doubled, so 0.05 is the edge of the interval."""
        return self._tail(self.value - bound)

    def p_below(self, bound: float) -> float:
        return self._tail(bound - self.value)

    def p_beyond(self, margin: float) -> float:
        """Small if the effect is further than `margin` from zero. With 0, the usual two-sided test."""
        return self._tail(abs(self.value) - margin)

    def p_within(self, margin: float) -> float:
        """Small if the effect is nearer to zero than `margin`: the larger of two one-sided tests."""
        return self._tail(margin - abs(self.value))

    def _tail(self, excess: float) -> float:
        """One run says nothing of training's luck, so it decides no test."""
        if self.runs < 2 or not excess > 0 or np.isnan(self.error):
            return 1.0
        return float(2 * t.sf(excess / self.error, self.freedom))


def mcnemar(model: pd.DataFrame, reference: pd.DataFrame) -> float:
    """The p-value that these two trained models are right as often.

    A group of duplicates gives one net count, over all its posts and seeds.
    With single posts and one run, the statistic is McNemar's (b − c)² / (b + c).
    """
    both = model.merge(reference[[*POST, "pred"]], on=POST, suffixes=("", "_reference"), validate="1:1")
    gain = (both["pred"] == both["label"]).astype(int) - (both["pred_reference"] == both["label"])
    net = gain.groupby(both["group"]).sum().to_numpy(dtype=float)
    return float(chi2.sf(net.sum() ** 2 / (net @ net), 1)) if net.any() else 1.0


def holm(p_values: pd.Series) -> pd.Series:
    """Adjusted so that a family raises any false alarm at most as often as one test would. NaN is no test."""
    ordered = p_values.dropna().sort_values(kind="stable")
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p_values.index)
