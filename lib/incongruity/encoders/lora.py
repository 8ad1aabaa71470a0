"""LoRA on an encoder's query and value projections, through peft.

With `layers`, only the top layers are adapted. What the layers below give never changes, so it is computed
once (`lower`), and training reruns only the rest (`upper`). An image's patches are pooled to the grid at
that cut. An adapted image encoder gives its pooled output alone, through CLIP's projection if it has one.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from incongruity.encoders.base import Encoder
from incongruity.encoders.image import ImageConfig, ImageEncoder
from incongruity.encoders.precision import MixedConfig
from incongruity.encoders.pretrained import loading
from incongruity.encoders.states import States
from incongruity.encoders.text import TextConfig, TextEncoder

DROPOUT = 0.1
# Each family has its own names. A layer must have exactly one of each, so that no tower is silently missed.
ROLES = {"query": ("query", "q_proj", "q_lin", "q"), "value": ("value", "v_proj", "v_lin", "v")}
BEFORE_ATTENTION = {*ROLES["query"], *ROLES["value"], "key", "k_proj", "k_lin", "k"}


@dataclass(frozen=True, kw_only=True)
class LoraConfig(MixedConfig):
    """The pretrained weights never change, and `tuned` says whether the adapter does. Alpha is 2 × rank."""

    rank: PositiveInt
    layers: PositiveInt | None = None

    @abstractmethod
    def load(self, *, summary_only: bool = False) -> Adapted:
        """With `summary_only` it gives the class token alone, for less work."""


@dataclass(frozen=True)
class LoraTextConfig(LoraConfig, TextConfig):
    window_tokens: None = None  # the identity mask and the cached lower layers need every token's state

    def load(self, *, summary_only: bool = False) -> Adapted:  # type: ignore[override]
        return AdaptedText(self, TextEncoder(self), summary_only)


@dataclass(frozen=True)
class LoraImageConfig(LoraConfig, ImageConfig):
    def load(self, *, summary_only: bool = True) -> Adapted:  # type: ignore[override]
        return AdaptedImage(self, ImageEncoder(self, projected=True), summary_only=True)


class _ReachedCut(Exception):
    """Carries the states out of a forward pass that need go no further."""


class Adapted(Encoder):
    """`adapter` holds the trainable weights, under names that no library's renaming changes."""

    def __init__(self, config: LoraConfig, base: Any, summary_only: bool) -> None:
        import peft  # slow, and not needed once cached

        super().__init__()
        self.config, self.base = config, base.requires_grad_(False).eval()
        self.positions = slice(1 if summary_only else None)
        with loading(config.name):
            self.path, stack = _find_stack(base.model)
            self.cut = max(len(stack) - (config.layers or len(stack)), 0)
            targets = {
                f"{index}_{role}": f"{self.path}.{index}.{_find_projection(stack[index], role)}"
                for index in range(self.cut, len(stack))
                for role in ROLES
            }
            if config.layers:
                self._check_cut()
            if summary_only:
                self._narrow()
        settings = peft.LoraConfig(
            r=config.rank,
            lora_alpha=2 * config.rank,
            lora_dropout=DROPOUT,
            target_modules=[*targets.values()],
        )
        peft.inject_adapter_in_model(settings, base.model)
        self.adapter = nn.ParameterDict(
            [
                (f"{name}_{side}", base.model.get_parameter(f"{path}.lora_{side}.default.weight"))
                for name, path in targets.items()
                for side in "AB"
            ]
        )
        for module in stack.modules():  # autocast would convert them again at every step
            if isinstance(module, nn.Linear) and not module.weight.requires_grad:
                module.to(config.dtype)
        self.adapter.requires_grad_(config.tuned)
        self.eval()

    def prepare(self, items: Sequence[str]) -> tuple[Tensor, ...]:
        return self.base.prepare(items)

    def lengths(self, items: Sequence[str]) -> list[int]:
        return self.base.lengths(items)

    def blank(self) -> tuple[Tensor, ...]:
        return self.base.blank()

    def forward(self, *inputs: Tensor) -> States:
        if not self.config.layers:
            with self._precision():
                return self._whole(*inputs)
        hidden, content = self.lower(*inputs)
        return self.upper(States(hidden.half().float(), content))  # rounded as the cache rounds them

    @torch.no_grad()
    def lower(self, *inputs: Tensor) -> States:
        with self._precision():
            return self._pack(self._at_cut(*inputs).float(), *inputs)

    def upper(self, lower: States) -> States:
        with self._precision(), self._from_cut(lower.hidden):
            return self._whole(*self._stand_in(lower))

    @abstractmethod
    def _whole(self, *inputs: Tensor) -> States: ...

    @abstractmethod
    def _pack(self, hidden: Tensor, *inputs: Tensor) -> States:
        """The states at the cut, as they are cached."""

    @abstractmethod
    def _stand_in(self, lower: States) -> tuple[Tensor, ...]:
        """Inputs that start the network. `lower` replaces their embeddings."""

    def _at_cut(self, *inputs: Tensor) -> Tensor:
        def stop(layer: nn.Module, arguments: tuple[Any, ...]) -> None:
            reached.append(arguments[0])
            raise _ReachedCut

        reached: list[Tensor] = []
        with self._stack()[self.cut].register_forward_pre_hook(stop), suppress(_ReachedCut):
            self._whole(*inputs)
        return reached[0]

    @contextmanager
    def _from_cut(self, hidden: Tensor) -> Iterator[None]:
        """The library's own forward pass does the masks and the final norm, with the lower layers gone."""
        stack = self._stack()
        self.base.model.set_submodule(self.path, stack[self.cut :])
        try:
            with stack[self.cut].register_forward_pre_hook(lambda _, arguments: (hidden, *arguments[1:])):
                yield
        finally:
            self.base.model.set_submodule(self.path, stack)

    @torch.no_grad()
    def _check_cut(self) -> None:
        inputs = self.base.blank()
        whole, hidden = self._whole(*inputs), self._at_cut(*inputs)
        with self._from_cut(hidden):
            halves = self._whole(*self._stand_in(self._pack(hidden, *inputs)))
        if not torch.allclose(whole.hidden, halves.hidden, atol=1e-4):
            raise ValueError("its top layers do not run on their own; set its layers to none")

    @torch.no_grad()
    def _narrow(self) -> None:
        """After the last attention, tokens no longer meet. So the projections there need run on the class
        token alone, which saves three quarters of the layer. Not so in SigLIP, which pools every token.
        """
        inputs = self.base.blank()
        expected = self._whole(*inputs).summary
        hooks = [
            module.register_forward_pre_hook(lambda _, arguments: arguments[0][:, :1])
            for path, module in self._stack()[-1].named_modules()
            if isinstance(module, nn.Linear) and BEFORE_ATTENTION.isdisjoint(path.split("."))
        ]
        with suppress(RuntimeError):  # a family may insist on its shapes
            if torch.allclose(self._whole(*inputs).summary, expected, atol=1e-4):
                return
        for hook in hooks:
            hook.remove()

    def _stack(self) -> nn.ModuleList:
        return self.base.model.get_submodule(self.path)

    def _precision(self) -> AbstractContextManager[Any]:
        dtype = self.config.dtype
        return nullcontext() if dtype == torch.float32 else torch.autocast(self.device.type, dtype)


