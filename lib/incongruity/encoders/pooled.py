"""Frozen encoders that give a few pooled vectors for each post, in place of every word or patch."""

from dataclasses import dataclass

import torch
from torch import Tensor

from incongruity.encoders.image import ImageConfig, ImageEncoder
from incongruity.encoders.precision import MixedConfig
from incongruity.encoders.states import States
from incongruity.encoders.text import TextConfig, TextEncoder

DEPTHS = 3


@dataclass(frozen=True)
class PooledEncoderConfig(MixedConfig):
    """Its states are a post's pooled vectors, and not its positions."""


@dataclass(frozen=True)
class PooledTextConfig(PooledEncoderConfig, TextConfig):
    def load(self) -> PooledText:
        return PooledText(self)


@dataclass(frozen=True)
class PooledImageConfig(PooledEncoderConfig, ImageConfig):
    def load(self) -> PooledImage:
        return PooledImage(self)


class PooledText(TextEncoder):
    """The mean token at a third, two thirds and all of the depth. The top layer alone serves pretraining."""

    def __init__(self, config: PooledTextConfig) -> None:
        super().__init__(config)
        self.model.to(config.dtype)

    def encode_single_pass(self, token_ids: Tensor, attention_mask: Tensor) -> States:
        return _as_states(self.embed_window_batch(token_ids, attention_mask))

    def embed_window_batch(self, token_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """Return each window's mean token at each depth, `[windows, DEPTHS, D]`."""
        output = self.model(input_ids=token_ids, attention_mask=attention_mask, output_hidden_states=True)
        layers = output.hidden_states
        chosen = [layers[round((len(layers) - 1) * step / DEPTHS)] for step in range(1, DEPTHS + 1)]
        weights = (attention_mask / attention_mask.sum(1, keepdim=True))[:, None]
        return torch.cat([weights @ layer.float() for layer in chosen], dim=1)


class PooledImage(ImageEncoder):
    """The network's own pooled output, or else its class token; and its mean patch."""

    def __init__(self, config: PooledImageConfig) -> None:
        super().__init__(config)
        self.model.to(config.dtype)

    def forward(self, *inputs: Tensor) -> States:
        output = self.model(pixel_values=self.normalise(*inputs).to(self.model.dtype))
        hidden, pooled = output.last_hidden_state.float(), output.pooler_output
        patches = hidden.flatten(2).transpose(1, 2) if hidden.ndim == 4 else hidden  # a convolution's maps
        summary = patches[:, 0] if pooled is None else pooled.flatten(1).float()
        return _as_states(torch.stack([summary, patches.mean(1)], dim=1))


def _as_states(vectors: Tensor) -> States:
    return States.from_counts(vectors, vectors.new_full((len(vectors),), vectors.shape[1] - 1))
