"""GCCN, the Graph-based Cross-modal Contradiction Network: equations 1 and 8 to 12 of the HCIG paper.

One graph over the words and all image nodes is mean-pooled. Beside it, the most contradictory word–patch
pairs give one score. Both join the two class tokens in the classifier.

Our choices, beyond those in `graph.py`:

- The classifier is an MLP with two logits, whose softmax loss equals the paper's binary cross-entropy.
- An empty text has a contradiction score of 0.
- Without graph reasoning (table 5), the nodes are mean-pooled as they come from the encoders.
- The text-only variant has a graph of words alone, and no contradiction score or image class token.
- Learning rates are in `study/profiles.py`.
"""

from dataclasses import dataclass

import torch
from pydantic import PositiveInt
from torch import Tensor

from incongruity.encoders.states import States
from incongruity.models.graph import GatedDistance, GraphConfig, GraphReason, SharedSpace, edge_diagnostics
from incongruity.models.head import Head, Output, Shapes, mlp


@dataclass(frozen=True)
class GCCNConfig(GraphConfig):
    top_k: PositiveInt = 10
    contradiction: bool = True

    def build(self, shapes: Shapes) -> GCCN:
        return GCCN(self, shapes)


class GCCN(Head):
    def __init__(self, config: GCCNConfig, shapes: Shapes) -> None:
        super().__init__()
        paired = shapes.image is not None
        self.top_k = config.top_k
        self.watched = ("cross_edge_share",) if paired and config.graph else ()
        self.space = SharedSpace(shapes, config.width)
        self.graph = GraphReason(config) if config.graph else None
        self.contradiction = GatedDistance() if paired and config.contradiction else None
        inputs = config.width * (3 if paired else 2) + (self.contradiction is not None)
        self.classifier = mlp(inputs, config.width, shapes.classes, config.dropout)

    def forward(self, text: States | None, image: States | None) -> Output:
        text, image = self.space(text, image)
        assert text is not None
        diagnostics = {}

        # The class token stays in place as a masked node, so that no tensor is empty when all texts are.
        words, pictured = text.hidden, text.hidden[:, :0] if image is None else image.hidden
        if self.graph is not None:
            reasoned = self.graph(words, text.content, pictured)
            words, pictured = reasoned.text, reasoned.image
            if image is not None:
                diagnostics = edge_diagnostics(reasoned)
        total = (words * text.content[..., None]).sum(1) + pictured.sum(1)
        parts = [total / (text.content.sum(1, keepdim=True) + pictured.shape[1]).clamp(min=1)]  # equation 8

        if image is not None and self.contradiction is not None:
            _, gated = self.contradiction(text.hidden, image.hidden[:, 1:])
            diagnostics["contradiction"] = top_k_mean(gated, text.content, self.top_k)
            parts.append(diagnostics["contradiction"][:, None])  # equation 12
        parts += [states.summary for states in (text, image) if states is not None]
        return Output(self.classifier(torch.cat(parts, dim=1)), diagnostics)  # equation 1


def top_k_mean(scores: Tensor, valid: Tensor, k: int) -> Tensor:
    """Equation 11: the mean of the k largest `scores [B,P,Q]` in the rows that are `valid [B,P]`."""
    masked = (scores * valid[..., None]).flatten(1)  # no score is negative, so a zero displaces none
    total = masked.topk(min(k, masked.shape[1]), dim=1).values.sum(1)
    return total / (valid.sum(1) * scores.shape[2]).clamp(1, k)
