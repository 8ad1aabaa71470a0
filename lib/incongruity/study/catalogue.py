"""Every model of the study, by the name that its parquet has. An ablation is a changed field."""

from dataclasses import replace

from incongruity.data.corpus import Corpus
from incongruity.data.features import OCR
from incongruity.data.identity_terms import NEUTRAL
from incongruity.data.lexicon import Lexicon
from incongruity.encoders.lora import LoraConfig
from incongruity.encoders.objects import ObjectsConfig
from incongruity.encoders.pretrained import get_short_name
from incongruity.models.classical import MajorityConfig, ProbeConfig, TfidfConfig
from incongruity.study import best, dgp, multitask, video
from incongruity.study.ladder import ladder
from incongruity.study.profiles import Profile
from incongruity.training.recipe import Recipe

BASELINES = ("majority", "tfidf", "text_bert", "image_resnet", "late_fusion", "linear_probe")
SPACING_PROBES = ("text_probe", "text_probe-raw_spacing")
FORCED_EDGES = 3


def catalogue(profile: Profile, lexicon: Lexicon = NEUTRAL) -> dict[str, Recipe]:
    text, image, schedule = profile.text, profile.image, profile.schedule
    gccn, hcig = profile.gccn, profile.hcig
    paired = {
        "late_fusion": profile.pooled,
        "gccn": gccn,
        "gccn-no_graph": replace(gccn, graph=False),
        "gccn-no_contradiction": replace(gccn, contradiction=False),
        "gccn-forced_edges": replace(gccn, forced_edges=FORCED_EDGES),
        "hcig": hcig,
        "hcig-token_only": replace(hcig, levels=("token",)),
        "hcig-no_global": replace(hcig, levels=("token", "phrase")),
        "hcig-no_graph": replace(hcig, graph=False),
        "hcig-forced_edges": replace(hcig, forced_edges=FORCED_EDGES),
    }
    recipes = [
        Recipe("majority", MajorityConfig()),
        Recipe("tfidf", TfidfConfig()),
        Recipe("linear_probe", ProbeConfig(), replace(text, tuned=False), replace(image, tuned=False)),
        Recipe("text_probe", ProbeConfig(), replace(text, tuned=False)),
        Recipe("text_probe-raw_spacing", ProbeConfig(), replace(text, tuned=False), raw_spacing=True),
        Recipe("text_bert", profile.pooled, profile.baseline_text, None, schedule),
        # A ResNet's one pooled vector is already its mean.
        Recipe(
            "image_resnet", replace(profile.pooled, with_mean=False), None, profile.baseline_image, schedule
        ),
        *(Recipe(name, model, text, image, schedule) for name, model in paired.items()),
        Recipe("gccn-text_only", gccn, text, None, schedule),
        Recipe("hcig-text_only", hcig, text, None, schedule),
        Recipe("gccn", gccn, text, image, schedule).switch_off("contradiction"),
        *ladder(profile, lexicon),
        *dgp.recipes(profile),
        *multitask.recipes(profile),
        *video.recipes(profile),
        *best.recipes(profile),
    ]
    return {recipe.name: recipe for recipe in recipes}


def lacks(corpus: Corpus, recipe: Recipe) -> str:
    """What this model reads and this corpus does not have, or ""."""
    has = {
        "text": corpus.has_text or _reads_off(corpus, recipe),
        "image": corpus.has_images,
        "video": corpus.has_clips,
    }
    if recipe.family == best.BEST:  # it reads whichever there is
        return "" if has["text"] or has["image"] else "text or images"
    names = {"image": "images", "video": "clips"}
    return " or ".join(names.get(name, name) for name in recipe.reads if not has[name])


def _reads_off(corpus: Corpus, recipe: Recipe) -> bool:
    """Whether it can get a text from the picture or the sound."""
    return recipe.words is not None and (getattr(recipe.words, "run", True) or OCR in corpus.table)


def describe_encoders(recipe: Recipe) -> str:
    """Such as "frozen roberta-base + dinov2-small". A local folder shows its name and not its path."""
    parts, last = [], None
    for config in recipe.encoders.values():
        state = "tuned " if config.tuned else "frozen "
        if isinstance(config, LoraConfig):
            state = f"LoRA (top {config.layers} layers) " if config.layers else "LoRA "
        parts.append((state if state != last else "") + get_short_name(config.name))
        last = state
        if isinstance(config, ObjectsConfig):
            detector, how = config.regions.name, "cropped" if config.regions.crops else "pooled"
            parts[-1] += f" ({how} {f'boxes of {get_short_name(detector)}' if detector else 'grid cells'})"
    parts += ["mel spectrogram"] * recipe.sound
    return " + ".join(parts) or "none"
