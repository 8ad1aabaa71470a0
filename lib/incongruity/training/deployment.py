"""The fits behind a saved model: those that estimate its scores, and the final one that is saved.

Each fit gets its threshold from rows that it did not see, and no reported score comes from a row that its
fit or its threshold saw.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from incongruity.data.cluster_limits import ExcessRows, find_excess_rows
from incongruity.data.corpus import Corpus
from incongruity.data.splits import FOLDS, Split
from incongruity.models.classical import ClassicalConfig
from incongruity.training.fitting import Fitted, classical_inputs, fit
from incongruity.training.out_of_fold import LinearProblem, fit_linear_model, predict_out_of_fold
from incongruity.training.policy import Policy
from incongruity.training.recipe import Recipe
from incongruity.training.stacking import fit_on, is_stack
from incongruity.training.trainer import Scored

MAX_CROSS_VALIDATED_ROWS = 20_000  # above it, one test fold has 4,000 rows and four more fits take minutes
# Rows of each class for a linear model's threshold. With fewer, further out-of-fold fits add some.
MIN_EVALUATION_CLASS_ROWS, MIN_FINAL_CLASS_ROWS = 100, 2000


class ThresholdedFit(NamedTuple):
    """A fit on `split`, with its threshold and review margin (each None where it does not apply)."""

    split: Split
    fitted: Fitted
    threshold: float | None
    review_margin: float | None


@dataclass(frozen=True, eq=False)
class DeploymentFitter:
    """Fits `recipe` on the main task of `corpus`.

    `extend_training_rows` returns the corpus and split to train on, with any augmented or partly labelled
    rows appended to both.
    """

    recipe: Recipe
    corpus: Corpus
    policy: Policy
    device: torch.device
    extend_training_rows: Callable[[Split], tuple[Corpus, Split]]

    @property
    def is_neural(self) -> bool:
        return self.recipe.schedule is not None

    @property
    def can_cross_validate(self) -> bool:
        """Whether the splits are folds, and a fit is cheap enough to repeat on each."""
        is_small = len(self.corpus.table) <= MAX_CROSS_VALIDATED_ROWS
        return is_small and not (self.is_neural or self.corpus.has_official_splits)

    def fit_split(self, split: Split) -> ThresholdedFit:
        """Return a fit on the training rows of `split`, with its validation and test rows scored."""
        if is_stack(self.recipe):
            fitted, out_of_fold = fit_on(self.recipe, self.corpus, self.corpus.main_task, split, self.device)
            return self._fit_thresholds(split, fitted, split.train, out_of_fold)
        fitted = self._fit_stages(self.recipe, *self.extend_training_rows(split))
        min_class_rows = max(MIN_EVALUATION_CLASS_ROWS, self.policy.min_negative_rows)
        has_enough_rows = np.bincount(self.corpus.labels()[split.steer]).min() >= min_class_rows
        if fitted.estimators is None or has_enough_rows or not self._needs_scores:
            return self._fit_thresholds(split, fitted, split.train[:0], fitted.scored.probabilities[:0])
        out_of_fold_rows = predict_out_of_fold(
            self._problem, fitted.estimators[1], split.train, min_class_rows
        )
        return self._fit_thresholds(split, fitted, *out_of_fold_rows)

    def refit(self, evaluation_fits: list[ThresholdedFit]) -> ThresholdedFit:
        """Return a fit on every row outside an official test split. A network keeps its validation rows.

        That is the first of `evaluation_fits` itself, where there is no row to add.
        """
        split, indices = evaluation_fits[0].split, self._select_refit_indices()
        no_rows = indices[:0]
        if self.is_neural:
            groups = self.corpus.table["group"]
            indices = indices[~groups.iloc[indices].isin(groups.iloc[split.val])]
            wider = replace(split, train=np.union1d(split.train, indices), test=no_rows)
            return evaluation_fits[0] if len(wider.train) == len(split.train) else self.fit_split(wider)
        wider = replace(split, train=indices, steer=no_rows, val=no_rows, test=no_rows)
        if is_stack(self.recipe):
            return self.fit_split(wider)
        classifier = self._select_classifier(evaluation_fits)
        no_scores = Scored(np.zeros((0, self._problem.class_count), np.float32), {})
        estimators = fit_linear_model(self._problem, classifier, indices)
        fitted = Fitted(no_scores, [], evaluation_fits[0].fitted.parameters, None, estimators)
        if not self._needs_scores:
            return self._fit_thresholds(wider, fitted, no_rows, no_scores.probabilities)
        min_class_rows = max(MIN_FINAL_CLASS_ROWS, self.policy.min_negative_rows)
        return self._fit_thresholds(
            wider, fitted, *predict_out_of_fold(self._problem, classifier, indices, min_class_rows)
        )

    def _fit_stages(self, recipe: Recipe, corpus: Corpus, split: Split) -> Fitted:
        start = self._fit_stages(recipe.start, corpus, split).weights if recipe.start else None
        return fit(recipe, corpus, corpus.main_task, split, self.device, start)

    def _fit_thresholds(
        self, split: Split, fitted: Fitted, out_of_fold_indices: np.ndarray, out_of_fold: np.ndarray
    ) -> ThresholdedFit:
        """Set the threshold and the review margin on the model selection rows and the out-of-fold rows."""
        validation = fitted.scored.probabilities[: len(split.val)][np.isin(split.val, split.steer)]
        is_counted = ~self._excess_rows.unscored[out_of_fold_indices]
        labels = self.corpus.labels()[np.concatenate([split.steer, out_of_fold_indices[is_counted]])]
        probabilities = np.vstack([validation, out_of_fold[is_counted]])
        return ThresholdedFit(split, fitted, *self.policy.settle(labels, probabilities))

    def _select_refit_indices(self) -> np.ndarray:
        """Return all rows but excess copies and the groups of an official test split."""
        table = self.corpus.table
        is_usable = ~self._excess_rows.redundant
        if "test" in self.corpus.split_names:
            is_usable &= ~table["group"].isin(table["group"][table["split"] == "test"]).to_numpy()
        return np.flatnonzero(is_usable)

    def _select_classifier(self, evaluation_fits: list[ThresholdedFit]) -> Any:
        """Return the candidate with the best mean validation score, and of equals the least log loss."""
        history = pd.DataFrame(
            record for evaluation in evaluation_fits for record in evaluation.fitted.history
        )
        means = history.groupby("candidate")[["val_score", "val_loss"]].mean()
        best_name = means.sort_values(["val_score", "val_loss"], ascending=[False, True]).index[0]
        return self._problem.config.candidates()[best_name]

    @property
    def _needs_scores(self) -> bool:
        return self.policy.needs_scores(len(self.corpus.tasks[self.corpus.main_task]))

    @cached_property
    def _excess_rows(self) -> ExcessRows:
        return find_excess_rows(self.corpus, FOLDS)

    @cached_property
    def _problem(self) -> LinearProblem:
        assert isinstance(self.recipe.model, ClassicalConfig)
        return LinearProblem(
            self.recipe.model,
            classical_inputs(self.recipe, self.corpus, self.device),
            self.corpus.labels(),
            self.corpus.table["group"].to_numpy(dtype=object),
            len(self.corpus.tasks[self.corpus.main_task]),
        )
