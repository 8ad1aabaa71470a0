"""Checks of the directory that `train` saves a model in."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import Timeout

from incongruity.errors import SettingError
from incongruity.serving.held_out import HELD_OUT
from incongruity.serving.saved import CARD, WEIGHTS
from incongruity.storage import locked, recover_interrupted_write, require_writable

MODEL_ENTRIES = {CARD, WEIGHTS, HELD_OUT, "encoders"}


@contextmanager
def reserve_output_directory(directory: Path, overwrite: bool) -> Iterator[None]:
    """Check `directory`, and lock it so that no other `train` replaces the model that this one reports."""
    check_output_directory(directory, overwrite)
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(directory, blocking=False))
        except Timeout as error:
            raise SettingError(
                f"Another train is writing to {directory}. Wait, or choose another --out."
            ) from error
        yield


def check_output_directory(directory: Path, overwrite: bool) -> None:
    """Raise an error unless `directory` is writable, and is empty or holds a model that may be replaced."""
    if directory.is_file() or directory == Path.cwd():
        raise SettingError(f"--out names a new directory for the model, and {directory} cannot be one.")
    recover_interrupted_write(directory)
    names = {path.name for path in directory.glob("*")} - {".DS_Store"}
    if names and (CARD not in names or names - MODEL_ENTRIES):
        raise SettingError(f"{directory} holds other files than a saved model. Choose another --out.")
    if names and not overwrite:
        raise SettingError(f"{directory} holds a model already. Choose another --out, or add --overwrite.")
    require_writable(directory)
