"""Quicker matrix products for a frozen encoder on a CPU.

PyTorch gives float32 products to MKL, which runs at half speed on processors that are not Intel's. oneDNN,
which it ships too, does not. The operator here is the one that `torch.compile` calls for frozen weights.
"""

import torch
from torch import Tensor, nn


class QuickLinear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        plain = inputs.is_cpu and inputs.dtype == self.weight.dtype == torch.float32 and inputs.ndim > 1
        if not plain or torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"):
            return super().forward(inputs)
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")


def with_quick_linears(model: nn.Module) -> nn.Module:
    """The same model. Its weights and their names stay as they are."""
    if torch.backends.mkldnn.is_available():
        for module in model.modules():
            if type(module) is nn.Linear:
                module.__class__ = QuickLinear
    return model
