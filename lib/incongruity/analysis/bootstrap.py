"""Means over runs, with intervals that resample duplicate groups once for all runs."""

import hashlib
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from incongruity.fingerprint import code_digest, digest, versions
from incongruity.storage import memoised

RESAMPLES = 1000
WORTH_CACHING = 2000  # rows
CELLS = 350_000  # weights at a time, which bounds the memory
_LIBRARIES = ThreadpoolController()

Statistic = Callable[[pd.DataFrame, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Estimate:
    """Some statistics of a model: on each run (indexed by seed and fold), and their mean on each resample.

    Where a class is too rare for the resamples to give an interval, the draws of `posterior` give it.
    """

    runs: pd.DataFrame
    resamples: pd.DataFrame
    posterior: pd.DataFrame | None = None

    def __sub__(self, other: Estimate) -> Estimate:
        """The paired difference, of two models that were scored on the same rows."""
        return Estimate(self.runs - other.runs, self.resamples - other.resamples)

    def summary(self) -> pd.DataFrame:
        """A row per statistic: the mean over runs, its 95 % percentile interval, and the number of runs."""
        value = self.runs.mean(skipna=False)
        draws = self.resamples if self.posterior is None else self.posterior
        low, high = draws.quantile(0.025), draws.quantile(0.975)
        if self.posterior is not None:  # the prior keeps every draw away from an observed 0 or 1
            low, high = np.minimum(low, value), np.maximum(high, value)
        return pd.DataFrame({"value": value, "ci_low": low, "ci_high": high, "runs": len(self.runs)})


@_LIBRARIES.wrap(limits=1, user_api="blas")  # the products are too thin to gain from threads
def bootstrap(rows: pd.DataFrame, statistic: Statistic, names: list[str]) -> Estimate:
    """`statistic(one run's rows, weights [R, rows])` gives `[R, len(names)]`.

    The resamples depend only on the set of groups. So the seeds of a model do not count as fresh
    evidence about the same posts, and any two models on the same rows are resampled in pairs.
    """
    codes, groups = pd.factorize(rows["group"], sort=True)
    runs = [
        (key, rows.iloc[at], codes[at]) for key, at in sorted(rows.groupby(["seed", "fold"]).indices.items())
    ]
    index = pd.MultiIndex.from_tuples([key for key, _, _ in runs], names=["seed", "fold"])
    observed = [statistic(run, np.ones((1, len(run))))[0] for _, run, _ in runs]

    parts = min(RESAMPLES, 1 + RESAMPLES * len(rows) // len(runs) // CELLS)
    blocks = [  # whole numbers, whose running sums are several times quicker
        np.mean([statistic(run, counts.take(at, axis=1).astype(int)) for _, run, at in runs], axis=0)
        for counts in np.array_split(_resamples(len(groups)), parts)
    ]
    return Estimate(pd.DataFrame(observed, index, names), pd.DataFrame(np.concatenate(blocks), columns=names))


def cached_bootstrap(rows: pd.DataFrame, statistic: Statistic, names: list[str]) -> Estimate:
    """For a `statistic` that depends on these rows and its module's code alone.

    Several notebooks and the reports ask for the same intervals, and so does a study that is run again.
    """
    if len(rows) < WORTH_CACHING:
        return bootstrap(rows, statistic, names)

    def compute() -> dict[str, np.ndarray]:
        runs, resamples, _ = astuple(bootstrap(rows, statistic, names))
        return {
            "index": np.array(runs.index.tolist()),
            "runs": runs.to_numpy(),
            "resamples": resamples.to_numpy(),
        }

    content = hashlib.sha256(pd.util.hash_pandas_object(rows, index=False).to_numpy().tobytes()).hexdigest()
    code = statistic.__qualname__, code_digest(statistic.__module__), versions("numpy")
    kept = memoised("intervals", digest(content, list(rows), names, code), compute)
    index = pd.MultiIndex.from_arrays(kept["index"].T, names=["seed", "fold"])
    return Estimate(pd.DataFrame(kept["runs"], index, names), pd.DataFrame(kept["resamples"], columns=names))


@lru_cache(maxsize=2)
def _resamples(groups: int) -> np.ndarray:
    """How often each resample draws each group. Every model of a dataset gets the same."""
    rng = np.random.default_rng(0)
    draws = (rng.integers(groups, size=groups) for _ in range(RESAMPLES))
    return np.array([np.bincount(draw, minlength=groups).astype(np.uint8) for draw in draws])
