"""Locks between processes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from incongruity.storage.write_errors import translate_disk_full_errors


def get_lock_path(target: Path) -> Path:
    """Return the path of the file that exists while `target` is locked."""
    return target.with_name(f".{target.name}.lock")


@contextmanager
def locked(target: Path, *, blocking: bool = True) -> Iterator[None]:
    """Hold a lock on `target`, which the operating system releases if this process dies.

    With `blocking=False`, raise `filelock.Timeout` if the lock is held already.
    """
    lock_path = get_lock_path(target)
    with ExitStack() as stack:
        with translate_disk_full_errors(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(lock_path, blocking=blocking))
        try:
            yield
        finally:
            # Unlinked before the release: filelock retries when the file that it locked has no link.
            with suppress(OSError):
                lock_path.unlink()
