"""Towers: each turns positions in a corpus table into what a head reads."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Self

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn.functional import dropout

from incongruity.data.corpus import Corpus
from incongruity.data.lexicon import Lexicon
from incongruity.encoders.base import EncoderConfig, Reader, reader
from incongruity.encoders.cache import CachedStates, Origin, StoredStates, encoder_key
from incongruity.encoders.cues import Cues, CueScaler, RawCues
from incongruity.encoders.lora import Adapted, LoraConfig
from incongruity.encoders.states import States
from incongruity.encoders.text import TextConfig
from incongruity.fingerprint import code_digest, digest
from incongruity.training.inputs import cached_states, is_cached

STATISTICS_ROWS = 2048

Weights = Mapping[str, Tensor]


def in_chunks(rows: np.ndarray, size: int) -> Iterator[np.ndarray]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


class FrozenTower(nn.Module):
    """Cached states, standardised per channel by training rows; the class token has its own statistics.

    A few channels of a pretrained transformer are huge and nearly constant. A tuned encoder can unlearn
    that, and a head on a frozen one cannot.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, states: StoredStates, train: np.ndarray, feature_dropout: float) -> None:
        super().__init__()
        self.states, self.width, self.feature_dropout = states, states.width, feature_dropout
        self.lengths = states.lengths
        count, total, squares = torch.zeros(3, 2, self.width, dtype=torch.float64)
        for rows in in_chunks(train[:: len(train) // STATISTICS_ROWS + 1], 32):
            batch = states[rows]
            for kind, values in enumerate((batch.summary, batch.hidden[batch.content])):
                count[kind] += len(values)
                total[kind] += values.double().sum(0)
                squares[kind] += values.double().square().sum(0)
        mean = total / count.clamp(min=1)
        variance = (squares / count.clamp(min=1) - mean.square()).clamp(min=0)
        # The floor keeps a channel that is silent in training from being blown up when it fires later.
        floor = 1e-2 * variance.mean(1, keepdim=True) + 1e-6
        self.register_buffer("mean", mean.float())
        self.register_buffer("scale", (variance + floor).rsqrt().float())

    def forward(self, rows: np.ndarray) -> States:
        kept = dropout(self.mean.new_ones(len(rows), 1, self.width), self.feature_dropout, self.training)
        return standardise(self.states[rows].to(self.mean.device), self.mean, self.scale, kept)


def standardise(states: States, mean: Tensor, scale: Tensor, kept: Tensor | float = 1.0) -> States:
    """In place. Row 0 of `mean` and `scale` is the class token's, and row 1 the other positions'."""
    for kind, part in enumerate((states.hidden[:, :1], states.hidden[:, 1:])):
        part.sub_(mean[kind]).mul_(scale[kind] * kept)
    return states


class TunedTower(nn.Module):
    def __init__(self, config: EncoderConfig, corpus: Corpus) -> None:
        super().__init__()
        self.encoder = config.load().eval()
        self.width = self.encoder.measure_width()
        self.read, self.lengths = reader(self.encoder, corpus.table[config.column])

    def forward(self, rows: np.ndarray) -> States:
        return self.read(rows)


class LoraTower(nn.Module):
    """An adapter in training. Its state is the adapter alone, since the rest is the pretrained encoder's."""

    def __init__(
        self, config: LoraConfig, corpus: Corpus, start: Weights, device: torch.device, summary_only: bool
    ) -> None:
        super().__init__()
        encoder = _adapted(config, start, device, summary_only)
        self.adapter, self.width, self.set_mode = encoder.adapter, encoder.measure_width(), encoder.train
        self.read, self.lengths = _through(encoder, corpus)

    def train(self, mode: bool = True) -> Self:
        self.set_mode(mode)
        return super().train(mode)

    def forward(self, rows: np.ndarray) -> States:
        return self.read(rows)


class InheritedTower(nn.Module):
    """An earlier stage's adapter, frozen. One cached pass serves every later stage, variant and epoch."""

    def __init__(self, config: LoraConfig, corpus: Corpus, start: Weights, device: torch.device) -> None:
        super().__init__()
        self.adapter, self.device = nn.ParameterDict(dict(start)).requires_grad_(False), device
        key = digest(hashlib.sha256(save(dict(sorted(start.items())))).hexdigest(), code_digest(__name__))
        origin = Origin(f"-{key}", lambda: _through(_adapted(config, start, device), corpus))
        self.states = CachedStates(config, corpus.table, device, origin)
        self.width, self.lengths = self.states.width, self.states.lengths

    def forward(self, rows: np.ndarray) -> States:
        return self.states[rows].to(self.device)


def _adapted(config: LoraConfig, start: Weights, device: torch.device, summary_only: bool = False) -> Adapted:
    encoder = config.load(summary_only=summary_only)
    if start:
        encoder.adapter.load_state_dict(start)
    return encoder.to(device)


def _through(encoder: Adapted, corpus: Corpus) -> Reader:
    if not is_cached(encoder.config):
        return reader(encoder, corpus.table[encoder.config.column])
    lower = cached_states(encoder.config, corpus, encoder.device)
    return Reader(lambda rows: encoder.upper(lower[rows].to(encoder.device)), lower.lengths)


class CueTower(nn.Module):
    def __init__(self, corpus: Corpus, lexicon: Lexicon | None, text: TextConfig) -> None:
        super().__init__()
        self.raw, self.scaler = _raw_cues(encoder_key(text), corpus, lexicon, text), CueScaler()

    def forward(self, rows: np.ndarray) -> Cues:
        return self.scaler(*self.raw[rows])


@lru_cache(maxsize=4)
def _raw_cues(key: str, corpus: Corpus, lexicon: Lexicon | None, text: TextConfig) -> RawCues:
    return RawCues(corpus.table, corpus.keywords, lexicon, text)
