"""Confidence intervals for test sets in which a class has only a few independent samples.

The percentile bootstrap fails there. A resample can lose the class, which makes macro-F1 that of the other
class alone, and if all of its samples are right or all are wrong, the interval has no width. This Bayesian
bootstrap gives every group a positive weight, and adds Jeffreys' prior: each class gets half a sample that is
classified correctly and half a sample that is not. For recall, that is exactly the Jeffreys interval.
More than two classes share the same total prior weight.
"""

import numpy as np
import pandas as pd

from incongruity.analysis.bootstrap import CELLS, RESAMPLES
from incongruity.analysis.metrics import METRICS, weighted_metrics

MIN_CLASS_GROUPS = 100  # in the test rows of all runs; below it, the percentile bootstrap is not used
PRIOR_WEIGHT = 0.5
MIN_SHAPE = 0.25


def has_rare_class(rows: pd.DataFrame) -> bool:
    """Return whether a class occurs in fewer than `MIN_CLASS_GROUPS` groups of the test `rows`."""
    return bool(rows.groupby("label")["group"].nunique().min() < MIN_CLASS_GROUPS)


def sample_metric_posterior(rows: pd.DataFrame, probabilities: np.ndarray) -> pd.DataFrame:
    """Return `RESAMPLES` posterior draws of each metric's mean over the runs, a column per metric.

    Args:
        rows: Test rows with the columns `seed`, `fold`, `group`, `label` and `pred`.
        probabilities: Their class probabilities, `[rows, classes]`.
    """
    rng = np.random.default_rng(0)
    group_codes, groups = pd.factorize(rows["group"], sort=True)
    labels, predictions = rows["label"].to_numpy(dtype=int), rows["pred"].to_numpy(dtype=int)
    runs = rows.groupby(["seed", "fold"]).indices
    folds = sorted({fold for _, fold in runs})
    prior_labels, prior_predictions, prior_scores = _build_prior_samples(
        labels, predictions, probabilities.shape[1]
    )
    # With weights of shape 1, a mean over n groups has (n - 1) / (n + 1) of its sampling variance, which
    # matters in folds of a few groups each. This shape restores the variance of one undivided test set.
    class_sizes = rows.groupby("label")["group"].transform("nunique").groupby(group_codes).min().to_numpy()
    shapes = np.maximum(1 - 2 * (len(folds) - 1) / class_sizes, MIN_SHAPE)

    prior_shape = PRIOR_WEIGHT * 2 / max(len(np.unique(labels)), 2) / len(folds)
    blocks = []
    block_count = min(RESAMPLES, 1 + RESAMPLES * len(groups) // CELLS)
    for block in np.array_split(np.arange(RESAMPLES), block_count):
        group_weights = rng.gamma(shapes, 1 / shapes, (len(block), len(groups)))
        # Folds partition one test set, so they share one prior. Seeds repeat it, with the same weights.
        prior_weights = {fold: rng.gamma(prior_shape, size=(len(block), len(prior_labels))) for fold in folds}
        run_metrics = [
            weighted_metrics(
                np.concatenate([labels[indices], prior_labels]),
                np.concatenate([predictions[indices], prior_predictions]),
                np.vstack([probabilities[indices], prior_scores]),
                np.hstack([group_weights[:, group_codes[indices]], prior_weights[fold]]),
            )
            for (_, fold), indices in sorted(runs.items())
        ]
        blocks.append(np.mean(run_metrics, axis=0))
    return pd.DataFrame(np.concatenate(blocks), columns=list(METRICS))


def _build_prior_samples(
    labels: np.ndarray, predictions: np.ndarray, class_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return labels, predictions and scores: for each class one right sample, and one misclassified."""
    classes = np.unique(labels)
    is_right = np.eye(class_count, dtype=bool)[classes]
    scores = np.where(np.vstack([is_right, ~is_right]), np.inf, -np.inf)
    prior_predictions = np.concatenate([classes, np.roll(classes, -1)])
    if class_count > 2:
        # A class that is never predicted counts as 0 in the mean precision. Any weight on it would undo that.
        is_predicted = np.isin(prior_predictions, predictions)
        prior_predictions = np.where(is_predicted, prior_predictions, np.bincount(predictions).argmax())
    return np.tile(classes, 2), prior_predictions, scores
