"""DGP's recipes: the model, its six ablations and the sweep of δ."""

from dataclasses import replace
from typing import Any

from incongruity.encoders.objects import ObjectsConfig
from incongruity.study.profiles import Profile
from incongruity.training.recipe import Recipe

ABLATIONS: dict[str, dict[str, Any]] = {
    "dgp-no_multiplicative": {"multiplicative": False},
    "dgp-no_generated": {"generated": ()},
    "dgp-no_text_gen": {"generated": ("image",)},
    "dgp-no_image_gen": {"generated": ("text",)},
    "dgp-no_text": {"branches": ("image",)},
    "dgp-no_image": {"branches": ("text",)},
}
SWEEP = {f"dgp-delta0{tenths}": tenths / 10 for tenths in range(1, 10)}


def recipes(profile: Profile) -> list[Recipe]:
    """The model's own δ is not swept again."""
    image = profile.image
    objects = ObjectsConfig(image.name, size=image.size, grid=image.grid, regions=profile.objects)
    dgp = Recipe("dgp", profile.dgp, profile.dgp_text, objects, profile.dgp_schedule, words=profile.ocr)
    swept = {name: {"delta": delta} for name, delta in SWEEP.items() if delta != profile.dgp.delta}
    changes = (ABLATIONS | swept).items()
    return [dgp, *(replace(dgp, name=name, model=replace(profile.dgp, **fields)) for name, fields in changes)]
