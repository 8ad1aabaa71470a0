"""The multi-task source's balancing: each combination of labels is made as common as the commonest."""

import warnings

import numpy as np

from incongruity.errors import DataError

MOST_ROWS = 10_000_000  # of an epoch; MultiBully's six labels give under 100,000


def oversampled_size(labels: np.ndarray) -> int:
    """It can grow with the square of the number of rows."""
    counts = np.unique(labels, axis=0, return_counts=True)[1]
    if (size := len(counts) * int(counts.max())) > MOST_ROWS:
        raise DataError(
            f"Oversampling {len(counts):,} combinations of labels would make an epoch of {size:,} rows, and "
            f"the limit is {MOST_ROWS:,}. Name fewer --label columns."
        )
    return size


def oversampled(rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`rows`, and random repeats of them. In `labels [rows, tasks]`, "missing" is a value like any other."""
    from imblearn.over_sampling import RandomOverSampler

    oversampled_size(labels)
    joint = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
    sampler = RandomOverSampler(random_state=int(rng.integers(2**31)))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that many classes may be numbers
        return np.asarray(sampler.fit_resample(rows[:, None], joint)[0][:, 0])
