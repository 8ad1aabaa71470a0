"""Clips' spectrograms, in the form of an encoder's states."""

from collections.abc import Iterable

import numpy as np

from incongruity.encoders.cache import StoredStates


def spectrograms(mels: Iterable[np.ndarray]) -> StoredStates:
    """Each is its mean spectrum, where a class token would be, and then its steps."""
    return StoredStates([np.vstack([mel.mean(0, np.float32), mel], dtype=np.float16) for mel in mels])
