"""Finding where a NaN came from."""

from functools import partial
from typing import Any

import numpy as np
import torch

from incongruity.training.network import Network


def find_cause(network: Network, rows: np.ndarray) -> str:
    """The first weight, module output or gradient that is NaN or infinite on these rows."""
    for name, weight in network.named_parameters():
        if not weight.isfinite().all():
            return f"the weight {name} is not finite"

    culprits = []

    def check(name: str, module: torch.nn.Module, inputs: Any, output: Any) -> None:
        values = output if isinstance(output, tuple) else (output,)
        if any(isinstance(value, torch.Tensor) and not value.isfinite().all() for value in values):
            culprits.append(name)

    hooks = [module.register_forward_hook(partial(check, name)) for name, module in network.named_modules()]
    with torch.no_grad():
        network(rows)
    for hook in hooks:
        hook.remove()
    if culprits:
        return f"{culprits[0]} is the first module whose output is not finite"
    for name, weight in network.named_parameters():
        if weight.grad is not None and not weight.grad.isfinite().all():
            return f"the gradient of {name} is not finite"
    return "every weight and module output is finite, so the loss or the gradient's norm overflowed"
