"""What GCCN and HCIG share: equations 2, 4 to 7, 9, 10 and 14 of the HCIG paper.

Our choices, where the paper is silent:

- The first GATv2 layer has 4 heads of width d / 4. Both layers have torch-geometric's biases.
- The modality embedding starts small (standard deviation 0.02), so that content decides the first graph.
- The text is projected to d only where its encoder has another width; at the paper's sizes it is not.
- The gate's MLP has 16 hidden units, and ε is 1e-8.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import gelu

from incongruity.encoders.states import States
from incongruity.models.gatv2 import DenseGATv2
from incongruity.models.head import HeadConfig, Shapes, mlp

EPSILON = 1e-8
GATE_WIDTH = 16


@dataclass(frozen=True)
class GraphConfig(HeadConfig):
    """`graph=False` is the ablation without graph reasoning.

    `forced_edges` is ours: each text node is also linked, both ways, to that many of its most similar
    image nodes, whatever the threshold says.
    """

    heads: PositiveInt = 4
    threshold: Annotated[float, Field(ge=-1, le=1)] = 0.3
    graph: bool = True
    forced_edges: NonNegativeInt = 0

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")


class SharedSpace(nn.Module):
    """Equation 2: both encoders' states at the shared width d."""

    def __init__(self, shapes: Shapes, width: int) -> None:
        super().__init__()
        if shapes.text is None:
            raise ValueError("GCCN and HCIG need a text encoder")
        self.text = nn.Identity() if shapes.text == width else nn.Linear(shapes.text, width, bias=False)
        self.image = None if shapes.image is None else nn.Linear(shapes.image, width, bias=False)

    def forward(self, text: States, image: States | None) -> tuple[States, States | None]:
        text = text._replace(hidden=self.text(text.hidden))
        if self.image is None or image is None:
            return text, None
        return text, image._replace(hidden=self.image(image.hidden))


def cosine(left: Tensor, right: Tensor) -> Tensor:
    """`[B,P,d]` and `[B,Q,d]` → `[B,P,Q]`; never in half precision, which would move edges."""
    with torch.autocast(left.device.type, enabled=False):
        dtype = torch.promote_types(left.dtype, torch.float32)
        left, right = left.to(dtype), right.to(dtype)
        norms = left.norm(dim=2)[:, :, None] * right.norm(dim=2)[:, None]
        return left @ right.transpose(1, 2) / (norms + EPSILON)


class GatedDistance(nn.Module):
    """Equations 9 and 10, or 14: each text–patch pair's distance, and that distance gated."""

    def __init__(self) -> None:
        super().__init__()
        self.gate = mlp(3, GATE_WIDTH, 1)

    def forward(self, units: Tensor, patches: Tensor) -> tuple[Tensor, Tensor]:
        similarity = cosine(units, patches)
        distance = (1 - similarity).clamp(0, 2)
        gate = self.gate(torch.stack([similarity, distance, similarity.square()], dim=3))
        return distance, gate.squeeze(3).sigmoid() * distance


class Reasoned(NamedTuple):
    """Updated nodes, and each graph's `counts [B,3]`: pairs of distinct nodes, edges, cross-modal edges."""

    text: Tensor
    image: Tensor
    counts: Tensor


def edge_diagnostics(*graphs: Reasoned) -> dict[str, Tensor]:
    """How dense these graphs are together, and what share of their edges join a text and an image node."""
    pairs, edges, crossing = torch.stack([graph.counts for graph in graphs]).sum(0).unbind(1)
    return {"edge_density": edges / pairs.clamp(min=1), "cross_edge_share": crossing / edges.clamp(min=1)}


class GraphReason(nn.Module):
    """Equations 4 to 7: link the nodes whose cosine passes the threshold, then two GATv2 layers."""

    def __init__(self, config: GraphConfig) -> None:
        super().__init__()
        self.config = config
        self.modality = nn.Parameter(0.02 * torch.randn(2, config.width))
        self.first = DenseGATv2(config.width, config.width // config.heads, config.heads)
        self.second = DenseGATv2(config.width, config.width)

    def forward(self, text: Tensor, valid: Tensor, image: Tensor) -> Reasoned:
        """`text [B,P,d]`, of which `valid [B,P]` are real, and `image [B,Q,d]`. Q may be 0."""
        count = text.shape[1]
        nodes = torch.cat([text + self.modality[0], image + self.modality[1]], dim=1)
        similarity = cosine(nodes, nodes)

        linked = similarity > self.config.threshold
        if self.config.forced_edges:
            nearest = similarity[:, :count, count:].topk(min(self.config.forced_edges, image.shape[1]), dim=2)
            linked[:, :count, count:].scatter_(2, nearest.indices, True)
            linked = linked | linked.transpose(1, 2)
        real = torch.cat([valid, valid.new_ones(image.shape[:2])], dim=1)
        loops = torch.eye(nodes.shape[1], dtype=torch.bool, device=nodes.device)
        pairs = real[:, :, None] & real[:, None] & ~loops
        linked = linked & pairs

        adjacency = linked | loops
        nodes = self.second(gelu(self.first(nodes, adjacency, similarity)), adjacency, similarity)
        crossing = linked[:, :count, count:].sum((1, 2)) + linked[:, count:, :count].sum((1, 2))
        counts = torch.stack([pairs.sum((1, 2)), linked.sum((1, 2)), crossing], dim=1)
        return Reasoned(nodes[:, :count], nodes[:, count:], counts)
