"""Scores and labels across the tasks of one dataset."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from incongruity.analysis.bootstrap import Estimate, cached_bootstrap
from incongruity.analysis.metrics import METRICS
from incongruity.analysis.scores import Comparison
from incongruity.data.corpus import MISSING, Corpus

RESTATES = 0.9


def mean_over_tasks(tasks: Sequence[Comparison], model: str) -> Estimate:
    """A resample draws posts once for all tasks, since a post's labels are not independent evidence."""
    rows = pd.concat(each.scored(model).assign(task=each.task) for each in tasks)

    def mean(run: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
        own = [(run["task"] == each.task).to_numpy() for each in tasks]
        scores = [
            each.metrics(run[at], weights.compress(at, axis=1))
            for each, at in zip(tasks, own, strict=True)
            if at.any()
        ]
        return np.mean(scores, axis=0)

    return cached_bootstrap(rows, mean, list(METRICS))


def agreement_with_main(corpus: Corpus, task: str) -> float:
    """The share of posts whose main label follows from this task's, by the best mapping of classes."""
    known = corpus.labels(task) != MISSING
    counts = pd.crosstab(corpus.labels(task)[known], corpus.labels()[known])
    return float(counts.max(axis=1).sum() / known.sum())


def restating(corpus: Corpus, tasks: Sequence[str]) -> dict[str, float]:
    """The other tasks that nearly give the main label away, and do better than its majority class."""
    floor = np.bincount(corpus.labels()).max() / len(corpus.table)
    shares = {task: agreement_with_main(corpus, task) for task in tasks if task != corpus.main_task}
    return {task: share for task, share in shares.items() if 1 - share < min(1 - RESTATES, (1 - floor) / 2)}


def combinations(corpus: Corpus, rows: np.ndarray, tasks: Sequence[str]) -> pd.Series:
    """How many of these rows have each combination of labels."""
    return corpus.table.iloc[rows].value_counts([f"label_{task}" for task in tasks])
