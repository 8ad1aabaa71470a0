"""What a study's manifest says of its making. It names no path, host or user, since it is published."""

import os
import platform
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import psutil
import torch

from incongruity.analysis.predictions import read_metadata
from incongruity.data.corpus import Corpus
from incongruity.encoders.objects import ObjectsConfig
from incongruity.encoders.pretrained import files_digest, locate
from incongruity.encoders.speech import SpeechConfig
from incongruity.study.costs import run_seconds
from incongruity.study.manifest import EXTERNAL_PARQUETS
from incongruity.study.outputs import Status, list_parquets
from incongruity.study.paths import CHECKOUT
from incongruity.study.study import Study
from incongruity.training.runs import Run, data_digest


def provenance(study: Study, parquets: list[Path], notebook_seconds: dict[str, int]) -> dict[str, Any]:
    runs = [run for path in parquets for run in study.runs_of(path)]
    timed = [run for run in runs if run.is_finished(study.store)]
    return {
        **_commit(),
        "profile": study.label,
        "settings": _without_paths(asdict(study.profile)),
        "columns": {name: value for name, value in study.options.items() if name != "images"},
        "data": {name: _describe(each) for name, each in (study.collection.corpora | study.filmed).items()},
        "encoders": [
            {"name": _public(name), "revision": _revision(name), "files": files_digest(name)}
            for name in sorted(_pretrained(runs))
        ],
        "timings": {
            "notebook_seconds": notebook_seconds,
            "runs": sum(len(read_metadata(path)["runs"]) for path in parquets),
            "timed_runs": len(timed),
            "training_seconds": round(sum(run_seconds(run, study.store) for run in timed)),
        },
        EXTERNAL_PARQUETS: [
            path.relative_to(study.out).as_posix() for path in list_parquets(study, Status.EXTERNAL)
        ],
        "hardware": hardware(),
        "python": platform.python_version(),
        "packages": dict(sorted((each.name, each.version) for each in distributions() if each.name)),
    }


def hardware() -> dict[str, Any]:
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": torch.cpu.get_capabilities().get("cpu_name") or platform.processor(),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "gpus": [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())],
    }


def _commit() -> dict[str, Any]:
    """`edited` says whether the code or the notebooks' sources differ from that commit."""

    def git(*arguments: str) -> str:
        return subprocess.run(
            ["git", *arguments], cwd=CHECKOUT, capture_output=True, text=True, check=True
        ).stdout

    if CHECKOUT and (CHECKOUT / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            edits = git("status", "--porcelain", "--", "lib", "notebooks/src")
            return {"commit": git("rev-parse", "HEAD").strip(), "edited": bool(edits)}
    return {"commit": None, "edited": None}


def _describe(corpus: Corpus) -> dict[str, Any]:
    classes = corpus.tasks[corpus.main_task]
    return {
        "fingerprint": data_digest(corpus, corpus.main_task),
        "synthetic": corpus.synthetic,
        "rows": len(corpus.table),
        "dropped": corpus.ledger["reason"].value_counts().to_dict(),
        "splits": {name: int((corpus.table["split"] == name).sum()) for name in corpus.split_names},
        "labels": {name: int((corpus.labels() == code).sum()) for code, name in enumerate(classes)},
    }


def _pretrained(runs: Iterable[Run]) -> set[str]:
    names = set()
    for run in runs:
        recipe = run.recipe
        names |= {config.name for config in recipe.encoders.values()}
        if isinstance(recipe.image, ObjectsConfig) and recipe.image.regions.name:
            names.add(recipe.image.regions.name)
        if isinstance(recipe.words, SpeechConfig) and (run.corpus.table["text"] == "").any():
            names.add(recipe.words.name)
    return names


def _revision(name: str) -> str | None:
    """The Hub's commit, which its cache names the folder after."""
    folder = locate(name).name
    return folder if re.fullmatch(r"[0-9a-f]{40}", folder) else None


def _public(name: str) -> str:
    return Path(name).name if Path(name).is_dir() else name


def _without_paths(settings: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {
        group: fields | ({"name": _public(fields["name"])} if fields.get("name") else {})
        for group, fields in settings.items()
    }
