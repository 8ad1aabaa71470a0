"""Errors whose message is meant for the user, and is shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class IncongruityError(Exception):
    """Something that the user can put right."""


class DataError(IncongruityError):
    """A dataset cannot be found, read or split."""


class EncoderError(IncongruityError):
    """A pretrained encoder cannot be loaded or used."""


class ModelError(IncongruityError):
    """A saved model is damaged, or its parts do not belong together."""


class SettingError(IncongruityError):
    """An option, parameter or setting has an unknown name or a bad value."""


class StorageError(IncongruityError, OSError):
    """A path cannot be written."""


class TrainingError(IncongruityError):
    """A run cannot go on."""


class NotebookError(IncongruityError):
    """A notebook failed, or its two forms disagree."""


def require_known(kind: str, name: str, known: Iterable[str]) -> None:
    """Refuse a misspelt name, and suggest the nearest right one."""
    choices = list(known)
    if name not in choices:
        hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name, choices, n=1))
        raise SettingError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")
