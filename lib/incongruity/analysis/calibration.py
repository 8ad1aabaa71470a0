"""Do probabilities mean what they say?"""

import numpy as np
import pandas as pd

from incongruity.analysis.scores import Comparison

BINS = 10


def reliability(comparison: Comparison, model: str) -> pd.DataFrame:
    """For each tenth of the test predictions, by probability: what was `said`, and what was `seen`.

    With more than two classes, those are the predicted class's probability, and how often it is right.
    """
    rows = comparison.rows[model]
    if len(comparison.classes) == 2:
        said, seen = rows["prob"].to_numpy(), rows["label"] == 1
    else:
        said, seen = comparison.probabilities(rows).max(1), rows["label"] == rows["pred"]
    # By value, so that equal probabilities share a bin.
    bins = np.searchsorted(np.quantile(said, np.arange(1, BINS) / BINS), said)
    parts = pd.DataFrame({"said": said, "seen": seen.to_numpy(dtype=float)}).groupby(bins)
    return parts.mean().assign(share=parts.size() / len(rows))


def calibration_error(comparison: Comparison, model: str) -> float:
    """The mean gap between the two. Chance alone leaves one, of about 1.2 / √posts."""
    bins = reliability(comparison, model)
    return float((bins["said"] - bins["seen"]).abs() @ bins["share"])
