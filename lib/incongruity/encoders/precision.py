"""Encoders whose pretrained weights may compute in bfloat16, which is about three times as fast."""

import os
from dataclasses import dataclass
from typing import Any, Literal

import torch

from incongruity.encoders.base import EncoderConfig

FLOAT32 = "INCONGRUITY_FLOAT32"  # so that processors with and without bfloat16 can share a study


def native_bfloat16() -> bool:
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


@dataclass(frozen=True, kw_only=True)
class MixedConfig(EncoderConfig):
    """`precision="auto"` is bfloat16 on a processor that computes in it."""

    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    @property
    def dtype(self) -> torch.dtype:
        if self.precision != "auto":
            return getattr(torch, self.precision)
        return torch.bfloat16 if native_bfloat16() and os.environ.get(FLOAT32) != "1" else torch.float32

    def facts(self) -> dict[str, Any]:
        return super().facts() | {"precision": str(self.dtype)}
