"""Our own model's recipes: itself, and two controls that tell its encoders' part from the stack's."""

from dataclasses import replace
from typing import Any

from incongruity.data.corpus import Corpus
from incongruity.models.stack import WideProbeConfig
from incongruity.study.profiles import Profile
from incongruity.training.recipe import Recipe
from incongruity.training.stacking import is_stack

BEST, PROBE, SAME_ENCODERS = "best", "best-linear_probe", "best-study_encoders"
MODELS = (BEST, PROBE, SAME_ENCODERS)


def recipes(profile: Profile) -> list[Recipe]:
    stack: Any = profile.best
    own = replace(profile.best_text, tuned=False), replace(profile.best_image, tuned=False)
    shared = replace(profile.text, tuned=False), replace(profile.image, tuned=False)
    return [
        Recipe(BEST, stack, *own),
        Recipe(PROBE, WideProbeConfig(), *own),
        Recipe(SAME_ENCODERS, stack, *shared),
    ]


def for_corpus(recipe: Recipe, profile: Profile, corpus: Corpus) -> Recipe:
    """Without the encoder that this corpus has nothing for, and with its other labels as further targets."""
    if recipe.family != BEST or not (corpus.has_text or corpus.has_images):
        return recipe
    return replace(
        recipe,
        text=recipe.text if corpus.has_text else None,
        image=recipe.image if corpus.has_images else None,
        extra_tasks=tuple(corpus.tasks) if is_stack(recipe) and profile.best.other_labels else (),
    )
