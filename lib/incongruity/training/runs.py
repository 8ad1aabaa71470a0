"""The run store. A run is a pure job, (data, recipe, split) → folder, named by all that it depends on."""

import json
import time
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_file, save_file

from incongruity.data.clip_cache import decoder_key
from incongruity.data.corpus import MISSING, Corpus
from incongruity.data.features import OCR
from incongruity.data.splits import Split
from incongruity.encoders.cache import encoder_key
from incongruity.encoders.lora import LoraConfig
from incongruity.fingerprint import code_digest, digest, versions
from incongruity.models.classical import ClassicalConfig
from incongruity.storage import atomic, compute_checksum, locked
from incongruity.training.fitting import Fitted, fit
from incongruity.training.inputs import cached_states, is_cached, with_words
from incongruity.training.recipe import Recipe
from incongruity.training.run_files import PREDICTIONS, RECORD, has_intact_results, has_intact_weights
from incongruity.training.run_files import WEIGHTS as WEIGHTS
from incongruity.training.selection import best_threshold, decide
from incongruity.training.trainer import Scored

RUN_FORMAT = 1
LIBRARIES = ("torch", "numpy", "scipy", "scikit-learn", "vaderSentiment", "better-profanity")


@dataclass(frozen=True, eq=False)
class Run:
    """`start` is the run of `recipe.start`, whose weights this one begins with."""

    recipe: Recipe
    corpus: Corpus
    task: str
    split: Split
    device: torch.device
    start: Run | None = None

    @cached_property
    def inputs(self) -> dict[str, Any]:
        """Everything that can change this run's predictions."""
        recipe, split = self.recipe, self.split
        return {
            "data": [data_digest(self.corpus, task) for task in recipe.tasks(self.corpus, self.task)],
            "rows": digest([rows.tolist() for rows in (split.train, split.steer, split.val, split.test)]),
            # A classical model draws no random number, so one fit serves all its seeds.
            "seed": [split.seed, split.fold] if recipe.schedule else None,
            "model": {"class": type(recipe.model).__name__, **asdict(recipe.model)},
            "schedule": asdict(recipe.schedule) if recipe.schedule else None,
            "cues": recipe.cues and digest(asdict(recipe.cues)),
            "start": self.start and self.start.key,
            "switched_off": recipe.switched_off,
            "transfer": recipe.transfer if recipe.start else None,
            "oversample": recipe.oversample and versions("imbalanced-learn"),
            "words": recipe.words and digest(with_words(recipe.words, self.corpus).table["text"].tolist()),
            "sound": recipe.sound and decoder_key(),
            "encoders": {name: encoder_key(config) for name, config in recipe.encoders.items()},
            "code": code_digest(__name__, type(recipe.model).__module__),
            "libraries": versions(*LIBRARIES),
            "device": self.device.type,
        }

    @cached_property
    def key(self) -> str:
        return digest(self.inputs)

    def folder(self, store: Path) -> Path:
        return store / self.corpus.name / self.recipe.name / self.key

    def is_finished(self, store: Path) -> bool:
        """Return whether the run's record and predictions are in `store` and intact."""
        return has_intact_results(self.folder(store))

    def ensure(self, store: Path) -> Path:
        """Return the run's directory, after training the run unless all its files are intact."""
        folder = self.folder(store)
        with locked(folder):
            if not (self.is_finished(store) and has_intact_weights(folder)):
                start = self.start.weights(store) if self.start else None
                with atomic(folder) as draft:
                    draft.mkdir()
                    self._compute(draft, start)
        return folder

    def weights(self, store: Path) -> dict[str, torch.Tensor]:
        return load_file(self.ensure(store) / WEIGHTS)

    @property
    def keeps_weights(self) -> bool:
        """Tuned encoders take about 0.8 GB a run, so their ablations keep none."""
        bulky = any(each.tuned and not isinstance(each, LoraConfig) for each in self.recipe.encoders.values())
        spare = self.recipe.is_ablation and self.recipe.transfer != "source"
        return not (isinstance(self.recipe.model, ClassicalConfig) or (bulky and spare))

    @property
    def scored_tasks(self) -> list[str]:
        return self.recipe.tasks(self.corpus, self.task)

    def _fit(self, start: dict[str, torch.Tensor] | None) -> Fitted:
        return fit(self.recipe, self.corpus, self.task, self.split, self.device, start)

    def _compute(self, folder: Path, start: dict[str, torch.Tensor] | None) -> None:
        corpus = with_words(self.recipe.words, self.corpus)
        for config in self.recipe.encoders.values():  # shared by many runs, so timed in none
            if is_cached(config):
                cached_states(config, corpus, self.device)
        began = time.perf_counter()
        fitted = self._fit(start)
        record = {
            "format": RUN_FORMAT,
            "inputs": self.inputs,
            "encoders": {name: asdict(config) for name, config in self.recipe.encoders.items()},
            "classes": self.corpus.tasks[self.task],
            "parameters": fitted.parameters,
            "seconds": round(time.perf_counter() - began, 2),
            "threshold": validation_threshold(self.corpus, self.task, self.split, fitted.scored),
            "history": fitted.history,
        }
        rows = tabulate(self.corpus, self.scored_tasks, self.split, fitted.scored)
        rows.to_parquet(folder / PREDICTIONS, index=False, write_page_checksum=True)
        if fitted.weights is not None and self.keeps_weights:
            weights = {name: weight.cpu().contiguous() for name, weight in fitted.weights.items()}
            save_file(weights, folder / WEIGHTS, metadata={"format_version": str(RUN_FORMAT)})
            record["weights_checksum"] = compute_checksum(folder / WEIGHTS)
        (folder / RECORD).write_text(json.dumps(record, indent=1), encoding="utf-8")


