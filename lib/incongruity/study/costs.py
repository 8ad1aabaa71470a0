"""What each ranked model costs: the time to train its first run, and the posts that it scores in a second."""

import json
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from incongruity.analysis.leaderboard import COST_COLUMNS, COSTS, ranked
from incongruity.analysis.scores import Comparison
from incongruity.data.media import DECODERS
from incongruity.models.classical import ClassicalConfig
from incongruity.serving.linear import to_tensors
from incongruity.serving.scorer import Scorer
from incongruity.storage import atomic, read_if_intact
from incongruity.study.study import Study
from incongruity.training.fitting import fit
from incongruity.training.runs import Run

MEDIA_POSTS, TEXT_POSTS, WARM_UP = 32, 128, 4


def write_costs(study: Study, comparisons: Iterable[Comparison]) -> None:
    rows = []
    for comparison in (each for each in comparisons if "majority" in each.rows):
        for model in sorted(set(ranked(comparison)) - {"majority"}):
            corpus = study.trained[comparison.dataset]
            if comparison.task == corpus.main_task:
                first = study.runs(corpus, study.recipes[model])[0]
                if first.is_finished(study.store):  # a deleted run is not trained again for its timing
                    seconds = _with_earlier_stages(first, study.store)
                    rows.append((corpus.name, model, seconds, _throughput(first, study.store)))
    with atomic(study.out / "reports" / COSTS) as draft:
        pd.DataFrame(rows, columns=COST_COLUMNS).to_csv(draft, index=False, float_format="%.4g")


def run_seconds(run: Run, store: Path) -> float:
    directory = run.folder(store) if run.is_finished(store) else run.ensure(store)
    return json.loads((directory / "run.json").read_bytes())["seconds"]


def _with_earlier_stages(run: Run, store: Path) -> float:
    return run_seconds(run, store) + (_with_earlier_stages(run.start, store) if run.start else 0)


def _throughput(run: Run, store: Path) -> float:
    """Measured once for each run and number of threads, and kept beside the runs."""
    if run.recipe.schedule and not run.keeps_weights:  # its checkpoint is too large to keep
        return np.nan
    path = run.folder(store).parent / "timed" / f"{run.key}-{torch.get_num_threads()}.json"
    if (throughput := read_if_intact(_read_throughput, path)) is None:
        throughput = _time_scoring(run, store)
        with atomic(path) as temporary_path:
            temporary_path.write_text(json.dumps({"posts_per_second": throughput}), encoding="utf-8")
    return throughput


def _read_throughput(path: Path) -> float:
    return float(json.loads(path.read_bytes())["posts_per_second"])


def _time_scoring(run: Run, store: Path) -> float:
    """As `predict` scores: from the files, with the encoders live. Every model gets the same test posts."""
    recipe, corpus = run.recipe, run.corpus
    heads = [len(corpus.tasks[task]) for task in run.scored_tasks]
    if isinstance(recipe.model, ClassicalConfig):  # a study keeps no classical model's weights
        estimators = fit(recipe, corpus, run.task, run.split, run.device).estimators
        assert estimators is not None
        tensors = to_tensors(*estimators, heads[0])
    else:
        tensors = run.weights(store)
    scorer = Scorer(recipe, tensors, heads, corpus.keywords)
    column = next((name for name in recipe.reads if name != "text"), None)
    posts = corpus.table.iloc[np.random.default_rng(0).permutation(run.split.test)]

    def score(count: int) -> float:
        some, began = posts[:count], time.perf_counter()
        with ThreadPoolExecutor(DECODERS) as pool:
            media = list(pool.map(scorer.open, some[column])) if column else []
        scorer(some["text"].tolist(), media)
        return len(some) / (time.perf_counter() - began)

    score(WARM_UP)
    return score(MEDIA_POSTS if corpus.has_images or column else TEXT_POSTS)
