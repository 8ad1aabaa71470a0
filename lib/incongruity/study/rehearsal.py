"""A run in miniature: its real model and trainer, on one batch of its training posts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from incongruity.storage import scratch_cache
from incongruity.training.network import Network
from incongruity.training.recipe import Recipe
from incongruity.training.runs import Run
from incongruity.training.trainer import Trainer


@contextmanager
def rehearsal(run: Run) -> Iterator[tuple[Trainer, np.ndarray]]:
    """The trainer, and its one batch: texts of middling length, as it would put them together."""
    assert run.recipe.schedule is not None
    train = run.corpus.table.iloc[run.split.train]
    by_length = np.argsort(train["text"].str.len().to_numpy(), kind="stable")
    size = min(run.recipe.schedule.batch_size, len(train))
    some = train.iloc[by_length[(len(train) - size) // 2 :][:size]]
    corpus, rows = replace(run.corpus, table=some.reset_index(drop=True)), np.arange(size)
    columns = [f"label_{task}" for task in run.scored_tasks]

    def untrained(recipe: Recipe) -> Network:
        start = untrained(recipe.start).cpu().state_dict() if recipe.start and not recipe.transfer else None
        return Network(recipe, corpus, run.task, rows, run.device, start)

    # States depend a little on their batch, so these must not get into the real cache.
    with scratch_cache():
        network = untrained(run.recipe)
        network.head.weigh_classes(train[columns].to_numpy(np.int64))
        yield Trainer(network, some[columns].to_numpy(np.int64), run.recipe.schedule, run.recipe.name), rows
