"""A head joined to its encoders, which it sees the same way whether they are cached or tuned."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from incongruity.data.corpus import Corpus
from incongruity.encoders.base import EncoderConfig
from incongruity.encoders.lora import LoraConfig
from incongruity.models.head import HeadConfig, Output, Shapes
from incongruity.training.inputs import cached_sound, cached_states, with_words
from incongruity.training.recipe import Recipe
from incongruity.training.towers import (
    CueTower,
    FrozenTower,
    InheritedTower,
    LoraTower,
    TunedTower,
    Weights,
)


class Network(nn.Module):
    """Called with positions in the corpus table. Only the rows `train` inform anything that is fitted.

    `start` is the state of the stage before, which gives the adapters and what the head inherits. With no
    `train`, nothing is fitted and `start` is this network's whole state.
    """

    def __init__(
        self,
        recipe: Recipe,
        corpus: Corpus,
        task: str,
        train: np.ndarray | None,
        device: torch.device,
        start: Weights | None = None,
    ) -> None:
        super().__init__()
        assert isinstance(recipe.model, HeadConfig)
        start, self.device = start or {}, device
        corpus, towers = with_words(recipe.words, corpus), {}
        for name, config in recipe.encoders.items():
            # Loading an encoder may draw random numbers. All must start the same on a cold or warm cache.
            with torch.random.fork_rng(devices=[]):
                adapter = part_of(start, f"towers.{name}.adapter")
                towers[name] = _tower(recipe, config, corpus, train, adapter, device)
        if recipe.sound:
            towers["sound"] = FrozenTower(cached_sound(corpus), np.arange(0) if train is None else train, 0.0)
        self.sizes = np.sum([tower.lengths for tower in towers.values()], axis=0)
        widths = {name: tower.width for name, tower in towers.items()}
        if recipe.cues and recipe.text:
            cues = towers["cues"] = CueTower(corpus, recipe.cues.lexicon, recipe.text)
            if train is None:
                cues.load_state_dict(part_of(start, "towers.cues"))
            else:
                cues.scaler.fit(
                    cues.raw.values[train], corpus.labels(task)[train], recipe.cues.min_correlation
                )
            widths["cues"] = cues.scaler.width
        self.towers = nn.ModuleDict(towers)

        classes, *extra = (len(corpus.tasks[each]) for each in recipe.tasks(corpus, task))
        self.head = recipe.model.build(Shapes.of(widths, classes, extra))
        if train is None:
            self.load_state_dict(start)
        for name in self.head.inherited if start else ():
            self.head.get_submodule(name).load_state_dict(part_of(start, f"head.{name}"))
        if recipe.switched_off:
            self.head.switch_off(recipe.switched_off)
        self.to(device)

    def forward(self, rows: np.ndarray) -> Output:
        inputs = {name: tower(rows) for name, tower in self.towers.items()}
        return self.head(inputs.pop("text", None), inputs.pop("image", None), **inputs)


def part_of(weights: Weights, prefix: str) -> dict[str, Tensor]:
    return {
        name.removeprefix(f"{prefix}."): w for name, w in weights.items() if name.startswith(f"{prefix}.")
    }


def _tower(
    recipe: Recipe,
    config: EncoderConfig,
    corpus: Corpus,
    train: np.ndarray | None,
    adapter: Weights,
    device: torch.device,
) -> Any:
    assert recipe.schedule is not None and isinstance(recipe.model, HeadConfig)
    if isinstance(config, LoraConfig) and config.tuned:
        return LoraTower(config, corpus, adapter, device, summary_only=not recipe.model.reads_words)
    if isinstance(config, LoraConfig):
        return InheritedTower(config, corpus, adapter, device)
    if config.tuned:
        return TunedTower(config, corpus)
    rows = np.arange(0) if train is None else train
    return FrozenTower(cached_states(config, corpus, device), rows, recipe.schedule.feature_dropout)
