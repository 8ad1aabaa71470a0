"""Which files in a study's directory the study computed, and which of those are stale.

A parquet is external unless it has a study's run keys, the dataset and model that its path names, and a model
that this study defines. An external parquet is never moved, overwritten or scored.
"""

import json
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING

from incongruity.errors import SettingError
from incongruity.fingerprint import digest
from incongruity.storage import read_if_intact
from incongruity.study.manifest import scored_parquets
from incongruity.study.paths import DATA_REPORTS, DIAGNOSTIC_REPORTS, SUMMARY_FILES
from incongruity.study.stored_files import archive_file, read_parquet_info
from incongruity.training.run_files import RECORD
from incongruity.training.runs import data_digest

if TYPE_CHECKING:
    from incongruity.study.study import Study

PROBE_KINDS = ("shuffle", "identity", "lowercase", "hatecheck")
LADDER_PREFIX = "mvp"  # of the models that the diagnostic reports are about


class Status(Enum):
    """A corrupt file at a path that the study writes is `STALE`."""

    MISSING = auto()
    CURRENT = auto()
    STALE = auto()
    EXTERNAL = auto()


def get_status(study: Study, path: Path) -> Status:
    """Return the status of a parquet under predictions/ or probes/."""
    if not path.exists():
        return Status.MISSING
    match path.relative_to(study.out).parts:
        case ("predictions", dataset, _):
            return _get_result_status(study, path, dataset, probe_kind=None)
        case ("probes", kind, dataset, _) if kind in PROBE_KINDS:
            return _get_result_status(study, path, dataset, probe_kind=kind)
        case ("probes", "posts", _):
            return _get_post_facts_status(study, path)
    return Status.EXTERNAL


def list_parquets(study: Study, status: Status) -> list[Path]:
    """Return the parquets under predictions/ and probes/ that have `status`."""
    return [path for path in scored_parquets(study.out) if get_status(study, path) is status]


def require_not_external(study: Study, path: Path) -> None:
    """Raise `SettingError` if writing to `path` would overwrite a file that the study did not compute."""
    if path.exists() and _is_external_result(path):
        raise SettingError(f"The study writes {path}, and did not compute the file that is there. Rename it.")


def archive_stale_outputs(study: Study) -> list[Path]:
    """Move stale parquets to superseded/, delete the reports derived from them, and return their paths."""
    stale_paths = list_parquets(study, Status.STALE)
    predictions = [path for path in stale_paths if path.is_relative_to(study.out / "predictions")]
    # The reports go first: after a kill, the stale parquets that remain still show that they are stale.
    report_names = list(SUMMARY_FILES) if stale_paths else []
    if any(path.stem.startswith(LADDER_PREFIX) for path in stale_paths):
        report_names += [f"reports/{name}" for name in DIAGNOSTIC_REPORTS]
    if not all(_has_current_data(study, path) for path in predictions):
        report_names += [f"reports/{name}" for name in DATA_REPORTS]
    for name in report_names:
        (study.out / name).unlink(missing_ok=True)
    for path in stale_paths:
        archive_file(study.out, path)
    return stale_paths


def get_lexicon_digest(study: Study) -> str:
    """Return the digest by which an identity probe records the terms that it masked."""
    return digest(study.lexicon.terms)


def _is_external_result(path: Path) -> bool:
    info = read_parquet_info(path)
    return info is not None and not (info.run_keys and info.names <= {(path.parent.name, path.stem)})


def _get_result_status(study: Study, path: Path, dataset: str, probe_kind: str | None) -> Status:
    if not study.defines_model(path.stem) or _is_external_result(path):
        return Status.EXTERNAL
    runs, info = study.runs_of(path), read_parquet_info(path)
    if info is None:
        return Status.STALE if runs else Status.EXTERNAL
    keys = [run.key for run in runs]
    if probe_kind is None:
        return Status.CURRENT if info.run_keys == keys else Status.STALE
    is_current = (
        set(info.run_keys) <= set(keys)
        and read_parquet_info(study.out / "probes" / "posts" / f"{dataset}.parquet") is not None
        and ("lexicon" not in info.metadata or info.metadata["lexicon"] == get_lexicon_digest(study))
    )
    return Status.CURRENT if is_current else Status.STALE


def _get_post_facts_status(study: Study, path: Path) -> Status:
    """The facts about a dataset's posts are written with each of its probes, and are stale without one."""
    info = read_parquet_info(path)
    if info is None:
        return Status.STALE if path.stem in study.corpora else Status.EXTERNAL
    if "lexicon" not in info.metadata:
        return Status.EXTERNAL
    probes = (
        probe for kind in PROBE_KINDS for probe in (path.parents[1] / kind / path.stem).glob("*.parquet")
    )
    return (
        Status.CURRENT
        if any(get_status(study, probe) is Status.CURRENT for probe in probes)
        else Status.STALE
    )


def _has_current_data(study: Study, path: Path) -> bool:
    """Return whether the record of a stale prediction's first run shows that its data is unchanged."""
    runs, info = study.runs_of(path), read_parquet_info(path)
    if not runs or info is None:
        return bool(runs)
    record_path = study.store / path.parent.name / path.stem / info.run_keys[0] / RECORD
    recorded_digest = read_if_intact(
        lambda file: json.loads(file.read_bytes())["inputs"]["data"][0], record_path
    )
    return bool(recorded_digest == data_digest(runs[0].corpus, runs[0].task))
