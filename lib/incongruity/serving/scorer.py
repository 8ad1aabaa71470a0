"""A saved model's encoders and head, run on posts that are seen once and never cached."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from incongruity.data.clip_cache import try_clip
from incongruity.data.clips import Clip
from incongruity.data.media import try_image
from incongruity.data.spectrogram import MELS
from incongruity.encoders.base import EncoderConfig
from incongruity.encoders.cache import BATCH, batch_size
from incongruity.encoders.cues import CueScaler, RawCues
from incongruity.encoders.frames import FramesConfig
from incongruity.encoders.lora import Adapted
from incongruity.encoders.objects import ObjectsConfig
from incongruity.encoders.sound import spectrograms
from incongruity.encoders.states import States
from incongruity.models.classical import ClassicalConfig
from incongruity.models.head import Shapes
from incongruity.models.stack import Inputs, Stack, StackConfig
from incongruity.serving.linear import LinearModel
from incongruity.training.network import part_of
from incongruity.training.recipe import Recipe
from incongruity.training.stacking import view
from incongruity.training.towers import in_chunks, standardise
from incongruity.training.trainer import default_device

TEXT_ONLY_BATCH = 1024


class Standardiser(nn.Module):
    """Loads the statistics of a frozen tower."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int | None) -> None:
        super().__init__()
        for name in ("mean", "scale") if width else ():
            self.register_buffer(name, torch.zeros(2, width or 0))

    def standardise(self, states: States) -> States:
        return standardise(states.to(self.mean.device), self.mean, self.scale)


class LiveTower(Standardiser):
    """Loads the weights of any tower of an encoder, and gives the states that it gave."""

    def __init__(self, config: EncoderConfig, standardised: bool, device: torch.device) -> None:
        encoder = config.load().to(device).eval()
        width = encoder.measure_width()
        standardised = standardised and not config.tuned and not isinstance(encoder, Adapted)
        super().__init__(width if standardised else None)
        self.tuned, self.device, self.width, self.standardised = config.tuned, device, width, standardised
        self.run, self.prepare, self.lengths = encoder.__call__, encoder.prepare, encoder.lengths
        # Of an encoder's weights, the checkpoint has only those that were trained.
        if isinstance(encoder, Adapted):
            self.adapter = encoder.adapter
        elif config.tuned:
            self.encoder = encoder

    def forward(self, *inputs: Tensor) -> States:
        states = self.run(*(tensor.to(self.device) for tensor in inputs))
        if not self.tuned:  # rounded as the cache rounds them
            states = states._replace(hidden=states.hidden.half().float())
        return self.standardise(states) if self.standardised else states


