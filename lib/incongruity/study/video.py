"""The short-video model's recipes: its baselines, its ablations, and training on one group alone."""

from dataclasses import replace

import numpy as np
import pandas as pd

from incongruity.data.corpus import Corpus
from incongruity.data.posts import fold_case
from incongruity.data.splits import Split
from incongruity.data.tables.reader import slug
from incongruity.encoders.frames import FramesConfig
from incongruity.errors import SettingError
from incongruity.study.profiles import Profile
from incongruity.training.recipe import Recipe

ALONE = ("video-frames_only", "video-sound_only", "video-caption_only")
BASELINES = (*ALONE, "video-early_fusion")
ABLATIONS = ("video-no_attention", "video-no_consistency", "video-strong_consistency")
FROM = "video-from_"
DOMAIN_COLUMNS = ("platform", "show", "speaker")
MAX_DOMAINS, MIN_PER_CLASS, OTHERS = 5, 16, "others"


def recipes(profile: Profile) -> list[Recipe]:
    model, resnet = profile.video, profile.baseline_image
    frames = FramesConfig(resnet.name, size=resnet.size, frames=profile.clips.frames)
    video = Recipe(
        "video",
        model,
        profile.long_text.apply_to(profile.baseline_text),
        frames,
        profile.video_schedule,
        words=profile.speech,
        sound=True,
    )
    plain = replace(model, attention=False, consistency=0.0)
    return [
        video,
        replace(video, name="video-frames_only", text=None, words=None, sound=False),
        replace(video, name="video-sound_only", text=None, words=None, image=None),
        replace(video, name="video-caption_only", image=None, sound=False),
        replace(video, name="video-early_fusion", model=plain),
        replace(video, name="video-no_attention", model=replace(model, attention=False)),
        replace(video, name="video-no_consistency", model=replace(model, consistency=0.0)),
        replace(
            video, name="video-strong_consistency", model=replace(model, consistency=10 * model.consistency)
        ),
    ]


def domains(corpus: Corpus, column: str | None) -> pd.Series | None:
    """Each clip's platform, or the like. Those with few clips of some class are pooled as `OTHERS`."""
    if column and not corpus.synthetic and f"column_{fold_case(column)}" not in corpus.table:
        raise SettingError(f"clips.domain names {column!r}, which is no spare column of {corpus.name}.")
    names = [*([fold_case(column)] if column else []), *DOMAIN_COLUMNS]
    name = next((name for name in names if f"column_{name}" in corpus.table), None)
    if name is None:
        return None
    values = corpus.table[f"column_{name}"].map(
        lambda value: slug(fold_case(value)) if value.strip() else OTHERS
    )
    fewest = pd.crosstab(values, corpus.labels()).min(axis=1)
    own = fewest[fewest >= MIN_PER_CLASS].nlargest(MAX_DOMAINS).index
    pooled = values.where(values.isin(own), OTHERS).rename(name)
    return pooled if pooled.nunique() > 1 else None


def within(split: Split, member: pd.Series) -> Split:
    """Trained and steered by one domain, and tested on all."""
    inside = member.to_numpy()
    return replace(split, train=split.train[inside[split.train]], steer=split.steer[inside[split.steer]])


def trainable(corpus: Corpus, splits: list[Split], domain: pd.Series) -> list[str]:
    """The domains that have enough clips to train on, and some to steer by, in every split."""
    fewest, labels = pd.crosstab(domain, corpus.labels()).min(axis=1), corpus.labels()
    return [
        str(name)
        for name in fewest.index[fewest >= MIN_PER_CLASS]
        for own in [[within(split, domain == name) for split in splits]]
        if all(len(each.steer) and len(np.unique(labels[each.train])) > 1 for each in own)
    ]
