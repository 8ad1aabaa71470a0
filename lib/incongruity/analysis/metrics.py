"""Metrics of one run, under many weightings of its rows at once.

A bootstrap resample is a row of weights, so a thousand of them cost a matrix product and one sort.
With more than two classes, precision, recall, F1 and the two areas are unweighted means over the classes.
"""

from typing import Literal

import numpy as np

METRICS = ("accuracy", "precision", "recall", "f1", "macro_f1", "roc_auc", "pr_auc", "mcc", "kappa")


def weighted_metrics(
    labels: np.ndarray, preds: np.ndarray, probabilities: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """`probabilities [rows, classes]` and `weights [R, rows]` → `[R, len(METRICS)]`.

    A ratio with nothing to count is 0, as in scikit-learn. An area is NaN where a class is absent.
    """
    classes = probabilities.shape[1]
    is_label, is_pred = np.eye(classes)[labels], np.eye(classes)[preds]
    counted = weights.astype(float) @ np.hstack([is_label, is_pred, is_label * is_pred])
    actual, predicted, correct = np.hsplit(counted, 3)
    total, hits = actual.sum(1), correct.sum(1)
    f1 = _ratio(2 * correct, actual + predicted)
    occurs = actual + predicted > 0

    def over_classes(values: np.ndarray) -> np.ndarray:
        return _ratio(values.sum(1), occurs.sum(1))

    def headline(values: np.ndarray) -> np.ndarray:
        return values[:, 1] if classes == 2 else over_classes(values)

    scored = [1] if classes == 2 else np.unique(labels)
    roc_auc, pr_auc = np.mean([_areas(labels == k, probabilities[:, k], weights) for k in scored], axis=0)
    by_chance = (actual * predicted).sum(1)
    above_chance = hits * total - by_chance
    spread = (total**2 - (actual**2).sum(1)) * (total**2 - (predicted**2).sum(1))
    values = {
        "accuracy": _ratio(hits, total),
        "precision": headline(_ratio(correct, predicted)),
        "recall": headline(_ratio(correct, actual)),
        "f1": headline(f1),
        "macro_f1": over_classes(f1),
        "roc_auc": roc_auc,
        "pr_auc": pr_auc,
        "mcc": _ratio(above_chance, np.sqrt(spread.clip(min=0))),
        "kappa": _ratio(above_chance, total**2 - by_chance),
    }
    return np.column_stack([values[name] for name in METRICS])


def _areas(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """ROC-AUC, and PR-AUC as average precision. Tied scores cross the threshold together."""
    order = np.argsort(-scores, kind="stable")
    positives, negatives = order[positive[order]], order[~positive[order]]
    own = weights.take(positives, axis=1)
    true, false = _running(own), _running(weights.take(negatives, axis=1))

    def reached(running: np.ndarray, rows: np.ndarray, side: Literal["left", "right"]) -> np.ndarray:
        """For each positive, the weight of these rows that scores above it; on the right, ties too."""
        return running.take(np.searchsorted(-scores[rows], -scores[positives], side), axis=1)

    found, flagged = reached(true, positives, "right"), reached(false, negatives, "right")
    ahead = (np.vecdot(own, flagged) + np.vecdot(own, reached(false, negatives, "left"))) / 2
    pairs = true[:, -1] * false[:, -1]
    precision = found / (found + flagged + 1e-300)  # where nothing is flagged, the positive has no weight
    return _ratio(pairs - ahead, pairs, np.nan), _ratio(np.vecdot(own, precision), true[:, -1], np.nan)


def _running(weights: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(weights), weights.shape[1] + 1), weights.dtype)
    weights.cumsum(axis=1, out=sums[:, 1:])
    return sums


def _ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(top.shape, otherwise), where=bottom > 0)
