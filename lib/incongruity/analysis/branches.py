"""What DGP's three classifiers say alone, and what its rule makes of them. For binary tasks."""

from dataclasses import replace

import numpy as np
import pandas as pd

from incongruity.analysis.scores import Comparison

BRANCHES = ("text", "image", "incongruity")
COLUMNS = [f"{branch}_prob" for branch in BRANCHES]
AVERAGE = "their average"


def apart(comparison: Comparison, model: str) -> Comparison:
    """The model, beside each of its classifiers and their plain average as if those were models."""
    rows = comparison.rows[model]
    scores = {branch: rows[column] for branch, column in zip(BRANCHES, COLUMNS, strict=True)}
    scores[AVERAGE] = rows[COLUMNS].mean(axis=1)
    parts = {name: rows.assign(prob=prob, pred=(prob >= 0.5).astype(int)) for name, prob in scores.items()}
    names = [*parts, model]
    return replace(
        comparison, rows=parts | {model: rows}, encoders=dict.fromkeys(names, comparison.encoders[model])
    )


def surest(rows: pd.DataFrame) -> pd.DataFrame:
    """A row per run: the share of posts on which each classifier is the surest of the model's answer."""
    support = np.where(rows[["pred"]] == 1, rows[COLUMNS], 1 - rows[COLUMNS])
    leading = pd.DataFrame(np.eye(len(BRANCHES))[support.argmax(1)], rows.index, BRANCHES)
    return leading.groupby([rows["seed"], rows["fold"]]).mean()