class AdaptedText(Adapted):
    def _whole(self, *inputs: Tensor) -> States:
        hidden, content = self.base(*inputs)
        return States(hidden[:, self.positions].float(), content[:, self.positions])

    def _pack(self, hidden: Tensor, *inputs: Tensor) -> States:
        return States.from_counts(hidden, inputs[1].sum(1) - 1)  # the layers above attend to the end token

    def _stand_in(self, lower: States) -> tuple[Tensor, ...]:
        return torch.zeros_like(lower.content, dtype=torch.long), lower.present.long()


class AdaptedImage(Adapted):
    def _whole(self, *inputs: Tensor) -> States:
        summary = self.base.embed(*inputs).float()
        return States.from_counts(summary[:, None], summary.new_zeros(len(summary)))

    def _pack(self, hidden: Tensor, *inputs: Tensor) -> States:
        return self.base.on_grid(hidden)

    def _stand_in(self, lower: States) -> tuple[Tensor, ...]:
        return tuple(tensor.to(lower.hidden.device) for tensor in self.base.blank())


def _find_stack(model: nn.Module) -> tuple[str, nn.ModuleList]:
    depth = getattr(model.config, "num_hidden_layers", None)
    for path, module in model.named_modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return path, module
    raise ValueError("LoRA needs a transformer from the transformers library, such as RoBERTa, CLIP or ViT")


def _find_projection(layer: nn.Module, role: str) -> str:
    found = [
        path
        for path, module in layer.named_modules()
        if isinstance(module, nn.Linear) and path.rpartition(".")[2] in ROLES[role]
    ]
    if len(found) != 1:
        raise ValueError(f"LoRA finds {len(found)} {role} projections in a layer, and needs one")
    return found[0]
