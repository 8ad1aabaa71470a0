"""The models that each notebook evaluates, so that `run --only` can check their encoders before it starts.

A model that is missing here is checked later, when its notebook evaluates it.
"""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from incongruity.study.catalogue import BASELINES, SPACING_PROBES
from incongruity.study.ladder import WARM_START
from incongruity.study.study import Study

MULTIMODAL_BASELINES = ("linear_probe", "late_fusion")
MULTIMODAL_MODELS = (*MULTIMODAL_BASELINES, "gccn", "hcig", "dgp", "multitask", "mvp*", "best")
MODEL_PATTERNS = {
    "03_shortcuts": SPACING_PROBES,
    "05_baselines": BASELINES,
    "06_mvp_ladder": (*MULTIMODAL_BASELINES, "mvp*", WARM_START),
    "07_identity_attention": ("mvp4*",),
    "08_gccn": (*MULTIMODAL_BASELINES, "gccn*"),
    "09_hcig": (*MULTIMODAL_BASELINES, "gccn", "hcig*"),
    "10_dgp": (*MULTIMODAL_BASELINES, "hcig", "dgp*"),
    "11_multitask_memes": ("multitask*",),
    "12_short_video": ("video*",),
    "13_best": (*BASELINES, *MULTIMODAL_MODELS, "best*", "multitask-text_only", "video"),
    "14_transfer": ("gccn-*_from_*", "hcig-*_from_*"),
    "15_modality_reliance": MULTIMODAL_MODELS,
    "16_bias": (*MULTIMODAL_BASELINES, "gccn", "hcig", "mvp*"),
}


def list_notebook_models(study: Study, sources: Iterable[Path]) -> list[str]:
    """Return the models of `study` whose encoders the notebooks at `sources` use."""
    patterns = [pattern for source in sources for pattern in MODEL_PATTERNS.get(source.stem, ())]
    return [name for name in study.recipes if any(fnmatchcase(name, pattern) for pattern in patterns)]
