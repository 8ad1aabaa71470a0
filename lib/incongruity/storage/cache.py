"""The cache of recomputable files. A corrupt entry is a cache miss."""

import errno
import json
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from platformdirs import user_cache_path

from incongruity.errors import IncongruityError
from incongruity.storage.atomic_write import atomic
from incongruity.storage.locks import locked

CACHE = "INCONGRUITY_CACHE"
CHECKSUMS = "checksums.json"
OPEN_FILES = 10_240
# Any other errno, such as EMFILE or EACCES, says nothing about the content of the file.
CORRUPTION_ERRNOS = (None, errno.ENOENT, errno.ENOTDIR, errno.EINVAL)

type Arrays = dict[str, np.ndarray]


def cache_root() -> Path:
    """The folder of recomputable files that all studies share."""
    return Path(os.environ.get(CACHE) or user_cache_path("incongruity")).resolve()


@contextmanager
def scratch_cache() -> Iterator[None]:
    """Meanwhile, the cache is an empty folder that is then thrown away."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, patch.dict(os.environ, {CACHE: scratch}):
        yield


def allow_many_open_files() -> None:
    """Raise the usual limit of 1,024, where the system has one and lets us."""
    with suppress(ImportError, ValueError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def read_if_intact[T](read: Callable[[Path], T], path: Path) -> T | None:
    """Return `read(path)`, or None if the file is missing, truncated or otherwise corrupt."""
    try:
        return read(path)
    except MemoryError, IncongruityError:
        raise
    except Exception as error:  # the parsers document no complete list of their exceptions
        if isinstance(error, OSError) and error.errno not in CORRUPTION_ERRNOS:
            raise
        return None


def get_file_version(path: Path) -> tuple[int, int, int]:
    """Return a value that changes when the file is written or replaced, for caching what is read from it."""
    status = path.stat()
    return status.st_ino, status.st_ctime_ns, status.st_size


def compute_checksum(path: Path) -> int:
    """Return the file's CRC-32. A process reads an unchanged file only once."""
    return _compute_checksum(path, get_file_version(path))


@lru_cache(maxsize=2**14)
def _compute_checksum(path: Path, file_version: object) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def load_or_compute_arrays(path: Path, compute: Callable[[], Arrays]) -> Arrays:
    """Return the arrays of the .npz file `path`, which is computed first unless it is intact."""
    if (arrays := read_if_intact(_load_arrays, path)) is not None:
        return arrays
    with locked(path):
        if (arrays := read_if_intact(_load_arrays, path)) is not None:
            return arrays
        arrays = compute()
        with atomic(path) as temporary_path, temporary_path.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
        return _load_arrays(path)


def memoised(kind: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """Return named arrays that are computed once per key, and kept in the cache."""
    return load_or_compute_arrays(cache_root() / kind / f"{key}.npz", compute)


def generate_directory_if_needed(directory: Path, generate: Callable[[Path], object]) -> None:
    """Have `generate` fill an empty directory that becomes `directory`, unless all its files are intact."""
    with locked(directory):
        if not read_if_intact(_matches_checksums, directory):
            with atomic(directory) as temporary_directory:
                temporary_directory.mkdir()
                generate(temporary_directory)
                checksums = {path.name: compute_checksum(path) for path in temporary_directory.iterdir()}
                (temporary_directory / CHECKSUMS).write_text(json.dumps(checksums), encoding="utf-8")


def _matches_checksums(directory: Path) -> bool:
    checksums = json.loads((directory / CHECKSUMS).read_bytes())
    return all(compute_checksum(directory / name) == checksum for name, checksum in checksums.items())


def _load_arrays(path: Path) -> Arrays:
    """The zip format has a CRC-32 of each array, which reading checks."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return dict(archive)
