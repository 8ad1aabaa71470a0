"""HateFusion's stages and their variants, as recipes. Each starts from the one before."""

from collections.abc import Container
from dataclasses import replace
from typing import Any

from incongruity.data.counterfactuals import Augmentation
from incongruity.data.lexicon import Lexicon
from incongruity.encoders.cues import CueConfig
from incongruity.study.profiles import Profile
from incongruity.training.recipe import Recipe

STAGES = ("mvp1", "mvp2", "mvp3", "mvp4")
IW_FAMILY = ("mvp4_iw", "mvp4_iwcc", "mvp4_iwccs")
WARM_START = "warm_start"  # trained on the cyberbullying tweets, and scored nowhere else
SECOND_TASKS = ("hate_type", "target")
# For each IW variant, the model that is trained without its identity term and is otherwise the same.
WITHOUT_TERM = {"mvp4_iw": "mvp4", "mvp4_iwcc": "mvp4", "mvp4_iwccs": "mvp4_iwccs-no_bias"}
AUGMENTED: dict[str, Augmentation] = {"mvp1-swapped_copies": "swap", "mvp1-masked_copies": "mask"}
STARTS = ("mvp1-warm_start", "mvp1-cold_start")
SWEEPS = (*(f"{stage}-rank64" for stage in STAGES), "mvp4-entropy01")


def ladder(profile: Profile, lexicon: Lexicon) -> list[Recipe]:
    stages = _stages(profile, lexicon)
    mvp1, mvp4 = stages[0], stages[-1]
    iw = _changed(mvp4, "mvp4_iw", identity="plain")
    iwcc = _changed(mvp4, "mvp4_iwcc", identity="conditioned")
    iwccs = _changed(iwcc, "mvp4_iwccs", alpha=0.5, centred=True, branch_norm=True)
    wide = {
        "ladder_text": replace(profile.ladder_text, rank=64),
        "ladder_image": replace(profile.ladder_image, rank=64),
    }
    lowercase = replace(profile, ladder_text=replace(profile.ladder_text, lowercase=True))
    return [
        *stages,
        *(iw, iwcc, iwccs),
        *(each.switch_off("identity_bias", f"{each.name}-bias_off") for each in (iw, iwcc, iwccs)),
        _changed(mvp4, "mvp4_iwccs-no_bias", branch_norm=True),
        # IW-CC-S makes three changes to IW-CC at once.
        _changed(iwcc, "mvp4_iwcc-branch_norm", branch_norm=True),
        _changed(iwcc, "mvp4_iwcc-centred", centred=True),
        _changed(iwcc, "mvp4_iwcc-half_alpha", alpha=0.5),
        _changed(mvp4, "mvp4-entropy01", entropy_weight=0.01),
        *_stages(replace(profile, **wide), lexicon, "-rank64"),  # type: ignore[arg-type]
        *_stages(lowercase, lexicon, "-lowercase"),
        *_warm_starts(profile, mvp1),
        *(replace(mvp1, name=name) for name in AUGMENTED),
    ]


def setting_pairs(recipes: Container[str]) -> list[tuple[str, str]]:
    """Each variant in which one setting is changed, with the model to compare it with."""
    chains = [(f"{stage}-{variant}", stage) for variant in ("rank64", "lowercase") for stage in STAGES]
    cold = "mvp1-cold_start" if "mvp1-cold_start" in recipes else "mvp1"
    return [*chains, ("mvp4-entropy01", "mvp4"), ("mvp1-warm_start", cold)]


def _stages(profile: Profile, lexicon: Lexicon, suffix: str = "") -> list[Recipe]:
    """MVP 3 trains neither encoder, so MVP 4 takes them from MVP 2, as in the source."""
    text, image = profile.ladder_text, profile.ladder_image
    mvp1 = Recipe(f"mvp1{suffix}", profile.ladder, replace(text, tuned=True), None, profile.ladder_schedule)
    mvp2 = replace(
        mvp1,
        name=f"mvp2{suffix}",
        text=replace(text, tuned=False),
        image=replace(image, tuned=True),
        schedule=profile.fusion_schedule,
        extra_tasks=SECOND_TASKS,
        start=mvp1,
    )
    mvp3 = replace(
        mvp2, name=f"mvp3{suffix}", image=replace(image, tuned=False), cues=CueConfig(), start=mvp2
    )
    mvp4 = _changed(replace(mvp3, cues=CueConfig(lexicon)), f"mvp4{suffix}", gated=True)
    return [mvp1, mvp2, mvp3, mvp4]


def _warm_starts(profile: Profile, mvp1: Recipe) -> list[Recipe]:
    """Where the warm start has its own rank or rate, `mvp1-cold_start` is its like-for-like control."""
    settings = profile.warm_start
    schedule = replace(
        profile.ladder_schedule, encoder_lr=settings.encoder_lr or profile.ladder_schedule.encoder_lr
    )
    text = replace(profile.ladder_text, tuned=True, rank=settings.rank or profile.ladder_text.rank)
    cold = replace(mvp1, text=text, schedule=schedule)
    tweets = replace(cold, name=WARM_START, schedule=replace(schedule, epochs=settings.epochs, accumulate=1))
    control = [] if cold == mvp1 else [replace(cold, name="mvp1-cold_start")]
    return [tweets, replace(cold, name="mvp1-warm_start", start=tweets), *control]


def _changed(recipe: Recipe, name: str, **fields: Any) -> Recipe:
    return replace(recipe, name=name, model=replace(recipe.model, **fields))
