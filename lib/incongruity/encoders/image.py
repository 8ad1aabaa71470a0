"""Image encoders: vision transformers and convolutional networks, from transformers or timm."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from math import isqrt
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d

from incongruity.data.images import read_image
from incongruity.encoders.base import Encoder, EncoderConfig
from incongruity.encoders.pretrained import load_model, loading, locate
from incongruity.encoders.states import States


@dataclass(frozen=True)
class ImageConfig(EncoderConfig):
    """Images are resized to `size` pixels square. With `grid`, patches are pooled to `grid` × `grid`."""

    size: PositiveInt = 224
    grid: PositiveInt | None = None

    column: ClassVar[str] = "image"
    identity_column: ClassVar[str] = "image_digest"

    def load(self) -> ImageEncoder:
        return ImageEncoder(self)


def read_pictures(paths: Sequence[str], size: int) -> Tensor:
    """uint8 `[B, size, size, 3]`."""
    with ThreadPoolExecutor() as pool:
        return torch.from_numpy(np.stack(list(pool.map(partial(read_image, size=size), paths))))


class Normalise(nn.Module):
    """From `[B, H, W, 3]` levels out of 255 to the `[B, 3, H, W]` that the model `name` was trained on."""

    mean: Tensor
    std: Tensor

    def __init__(self, name: str) -> None:
        from transformers import AutoImageProcessor

        super().__init__()
        with loading(name):
            processor = AutoImageProcessor.from_pretrained(locate(name))
            timm = getattr(processor, "data_config", None)
            mean, std = (timm["mean"], timm["std"]) if timm else (processor.image_mean, processor.image_std)
        for key, values in (("mean", mean), ("std", std)):
            self.register_buffer(key, 255 * torch.tensor(values).view(-1, 1, 1), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2) - self.mean) / self.std


class ImageEncoder(Encoder):
    """Gives the class token, then the patches.

    A network with no class token gives its pooled output as both, as the HCIG paper does (section 3.2).
    """

    def __init__(self, config: ImageConfig, *, projected: bool = False) -> None:
        super().__init__()
        self.config = config
        whole = load_model(config.name)
        self.model = getattr(whole, "vision_model", whole)
        self.projection = getattr(whole, "visual_projection", nn.Identity()) if projected else nn.Identity()
        self.normalise = Normalise(config.name)
        with loading(config.name):
            self.measure_width()  # a size that the network cannot take should fail here, with advice

    def prepare(self, items: Sequence[str]) -> tuple[Tensor, ...]:
        return (read_pictures(items, self.config.size),)

    def blank(self) -> tuple[Tensor, ...]:
        return (torch.zeros(1, self.config.size, self.config.size, 3, dtype=torch.uint8),)

    def forward(self, *inputs: Tensor) -> States:
        output = self._run(*inputs)
        hidden = output.last_hidden_state
        if hidden.ndim == 3 and isqrt(hidden.shape[1]) ** 2 != hidden.shape[1]:
            return self.on_grid(hidden)
        summary = output.pooler_output.flatten(1)[:, None]
        return _states(summary, summary)

    def embed(self, pixels: Tensor) -> Tensor:
        """One vector for each picture: the network's own pooled output, or else its class token."""
        output = self._run(pixels)
        pooled = output.pooler_output
        return self.projection(output.last_hidden_state[:, 0] if pooled is None else pooled)

    def on_grid(self, hidden: Tensor) -> States:
        """The class token and the pooled patches. Register tokens, if any, lie between the two."""
        side = isqrt(hidden.shape[1])
        patches = hidden[:, -side * side :]
        if self.config.grid is not None and self.config.grid < side:
            maps = patches.unflatten(1, (side, side)).permute(0, 3, 1, 2)
            patches = adaptive_avg_pool2d(maps, self.config.grid).flatten(2).transpose(1, 2)
        return _states(hidden[:, :1], patches)

    def _run(self, pixels: Tensor) -> Any:
        return self.model(pixel_values=self.normalise(pixels))


def _states(summary: Tensor, patches: Tensor) -> States:
    counts = torch.full((len(patches),), patches.shape[1], device=patches.device)
    return States.from_counts(torch.cat([summary, patches], dim=1), counts)
