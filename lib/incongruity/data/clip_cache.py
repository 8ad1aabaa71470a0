"""Each clip is decoded once. The check of a dataset and every model read what that left in the cache."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from tqdm import tqdm

from incongruity.data.clips import Clip, ClipFault, read_clip
from incongruity.data.media import DECODERS, THUMBNAIL, file_fault
from incongruity.fingerprint import code_digest, digest, file_digest, versions
from incongruity.storage import memoised

ENVELOPE = 32


class ClipCheck(NamedTuple):
    """`fault` is "" if the clip is fine. Four frames in a square, and its loudness over time, tell copies."""

    fault: str
    digest: str = ""
    seconds: float = 0.0
    thumbnail: np.ndarray = np.zeros((THUMBNAIL, THUMBNAIL, 3), np.uint8)
    envelope: np.ndarray = np.zeros(ENVELOPE)


def try_clip(path: str) -> Clip | str:
    """The clip, or why there is none."""
    try:
        return file_fault(path, "video") or read_clip(path)
    except ClipFault as fault:
        return str(fault)


@cache
def decoder_key() -> str:
    return digest(code_digest(__name__), versions("av", "pillow"))


def cached_clip(path: str, content: str | None = None) -> Clip:
    """Of a clip that passed the check. `content` is its file's digest, if that is known."""
    stored = _stored(path, content or file_digest(Path(path)))
    return Clip(stored["strip"], stored["mel"], float(stored["seconds"]))


def check_clips(paths: Sequence[str]) -> list[ClipCheck]:
    with ThreadPoolExecutor(DECODERS) as pool:
        checks = pool.map(_check, paths)
        return list(tqdm(checks, "decoding clips", len(paths), leave=False, mininterval=1, delay=2))


def _check(path: str) -> ClipCheck:
    if fault := file_fault(path, "video"):
        return ClipCheck(fault)
    content = file_digest(Path(path))
    stored = _stored(path, content)
    if "fault" in stored:
        return ClipCheck(str(stored["fault"]))
    return ClipCheck("", content, float(stored["seconds"]), stored["thumbnail"], stored["envelope"])


def _stored(path: str, content: str) -> dict[str, np.ndarray]:
    def decode() -> dict[str, np.ndarray]:
        clip = try_clip(path)
        if isinstance(clip, str):
            return {"fault": np.array(clip)}
        four = list(clip.frames(4, 4 * THUMBNAIL))
        square = np.vstack([np.hstack(four[:2]), np.hstack(four[2:])])
        power = np.exp(clip.mel.astype(float)).sum(1)
        spans = np.array_split(power.repeat(ENVELOPE), ENVELOPE)
        return {name: np.asarray(value) for name, value in clip._asdict().items()} | {
            "thumbnail": np.asarray(Image.fromarray(square).reduce(8)),
            "envelope": np.sqrt([span.mean() for span in spans]),
        }

    return memoised("clips", digest(content, decoder_key()), decode)
