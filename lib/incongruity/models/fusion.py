"""HateFusion's ladder (Elgewily, 2026), as settings of two classes.

With t the text's class token, v the projected image and s the embedded features, `NaiveFusion` classifies
t (MVP 1), [t; v] (MVP 2) or [t; v; s] (MVP 3). `GatedFusion` is MVP 4 and the IW family:

    a = LayerNorm(v + Attention(v, words)),  g = softmax(W [t; a; s]),  f = g_t P_t t + g_i P_i a + g_s P_s s

The loss is 0.7 L1 + 0.3 L2 − 0.05 H: the focal losses of the two tasks, and the gate's entropy.

Our choices:

- With no second task the loss has L1 alone. A main task of more than two classes is treated as L2 is.
- The attention reads the class token and the words, and not the end token.
- The head computes in float32 under any precision, since switching a term off can change very little.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import pad

from incongruity.encoders.cues import Cues
from incongruity.encoders.states import States
from incongruity.models.focal import class_weights, focal_loss
from incongruity.models.head import Head, HeadConfig, Output, Rate, Shapes
from incongruity.models.identity_attention import IdentityBias, OneQueryAttention

BRANCHES = ("text", "image", "struct")


@dataclass(frozen=True)
class FusionConfig(HeadConfig):
    """`width` is that of v and a. `hidden` is that of f and of the naive classifiers, and twice the gated."""

    hidden: PositiveInt = 256
    struct_width: PositiveInt = 32
    heads: PositiveInt = 8
    gamma: NonNegativeFloat = 2.0
    second_weight: Rate = 0.3
    entropy_weight: NonNegativeFloat = 0.05
    gated: bool = False
    identity: Literal["none", "plain", "conditioned"] = "none"
    alpha: float = 1.0  # at the start
    centred: bool = False
    branch_norm: bool = False

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise ValueError(f"the width {self.width} is not a multiple of heads, {self.heads}")

    @property
    def reads_words(self) -> bool:
        return self.gated

    def build(self, shapes: Shapes) -> Fusion:
        return (GatedFusion if self.gated else NaiveFusion)(self, shapes)


class Fusion(Head):
    """The branches, the classifiers and the loss, which every stage shares."""

    def __init__(self, config: FusionConfig, shapes: Shapes, fused: int, hidden: int | None) -> None:
        super().__init__()
        self.config, self.classes = config, (shapes.classes, *shapes.extra)
        self.weights = [torch.ones(count) for count in self.classes]
        self.classifiers = nn.ModuleList(
            _classifier(fused, hidden, 1 if count == 2 else count, config.dropout) for count in self.classes
        )
        if shapes.image is not None:
            self.image_projection = nn.Linear(shapes.image, config.width)
        if shapes.cues is not None:
            self.struct = nn.Sequential(
                nn.Linear(shapes.cues, config.struct_width), nn.ReLU(), nn.Dropout(config.dropout)
            )
            self.inherited = ("image_projection",)  # from MVP 3 on, v is frozen as MVP 2 left it
            self.image_projection.requires_grad_(False)

    @abstractmethod
    def fuse(self, text: States, image: States | None, cues: Cues | None) -> tuple[Tensor, dict[str, Tensor]]:
        """What the classifiers read, and the diagnostics."""

    def forward(self, text: States | None, image: States | None, cues: Cues | None = None) -> Output:
        assert text is not None
        with torch.autocast(text.hidden.device.type, enabled=False):
            fused, diagnostics = self.fuse(text, image, cues)
            main, *extra = (classifier(fused) for classifier in self.classifiers)
        return Output(_logits(main), diagnostics, tuple(map(_logits, extra)))

    def weigh_classes(self, labels: np.ndarray) -> None:
        self.weights = [class_weights(*each) for each in zip(labels.T, self.classes, strict=True)]

    def loss(self, output: Output, labels: Tensor) -> Tensor:
        main, *extra = (
            focal_loss(logits, known, weights.to(logits), self.config.gamma)
            for logits, known, weights in zip(
                (output.logits, *output.extra), labels.T, self.weights, strict=True
            )
        )
        return main.lerp(torch.stack(extra).mean(), self.config.second_weight) if extra else main


class NaiveFusion(Fusion):
    def __init__(self, config: FusionConfig, shapes: Shapes) -> None:
        assert shapes.text is not None
        fused = shapes.text + config.width * bool(shapes.image) + config.struct_width * bool(shapes.cues)
        super().__init__(config, shapes, fused, config.hidden if shapes.image else None)

    def fuse(self, text: States, image: States | None, cues: Cues | None) -> tuple[Tensor, dict[str, Tensor]]:
        parts = [text.summary]
        if image is not None:
            parts.append(self.image_projection(image.summary))
        if cues is not None:
            parts.append(self.struct(cues.features))
        return torch.cat(parts, dim=1), {}


class GatedFusion(Fusion):
    def __init__(self, config: FusionConfig, shapes: Shapes) -> None:
        assert shapes.text is not None
        super().__init__(config, shapes, config.hidden, max(config.hidden // 2, 1))
        widths = (shapes.text, config.width, config.struct_width)
        self.attention = OneQueryAttention(config.width, shapes.text, config.heads, config.dropout)
        self.attention_norm = nn.LayerNorm(config.width)
        self.gate = nn.Linear(sum(widths), len(BRANCHES))
        self.projections = nn.ModuleList(nn.Linear(width, config.hidden) for width in widths)
        # These draw no random number, so all variants start from the same other weights.
        self.gate_norms = nn.ModuleList(
            nn.LayerNorm(w) if config.branch_norm else nn.Identity() for w in widths
        )
        alpha = config.alpha if config.identity == "conditioned" else None
        self.identity_bias = None if config.identity == "none" else IdentityBias(alpha, config.centred)

    def fuse(self, text: States, image: States | None, cues: Cues | None) -> tuple[Tensor, dict[str, Tensor]]:
        assert image is not None and cues is not None
        bias = torch.zeros_like(text.hidden[..., 0]).masked_fill(~text.present, -torch.inf)
        if self.identity_bias is not None:
            bias = bias + self.identity_bias(cues.identity, cues.negativity, cues.usual_negativity)
        picture = self.image_projection(image.summary)
        attended, attention = self.attention(picture, text.hidden, bias)
        branches = (text.summary, self.attention_norm(picture + attended), self.struct(cues.features))

        seen = [norm(branch) for norm, branch in zip(self.gate_norms, branches, strict=True)]
        log_gates = self.gate(torch.cat(seen, dim=1)).log_softmax(1)
        gates = log_gates.exp()
        projected = [project(branch) for project, branch in zip(self.projections, branches, strict=True)]
        diagnostics = {"gate_entropy": -(gates * log_gates).sum(1)}
        if not self.training:
            diagnostics["identity_attention"] = (attention * cues.identity).sum(1)
            diagnostics["identity_share"] = cues.identity.sum(1) / text.present.sum(1)
            for index, name in enumerate(BRANCHES):
                diagnostics[f"gate_{name}"] = gates[:, index]
                diagnostics[f"size_{name}"] = branches[index].std(1, correction=0)
                if self.classes[0] == 2:  # with the gate forced open to this branch alone
                    diagnostics[f"only_{name}"] = self.classifiers[0](projected[index]).squeeze(1).sigmoid()
        return (torch.stack(projected, dim=2) * gates[:, None]).sum(2), diagnostics

    def loss(self, output: Output, labels: Tensor) -> Tensor:
        entropy = output.diagnostics["gate_entropy"].mean()
        return super().loss(output, labels) - self.config.entropy_weight * entropy

    def scalars(self) -> dict[str, float]:
        learnt = self.identity_bias.named_parameters() if self.identity_bias else ()
        return {{"strength": "lambda"}.get(name, name): value.item() for name, value in learnt}


def _classifier(inputs: int, hidden: int | None, outputs: int, dropout: float) -> nn.Module:
    if hidden is None:
        return nn.Linear(inputs, outputs)
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, outputs)
    )


def _logits(scores: Tensor) -> Tensor:
    """A binary task has one output, and softmax([0, z]) is its sigmoid."""
    return pad(scores, (1, 0)) if scores.shape[1] == 1 else scores
