"""torch-geometric's layer, which the tests and benchmarks hold ours against."""

from unittest.mock import patch

# On import, torch-geometric 2.8 calls `torch.jit.script` for its pooling, and torch 2.16 has none.
with patch("torch.jit.script", lambda each: each, create=True):
    from torch_geometric.nn import GATv2Conv

__all__ = ["GATv2Conv"]
