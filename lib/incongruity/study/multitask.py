"""The multi-task meme model's recipes, where they run, and which BERT reads a corpus."""

from dataclasses import replace

import pandas as pd

from incongruity.data.corpus import Corpus
from incongruity.data.splits import Split
from incongruity.encoders.coverage import coverage
from incongruity.models.classical import MajorityConfig
from incongruity.study.profiles import Profile
from incongruity.training.recipe import Recipe

FULL, TEXT = "multitask", "multitask-text_only"
BASES = (FULL, TEXT, "multitask-image_only")
MAJORITY = "majority-each_task"
UNREADABLE = 0.01  # of the tokens: past this share of unknown words, a multilingual encoder takes over


def variants(base: str) -> dict[str, str]:
    """The names of the variants of `FULL` or `TEXT`."""
    changes = ("no_oversampling", "single_task", "single_task_no_oversampling", "english")
    return {change: f"{base}{'-' if base == FULL else '_'}{change}" for change in changes}


def base_of(corpus: Corpus) -> str:
    return FULL if corpus.has_images else TEXT


def questions(corpus: Corpus) -> dict[str, tuple[str, str]]:
    """What each pair of models shows, as the first minus the second."""
    base = base_of(corpus)
    own = variants(base)
    return {
        "adding the image": (FULL, TEXT),
        "adding the text": (FULL, "multitask-image_only"),
        "oversampling the joint label": (base, own["no_oversampling"]),
        "sharing (with oversampling)": (base, own["single_task"]),
        "sharing (without oversampling)": (own["no_oversampling"], own["single_task_no_oversampling"]),
        "the multilingual encoder": (base, own["english"]),
    }


def recipes(profile: Profile) -> list[Recipe]:
    """`for_corpus` gives them their tasks."""
    encoders = (profile.long_text.apply_to(profile.baseline_text), profile.baseline_image)
    full = Recipe(FULL, profile.multitask, *encoders, profile.multitask_schedule, oversample=True)
    text = replace(full, name=TEXT, image=None)
    changed = [
        replace(base, name=name, oversample="no_oversampling" not in change)
        for base in (full, text)
        for change, name in variants(base.name).items()
    ]
    image = replace(full, name="multitask-image_only", text=None)
    return [Recipe(MAJORITY, MajorityConfig()), full, text, image, *changed]


def shares_layers(recipe: Recipe) -> bool:
    return recipe.family == FULL and "single_task" not in recipe.name


def for_corpus(recipe: Recipe, profile: Profile, corpus: Corpus, split: Split, tasks: list[str]) -> Recipe:
    """With these tasks, and the multilingual encoder if the usual one cannot read the training texts."""
    if recipe.text and not recipe.name.endswith("english") and is_foreign(profile, corpus, split):
        recipe = replace(recipe, text=profile.long_text.apply_to(profile.multilingual_text))
    return replace(recipe, extra_tasks=tuple(tasks)) if shares_layers(recipe) else recipe


def is_foreign(profile: Profile, corpus: Corpus, split: Split) -> bool:
    return coverage(profile.baseline_text, _training_texts(corpus, split)).unknown_words > UNREADABLE


def coverage_table(profile: Profile, splits: dict[Corpus, Split]) -> pd.DataFrame:
    """How each encoder that a corpus is given to reads its training texts."""
    return pd.DataFrame(
        {
            "corpus": corpus,
            "encoder": config.name,
            **coverage(config, _training_texts(corpus, split))._asdict(),
        }
        for corpus, split in splits.items()
        for config in [
            profile.baseline_text,
            *[profile.multilingual_text] * is_foreign(profile, corpus, split),
        ]
    )


def _training_texts(corpus: Corpus, split: Split) -> tuple[str, ...]:
    return tuple(corpus.table["text"].iloc[split.train])
