"""GATv2 (Brody et al., ICLR 2022) on dense batches: equation 6 of the HCIG paper.

Similarity graphs link most pairs of nodes, so an edge list stores edges × width activations for
nothing. This layer scores every pair in one fused pass and masks the rest.
"""

import torch
from torch import Tensor, nn

from incongruity.models.pair_scores import PairScores


class DenseGATv2(nn.Module):
    """The function, initialisation and state dict of torch-geometric's
    `GATv2Conv(in_channels, out_channels, heads, edge_dim=1, add_self_loops=False)`.
    """

    def __init__(self, in_channels: int, out_channels: int, heads: int = 1) -> None:
        super().__init__()
        self.heads = heads
        self.lin_l = nn.Linear(in_channels, heads * out_channels)  # sources, and the values they send
        self.lin_r = nn.Linear(in_channels, heads * out_channels)  # targets
        self.lin_edge = nn.Linear(1, heads * out_channels, bias=False)
        self.att = nn.Parameter(torch.empty(1, heads, out_channels))
        self.bias = nn.Parameter(torch.zeros(heads * out_channels))
        for weight in (self.lin_l.weight, self.lin_r.weight, self.lin_edge.weight, self.att[0]):
            nn.init.xavier_uniform_(weight)

    def forward(self, x: Tensor, adjacency: Tensor, edge_attr: Tensor) -> Tensor:
        """`x [B,N,D]`, boolean `adjacency [B,N,N]` and `edge_attr [B,N,N]` → `[B,N,heads*out_channels]`.

        `adjacency[b,i,j]` lets node i attend to node j. A node with no neighbour gets the bias alone.
        """
        if x.ndim != 3 or not adjacency.shape == edge_attr.shape == (*x.shape[:2], x.shape[1]):
            shapes = ", ".join(str(list(tensor.shape)) for tensor in (x, adjacency, edge_attr))
            raise ValueError(f"Expected x [B,N,D], adjacency [B,N,N] and edge_attr [B,N,N]; got {shapes}.")
        if adjacency.dtype != torch.bool:
            raise TypeError(f"adjacency must be boolean, not {adjacency.dtype}.")
        source, target = (
            linear(x).unflatten(2, (self.heads, -1)).transpose(1, 2).contiguous()
            for linear in (self.lin_l, self.lin_r)
        )
        # Under mixed precision the scores stay in float32: they are long sums, and feed a softmax.
        with torch.autocast(x.device.type, enabled=False):
            dtype = torch.promote_types(source.dtype, torch.float32)
            scores = self._scores(target.to(dtype), source.to(dtype), edge_attr.where(adjacency, 0).to(dtype))
            # Finite, so that a node with no neighbour gives no NaN; its message is dropped below.
            barrier = torch.where(adjacency, 0, -1e30)
            weights = (scores + barrier[:, None]).softmax(3)
        messages = (weights.to(source.dtype) @ source).transpose(1, 2).flatten(2)
        return torch.addcmul(self.bias, messages, adjacency.any(2, keepdim=True).to(messages.dtype))

    def _scores(self, target: Tensor, source: Tensor, edge: Tensor) -> Tensor:
        """`[B,H,N,C]` twice and `[B,N,N]` → `[B,H,N,N]`. Each head of each sample is a graph of its own."""
        batch, heads, _, channels = source.shape
        weight, attention = (
            values.view(heads, channels).to(source.dtype).repeat(batch, 1)
            for values in (self.lin_edge.weight, self.att)
        )
        edge = edge[:, None].expand(-1, heads, -1, -1).flatten(0, 1)
        scores = PairScores.apply(target.flatten(0, 1), source.flatten(0, 1), weight, attention, edge)
        return scores.unflatten(0, (batch, heads))
