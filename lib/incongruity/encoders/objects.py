"""A picture as a set of objects, each encoded by a frozen vision transformer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isqrt
from typing import Annotated, Any

import numpy as np
import torch
from PIL import Image
from pydantic import Field, PositiveInt
from torch import Tensor

from incongruity.data.images import read_image
from incongruity.encoders.base import Encoder
from incongruity.encoders.detector import WHOLE, DetectorConfig
from incongruity.encoders.image import ImageConfig, ImageEncoder
from incongruity.encoders.pretrained import files_digest
from incongruity.encoders.states import States
from incongruity.errors import EncoderError

CROP_SOURCE = 4  # crops are cut from the picture at this many times the encoder's size
CROP_BATCH = 32


@dataclass(frozen=True)
class Regions:
    """The detector `name` sees a picture at `size` pixels. Its `count` best boxes from `min_score` are kept.

    With no detector, the regions are the cells of a square grid. With `crops`, each region is cut out and
    encoded alone. Without, it is the mean of the whole picture's patches that it covers, which is one pass.
    """

    name: str | None = "facebook/detr-resnet-50"
    size: PositiveInt = 800
    count: PositiveInt = 20
    min_score: Annotated[float, Field(ge=0, le=1)] = 0.2
    crops: bool = True

    @property
    def detector(self) -> DetectorConfig | None:
        return None if self.name is None else DetectorConfig(self.name, size=self.size, count=self.count)

    def grid(self, pictures: int) -> States:
        """As a detector would give them."""
        side = isqrt(self.count)
        cells = [(x, y, x + 1, y + 1, side) for y in range(side) for x in range(side)]
        boxes = torch.cat([torch.tensor([WHOLE]), torch.tensor(cells) / side]).expand(pictures, -1, -1)
        return States.from_counts(boxes, torch.full((pictures,), side**2))

    def keep(self, boxes: States) -> States:
        """The boxes come best first, so those that stay come before those that go."""
        counts = (boxes.content & (boxes.hidden[..., 4] >= self.min_score)).sum(1)
        return States.from_counts(boxes.hidden[:, : 1 + int(counts.max()), :4], counts)


@dataclass(frozen=True, kw_only=True)
class ObjectsConfig(ImageConfig):
    regions: Regions

    @property
    def picture(self) -> ImageConfig:
        return ImageConfig(self.name, size=self.size, grid=self.grid)

    def facts(self) -> dict[str, Any]:
        facts, detector = super().facts(), self.regions.detector
        facts["regions"]["name"] = detector and [files_digest(detector.name), detector.facts() | {"name": ""}]
        return facts

    def with_detector(self, name: str) -> ObjectsConfig:
        return replace(self, regions=replace(self.regions, name=name))

    def load(self) -> ObjectEncoder:  # type: ignore[override]
        return ObjectEncoder(self)


class ObjectEncoder(Encoder):
    """Gives the whole picture's class token, and then a state for each object. There may be no object."""

    def __init__(self, config: ObjectsConfig) -> None:
        super().__init__()
        self.config, self.picture = config, ImageEncoder(config.picture)
        self.detector = config.regions.detector.load() if config.regions.detector else None

    @torch.no_grad()
    def prepare(self, items: Sequence[str]) -> tuple[Tensor, ...]:
        """Detects too, since the boxes say what to read of each file."""
        regions = self.config.regions
        if self.detector is None:
            found = regions.grid(len(items))
        else:
            found = self.detector(*(each.to(self.device) for each in self.detector.prepare(items)))
        boxes = regions.keep(States(found.hidden.half().float().cpu(), found.content.cpu()))  # as cached
        pixels = cut_out(items, boxes, self.config.size) if regions.crops else self.picture.prepare(items)[0]
        return pixels, *boxes

    def blank(self) -> tuple[Tensor, ...]:
        return *self.picture.blank(), torch.tensor([[WHOLE[:4]]]), torch.tensor([[False]])

    def forward(self, *inputs: Tensor) -> States:
        pixels, boxes = inputs[0], States(*inputs[1:])
        if self.config.regions.crops:
            return encode_crops(self.picture, pixels, boxes)
        whole = self.picture(pixels)
        return pool_boxes(whole._replace(hidden=whole.hidden.half().float()), boxes)


def cut_out(paths: Sequence[str], boxes: States, size: int) -> Tensor:
    """uint8 `[regions, size, size, 3]`: each picture whole, then its objects."""
    crops, side = [], CROP_SOURCE * size
    for path, corners, present in zip(paths, boxes.hidden * side, boxes.present, strict=True):
        picture = Image.fromarray(read_image(path, side))
        for left, top, right, bottom in corners[present].tolist():
            left, top = min(left, side - 1), min(top, side - 1)
            box = (left, top, max(right, left + 1), max(bottom, top + 1))
            crops.append(np.asarray(picture.resize((size, size), Image.Resampling.BICUBIC, box)))
    return torch.from_numpy(np.stack(crops))


def encode_crops(encoder: Encoder, crops: Tensor, boxes: States) -> States:
    encoded = torch.cat([encoder(part.to(encoder.device)).summary for part in crops.split(CROP_BATCH)])
    boxes = boxes.to(encoded.device)
    hidden = encoded.new_zeros(*boxes.content.shape, encoded.shape[1])
    hidden[boxes.present] = encoded
    return States(hidden, boxes.content)


def pool_boxes(picture: States, boxes: States) -> States:
    """Each object is the mean of the patches, weighed by how much of its box they cover."""
    patches = picture.hidden[:, 1:]
    side = isqrt(patches.shape[1])
    if side == 1:
        raise EncoderError("This image encoder has no patches to pool objects from. Set objects.crops=true.")
    lines = torch.linspace(0, 1, side + 1, device=patches.device)
    low = boxes.hidden[:, 1:, :2, None].clamp(max=1 - 1e-3)
    high = boxes.hidden[:, 1:, 2:, None].maximum(low + 1e-3)
    across, down = (high.minimum(lines[1:]) - low.maximum(lines[:-1])).clamp(min=0).unbind(2)
    cover = (down[..., None] * across[..., None, :]).flatten(2)
    objects = cover / cover.sum(2, keepdim=True) @ patches
    return States(torch.cat([picture.hidden[:, :1], objects], dim=1), boxes.content)
