"""Atomic writes, file locks and the cache.

Import from this package and not from its modules: `code_digest` excludes it from run keys by this name.
"""

from incongruity.storage.atomic_write import atomic, recover_interrupted_write
from incongruity.storage.cache import (
    CACHE,
    allow_many_open_files,
    cache_root,
    compute_checksum,
    generate_directory_if_needed,
    get_file_version,
    load_or_compute_arrays,
    memoised,
    read_if_intact,
    scratch_cache,
)
from incongruity.storage.locks import locked
from incongruity.storage.paths import remove_path
from incongruity.storage.write_errors import require_writable, translate_disk_full_errors

__all__ = [
    "CACHE",
    "allow_many_open_files",
    "atomic",
    "cache_root",
    "compute_checksum",
    "generate_directory_if_needed",
    "get_file_version",
    "load_or_compute_arrays",
    "locked",
    "memoised",
    "read_if_intact",
    "recover_interrupted_write",
    "remove_path",
    "require_writable",
    "scratch_cache",
    "translate_disk_full_errors",
]
