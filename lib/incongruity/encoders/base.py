"""What text and image encoders have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from incongruity.encoders.states import States


class Encoder(nn.Module, ABC):
    """A pretrained network. `prepare` does its work on the CPU, and `forward` on the model's device."""

    @abstractmethod
    def prepare(self, items: Sequence[str]) -> tuple[Tensor, ...]:
        """The arguments of `forward`, for texts or for paths of images."""

    @abstractmethod
    def blank(self) -> tuple[Tensor, ...]:
        """The same for one made-up post."""

    @abstractmethod
    def forward(self, *inputs: Tensor) -> States: ...

    def lengths(self, items: Sequence[str]) -> list[int]:
        """Each item's relative size, for batching like with like."""
        return [1] * len(items)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @torch.no_grad()
    def measure_width(self) -> int:
        return self(*(tensor.to(self.device) for tensor in self.blank())).hidden.shape[2]


@dataclass(frozen=True)
class EncoderConfig(ABC):
    """`name` is a Hugging Face model (timm's start with `timm/`) or a local folder."""

    name: str
    tuned: bool = False

    column: ClassVar[str]  # of the corpus table: the encoder's input
    identity_column: ClassVar[str]  # equal wherever that input is equal

    @abstractmethod
    def load(self) -> Encoder: ...

    def facts(self) -> dict[str, Any]:
        """The settings, with any that depends on the machine spelt out."""
        return asdict(self)


class Reader(NamedTuple):
    """`read` gives the states of some rows of a table, and `lengths` has every row's relative size."""

    read: Callable[[np.ndarray], States]
    lengths: np.ndarray


def reader(encoder: Encoder, items: pd.Series, forward: Callable[..., States] | None = None) -> Reader:
    """Runs the encoder, or its method `forward`, on the texts or images themselves."""
    values = items.to_numpy(dtype=object)

    def read(rows: np.ndarray) -> States:
        inputs = encoder.prepare(values[rows].tolist())
        return (forward or encoder)(*(tensor.to(encoder.device) for tensor in inputs))

    return Reader(read, np.array(encoder.lengths(values.tolist())))
