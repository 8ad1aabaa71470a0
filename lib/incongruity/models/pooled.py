"""Text-BERT, Image-ResNet and late fusion: the HCIG paper's baselines (section 4.2).

Each is a classifier on the pooled outputs of its encoders, concatenated. Our choices: the classifier is
the MLP that GCCN and HCIG end in; and a frozen transformer also gives its mean word or patch, since
nothing has taught its class token the task and a weak baseline would flatter the graph models.
"""

from dataclasses import dataclass

import torch

from incongruity.encoders.states import States
from incongruity.models.head import Head, HeadConfig, Output, Shapes, mlp


@dataclass(frozen=True)
class PooledConfig(HeadConfig):
    with_mean: bool = False

    def build(self, shapes: Shapes) -> PooledClassifier:
        return PooledClassifier(self, shapes)


class PooledClassifier(Head):
    def __init__(self, config: PooledConfig, shapes: Shapes) -> None:
        super().__init__()
        self.with_mean = config.with_mean
        inputs = ((shapes.text or 0) + (shapes.image or 0)) * (2 if config.with_mean else 1)
        self.classifier = mlp(inputs, config.width, shapes.classes, config.dropout)

    def forward(self, text: States | None, image: States | None) -> Output:
        present = [states for states in (text, image) if states is not None]
        parts = [states.summary for states in present]
        if self.with_mean:
            parts += [states.mean for states in present]
        return Output(self.classifier(torch.cat(parts, dim=1)), {})
