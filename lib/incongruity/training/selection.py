"""What validation rows choose: an epoch, a regularisation strength, or a threshold."""

import numpy as np
from sklearn.metrics import f1_score, log_loss, roc_auc_score, roc_curve

from incongruity.training.recipe import Monitor


def decide(probabilities: np.ndarray, threshold: float | None = None) -> np.ndarray:
    """The predicted class: of two, the positive one from `threshold` (0.5); of more, the likeliest."""
    if probabilities.shape[1] == 2:
        return (probabilities[:, 1] >= (0.5 if threshold is None else threshold)).astype(np.int64)
    return probabilities.argmax(1)


def best_threshold(labels: np.ndarray, scores: np.ndarray) -> float:
    """Return the threshold with the best macro-F1 among those with a true positive.

    It lies halfway between the two scores that it separates. With a rare positive class, flagging nothing
    can have the best macro-F1, and is of no use.
    """
    false_rate, true_rate, cuts = roc_curve(labels, scores.astype(float), drop_intermediate=False)
    if len(cuts) <= 2:  # every score is the same
        return 0.5
    positives, negatives = labels.sum(), (1 - labels).sum()
    found, spared = true_rate * positives, (1 - false_rate) * negatives
    errors = len(labels) - found - spared
    macro_f1 = found / (2 * found + errors) + spared / (2 * spared + errors)
    best = 1 + int(np.argmax(np.where(found > 0, macro_f1, 0)[1:]))
    return float(np.mean(cuts[best : best + 2]))


def validation_score(monitor: Monitor, labels: np.ndarray, probabilities: np.ndarray) -> tuple[float, float]:
    """Higher is better: the monitored score, then minus the log loss to break ties."""
    likelihood = -float(log_loss(labels, probabilities, labels=np.arange(probabilities.shape[1])))
    if monitor == "macro_f1":
        return float(f1_score(labels, decide(probabilities), average="macro")), likelihood
    if monitor == "roc_auc":
        areas = [roc_auc_score(labels == code, probabilities[:, code]) for code in np.unique(labels)]
        return float(np.mean(areas)), likelihood
    return likelihood, likelihood
