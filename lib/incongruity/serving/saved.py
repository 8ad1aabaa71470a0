"""A saved model's folder: model.json, weights.safetensors, and its own copy of each encoder."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError
from safetensors.torch import save_file
from torch import Tensor

from incongruity.encoders.cues import CueConfig
from incongruity.encoders.frames import FramesConfig
from incongruity.encoders.image import ImageConfig
from incongruity.encoders.lora import LoraImageConfig, LoraTextConfig
from incongruity.encoders.objects import ObjectsConfig
from incongruity.encoders.ocr import OcrConfig
from incongruity.encoders.pooled import PooledImageConfig, PooledTextConfig
from incongruity.encoders.pretrained import FILES, locate
from incongruity.encoders.speech import SpeechConfig
from incongruity.encoders.text import TextConfig
from incongruity.errors import ModelError
from incongruity.fingerprint import file_digest
from incongruity.models.classical import MajorityConfig, ProbeConfig, TfidfConfig
from incongruity.models.dgp import DGPConfig
from incongruity.models.fusion import FusionConfig
from incongruity.models.gccn import GCCNConfig
from incongruity.models.hcig import HCIGConfig
from incongruity.models.multitask import MultitaskConfig
from incongruity.models.pooled import PooledConfig
from incongruity.models.stack import StackConfig, WideProbeConfig
from incongruity.models.video import VideoConfig
from incongruity.training.recipe import Recipe, Schedule

# Format 2 may hold keys that the readers of format 1 would ignore. A field that is added to a stored config
# needs a default that keeps the earlier behaviour, since older files lack its key.
FORMAT_VERSION = 2
CARD, WEIGHTS = "model.json", "weights.safetensors"
# The names are part of the format.
FAMILIES: dict[str, type] = {
    "majority": MajorityConfig,
    "tfidf": TfidfConfig,
    "probe": ProbeConfig,
    "pooled": PooledConfig,
    "gccn": GCCNConfig,
    "hcig": HCIGConfig,
    "fusion": FusionConfig,
    "dgp": DGPConfig,
    "multitask": MultitaskConfig,
    "video": VideoConfig,
    "stack": StackConfig,
    "wide_probe": WideProbeConfig,
}


@dataclass(frozen=True)
class Card:
    """model.json. `columns` and their encoding are those of training, and `files` has digests."""

    name: str
    profile: str
    dataset: str
    task: str
    classes: Annotated[tuple[str, ...], Field(min_length=2)]
    threshold: Annotated[float, Field(ge=0, le=1)] | None
    columns: dict[str, str]
    family: str
    settings: dict[str, Any]
    text: Annotated[LoraTextConfig | TextConfig | None, Field(union_mode="left_to_right")]
    image: Annotated[
        LoraImageConfig | ObjectsConfig | FramesConfig | ImageConfig | None, Field(union_mode="left_to_right")
    ]
    schedule: Schedule | None
    files: dict[str, str]
    cues: CueConfig | None = None
    keywords: tuple[str, ...] = ()
    extra: tuple[int, ...] = ()  # the number of classes of each further head
    switched_off: str | None = None
    further: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the other tasks that it predicts
    ocr: OcrConfig | None = None
    speech: SpeechConfig | None = None
    sound: bool = False
    printed: bool = False  # its texts were the words on the images
    needs_text: bool = True
    pooled_text: PooledTextConfig | None = None  # in place of `text`, whose fields would not tell it apart
    pooled_image: PooledImageConfig | None = None
    review_margin: Annotated[float, Field(ge=0)] | None = None  # a post that is less sure gets no decision

    @property
    def tasks(self) -> dict[str, tuple[str, ...]]:
        return {self.task: self.classes, **self.further}

    def recipe(self, folder: Path) -> Recipe:
        """With the pretrained models in `folder`."""
        model: Any = TypeAdapter(FAMILIES[self.family]).validate_python(self.settings)
        text, image = self.pooled_text or self.text, self.pooled_image or self.image
        recipe = Recipe(self.name, model, text, image, self.schedule, self.cues)
        recipe = replace(
            recipe, switched_off=self.switched_off, words=self.ocr or self.speech, sound=self.sound
        )
        return _renamed(recipe, lambda role, name: str(folder / "encoders" / role))


def save(folder: Path, recipe: Recipe, tensors: Mapping[str, Tensor], **facts: Any) -> None:
    """The encoders are copied, since a Hub model can change or vanish and a local folder stays behind."""
    folder.mkdir()
    save_file({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, folder / WEIGHTS)
    shutil.copymode(__file__, folder / WEIGHTS)  # safetensors leaves it readable by its owner alone

    def copy(role: str, name: str) -> str:
        (folder / "encoders" / role).mkdir(parents=True)
        for path in {path for pattern in FILES for path in locate(name).glob(pattern)}:
            shutil.copyfile(path, folder / "encoders" / role / path.name)
        return Path(name).name if Path(name).is_dir() else name  # a local one's path stays private

    recipe = _renamed(recipe, copy)
    card = Card(
        name=recipe.name,
        family=next(name for name, kind in FAMILIES.items() if type(recipe.model) is kind),
        settings=asdict(recipe.model),
        text=None if isinstance(recipe.text, PooledTextConfig) else recipe.text,
        image=None if isinstance(recipe.image, PooledImageConfig) else recipe.image,
        pooled_text=recipe.text if isinstance(recipe.text, PooledTextConfig) else None,
        pooled_image=recipe.image if isinstance(recipe.image, PooledImageConfig) else None,
        ocr=recipe.words if isinstance(recipe.words, OcrConfig) else None,
        speech=recipe.words if isinstance(recipe.words, SpeechConfig) else None,
        sound=recipe.sound,
        schedule=recipe.schedule,
        files=_digests(folder),
        cues=recipe.cues,
        switched_off=recipe.switched_off,
        **facts,
    )
    content = json.dumps({"format": FORMAT_VERSION, **asdict(card)}, indent=1, ensure_ascii=False)
    (folder / CARD).write_text(content + "\n", encoding="utf-8")


def read_card(folder: Path) -> Card:
    """The card, once the files are known to be the ones that it was saved with."""
    if not (folder / CARD).is_file():
        raise ModelError(f"{folder} is not a saved model: it has no {CARD}. `incongruity train` makes one.")
    try:
        content = json.loads((folder / CARD).read_bytes())
        if content["format"] > FORMAT_VERSION:
            raise ModelError(
                f"{folder} has format {content['format']}, from a newer release. Upgrade to use it."
            )
        card = _parse_card(content, folder)
    except (ValueError, ValidationError, KeyError, TypeError) as error:
        raise ModelError(f"{folder / CARD} is damaged: {' '.join(str(error).split())[:300]}") from error
    found = _digests(folder)
    for name in sorted({*card.files, *found}):
        if found.get(name) != card.files.get(name):
            state = "is not the file that was saved with it" if name in found else "is missing"
            raise ModelError(f"The weights do not fit the model in {folder}: {name} {state}.")
    return card


def _parse_card(content: dict[str, Any], directory: Path) -> Card:
    """Validate the content of model.json. An unknown key is refused, since it may be a renamed setting."""
    unknown_keys = sorted(content.keys() - {"format", *(card_field.name for card_field in fields(Card))})
    if not unknown_keys:
        card = TypeAdapter(Card).validate_python(content)
        settings = asdict(card.recipe(directory).model)
        parsed = asdict(card) | {"format": content["format"], "settings": settings}
        unknown_keys = list(_find_unknown_keys(content, parsed))
    if unknown_keys:
        raise ModelError(
            f"{directory / CARD} has keys that this release does not know: "
            f"{', '.join(map(repr, unknown_keys))}. Upgrade, or restore the file if it was edited."
        )
    return card


def _find_unknown_keys(stored: Any, parsed: Any, prefix: str = "") -> Iterator[str]:
    """Yield the dotted path of each key of `stored` that validation discarded, so that `parsed` lacks it."""
    if isinstance(stored, dict) and isinstance(parsed, dict):
        for key, value in stored.items():
            if key in parsed:
                yield from _find_unknown_keys(value, parsed[key], f"{prefix}{key}.")
            else:
                yield f"{prefix}{key}"


def _digests(folder: Path) -> dict[str, str]:
    paths = [folder / WEIGHTS, *(path for pattern in FILES for path in folder.glob(f"encoders/*/{pattern}"))]
    paths = [path for path in paths if path.is_file() and not path.name.startswith(".")]
    return {path.relative_to(folder).as_posix(): file_digest(path) for path in sorted(paths)}


def _renamed(recipe: Recipe, rename: Callable[[str, str], str]) -> Recipe:
    """With each pretrained model called `rename(its role, its name)`."""
    parts: dict[str, Any] = {
        role: replace(config, name=rename(role, config.name)) for role, config in recipe.encoders.items()
    }
    if isinstance(recipe.image, ObjectsConfig) and recipe.image.regions.name:
        parts["image"] = parts["image"].with_detector(rename("detector", recipe.image.regions.name))
    if isinstance(recipe.words, SpeechConfig):
        parts["words"] = replace(recipe.words, name=rename("speech", recipe.words.name))
    return replace(recipe, start=None, **parts)