def validation_threshold(corpus: Corpus, task: str, split: Split, scored: Scored) -> float | None:
    """Of a binary task, the threshold with the best macro-F1 on the rows that steer training."""
    if len(corpus.tasks[task]) != 2:
        return None
    positive = scored.probabilities[: len(split.val), 1][np.isin(split.val, split.steer)]
    return best_threshold(corpus.labels(task)[split.steer], positive)


def class_columns(classes: tuple[str, ...]) -> dict[str, int]:
    """The columns that hold a task's probabilities, each with its class."""
    return {"prob": 1} if len(classes) == 2 else {f"prob_{name}": k for k, name in enumerate(classes)}


def tabulate(
    corpus: Corpus, tasks: list[str], split: Split, scored: Scored, threshold: float | None = None
) -> pd.DataFrame:
    """A run's validation and test predictions. The diagnostics and the threshold are the main task's."""
    rows, parts = np.concatenate([split.val, split.test]), []
    for task, probabilities in zip(tasks, (scored.probabilities, *scored.extra), strict=True):
        columns, main = class_columns(corpus.tasks[task]), task == tasks[0]
        part = pd.DataFrame(
            {
                "task": task,
                "split": np.repeat(["val", "test"], [len(split.val), len(split.test)]),
                "id": corpus.table["id"].to_numpy()[rows],
                "group": corpus.table["group"].to_numpy()[rows],
                "label": corpus.labels(task)[rows],
                "pred": decide(probabilities, threshold if main else None),
                **{name: probabilities[:, code] for name, code in columns.items()},
                **(scored.diagnostics if main else {}),
            }
        )
        parts.append(part[part["label"] != MISSING])
    return pd.concat(parts, ignore_index=True)


@lru_cache(maxsize=64)
def data_digest(corpus: Corpus, task: str) -> str:
    """Of content and not of paths, so that a dataset can move."""
    names = ("id", "group", "text", "image_digest", "video_digest", OCR, f"label_{task}")
    values = {name: corpus.table[name].tolist() for name in names if name in corpus.table}
    return digest(values, corpus.tasks[task], corpus.keywords)
