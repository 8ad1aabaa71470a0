"""An object detector of the DETR family, whose "states" are boxes, so that it is cached like any encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from pydantic import PositiveInt
from torch import Tensor

from incongruity.encoders.base import Encoder
from incongruity.encoders.image import Normalise, read_pictures
from incongruity.encoders.precision import MixedConfig
from incongruity.encoders.pretrained import load_model, loading
from incongruity.encoders.states import States

WHOLE = (0.0, 0.0, 1.0, 1.0, 1.0)


@dataclass(frozen=True)
class DetectorConfig(MixedConfig):
    size: PositiveInt = 800
    count: PositiveInt = 20

    column: ClassVar[str] = "image"
    identity_column: ClassVar[str] = "image_digest"

    def load(self) -> Detector:
        return Detector(self)


class Detector(Encoder):
    """Gives the whole picture and then the `count` likeliest objects, best first.

    Each is (left, top, right, bottom, score), with the sides as shares of the picture's.
    """

    def __init__(self, config: DetectorConfig) -> None:
        super().__init__()
        self.config, self.mixed = config, config.dtype == torch.bfloat16
        self.model = load_model(config.name, "AutoModelForObjectDetection")
        self.normalise = Normalise(config.name)
        with loading(config.name):
            if self.model.config.model_type != "detr":  # others score their classes by other rules
                raise ValueError("it is no DETR")

    def prepare(self, items: Sequence[str]) -> tuple[Tensor, ...]:
        return (read_pictures(items, self.config.size),)

    def blank(self) -> tuple[Tensor, ...]:
        return (torch.zeros(1, self.config.size, self.config.size, 3, dtype=torch.uint8),)

    def forward(self, *inputs: Tensor) -> States:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed):
            output = self.model(pixel_values=self.normalise(*inputs))
        scores = output.logits.float().softmax(2)[..., :-1].amax(2)  # the last class is "no object"
        scores, best = scores.topk(min(self.config.count, scores.shape[1]))
        centre, size = output.pred_boxes.float().take_along_dim(best[..., None], 1).split(2, dim=2)
        found = torch.cat([centre - size / 2, centre + size / 2, scores[..., None]], dim=2).clamp(0, 1)
        boxes = torch.cat([found.new_tensor(WHOLE).expand(len(found), 1, -1), found], dim=1)
        return States.from_counts(boxes, torch.full((len(found),), found.shape[1], device=found.device))
