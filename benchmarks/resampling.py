"""A 1,000-resample interval of ROC-AUC and F1, beside scikit-learn in a loop over the same resamples.

    python benchmarks/resampling.py [--rows 10000]

Ours also computes its seven other metrics, and both draw their resamples each time. Ours has an empty cache.
"""

from functools import partial

import numpy as np
import pandas as pd
from side_by_side import Step, compare, options
from sklearn.metrics import f1_score, roc_auc_score

from incongruity.analysis import bootstrap
from incongruity.analysis.scores import Comparison
from incongruity.storage import scratch_cache


def make_step(plain: bool, count: int) -> Step:
    rng = np.random.default_rng(1)
    label = rng.integers(2, size=count)
    prob = 1 / (1 + np.exp(0.5 - label - rng.normal(size=count)))
    pred = (prob >= 0.5).astype(int)
    rows = pd.DataFrame({"group": np.arange(count), "label": label, "prob": prob, "pred": pred})

    def loop() -> dict[str, np.ndarray]:
        draws = np.random.default_rng(0).integers(count, size=(bootstrap.RESAMPLES, count))
        scores = [(roc_auc_score(label[at], prob[at]), f1_score(label[at], pred[at])) for at in draws]
        return dict(zip(("roc_auc", "f1"), np.quantile(scores, [0.025, 0.975], axis=0).T, strict=True))

    @scratch_cache()
    def ours() -> dict[str, np.ndarray]:
        bootstrap._resamples.cache_clear()
        summary = Comparison("", "", ["no", "yes"], {"": rows.assign(seed=0, fold=0)}).scores("").summary()
        return {
            name: summary.loc[name, ["ci_low", "ci_high"]].to_numpy(float, copy=True)
            for name in ("roc_auc", "f1")
        }

    return loop if plain else ours


if __name__ == "__main__":
    size = options(__doc__, rows=10_000, rounds=3).parse_args()
    makers = {
        "scikit-learn": partial(make_step, True, size.rows),
        "ours": partial(make_step, False, size.rows),
    }
    compare(makers, size.rounds, tolerance=1e-9)
