"""From probabilities to decisions: holding a false-positive rate, and leaving unsure posts for review.

Both are set from the scores of posts that the model was not fitted on.
"""

from contextlib import suppress
from dataclasses import dataclass
from math import ceil, floor

import numpy as np
from scipy.special import logit

from incongruity.errors import DataError, SettingError
from incongruity.training.selection import best_threshold


@dataclass(frozen=True)
class Policy:
    """What the user asked for. `threshold` is a probability, or "val" or None for the best macro-F1."""

    threshold: float | str | None = None
    false_positive_rate: float | None = None
    review: float | None = None

    def __post_init__(self) -> None:
        if self.threshold != "val":
            _require_share(self.threshold, "--threshold is a number between 0 and 1, or val")
        _require_share(self.false_positive_rate, "--false-positive-rate is a share between 0 and 1")
        _require_share(self.review, "--review is a share between 0 and 1")
        if self.threshold is not None and self.false_positive_rate is not None:
            raise SettingError("--false-positive-rate sets the threshold, so leave out --threshold.")

    @property
    def min_negative_rows(self) -> int:
        """The fewest held-out negative rows from which `false_positive_rate` can be held."""
        return 0 if self.false_positive_rate is None else ceil(1 / self.false_positive_rate) - 1

    def needs_scores(self, class_count: int) -> bool:
        """Return whether `settle` depends on the held-out probabilities."""
        return self.review is not None or (class_count == 2 and self.threshold in (None, "val"))

    def check(self, task: str, classes: int) -> None:
        if classes != 2 and (self.threshold is not None or self.false_positive_rate is not None):
            raise SettingError(f"A threshold needs two classes, and {task} has {classes}.")

    def settle(self, labels: np.ndarray, probabilities: np.ndarray) -> tuple[float | None, float | None]:
        """The threshold, if there are two classes, and the review margin, if one was asked for."""
        if probabilities.shape[1] != 2:
            cut = None
        elif self.false_positive_rate is not None:
            cut = threshold_for(self.false_positive_rate, probabilities[labels == 0, 1])
        elif self.threshold is None or self.threshold == "val":
            cut = best_threshold(labels, probabilities[:, 1])
        else:
            cut = float(self.threshold)
        return cut, None if self.review is None else review_margin(self.review, probabilities, cut)


def _require_share(value: float | str | None, rule: str) -> None:
    with suppress(ValueError):
        if value is None or 0 < float(value) < 1:
            return
    raise SettingError(f"{rule}, and not {value!r}.")


def threshold_for(false_positive_rate: float, negatives: np.ndarray) -> float:
    """The lowest cut that flags at most this share of new negative posts, on average (a conformal bound).

    A new negative is as likely to take any rank among these, so k of n above the cut give (k + 1) / (n + 1).
    """
    above = floor(false_positive_rate * (len(negatives) + 1) + 1e-9) - 1
    if above < 0:
        raise DataError(
            f"To hold a false-positive rate of {false_positive_rate:g} takes at least "
            f"{ceil(1 / false_positive_rate) - 1:,} held-out negative posts, "
            f"and there are {len(negatives):,}."
        )
    score = np.sort(negatives.astype(np.float32))[-1 - above]
    if score >= 1:
        raise DataError(
            f"No threshold holds a false-positive rate of {false_positive_rate:g}: "
            "the model gives too many negative posts a probability of 1."
        )
    return float(np.nextafter(score, np.float32(1)))


def sureness(probabilities: np.ndarray, threshold: float | None) -> np.ndarray:
    """In log-odds: how far a post is from the threshold, or with more classes, from the runner-up."""
    clipped = probabilities.astype(float).clip(1e-9, 1 - 1e-9)
    if threshold is not None:
        return np.abs(logit(clipped[:, 1]) - logit(min(threshold, 1 - 1e-9)))
    second, first = np.log(np.sort(clipped, axis=1)[:, -2:]).T
    return first - second


def review_margin(share: float, probabilities: np.ndarray, threshold: float | None) -> float:
    """The sureness that this share of the posts falls below."""
    return float(np.quantile(sureness(probabilities, threshold), share))
