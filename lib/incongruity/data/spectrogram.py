"""A log-mel spectrogram of sound that arrives in stretches."""

from collections.abc import Iterable
from functools import cache
from math import ceil

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

RATE, MELS = 16_000, 64
WINDOW, HOP = 400, 160  # 25 ms, every 10 ms
MIN_POOL, MAX_STEPS = 4, 256
FLOOR = 1e-6  # of a band's power, so that silence has a logarithm


def spectrogram(stretches: Iterable[np.ndarray], seconds: float) -> np.ndarray:
    """float16 `[steps, MELS]`. A step is the mean of 4 windows, or of more once a clip passes 10 seconds.

    Time that has no sound is silence.
    """
    windows = max(ceil(seconds * RATE / HOP), 1)
    pool = max(MIN_POOL, ceil(windows / MAX_STEPS))
    total, count, done = np.zeros((ceil(windows / pool), MELS)), np.zeros((ceil(windows / pool), 1)), 0
    for samples in stretches:
        bands = log_mel(samples)[: windows - done]
        steps = (done + np.arange(len(bands))) // pool
        np.add.at(total, steps, bands)
        np.add.at(count, steps, 1)
        if (done := done + len(bands)) == windows:
            break
    return np.where(count > 0, total / count.clip(min=1), np.log(FLOOR)).astype(np.float16)


def log_mel(samples: np.ndarray) -> np.ndarray:
    """`[windows, MELS]`, with a Hann window that starts at each hop."""
    padded = np.pad(np.nan_to_num(samples).clip(-4, 4), (0, WINDOW - 1))
    windows = sliding_window_view(padded, WINDOW)[::HOP] * np.hanning(WINDOW + 1)[:-1]
    return np.log(np.abs(np.fft.rfft(windows)) ** 2 @ _filters() + FLOOR)


@cache
def _filters() -> np.ndarray:
    """Triangles, evenly spaced on the HTK mel scale."""
    corners = 700 * np.expm1(np.linspace(0, np.log1p(RATE / 2 / 700), MELS + 2))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    return np.column_stack([np.interp(hertz, corners[at : at + 3], [0, 1, 0]) for at in range(MELS)])
