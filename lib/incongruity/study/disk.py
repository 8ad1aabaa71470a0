"""The disk that unfinished runs will take, and a refusal before the work if it is not there."""

import shutil
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from incongruity.data.corpus import Corpus
from incongruity.data.features import FEATURES
from incongruity.data.spectrogram import MELS
from incongruity.encoders.base import EncoderConfig
from incongruity.encoders.cache import encoder_key, stored_bytes
from incongruity.encoders.lora import LoraConfig
from incongruity.errors import SettingError
from incongruity.fingerprint import code_digest, digest
from incongruity.models.head import HeadConfig, Shapes
from incongruity.storage import cache_root, memoised
from incongruity.study.passes import measure, passes, plainest, stored_units
from incongruity.training.runs import Run

ROW_BYTES = 100  # of a prediction, in the run's folder and in its model's parquet


def needed(work: Iterable[list[Run]], out: Path) -> dict[Path, float]:
    """Bytes, for the cache and for the study's folder. What an encoder's cache holds already is taken off."""
    runs = [run for each in work for run in each]
    states: Counter[EncoderConfig] = Counter()
    for config, corpus, part, _ in passes(runs):
        states[config] += round(_sizes(config, corpus, runs[0].device)[part] * stored_units(config, corpus))
    cache = sum(max(size - stored_bytes(config), 0) for config, size in states.items())
    return {cache_root(): cache, out: sum(map(_run_bytes, runs))}


def require_space(work: Iterable[list[Run]], out: Path) -> None:
    disks: dict[int, dict[Path, float]] = {}
    for folder, size in needed(work, out).items():
        disks.setdefault(_existing(folder).stat().st_dev, {})[folder] = size
    for sizes in disks.values():
        if sum(sizes.values()) > (room := free(next(iter(sizes)))):
            where = " and ".join(f"{gigabytes(size)} in {folder}" for folder, size in sizes.items())
            raise SettingError(
                f"These runs need about {where}, and that disk has {gigabytes(room)} free. Free some, "
                "name other folders with --out and INCONGRUITY_CACHE, or run a part with --only."
            )


def free(folder: Path) -> int:
    return shutil.disk_usage(_existing(folder)).free


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"


def _existing(folder: Path) -> Path:
    return next(each for each in (folder, *folder.parents) if each.exists())


def _run_bytes(run: Run) -> float:
    recipe = run.recipe
    size: float = ROW_BYTES * (len(run.split.val) + len(run.split.test)) * len(run.scored_tasks)
    if not (run.keeps_weights and isinstance(recipe.model, HeadConfig)):
        return size
    sizes = {role: _sizes(config, run.corpus, run.device) for role, config in recipe.encoders.items()}
    widths = {role: int(each["width"]) for role, each in sizes.items()}
    widths |= ({"cues": len(FEATURES)} if recipe.cues else {}) | ({"sound": MELS} if recipe.sound else {})
    for role, config in recipe.encoders.items():  # an adapter was measured at rank 1
        size += sizes[role]["weights"] * (config.rank if isinstance(config, LoraConfig) else config.tuned)
    return size + _head_bytes(recipe.model, Shapes.of(widths, 2, ()))


@lru_cache(maxsize=256)
def _head_bytes(config: HeadConfig, shapes: Shapes) -> int:
    with torch.device("meta"):
        return sum(weight.nbytes for weight in config.build(shapes).parameters())


@lru_cache(maxsize=256)
def _sizes(config: EncoderConfig, corpus: Corpus, device: torch.device) -> dict[str, float]:
    """They are the encoder's and not the corpus's, so it is loaded for this only once."""

    def compute() -> dict[str, np.ndarray]:
        found = measure(plainest(config), corpus, device, posts=2)
        sizes = found.bytes | {"width": found.width, "weights": found.weights}
        return {name: np.array(size) for name, size in sizes.items()}

    key = digest(encoder_key(plainest(config)), code_digest(measure.__module__))
    return {name: float(size) for name, size in memoised("sizes", key, compute).items()}
