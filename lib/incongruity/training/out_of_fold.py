"""Fits of a linear model on chosen rows, and out-of-fold probabilities for setting its threshold."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from incongruity.data.splits import FOLDS
from incongruity.models.classical import ClassicalConfig
from incongruity.training.fitting import classify


class LinearProblem(NamedTuple):
    """A linear model's settings, with the inputs, labels and groups of every row of a corpus table."""

    config: ClassicalConfig
    inputs: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    class_count: int


@threadpool_limits.wrap(limits=1, user_api="blas")  # NumPy's and SciPy's thread pools would compete
def fit_linear_model(problem: LinearProblem, classifier: Any, indices: np.ndarray) -> tuple[Any, Any]:
    """Return a new transform and a copy of `classifier`, both fitted on the rows `indices`."""
    transform = problem.config.transform()
    features = transform.fit_transform(problem.inputs[indices])
    return transform, clone(classifier).fit(features, problem.labels[indices])


def predict_out_of_fold(
    problem: LinearProblem, classifier: Any, indices: np.ndarray, min_class_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return some of `indices`, and their probabilities from fits that did not see their groups.

    The probabilities stand in for those that `classifier`, fitted on all of `indices`, gives to new rows.
    Folds are scored until every class has `min_class_rows` rows, or none is left.
    """
    labels = problem.labels[indices]
    if not isinstance(classifier, LogisticRegression):
        # The class prior is one constant. Its differences between folds must not become a threshold.
        prior = np.bincount(labels, minlength=problem.class_count) / len(labels)
        return indices, np.tile(prior.astype(np.float32), (len(indices), 1))
    folds = assign_stratified_folds(labels, problem.groups[indices])
    probabilities = np.zeros((len(indices), problem.class_count), np.float32)
    is_scored = np.zeros(len(indices), bool)
    for fold in np.unique(folds):
        is_held_out = folds == fold
        if len(np.unique(labels[~is_held_out])) < 2:
            continue
        # Under a strong penalty, the noise in a score grows as C * sqrt(rows). With the same C, the full fit
        # would have wider scores than these, and would exceed a false-positive rate that is set on them.
        scaled_classifier = clone(classifier).set_params(C=classifier.C / np.sqrt(1 - is_held_out.mean()))
        transform, fitted = fit_linear_model(problem, scaled_classifier, indices[~is_held_out])
        features = transform.transform(problem.inputs[indices[is_held_out]])
        probabilities[is_held_out] = classify(fitted, features, problem.class_count)
        is_scored |= is_held_out
        if np.bincount(labels[is_scored], minlength=problem.class_count).min() >= min_class_rows:
            break
    return indices[is_scored], probabilities[is_scored]


def assign_stratified_folds(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return each row's fold. Groups stay whole, and are dealt in turn within their rarest class."""
    group_codes, distinct_groups = pd.factorize(groups, sort=True)
    class_ranks = np.bincount(labels).argsort(kind="stable").argsort()
    strata = pd.Series(class_ranks[labels]).groupby(group_codes).min().to_numpy()
    order = np.lexsort((np.random.default_rng(0).permutation(len(distinct_groups)), strata))
    return order.argsort()[group_codes] % FOLDS
