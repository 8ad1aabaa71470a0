"""The files of a run's directory, and whether they are intact."""

import json
from functools import lru_cache
from pathlib import Path

import pyarrow.parquet as pq

from incongruity.storage import compute_checksum, get_file_version, read_if_intact

RECORD = "run.json"
PREDICTIONS = "predictions.parquet"
WEIGHTS = "weights.safetensors"
RECORD_KEYS = {"inputs", "parameters", "seconds", "threshold", "history"}


def has_intact_results(directory: Path) -> bool:
    """Return whether the record and the predictions in `directory` can be read completely."""
    return bool(read_if_intact(_check_results, directory))


def has_intact_weights(directory: Path) -> bool:
    """Return whether the weights in `directory` have the checksum in its record, if the record has one."""
    return bool(read_if_intact(_check_weights, directory))


def _check_results(directory: Path) -> bool:
    return _read_results(directory, *(get_file_version(directory / name) for name in (RECORD, PREDICTIONS)))


@lru_cache(maxsize=2**14)  # a study checks each run many times
def _read_results(directory: Path, *file_versions: object) -> bool:
    with pq.ParquetFile(directory / PREDICTIONS, page_checksum_verification=True) as predictions:
        predictions.read()
    return RECORD_KEYS.issubset(json.loads((directory / RECORD).read_bytes()))


def _check_weights(directory: Path) -> bool:
    checksum = json.loads((directory / RECORD).read_bytes()).get("weights_checksum")
    return checksum is None or compute_checksum(directory / WEIGHTS) == checksum
