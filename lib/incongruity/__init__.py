"""A reproducible study of detectors of sarcasm, hate and bullying in multimodal posts."""

from importlib import import_module
from typing import Any

# Imported on first use: torch takes seconds to load, and the command line's help needs none of it.
_HOMES = {
    "Model": "serving.model",
    "Study": "study.study",
    "audit": "analysis.audit.audit",
    "download": "data.download",
    "predict": "serving.model",
    "read_dataset": "data.discover",
    "read_datasets": "data.discover",
    "run_study": "study.run",
    "train": "study.train",
    "verify": "study.verify",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
