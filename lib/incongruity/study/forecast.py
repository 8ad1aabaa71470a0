"""A dry run: what a study has still to do, timed by rehearsing each model on one batch."""

import time

import numpy as np
import pandas as pd
from tqdm import tqdm

from incongruity.encoders.base import EncoderConfig
from incongruity.encoders.cache import batch_size
from incongruity.study.disk import free, gigabytes, needed
from incongruity.study.passes import Measured, measure, passes, plainest, units
from incongruity.study.rehearsal import rehearsal
from incongruity.study.study import Study
from incongruity.training.oversampling import oversampled_size
from incongruity.training.runs import Run

STEPS = 3  # the first may compile, and the quickest counts
READINGS = 4
FORWARD = 1 / 3  # of a training step


def forecast(study: Study) -> str:
    work = study.unfinished(study.recipes)
    runs = [run for each in work for run in each]
    if not runs:
        return "runs       none to do"
    seconds = {"encoding": _encoding(runs), "reading words": _reading(runs), "training": _training(runs)}
    hours = pd.DataFrame(seconds, dtype=float).fillna(0) / 3600
    counts = pd.Series([run.corpus.name for run in runs]).value_counts(sort=False)
    hours = hours.reindex(counts.index, fill_value=0)
    return "\n".join(
        [
            *(
                f"to do      {name}: {count:,} runs, {_duration(hours.loc[name].sum())}"
                for name, count in counts.items()
            ),
            f"runs       {len(runs):,}",
            *(
                f"disk       about {gigabytes(size)} in {folder}, which has {gigabytes(free(folder))} free"
                for folder, size in needed(work, study.out).items()
            ),
            f"time       roughly {_duration(hours.to_numpy().sum())} in one process: "
            + ", ".join(f"{name} {_duration(each)}" for name, each in hours.sum().items() if each),
            "           With empty caches and no early stop. Linear models, probes and analysis are extra.",
        ]
    )


def _duration(hours: float) -> str:
    return f"{hours:,.1f} h" if hours >= 1 else f"{max(round(60 * hours), 1)} min"


def _encoding(runs: list[Run]) -> dict[str, float]:
    measured: dict[EncoderConfig, Measured] = {}
    seconds: dict[str, float] = {}
    for config, corpus, part, _ in passes(runs):
        if (plain := plainest(config)) not in measured:
            measured[plain] = measure(plain, corpus, runs[0].device, batch_size(config, runs[0].device))
        seconds[corpus.name] = seconds.get(corpus.name, 0) + measured[plain].seconds[part] * units(
            config, corpus
        )
    return seconds


def _reading(runs: list[Run]) -> dict[str, float]:
    """OCR and transcription."""
    seconds = {}
    for run in runs:
        words, corpus = run.recipe.words, run.corpus
        if words and corpus.name not in seconds:
            unread = corpus.table[[hint is not None for hint in words.hints(corpus.table, corpus.printed)]]
            read, some = words.load(), unread[:READINGS]
            words.complete(some[:1], corpus.printed, read)  # loads its models
            began = time.perf_counter()
            words.complete(some, corpus.printed, read)
            seconds[corpus.name] = (time.perf_counter() - began) * len(unread) / max(len(some), 1)
    return seconds


def _training(runs: list[Run]) -> dict[str, float]:
    """A model's variants are taken to cost what it does."""
    rates: dict[tuple, float] = {}
    seconds: dict[str, float] = {}
    for run in tqdm(runs, "rehearsing", delay=1, leave=False):
        if schedule := run.recipe.schedule:
            if (kind := (run.recipe.family, *run.recipe.encoders)) not in rates:
                rates[kind] = _seconds_per_post(run)
            split, epochs = run.split, schedule.epochs * run.recipe.trains
            scored = epochs * len(split.steer) + len(split.val) + len(split.test)
            posts = epochs * _epoch(run) + FORWARD * scored
            seconds[run.corpus.name] = seconds.get(run.corpus.name, 0) + rates[kind] * posts
    return seconds


def _epoch(run: Run) -> int:
    if not run.recipe.oversample:
        return len(run.split.train)
    labels = np.column_stack([run.corpus.labels(task) for task in run.scored_tasks])
    return oversampled_size(labels[run.split.train])


def _seconds_per_post(run: Run) -> float:
    times = []
    with rehearsal(run) as (trainer, rows):
        for _ in range(STEPS):
            began = time.perf_counter()
            trainer.step(rows)
            times.append(time.perf_counter() - began)
    return min(times) / len(rows)