class Scorer(nn.Module):
    """`classes` is per head. Raises ValueError, KeyError or RuntimeError if the tensors do not fit."""

    def __init__(
        self, recipe: Recipe, tensors: Mapping[str, Tensor], classes: Sequence[int], keywords: tuple[str, ...]
    ) -> None:
        super().__init__()
        self.recipe, self.keywords, self.classes, device = recipe, keywords, classes, default_device()
        self.config: Any = recipe.model
        classical = isinstance(self.config, ClassicalConfig | StackConfig)
        self.live = {name: LiveTower(each, not classical, device) for name, each in recipe.encoders.items()}
        self.towers = nn.ModuleDict(self.live)
        if isinstance(self.config, StackConfig):
            self.stack = Stack(self.config, {name: tensor.numpy() for name, tensor in tensors.items()})
            if len(tensors["judge.bias"]) != classes[0]:
                raise ValueError(f"they score {len(tensors['judge.bias'])} classes, and not {classes[0]}")
        elif isinstance(self.config, ClassicalConfig):
            self.linear = LinearModel(self.config, tensors, classes[0])
        else:
            widths = {name: tower.width for name, tower in self.live.items()}
            if recipe.cues:
                scaler = CueScaler()
                scaler.load_state_dict(part_of(tensors, "towers.cues.scaler"))
                self.towers["cues"], widths["cues"] = nn.ModuleDict({"scaler": scaler}), scaler.width
            if recipe.sound:
                self.towers["sound"], widths["sound"] = Standardiser(MELS), MELS
            self.head = self.config.build(Shapes.of(widths, classes[0], classes[1:]))
            self.to(device).load_state_dict(tensors)
            if recipe.switched_off:
                self.head.switch_off(recipe.switched_off)
        self.batch = BATCH["text"] * (1 if device.type == "cpu" else 4) if self.live else TEXT_ONLY_BATCH
        self.pictures = batch_size(recipe.image, device) if recipe.image else 0
        self.eval()

    @torch.inference_mode()
    def forward(self, texts: Sequence[str], media: Sequence[Any]) -> list[np.ndarray]:
        """Probabilities `[posts, classes]` for each task. `media` has what `open` gave, if anything."""
        sizes = self.live["text"].lengths(texts) if "text" in self.live else np.zeros(len(texts))
        tasks = [np.empty((len(texts), classes), np.float32) for classes in self.classes]
        for rows in in_chunks(np.argsort(sizes, kind="stable"), self.batch // 2 if media else self.batch):
            batch, states = [texts[row] for row in rows], {}
            if "text" in self.live:
                states["text"] = self.live["text"](*self.live["text"].prepare(batch))
            if "image" in self.live:
                parts = [self._see([media[row] for row in part]) for part in in_chunks(rows, self.pictures)]
                states["image"] = _joined(parts)
            if self.recipe.sound:
                sound: Any = self.towers["sound"]
                states["sound"] = sound.standardise(
                    spectrograms(media[r].mel for r in rows)[np.arange(len(rows))]
                )
            for task, probabilities in zip(tasks, self._classify(batch, states), strict=True):
                task[rows] = probabilities
        return tasks

    def open(self, path: str) -> np.ndarray | Path | Clip | str:
        """What this model reads of a picture's or a clip's file, or why it cannot."""
        if "video" in self.recipe.reads:
            return try_clip(path)
        assert self.recipe.image is not None
        picture = try_image(path, self.recipe.image.size)
        # The detector says what to read of the file.
        return (
            Path(path)
            if isinstance(self.recipe.image, ObjectsConfig) and not isinstance(picture, str)
            else picture
        )

    def _see(self, media: list[Any]) -> States:
        config, tower = self.recipe.image, self.live["image"]
        if isinstance(config, ObjectsConfig):
            return tower(*tower.prepare(media))
        if isinstance(config, FramesConfig):
            media = [clip.frames(config.frames, config.size) for clip in media]
        return tower(torch.from_numpy(np.stack(media)))

    def _classify(self, texts: list[str], states: dict[str, Any]) -> list[np.ndarray]:
        if isinstance(self.config, StackConfig):
            views = {name: view(self.recipe.encoders[name], each) for name, each in states.items()}
            return [self.stack(Inputs(np.array(texts, dtype=object), views))]
        if isinstance(self.config, ClassicalConfig):
            pooled = {
                name: {"summary": each.summary.cpu().numpy(), "mean": each.mean.cpu().numpy()}
                for name, each in states.items()
            }
            return [self.linear(self.config.inputs(pd.Series(texts), pooled))]
        if self.recipe.cues and self.recipe.text:
            raw = RawCues(
                pd.DataFrame({"text": texts}), self.keywords, self.recipe.cues.lexicon, self.recipe.text
            )
            states["cues"] = self.get_submodule("towers.cues.scaler")(*raw[np.arange(len(texts))])
        output = self.head(states.pop("text", None), states.pop("image", None), **states)
        return [logits.softmax(1).cpu().numpy() for logits in (output.logits, *output.extra)]


def _joined(parts: list[States]) -> States:
    """Pictures differ in their number of objects."""
    return States(
        *(
            pad_sequence([row for part in field for row in part], batch_first=True)
            for field in zip(*parts, strict=True)
        )
    )
