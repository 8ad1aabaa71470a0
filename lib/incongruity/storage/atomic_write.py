"""Writes that leave the old or the new content complete, under concurrent writers and a kill at any time.

The writers of one target share the staging directory `.<name>.partial` beside it. Each has a random id,
holds the lock of that id while it runs, and writes at `<id>`. Files whose lock is free were left by a killed
writer, and the next writer deletes them. The last writer to finish deletes the staging directory.
"""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import Timeout

from incongruity.errors import StorageError
from incongruity.storage.locks import get_lock_path, locked
from incongruity.storage.paths import exchange_paths, remove_path
from incongruity.storage.write_errors import translate_disk_full_errors

MAX_ATTEMPTS = 100  # of a step that a concurrent writer can make fail


@contextmanager
def atomic(target: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a path at which to write a file or create a directory; it replaces `target` once complete.

    Of concurrent writers, the last to finish wins. With `overwrite=False`, a `target` that is a non-empty
    directory by then is kept, and `StorageError` is raised. A full disk raises `StorageError` too.
    """
    with translate_disk_full_errors(target):
        recover_interrupted_write(target)
        with _reserve_temporary_path(target) as temporary_path:
            yield temporary_path
            _flush_to_disk(temporary_path)
            if temporary_path.is_dir():
                _replace_directory(temporary_path, target, overwrite)
            else:
                temporary_path.replace(target)


def recover_interrupted_write(target: Path) -> None:
    """Delete what killed writers of `target` left, and restore `target` if one had moved it away.

    Call it before reading or checking a directory that `atomic` replaces. Without write access, it does
    nothing.
    """
    staging_directory = _get_staging_directory(target)
    with suppress(OSError):
        if staging_directory.is_file():
            staging_directory.unlink()
        for path in list(staging_directory.iterdir()):
            temporary_path = staging_directory / path.name.lstrip(".").partition(".")[0]
            with suppress(Timeout), locked(temporary_path, blocking=False):
                _clean_up_writer(temporary_path, target)
                if path != get_lock_path(temporary_path):
                    remove_path(path)
        staging_directory.rmdir()


def _get_staging_directory(target: Path) -> Path:
    return target.parent / f".{target.name}.partial"


def _get_backup_path(temporary_path: Path) -> Path:
    return temporary_path.with_suffix(".backup")


@contextmanager
def _reserve_temporary_path(target: Path) -> Iterator[Path]:
    temporary_path = _get_staging_directory(target) / secrets.token_hex(8)
    try:
        with ExitStack() as stack:
            for attempt in range(1, MAX_ATTEMPTS + 1):
                try:
                    stack.enter_context(locked(temporary_path))
                    break
                except FileNotFoundError, FileExistsError:  # another writer deleted the staging directory
                    if attempt == MAX_ATTEMPTS:
                        raise
            stack.callback(_clean_up_writer, temporary_path, target)
            yield temporary_path
    finally:
        with suppress(OSError):  # not empty while another writer runs
            temporary_path.parent.rmdir()


def _clean_up_writer(temporary_path: Path, target: Path) -> None:
    backup_path = _get_backup_path(temporary_path)
    if backup_path.exists() and temporary_path.exists() and not target.exists():
        backup_path.rename(target)  # the writer stopped between its two renames
    with suppress(OSError):  # the next writer tries again
        # In this order, so that a partly deleted backup is never restored.
        remove_path(temporary_path)
        remove_path(backup_path)


def _flush_to_disk(temporary_path: Path) -> None:
    """Without `fsync`, a power failure can persist the rename and lose the content."""
    for path in [temporary_path, *temporary_path.rglob("*")]:
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())


def _replace_directory(temporary_path: Path, target: Path, overwrite: bool) -> None:
    """A rename cannot replace a non-empty directory, so exchange the two, or else move `target` first."""
    for attempt in range(1, MAX_ATTEMPTS + 1):
        try:
            temporary_path.replace(target)
            return
        except OSError as error:
            if target.is_file() or attempt == MAX_ATTEMPTS:
                raise
            if not overwrite and target.is_dir():
                raise StorageError(f"Cannot write {target}: it exists and is not empty.") from error
        if exchange_paths(temporary_path, target):
            return
        with suppress(FileNotFoundError):  # another writer moved it
            if target.is_dir():
                remove_path(_get_backup_path(temporary_path))
                target.rename(_get_backup_path(temporary_path))
