"""Scoring other posts with a finished run's model: masked, swapped or shuffled ones, or another dataset's."""

from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from incongruity.data.corpus import Corpus
from incongruity.fingerprint import code_digest, digest
from incongruity.storage import load_or_compute_arrays
from incongruity.training.fitting import classical_inputs, classify, fit
from incongruity.training.network import Network
from incongruity.training.recipe import Recipe
from incongruity.training.runs import Run, data_digest
from incongruity.training.trainer import Trainer


def rescore(run: Run, store: Path, posts: pd.DataFrame, **text_settings: Any) -> np.ndarray:
    """Probabilities `[posts, classes]`, computed once. `posts` has the columns of the run's corpus table.

    `text_settings` feed the text encoder otherwise than it was trained, which only an audit should do.
    """
    recipe, corpus = run.recipe, replace(run.corpus, table=posts.reset_index(drop=True))
    if text_settings and recipe.text:
        recipe = replace(recipe, start=None, text=replace(recipe.text, **text_settings))
    settings = asdict(recipe.text) | {"name": None} if recipe.text else None
    key = digest(run.key, data_digest(corpus, run.task), settings, code_digest(__name__))
    path = run.ensure(store).parent / "rescored" / f"{key}.npz"
    arrays = load_or_compute_arrays(path, lambda: {"probabilities": _score(run, recipe, corpus, store)})
    return arrays["probabilities"]


def _score(run: Run, recipe: Recipe, corpus: Corpus, store: Path) -> np.ndarray:
    if recipe.schedule is None:
        transform, model = _estimators(run)
        features = transform.transform(classical_inputs(recipe, corpus, run.device))
        return classify(model, features, len(corpus.tasks[run.task]))
    network = Network(recipe, corpus, run.task, None, run.device, run.weights(store))
    trainer = Trainer(network, corpus.labels(run.task), recipe.schedule, recipe.name)
    return trainer.predict(np.arange(len(corpus.table))).probabilities


@lru_cache(maxsize=5)
def _estimators(run: Run) -> tuple[Any, Any]:
    """Fitted again, to the same result: TF-IDF's vocabulary is posts' words, so a study does not keep it."""
    estimators = fit(run.recipe, run.corpus, run.task, run.split, run.device).estimators
    assert estimators is not None
    return estimators
