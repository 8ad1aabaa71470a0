"""What a parquet in a study's directory says about its origin, and the archive of stale files."""

import filecmp
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from incongruity.analysis.predictions import read_metadata
from incongruity.storage import get_file_version, read_if_intact

ARCHIVE = "superseded"


class ParquetInfo(NamedTuple):
    """`run_keys` is empty unless a study wrote the file. `names` has its rows' (dataset, model) pairs."""

    metadata: dict[str, Any]
    run_keys: list[str]
    names: frozenset[tuple[str, str]]


def read_parquet_info(path: Path) -> ParquetInfo | None:
    """Return the origin of the parquet at `path`, or None if it is missing or cannot be read completely."""
    return read_if_intact(lambda file: _read_parquet_info(file, get_file_version(file)), path)


@lru_cache(maxsize=2**12)
def _read_parquet_info(path: Path, file_version: object) -> ParquetInfo:
    metadata = read_metadata(path)
    if not metadata:
        return ParquetInfo({}, [], frozenset())
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        table = file.read()
    if not {"dataset", "model"}.issubset(table.column_names):
        return ParquetInfo(metadata, [], frozenset())
    # Predictions have a record for each run, and probes only its key. A saved model's records have no key.
    keys = [run.get("key") if isinstance(run, dict) else run for run in metadata.get("runs", [])]
    pairs = table.group_by(["dataset", "model"]).aggregate([]).to_pylist()
    names = frozenset((pair["dataset"], pair["model"]) for pair in pairs)
    return ParquetInfo(metadata, [key for key in keys if key], names)


def archive_file(study_directory: Path, path: Path) -> None:
    """Move `path` under superseded/, with a number in its name if a different file has that name already."""
    relative_path = path.relative_to(study_directory)
    if relative_path.is_relative_to("predictions"):
        relative_path = relative_path.relative_to("predictions")
    first_path = study_directory / ARCHIVE / relative_path
    first_path.parent.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        archive_path = first_path if number == 1 else first_path.with_stem(f"{path.stem}.{number}")
        if not archive_path.exists() or filecmp.cmp(path, archive_path, shallow=False):
            path.replace(archive_path)
            return
