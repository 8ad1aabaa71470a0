"""A saved model's held-out predictions, and the report that `train` prints from them."""

from pathlib import Path

import numpy as np
import pandas as pd

from incongruity.analysis.predictions import read_metadata
from incongruity.analysis.scores import RUN, compare
from incongruity.serving.saved import Card
from incongruity.training.policy import sureness

HELD_OUT = "held_out.parquet"


class HeldOutResults:
    """The test rows of the main task in the model directory's `held_out.parquet`."""

    def __init__(self, directory: Path, card: Card) -> None:
        self.card, self.metadata = card, read_metadata(directory / HELD_OUT)
        self.comparison = compare([directory / HELD_OUT])[0]
        self.rows = self.comparison.rows[card.name]

    @property
    def leaks(self) -> list[str]:
        """The messages of the audit's findings that may inflate the scores."""
        return list(self.metadata.get("leaks", ()))

    def compute_scores(self) -> pd.DataFrame:
        """Return each metric's mean over the runs, with its 95 % confidence interval."""
        return self.comparison.scores(self.card.name).summary().drop(columns="runs")

    def format_report(self) -> str:
        """Return the scores, the error counts, any leaks, and how the saved model relates to them."""
        run_count = len(self.metadata["runs"])
        title = f"Scores on {len(self.rows):,} test rows"
        if run_count > 1:
            title = f"Cross-validated scores on {len(self.rows):,} rows (the mean of {run_count} folds)"
        lines = [
            f"{title}, with 95 % confidence intervals:",
            str(self.compute_scores().round(3)),
            *(f"Possible leak: {message}" for message in self.leaks),
            *(["`incongruity audit` has the details."] if self.leaks else []),
            *self._describe_errors(),
            *self._describe_review(),
            self._describe_saved_model(),
        ]
        return "\n".join(lines)

    def _describe_errors(self) -> list[str]:
        labels, predictions = self.rows["label"], self.rows["pred"]
        if self.card.threshold is None:
            return [
                f"It finds none of the {(labels == code).sum():,} test rows of the class {name!r}."
                for code, name in enumerate(self.card.classes)
                if (labels == code).any() and not (predictions[labels == code] == code).any()
            ]
        negatives, positives = (predictions[labels == code] for code in (0, 1))
        return [
            f"It flags {positives.sum():,} of {len(positives):,} positive test rows "
            f"({positives.mean():.1%}), and {negatives.sum():,} of {len(negatives):,} negative test rows "
            f"({negatives.mean():.1%})."
        ]

    def _describe_review(self) -> list[str]:
        if self.card.review_margin is None:
            return []
        is_decided, run_indices = np.zeros(len(self.rows), bool), self.rows.groupby(RUN).indices
        for run in self.metadata["runs"]:
            indices = run_indices[run["seed"], run["fold"]]
            probabilities = self.comparison.probabilities(self.rows.iloc[indices])
            # In format 1, the only run is the saved model itself.
            margins = sureness(probabilities, run.get("threshold", self.card.threshold))
            is_decided[indices] = margins >= run.get("review_margin", self.card.review_margin)
        error_count = (self.rows["pred"] != self.rows["label"])[is_decided].sum()
        return [
            f"It leaves {1 - is_decided.mean():.1%} of the test rows for review, and is wrong on "
            f"{error_count:,} of the other {is_decided.sum():,}. The scores above count every row."
        ]

    def _describe_saved_model(self) -> str:
        threshold = "" if self.card.threshold is None else f" Its threshold is {self.card.threshold:.3g}."
        if row_count := self.metadata.get("refit_rows"):
            return f"The saved model was then refitted on {row_count:,} rows.{threshold}"
        return f"The saved model is the one that was scored.{threshold}"
