"""The files that `train` writes: the final fit, and the predictions of the fits that were scored."""

from pathlib import Path
from typing import Any

import pandas as pd

from incongruity.analysis.audit.leaks import find_leaks
from incongruity.analysis.predictions import with_keys, write_predictions
from incongruity.data.corpus import Corpus
from incongruity.serving.held_out import HELD_OUT
from incongruity.serving.linear import to_tensors
from incongruity.serving.saved import save
from incongruity.study.catalogue import describe_encoders
from incongruity.training.deployment import ThresholdedFit
from incongruity.training.recipe import Recipe
from incongruity.training.runs import tabulate
from incongruity.training.stacking import is_stack


def _get_scored_tasks(recipe: Recipe, corpus: Corpus) -> list[str]:
    """Return the tasks that the model predicts. A stack uses the others as auxiliary targets only."""
    return [corpus.main_task] if is_stack(recipe) else recipe.tasks(corpus, corpus.main_task)


def save_final_fit(
    directory: Path,
    recipe: Recipe,
    corpus: Corpus,
    final_fit: ThresholdedFit,
    profile: str,
    columns: dict[str, str],
) -> None:
    """Create `directory` with the model. `columns` are the column names that `predict` tries first."""
    task, *auxiliary_tasks = _get_scored_tasks(recipe, corpus)
    fitted, classes = final_fit.fitted, corpus.tasks[task]
    tensors = to_tensors(*fitted.estimators, len(classes)) if fitted.estimators else fitted.weights
    assert tensors is not None
    fields: dict[str, Any] = {
        "profile": profile,
        "dataset": corpus.name,
        "task": task,
        "classes": classes,
        "threshold": final_fit.threshold,
        "review_margin": final_fit.review_margin,
        "columns": columns,
        "extra": tuple(len(corpus.tasks[name]) for name in auxiliary_tasks),
        "keywords": corpus.keywords if recipe.cues else (),
    }
    if recipe.family == "multitask":
        fields["further"] = {name: corpus.tasks[name] for name in auxiliary_tasks}
    if recipe.words:
        fields |= {"printed": corpus.printed, "needs_text": corpus.has_text and not corpus.has_clips}
    save(directory, recipe, tensors, **fields)


def save_held_out(
    directory: Path,
    recipe: Recipe,
    corpus: Corpus,
    evaluation_fits: list[ThresholdedFit],
    final_fit: ThresholdedFit,
    profile: str,
) -> None:
    """Write the validation and test predictions of `evaluation_fits`, with the audit's leaks."""
    tasks, frames, runs = _get_scored_tasks(recipe, corpus), [], []
    for split, fitted, threshold, review_margin in evaluation_fits:
        keys = {"dataset": corpus.name, "model": recipe.name, "seed": split.seed, "fold": split.fold}
        frames.append(with_keys(tabulate(corpus, tasks, split, fitted.scored, threshold), **keys))
        runs.append(
            keys
            | {"task": corpus.main_task, "parameters": fitted.parameters, "history": fitted.history}
            | {"threshold": threshold, "review_margin": review_margin}
        )
    metadata = {
        "profile": profile,
        "synthetic": False,
        "caveat": corpus.caveat,
        "encoders": describe_encoders(recipe),
        "classes": {task: corpus.tasks[task] for task in tasks},
        "runs": runs,
        "refit_rows": None if final_fit is evaluation_fits[0] else len(final_fit.split.train),
        "leaks": [finding.message for finding in find_leaks(corpus)],
    }
    write_predictions(directory / HELD_OUT, pd.concat(frames, ignore_index=True), metadata)
