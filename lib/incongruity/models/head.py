"""What every neural model is: a head on encoder states, built from a dataclass of settings."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from incongruity.encoders.states import States
from incongruity.errors import require_known

Rate = Annotated[float, Field(ge=0, lt=1)]


class Shapes(NamedTuple):
    """The encoders' widths (None for one that the model does not use), and the number of classes.

    `extra` has the number of classes of each further task, `cues` that of the structured features, and
    `sound` that of a spectrogram's bands.
    """

    text: int | None
    image: int | None
    classes: int
    extra: tuple[int, ...] = ()
    cues: int | None = None
    sound: int | None = None

    @classmethod
    def of(cls, widths: Mapping[str, int], classes: int, extra: Sequence[int]) -> Shapes:
        """From the widths of a network's towers, by name."""
        text, image, cues, sound = map(widths.get, ("text", "image", "cues", "sound"))
        return cls(text, image, classes, tuple(extra), cues, sound)


class Output(NamedTuple):
    """`logits [B, classes]`, named `[B]` diagnostics that are saved with them, and further tasks' logits.

    `parts` is whatever else the head's loss needs.
    """

    logits: Tensor
    diagnostics: dict[str, Tensor]
    extra: tuple[Tensor, ...] = ()
    parts: Tensor | None = None


class Head(nn.Module, ABC):
    """Labels are `[rows, tasks]`, with the main task first. Only with several can one be missing (-1)."""

    # Diagnostics that are also saved from before training, as `<name>_initial`.
    watched: tuple[str, ...] = ()
    # Parts that take their weights from the stage before.
    inherited: tuple[str, ...] = ()

    @abstractmethod
    def forward(self, text: States | None, image: States | None) -> Output:
        """A head whose recipe has cues or sound gets them as a third argument."""

    def loss(self, output: Output, labels: Tensor) -> Tensor:
        return cross_entropy(output.logits, labels[:, 0])

    def weigh_classes(self, labels: np.ndarray) -> None:
        """Called with the training labels before the first step, for a loss that needs their counts."""

    def scalars(self) -> dict[str, float]:
        """Learnt numbers that are recorded after each epoch."""
        return {}

    def switch_off(self, term: str) -> None:
        """From now on, the part called `term` gives zeros."""

        def silence(part: nn.Module, inputs: Any, output: Any) -> Any:
            return (
                torch.zeros_like(output)
                if isinstance(output, Tensor)
                else tuple(map(torch.zeros_like, output))
            )

        require_known("term", term, (name for name, _ in self.named_modules() if name))
        self.get_submodule(term).register_forward_hook(silence)


@dataclass(frozen=True)
class HeadConfig(ABC):
    width: PositiveInt = 768
    dropout: Rate = 0.1

    @property
    def reads_words(self) -> bool:
        """False if the text's class token is enough for it."""
        return True

    @abstractmethod
    def build(self, shapes: Shapes) -> Head: ...


def mlp(inputs: int, hidden: int, outputs: int, dropout: float = 0.0) -> nn.Sequential:
    """The papers leave their MLPs open; ours have one hidden GELU layer."""
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.GELU(), nn.Dropout(dropout), nn.Linear(hidden, outputs)
    )
