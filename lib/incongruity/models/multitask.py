"""The multi-task meme model (team CNLP-UPES at HASOC-Meme, FIRE 2025, section 4).

BERT's class token and ResNet's pooled output are concatenated, pass through shared dense layers with
dropout, and feed a linear head for each task. The source gives no equation and no size. Our choices:

- There are two shared ReLU layers, of `width` and half of it.
- The source names a binary cross-entropy in one place and a categorical one in another. Each task has
  exclusive classes, so we take the categorical one, and average it over the tasks.
- A missing label adds nothing to the loss.
- As in our baselines, a frozen BERT also gives its mean word, since nothing has taught its class token.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from incongruity.data.corpus import MISSING
from incongruity.encoders.states import States
from incongruity.models.head import Head, HeadConfig, Output, Shapes


@dataclass(frozen=True)
class MultitaskConfig(HeadConfig):
    with_mean: bool = False

    def build(self, shapes: Shapes) -> Multitask:
        return Multitask(self, shapes)


class Multitask(Head):
    def __init__(self, config: MultitaskConfig, shapes: Shapes) -> None:
        super().__init__()
        self.with_mean, narrow = config.with_mean, (config.width + 1) // 2
        inputs = (shapes.text or 0) * (1 + config.with_mean) + (shapes.image or 0)
        self.shared = nn.Sequential(
            *(nn.Linear(inputs, config.width), nn.ReLU(), nn.Dropout(config.dropout)),
            *(nn.Linear(config.width, narrow), nn.ReLU(), nn.Dropout(config.dropout)),
        )
        self.tasks = nn.ModuleList(nn.Linear(narrow, classes) for classes in (shapes.classes, *shapes.extra))

    def forward(self, text: States | None, image: States | None) -> Output:
        parts = [states.summary for states in (text, image) if states is not None]
        if text is not None and self.with_mean:
            parts.append(text.mean)
        shared = self.shared(torch.cat(parts, dim=1))
        main, *extra = (head(shared) for head in self.tasks)
        return Output(main, {}, tuple(extra))

    def loss(self, output: Output, labels: Tensor) -> Tensor:
        losses = [
            cross_entropy(logits, column, ignore_index=MISSING, reduction="sum")
            for logits, column in zip((output.logits, *output.extra), labels.T, strict=True)
        ]
        return torch.stack(losses).sum() / labels.numel()
