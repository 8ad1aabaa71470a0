"""HCIG, the Hierarchical Cross-modal Incongruity Graph Network: equations 13 to 21 of its paper.

Words, three-word phrases and the whole text are each compared with the image, and a softmax gate weighs
the three levels.

Our choices, beyond those in `graph.py`:

- The classifier is an MLP with two logits, whose softmax loss equals the paper's binary cross-entropy.
- The token and phrase levels share MLP_ι, as the paper says. Each has its own modality embedding and MLP_r.
- With an empty text, those two levels give a zero vector and a score of 0.
- An ablated level (table 6) is removed from the gate and the classifier; a lone level has weight 1.
- Without graph reasoning, words and patches are aligned as they come from the encoders.
- The text-only variant keeps every module and compares the text with itself. Its graphs hold text alone;
  its class token then stands in for the patches, and its mean word for the image's class token.
- Learning rates are in `study/profiles.py`.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import pad

from incongruity.encoders.states import States
from incongruity.models.graph import (
    EPSILON,
    GatedDistance,
    GraphConfig,
    GraphReason,
    SharedSpace,
    cosine,
    edge_diagnostics,
)
from incongruity.models.head import Head, Output, Shapes, mlp

Level = Literal["token", "phrase", "global"]


@dataclass(frozen=True)
class HCIGConfig(GraphConfig):
    phrase_size: PositiveInt = 3
    levels: Annotated[tuple[Level, ...], Field(min_length=1)] = ("token", "phrase", "global")

    def build(self, shapes: Shapes) -> HCIG:
        return HCIG(self, shapes)


class Interaction(nn.Module):
    """Equations 16 and 18: LN(MLP([a; b; |a − b|; a ⊙ b]))."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.mlp = mlp(4 * width, width, width, dropout)
        self.norm = nn.LayerNorm(width)

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return self.norm(self.mlp(torch.cat([a, b, (a - b).abs(), a * b], dim=-1)))


class HCIG(Head):
    def __init__(self, config: HCIGConfig, shapes: Shapes) -> None:
        super().__init__()
        self.config = config
        width, count = config.width, len(config.levels)
        local = [level for level in config.levels if level != "global"]
        self.space = SharedSpace(shapes, width)
        self.graphs = nn.ModuleDict({level: GraphReason(config) for level in local if config.graph})
        self.watched = ("cross_edge_share",) if shapes.image is not None and self.graphs else ()
        self.incongruity = GatedDistance() if local else nn.Identity()
        self.fusions = nn.ModuleDict({level: Interaction(width, config.dropout) for level in config.levels})
        self.gate = mlp(count * (width + 1), width, count, config.dropout) if count > 1 else None
        self.classifier = mlp(count * width, width, shapes.classes, config.dropout)

    def forward(self, text: States | None, image: States | None) -> Output:
        text, image = self.space(text, image)
        assert text is not None
        summary, patches = (
            (text.mean, text.hidden[:, :1]) if image is None else (image.summary, image.hidden[:, 1:])
        )
        vectors, scores, graphs = [], [], []
        for level in self.config.levels:
            if level == "global":  # equation 18
                vector = self.fusions[level](text.summary, summary)
                score = 1 - cosine(text.summary[:, None], summary[:, None]).flatten()
            else:
                # The class token stays in place as a masked unit, so that no tensor is ever empty.
                units, valid = text if level == "token" else pool_phrases(text, self.config.phrase_size)
                pictured = patches
                if level in self.graphs and image is None:
                    units = self.graphs[level](units, valid, patches[:, :0]).text
                elif level in self.graphs:
                    graphs.append(self.graphs[level](units, valid, patches))
                    units, pictured = graphs[-1].text, graphs[-1].image
                vector, score = self._align(self.fusions[level], units, valid, pictured)
            vectors.append(vector)
            scores.append(score)

        levels, level_scores = torch.stack(vectors, dim=1), torch.stack(scores, dim=1)
        weights = torch.ones_like(level_scores)
        if self.gate is not None:  # equation 19
            weights = self.gate(torch.cat([levels.flatten(1), level_scores], dim=1)).softmax(1)
        logits = self.classifier((weights[..., None] * levels).flatten(1))  # equation 20

        diagnostics = {"incongruity": (weights * level_scores).sum(1)}  # equation 21
        for index, level in enumerate(self.config.levels):
            diagnostics[f"weight_{level}"] = weights[:, index]
            diagnostics[f"incongruity_{level}"] = level_scores[:, index]
        if self.watched:
            diagnostics |= edge_diagnostics(*graphs)
        return Output(logits, diagnostics)

    def _align(
        self, fusion: nn.Module, units: Tensor, valid: Tensor, patches: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Equations 14 to 17: a level's vector `[B,d]` and its incongruity score `[B]`."""
        distance, incongruity = self.incongruity(units, patches)
        incongruity = incongruity * valid[..., None]
        residuals = fusion(units, distance.softmax(2) @ patches)
        peaks = incongruity.amax(2, keepdim=True)
        vector = (peaks * residuals).sum(1) / (peaks.sum(1) + EPSILON)
        return vector, incongruity.mean(2).sum(1) / valid.sum(1).clamp(min=1)


def pool_phrases(text: States, size: int) -> States:
    """Equation 13: the mean of each `size` consecutive words. The class token forms a masked first group."""
    ends = (size - 1, -(text.hidden.shape[1] - 1) % size)
    words = pad(text.hidden * text.content[..., None], (0, 0, *ends)).unflatten(1, (-1, size))
    counts = pad(text.content, ends).unflatten(1, (-1, size)).sum(2)
    return States(words.sum(2) / (counts[..., None] + EPSILON), counts > 0)
