"""Test scores and paired differences, computed from saved predictions."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from incongruity.analysis.bootstrap import Estimate, bootstrap, cached_bootstrap
from incongruity.analysis.metrics import METRICS, weighted_metrics
from incongruity.analysis.predictions import RARE_CLASS_INTERVALS, read_metadata
from incongruity.analysis.rare_classes import has_rare_class, sample_metric_posterior
from incongruity.errors import DataError

RUN = ["seed", "fold"]
RESULT_COLUMNS = ["dataset", "task", "model", "metric", "value", "ci_low", "ci_high", "runs"]


@dataclass
class Comparison:
    """The test rows of several models on one task of one dataset."""

    dataset: str
    task: str
    classes: list[str]
    rows: dict[str, pd.DataFrame] = field(default_factory=dict)
    encoders: dict[str, str] = field(default_factory=dict)
    histories: dict[str, pd.DataFrame] = field(default_factory=dict)  # a row per run and epoch, or candidate
    runs: dict[str, pd.DataFrame] = field(default_factory=dict)  # `parameters` and `threshold`, by run
    caveat: str = ""
    percentile_only: set[str] = field(default_factory=set)  # models whose files specify that interval alone
    _scores: dict[str, Estimate] = field(default_factory=dict, init=False)

    @property
    def secondary(self) -> bool:
        """Whether this task was only ever a second head's."""
        return all(runs.empty for runs in self.runs.values())

    @property
    def groups(self) -> int:
        """How many independent test posts there are."""
        return max(rows["group"].nunique() for rows in self.rows.values())

    @property
    def name(self) -> str:
        return f"{self.dataset}_{self.task}"

    @property
    def title(self) -> str:
        return f"{self.dataset}{f' ({self.caveat})' if self.caveat else ''}, task {self.task}"

    def naming(self, models: Iterable[str]) -> str:
        """The title with these models' encoders, for a table that has no column of them."""
        used = dict.fromkeys(self.encoders[model] for model in models if self.encoders[model] != "none")
        named = [each for each in used if not any(other.startswith(f"{each} + ") for other in used)]
        return f"{self.title}, on {'; '.join(named)}" if named else self.title

    def among(self, models: Iterable[str]) -> list[str]:
        return [model for model in models if model in self.rows]

    def ablations(self, model: str) -> list[str]:
        return [name for name in self.rows if name.startswith(f"{model}-")]

    def only(self, models: Iterable[str]) -> Comparison:
        """These models, on the runs that all of them have."""
        rows = {model: self.rows[model] for model in self.among(models)}
        runs = {model: pd.MultiIndex.from_frame(each[RUN]) for model, each in rows.items()}
        own = [set(each.unique()) for each in runs.values()]
        if any(each != own[0] for each in own):
            common = set.intersection(*own)
            return replace(self, rows={model: each[runs[model].isin(common)] for model, each in rows.items()})
        part = replace(self, rows=rows)
        part._scores = self._scores
        return part

    def at_validation_threshold(self) -> Comparison:
        """With each run of a binary task deciding at the threshold that its validation rows chose."""
        cuts = {model: rows.join(self.runs[model], on=RUN)["threshold"] for model, rows in self.rows.items()}
        # In the precision that the threshold was chosen in.
        decided = {
            m: r.assign(pred=(r["prob"].astype(float) >= cuts[m]).astype(int)) for m, r in self.rows.items()
        }
        return replace(self, rows=decided)

    def of_true_class(self, rows: pd.DataFrame) -> np.ndarray:
        return self.probabilities(rows)[np.arange(len(rows)), rows["label"].to_numpy(dtype=int)]

    def scored(self, model: str) -> pd.DataFrame:
        """The columns that the metrics read."""
        probabilities = ["prob"] if len(self.classes) == 2 else [f"prob_{name}" for name in self.classes]
        return self.rows[model][[*RUN, "group", "label", "pred", *probabilities]]

    def scores(self, model: str) -> Estimate:
        if model not in self._scores:
            rows = self.scored(model)
            estimate = cached_bootstrap(rows, self.metrics, list(METRICS))
            if model not in self.percentile_only and has_rare_class(rows):
                estimate = replace(
                    estimate, posterior=sample_metric_posterior(rows, self.probabilities(rows))
                )
            self._scores[model] = estimate
        return self._scores[model]

    def difference(self, model: str, reference: str) -> Estimate:
        """`model` minus `reference`, run by run and resample by resample."""
        key = ["seed", "fold", "id", "group", "label"]
        left, right = (self.rows[name][key].reset_index(drop=True) for name in (model, reference))
        if not left.equals(right):  # as a rule they come in one order
            left, right = (each.sort_values(key, ignore_index=True) for each in (left, right))
        if not left.equals(right):
            raise DataError(f"{model} and {reference} were scored on different rows of {self.dataset}.")
        return self.scores(model) - self.scores(reference)

    def contrasts(self, pairs: Iterable[tuple[str, str]]) -> dict[str, Estimate]:
        """The difference of each pair that is here, on the runs that both have, named "<one> − <other>"."""
        return {
            f"{model} − {reference}": self.only([model, reference]).difference(model, reference)
            for model, reference in pairs
            if model in self.rows and reference in self.rows
        }

    def means(self, model: str, columns: list[str], label: int | None = None) -> Estimate:
        """The mean of each diagnostic, over all test rows or over those of one class."""

        def mean(run: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
            if label is not None:
                weights = weights * (run["label"] == label).to_numpy()
            with np.errstate(invalid="ignore"):  # a resample can miss a rare class
                return weights @ run[columns].to_numpy(dtype=float) / weights.sum(1, keepdims=True)

        return bootstrap(self.rows[model], mean, columns)

    def as_score(self, model: str, column: str) -> Estimate:
        """The metrics with a diagnostic in place of the probability. Only the two areas depend on it."""
        return replace(self, rows={model: self.rows[model].assign(prob=self.rows[model][column])}).scores(
            model
        )

    def levels(self, model: str) -> list[str]:
        return [name.removeprefix("weight_") for name in self.rows[model] if name.startswith("weight_")]

    def metrics(self, run: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
        labels, preds = run["label"].to_numpy(), run["pred"].to_numpy()
        return weighted_metrics(labels, preds, self.probabilities(run), weights)

    def probabilities(self, rows: pd.DataFrame) -> np.ndarray:
        if len(self.classes) == 2:
            positive = rows["prob"].to_numpy()
            return np.column_stack([1 - positive, positive])
        return np.column_stack([rows[f"prob_{name}"].to_numpy() for name in self.classes])


def compare(paths: Iterable[Path]) -> list[Comparison]:
    """A comparison for each dataset and task in these parquets, in the order that they come."""
    comparisons: dict[tuple[str, str], Comparison] = {}
    for path in paths:
        metadata, rows = read_metadata(path), pd.read_parquet(path)
        test = rows[rows["split"] == "test"]
        for (dataset, task, model), part in test.groupby(["dataset", "task", "model"], sort=False):
            fresh = Comparison(dataset, task, metadata["classes"][task], caveat=metadata["caveat"])
            comparison = comparisons.setdefault((dataset, task), fresh)
            comparison.rows[model], comparison.encoders[model] = part, metadata["encoders"]
            if not metadata.get(RARE_CLASS_INTERVALS):
                comparison.percentile_only.add(model)
            runs = [run for run in metadata["runs"] if run["task"] == task]
            comparison.runs[model] = pd.DataFrame(runs, columns=[*RUN, "parameters", "threshold"]).set_index(
                RUN
            )
            comparison.histories[model] = pd.DataFrame(
                {"seed": run["seed"], "fold": run["fold"], **record}
                for run in runs
                for record in run["history"]
            )
    return list(comparisons.values())


def results_of(comparisons: Iterable[Comparison]) -> pd.DataFrame:
    """The rows of results.csv."""
    rows = [
        {"dataset": comparison.dataset, "task": comparison.task, "model": model, "metric": metric, **values}
        for comparison in comparisons
        for model in comparison.rows
        for metric, values in comparison.scores(model).summary().to_dict("index").items()
    ]
    return pd.DataFrame(rows, columns=RESULT_COLUMNS)
