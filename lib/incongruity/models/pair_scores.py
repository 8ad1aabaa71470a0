"""GATv2's attention scores for all pairs of nodes, with no nodes × nodes × width tensor.

For graph g, target node i, source node j and channel c:

    z[g,i,j,c] = target[g,i,c] + source[g,j,c] + edge[g,i,j] · weight[g,c]
    score[g,i,j] = Σ_c attention[g,c] · LeakyReLU(z[g,i,j,c])

The kernels below spell z out, and `torch.compile` fuses it into the sums so that it only ever lives
in registers. Autograd would save z, so the backward pass is written by hand and recomputes it.
Where nothing can be compiled, the same kernels run on one channel at a time.
"""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

SLOPE = 0.2

Kernel = Callable[..., tuple[Tensor, ...]]


class SlowPathWarning(UserWarning):
    """`DenseGATv2` could not be compiled, and runs in plain PyTorch."""


class NotFusedError(RuntimeError):
    """A kernel was about to store z whole, because compilation is switched off."""


def _preactivation(target: Tensor, source: Tensor, weight: Tensor, edge: Tensor) -> Tensor:
    if not torch.compiler.is_compiling() and weight.shape[1] > 1:
        raise NotFusedError("torch.compile is disabled")
    return target[:, :, None] + source[:, None] + edge[..., None] * weight[:, None, None]


def _times_slope(z: Tensor, value: Tensor) -> Tensor:
    """`value` · LeakyReLU′(z). Since LeakyReLU(z) = z · LeakyReLU′(z), this serves both passes."""
    return torch.where(z > 0, value, SLOPE * value)


def _scores(target: Tensor, source: Tensor, weight: Tensor, scale: Tensor, edge: Tensor) -> Any:
    """Σ_c scale · LeakyReLU(z), as `[G, N, N]`."""
    z = _preactivation(target, source, weight, edge)
    return ((z * _times_slope(z, scale[:, None, None])).sum(3),)


def _slopes_by_pair(target: Tensor, source: Tensor, weight: Tensor, scale: Tensor, edge: Tensor) -> Any:
    """Σ_c scale · LeakyReLU′(z), as `[G, N, N]`."""
    return (_times_slope(_preactivation(target, source, weight, edge), scale[:, None, None]).sum(3),)


def _slopes_by_node(target: Tensor, source: Tensor, weight: Tensor, edge: Tensor, grad: Tensor) -> Any:
    """With t = grad · LeakyReLU′(z): Σ_j t, Σ_j t · edge and Σ_i t, each as `[G, N, C]`."""

    def term() -> Tensor:  # written out anew for each sum: the compiler stores what several sums share
        return _times_slope(_preactivation(target, source, weight, edge), grad[..., None])

    return term().sum(2), (term() * edge[..., None]).sum(2), term().sum(1)


def _nodes_last(nodes: Tensor) -> Tensor:
    """The same `[G, N, C]` values, laid out so that a sum over channels is vectorised along the nodes."""
    return nodes.transpose(1, 2).contiguous().transpose(1, 2)


# Each kernel: the layout of its node arguments, and how many of its arguments end in a channel axis.
KERNELS: dict[Kernel, tuple[Callable[[Tensor], Tensor], int]] = {
    _scores: (_nodes_last, 4),
    _slopes_by_pair: (_nodes_last, 4),
    _slopes_by_node: (Tensor.contiguous, 3),
}
_cannot_compile: set[str] = set()  # device types


def _arrange(kernel: Kernel, *arguments: Tensor) -> list[Tensor]:
    """One layout and no autograd state, or each variation would be compiled separately."""
    layout, _ = KERNELS[kernel]
    return [(layout if index < 2 else Tensor.contiguous)(x).detach() for index, x in enumerate(arguments)]


@cache
def _compiled(kernel: Kernel, device: torch.device, dtype: torch.dtype) -> Kernel:
    # torch's disk cache does not tell vector widths apart. Loops that a processor of another width left
    # there would step by the wrong amount, and give wrong sums or write past their arrays.
    tag = torch.compiler.config.cache_key_tag + torch.backends.cpu.get_cpu_capability()
    fused: Kernel = torch.compiler.config.patch(cache_key_tag=tag)(  # type: ignore[attr-defined]
        torch.compile(kernel, dynamic=True, fullgraph=True)
    )
    # The first call's sizes steer the compiler (threads, and which sizes it takes to be equal). Fixed,
    # distinct ones give the same code, and so the same rounding, whatever batch a process meets first.
    nodes, channels, pairs = (24, 100, 64), (24, 64), (24, 100, 100)
    shapes = [nodes, nodes, channels, channels if KERNELS[kernel][1] == 4 else pairs, pairs]
    fused(*_arrange(kernel, *(torch.zeros(shape, device=device, dtype=dtype) for shape in shapes)))
    return fused


def _run(kernel: Kernel, *arguments: Tensor) -> tuple[Tensor, ...]:
    arranged = _arrange(kernel, *arguments)
    target = arranged[0]
    if target.device.type not in _cannot_compile and min(target.shape[1:]) > 1:
        from torch._dynamo.exc import FailOnRecompileLimitHit, TorchDynamoException

        try:
            return _compiled(kernel, target.device, target.dtype)(*arranged)
        except (TorchDynamoException, FailOnRecompileLimitHit, NotFusedError) as error:
            _cannot_compile.add(target.device.type)
            warnings.warn(
                "DenseGATv2 cannot be compiled and will be several times slower, with the same results. "
                f"It needs a C++ compiler (and Triton on a GPU). Cause: {str(error).splitlines()[0]}",
                SlowPathWarning,
                stacklevel=2,
            )
    return _by_channel(kernel, arranged)


def _by_channel(kernel: Kernel, arguments: list[Tensor]) -> tuple[Tensor, ...]:
    _, sliced = KERNELS[kernel]
    target, pairs = arguments[0], arguments[-1]
    per_node = kernel is _slopes_by_node
    # Allocated first: small results kept between large temporaries would fragment the heap without bound.
    totals = [torch.zeros_like(like) for like in ([target] * 3 if per_node else [pairs])]
    for channel in range(target.shape[2]):
        one = slice(channel, channel + 1)
        parts = kernel(*(x[..., one] for x in arguments[:sliced]), *arguments[sliced:])
        for total, part in zip(totals, parts, strict=True):
            (total[..., one] if per_node else total).add_(part)
    return tuple(totals)


class PairScores(torch.autograd.Function):
    """`apply(target [G,N,C], source [G,N,C], weight [G,C], attention [G,C], edge [G,N,N])` → `[G,N,N]`."""

    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        ctx.save_for_backward(*inputs)
        return _run(_scores, *inputs)[0]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        target, source, weight, attention, edge = ctx.saved_tensors
        by_target, by_edge, by_source = _run(_slopes_by_node, target, source, weight, edge, grad)
        by_weight = by_edge.sum(1)
        # The sums above also give this gradient with no further pass over the pairs.
        grad_attention = (by_target * target + by_source * source).sum(1) + by_weight * weight
        grad_edge = None
        if ctx.needs_input_grad[4]:
            grad_edge = grad * _run(_slopes_by_pair, target, source, weight, attention * weight, edge)[0]
        scale = attention[:, None]
        return by_target * scale, by_source * scale, by_weight * attention, grad_attention, grad_edge
