"""A clip as a few of its frames, each encoded by a frozen image encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from incongruity.data.clip_cache import cached_clip, decoder_key
from incongruity.data.clips import FRAMES
from incongruity.encoders.image import ImageConfig, ImageEncoder
from incongruity.encoders.states import States

FrameCount = Annotated[int, Field(ge=1, le=FRAMES)]


@dataclass(frozen=True, kw_only=True)
class FramesConfig(ImageConfig):
    frames: FrameCount

    column: ClassVar[str] = "video"
    identity_column: ClassVar[str] = "video_digest"

    def facts(self) -> dict[str, Any]:
        return super().facts() | {"decoder": decoder_key()}

    def load(self) -> FrameEncoder:
        return FrameEncoder(self)


class FrameEncoder(ImageEncoder):
    """Gives the mean of the frames' pooled outputs, and then each of them."""

    config: FramesConfig

    def prepare(self, items: Sequence[str]) -> tuple[Tensor, ...]:
        frames = [cached_clip(path).frames(self.config.frames, self.config.size) for path in items]
        return (torch.from_numpy(np.stack(frames)),)

    def blank(self) -> tuple[Tensor, ...]:
        return (super().blank()[0][None],)

    def forward(self, *inputs: Tensor) -> States:
        (clips,) = inputs
        frames = super().forward(clips.flatten(0, 1)).summary.unflatten(0, clips.shape[:2])
        counts = torch.full((len(clips),), clips.shape[1], device=clips.device)
        return States.from_counts(torch.cat([frames.mean(1, keepdim=True), frames], dim=1), counts)
