"""DenseGATv2 against torch-geometric's GATv2Conv: one layer, forward and backward.

    python benchmarks/gatv2.py [--nodes 220 --batch 6 --width 768 --heads 4 --density 0.8]
    python benchmarks/gatv2.py --sweep

Both layers get the same weights and graph, and all inputs take a gradient. A GPU is used if there is one.
"""

import argparse
from functools import partial

import torch
from geometric import GATv2Conv
from side_by_side import Step, compare, options

from incongruity.models import DenseGATv2
from incongruity.training.trainer import default_device

# Batch, nodes and density. A sparse graph suits an edge list best.
SWEEP = [(6, 30, 0.1), (6, 100, 0.1), (6, 100, 1.0), (6, 300, 0.1), (1, 600, 0.1), (1, 600, 1.0)]


def make_step(dense: bool, size: argparse.Namespace) -> Step:
    torch.manual_seed(0)
    torch.set_default_device(default_device())
    channels = size.width // size.heads
    layer = GATv2Conv(size.width, channels, size.heads, edge_dim=1, add_self_loops=False)
    x = torch.randn(size.batch, size.nodes, size.width, requires_grad=True)
    attr = torch.rand(size.batch, size.nodes, size.nodes, requires_grad=True)
    adjacency = torch.rand(attr.shape) < size.density
    upstream = torch.randn(x.shape)
    graph, target, source = adjacency.nonzero(as_tuple=True)  # the edge list is built outside the timing
    edges = torch.stack([source, target]) + graph * size.nodes
    if dense:
        weights, layer = layer.state_dict(), DenseGATv2(size.width, channels, size.heads)
        layer.load_state_dict(weights)
    torch.set_default_device(None)
    leaves = {"x": x, "edge_attr": attr, **dict(layer.named_parameters())}

    def run() -> dict[str, torch.Tensor]:
        if dense:
            output = layer(x, adjacency, attr)
        else:
            output = layer(x.flatten(0, 1), edges, attr[graph, target, source, None]).view_as(x)
        gradients = torch.autograd.grad(output, list(leaves.values()), upstream)
        return {"output": output.detach(), **dict(zip(leaves, gradients, strict=True))}

    return run


if __name__ == "__main__":
    parser = options(__doc__, batch=6, nodes=220, width=768, heads=4, density=0.8, rounds=5)
    parser.add_argument("--sweep", action="store_true")
    size = parser.parse_args()
    sizes = SWEEP if size.sweep else [(size.batch, size.nodes, size.density)]
    for each in sizes:
        size.batch, size.nodes, size.density = each
        print(vars(size))
        makers = {"GATv2Conv": partial(make_step, False, size), "DenseGATv2": partial(make_step, True, size)}
        compare(makers, size.rounds, tolerance=1e-4)
