"""What HateFusion reads beside its encoders: structured features, and which subwords are identity terms."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from incongruity.data.features import FEATURES, candidates
from incongruity.data.lexicon import Lexicon
from incongruity.encoders.text import TextConfig, tokenizer_of

NEGATIVITY, OCR_FLAG, OCR_LENGTH = (FEATURES.index(n) for n in ("vader_neg", "ocr_present", "ocr_len"))


@dataclass(frozen=True)
class CueConfig:
    """A feature is kept if its correlation with the training labels reaches `min_correlation` in size."""

    lexicon: Lexicon | None = None
    min_correlation: NonNegativeFloat = 0.02


class Cues(NamedTuple):
    """`features [B, F]` are selected and scaled. `identity [B, N]` is aligned with the text's states.

    `negativity [B]` is VADER's, unscaled, and `usual_negativity` its mean over the training rows.
    """

    features: Tensor
    identity: Tensor
    negativity: Tensor
    usual_negativity: Tensor


class RawCues:
    """Of each row of a table, with nothing fitted."""

    def __init__(
        self, table: pd.DataFrame, keywords: tuple[str, ...], lexicon: Lexicon | None, text: TextConfig
    ) -> None:
        self.values = candidates(table, keywords).to_numpy()
        texts = [text.rewrite(each) for each in table["text"]]
        self.masks = [
            identity_mask(offsets, [hit.span() for hit in lexicon.hits(each)] if lexicon else [])
            for each, offsets in zip(texts, tokenizer_of(text).offsets(texts), strict=True)
        ]

    def __getitem__(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        identity = np.zeros((len(rows), max(len(self.masks[row]) for row in rows)), bool)
        for slot, row in zip(identity, rows, strict=True):
            slot[: len(self.masks[row])] = self.masks[row]
        return torch.tensor(self.values[rows], dtype=torch.float32), torch.from_numpy(identity)


def identity_mask(offsets: list[tuple[int, int]], spans: list[tuple[int, int]]) -> np.ndarray:
    """Which subwords overlap one of the spans. A special token has no characters, so it never does."""
    starts, ends = np.array(offsets).T
    mask = np.zeros(len(offsets), bool)
    for first, last in spans:
        mask |= (starts < last) & (ends > first)
    return mask


def correlations(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Pearson's r of each column with the positive class, or with the class for which it is largest.

    It is NaN for a column that is constant or absent, and for labels of one class.
    """
    classes = np.unique(labels)
    members = (labels[:, None] == (classes[1:] if len(classes) == 2 else classes)).astype(float)
    spread = np.outer(values.std(0) * (np.ptp(values, axis=0) > 0), members.std(0))
    spread[spread == 0] = np.nan
    each = (values - values.mean(0)).T @ (members - members.mean(0)) / len(labels) / spread
    return each[np.arange(len(each)), np.nan_to_num(np.abs(each)).argmax(1)]


class CueScaler(nn.Module):
    """The selection and scaling of the features. Give `fit` training rows only."""

    correlation: Tensor
    selected: Tensor
    cap: Tensor
    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("correlation", "cap", "mean", "std"):
            self.register_buffer(name, torch.zeros(len(FEATURES)))
        self.register_buffer("selected", torch.zeros(len(FEATURES), dtype=torch.bool))

    @property
    def width(self) -> int:
        return int(self.selected.sum())

    def fit(self, values: np.ndarray, labels: np.ndarray, min_correlation: float) -> CueScaler:
        cap = np.full(len(FEATURES), np.inf)
        cap[OCR_LENGTH] = np.quantile(values[:, OCR_LENGTH], 0.99)
        values = np.minimum(values, cap)
        correlation, mean, std = correlations(values, labels), values.mean(0), values.std(0)
        mean[OCR_FLAG], std[OCR_FLAG] = 0, 1
        size = np.nan_to_num(np.abs(correlation), nan=-1)
        selected = size >= min_correlation
        selected[size.argmax()] = True  # a branch needs an input
        std = np.where(std > 0, std, 1)
        fitted = {"correlation": correlation, "selected": selected, "cap": cap, "mean": mean, "std": std}
        self.load_state_dict({name: torch.from_numpy(each) for name, each in fitted.items()})
        return self

    def forward(self, values: Tensor, identity: Tensor) -> Cues:
        values, identity = values.to(self.mean.device), identity.to(self.mean.device)
        scaled = (values.minimum(self.cap) - self.mean) / self.std
        return Cues(scaled[:, self.selected], identity, values[:, NEGATIVITY], self.mean[NEGATIVITY])
