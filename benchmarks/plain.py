"""The parts of the sources' recipes that we replaced, as a competent user would write them."""

from collections.abc import Callable

import torch
from geometric import GATv2Conv
from torch import Tensor, nn
from torch.nn.functional import pad

from incongruity.encoders.base import Encoder
from incongruity.encoders.states import States
from incongruity.encoders.text import tokenizer_of
from incongruity.models import DenseGATv2


class EdgeList(nn.Module):
    """Takes the place of this layer, with its weights."""

    def __init__(self, dense: DenseGATv2) -> None:
        super().__init__()
        sizes = dense.lin_l.in_features, dense.att.shape[2], dense.heads
        self.layer = GATv2Conv(*sizes, edge_dim=1, add_self_loops=False).to(dense.att.device)
        self.layer.load_state_dict(dense.state_dict())

    def forward(self, x: Tensor, adjacency: Tensor, edge_attr: Tensor) -> Tensor:
        graph, target, source = adjacency.nonzero(as_tuple=True)
        edges = torch.stack([source, target]) + graph * x.shape[1]
        output = self.layer(x.flatten(0, 1), edges, edge_attr[graph, target, source, None])
        return output.unflatten(0, x.shape[:2])


def padded(encoder: Encoder) -> Callable[[Tensor, Tensor], States]:
    """The text encoder, with every text padded to the maximum."""
    filler = tokenizer_of(encoder.config).inner.pad_token_id

    def forward(ids: Tensor, attention: Tensor) -> States:
        more = (0, encoder.config.max_tokens - ids.shape[1])
        return encoder(pad(ids, more, value=filler), pad(attention, more))

    return forward
