"""Errors that name the path that cannot be written."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from incongruity.errors import IncongruityError, StorageError

DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# safetensors, torch and shutil.copytree put the system's message in their own exceptions. SQLite and
# numpy's `tofile` have their own messages.
DISK_FULL_MESSAGE = re.compile(
    "|".join(
        [*map(os.strerror, DISK_FULL_ERRNOS), "database or disk is full", r"\d+ requested and \d+ written"]
    )
)


@contextmanager
def translate_disk_full_errors(target: Path) -> Iterator[None]:
    """Raise a `StorageError` that names `target` in place of any library's error for a full disk."""
    try:
        yield
    except IncongruityError:
        raise
    except Exception as error:
        code = error.errno if isinstance(error, OSError) else None
        match = DISK_FULL_MESSAGE.search(os.strerror(code) if code in DISK_FULL_ERRNOS else str(error))
        if match is None:
            raise
        cause = os.strerror(errno.ENOSPC) if match[0].endswith(("written", "full")) else match[0]
        raise StorageError(f"Cannot write {target}: {cause}. Free disk space and run again.") from error


def require_writable(target: Path) -> None:
    """Raise `StorageError` unless `atomic(target)` can create or replace `target`. Leave no file behind."""
    target = target.absolute()
    if os.path.ismount(target):
        raise StorageError(f"Cannot replace {target}: it is a mount point. Name a path inside it.")
    if target.exists() and not os.access(target, os.W_OK):
        raise StorageError(f"Cannot write {target}: it is read-only.")
    ancestor = next(parent for parent in target.parents if os.path.lexists(parent))
    if not ancestor.is_dir():
        raise StorageError(f"Cannot write {target}: {ancestor} is not a directory.")
    try:
        with TemporaryDirectory(prefix=".", dir=ancestor) as test_directory:
            # The longest file name that `atomic` uses. One byte needs a free block.
            test_file = Path(test_directory, f".{target.name}.partial")
            test_file.write_bytes(b"\0")
    except OSError as error:
        raise StorageError(f"Cannot write {target}: {error.strerror} in {ancestor}.") from error
