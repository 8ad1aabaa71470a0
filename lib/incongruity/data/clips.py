"""Decoding a clip with PyAV into a fixed number of frames and a spectrogram of bounded length.

Only one frame and one stretch of sound are held at a time, so a long clip takes no more memory.
"""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import groupby
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from PIL import Image

from incongruity.data.images import MAX_PIXELS
from incongruity.data.spectrogram import RATE, spectrogram

MAX_MINUTES = 20
FRAMES, SIDE = 16, 224
STRETCH = 30 * RATE  # samples, as Whisper reads them
PAUSE, GAP = 0.1, 0.5  # seconds: with no sound, and with neither sound nor picture
# A playlist under a clip's name would make FFmpeg open other files, or the network.
CONTAINERS = "mov,matroska,avi,flv,ogg,asf,mpeg,mpegts,gif"


class ClipFault(Exception):
    """Its message is the ledger's reason."""


class Clip(NamedTuple):
    """`strip` is a JPEG's bytes, with the frames one below another. `mel` is `[steps, MELS]`."""

    strip: np.ndarray
    mel: np.ndarray
    seconds: float

    def frames(self, count: int = FRAMES, size: int = SIDE) -> np.ndarray:
        """uint8 RGB `[count, size, size, 3]`, evenly spaced in time."""
        stored = np.asarray(Image.open(BytesIO(self.strip.tobytes()))).reshape(FRAMES, SIDE, SIDE, 3)
        chosen = stored[((np.arange(count) + 0.5) * FRAMES / count).astype(int)]
        return np.stack([np.asarray(Image.fromarray(frame).resize((size, size))) for frame in chosen])


def read_clip(path: str | Path) -> Clip:
    """The frames on show at the middles of equal spans of time, upright and uncropped, and the sound."""
    try:
        keys, start, end, seconds = _scan(path)
        times = start + (np.arange(FRAMES) + 0.5) / FRAMES * (end - start)
        pixels = np.concatenate([_upright(frame) for frame in _frames_at(path, times, keys)])
        mel = spectrogram(sound(path), seconds)
    except (av.FFmpegError, OSError, ValueError) as error:
        raise ClipFault("video unreadable") from error
    strip = BytesIO()
    Image.fromarray(pixels).save(strip, "JPEG", quality=95)
    return Clip(np.frombuffer(strip.getvalue(), np.uint8), mel, seconds)


def sound(path: str | Path) -> Iterator[np.ndarray]:
    """Mono samples at `RATE`, a `STRETCH` at a time. A clip with no sound track gives none."""
    stretch, filled = np.empty(STRETCH, np.float32), 0
    for piece in _pieces(path):
        while len(piece):
            taken, piece = piece[: STRETCH - filled], piece[STRETCH - filled :]
            stretch[filled : filled + len(taken)] = taken
            if (filled := filled + len(taken)) == STRETCH:
                yield stretch.copy()
                filled = 0
    if filled:
        yield stretch[:filled]


def _pieces(path: str | Path) -> Iterator[np.ndarray]:
    """With silence wherever the track starts late or pauses. Clips that were joined can change their rate."""
    with _open(path) as container:
        # An iPhone can add a spatial track that FFmpeg has no decoder for.
        tracks = [track for track in container.streams.audio if track.codec_context]
        frames, now = container.decode(tracks[0]) if tracks else (), _start(container)
        for _, run in groupby(frames, lambda frame: (frame.format.name, frame.layout.name, frame.rate)):
            resampler = av.AudioResampler("flt", "mono", RATE)
            for frame in run:
                if frame.time is not None and frame.time - now > PAUSE:
                    _check_length(frame.time - now)
                    yield np.broadcast_to(np.float32(0), round((frame.time - now) * RATE))
                    now = frame.time
                now += frame.samples / frame.rate
                yield from (each.to_ndarray()[0] for each in resampler.resample(frame))
            yield from (each.to_ndarray()[0] for each in resampler.resample(None))


def _start(container: Any) -> float:
    return float(container.start_time or 0) / av.time_base


@contextmanager
def _open(path: str | Path) -> Iterator[Any]:
    options = {"format_whitelist": CONTAINERS}
    with Path(path).open("rb") as file, av.open(file, "r", container_options=options) as container:
        yield container


def _picture(container: Any) -> Any:
    for track in container.streams.video:
        if track.codec_context and not track.disposition & av.stream.Disposition.attached_pic:
            if track.codec_context.width * track.codec_context.height > MAX_PIXELS:
                raise ClipFault("video too large")
            return track
    raise ClipFault("video has no picture")


def _scan(path: str | Path) -> tuple[list[float], float, float, float]:
    """The key frames' times, when the picture starts and ends, and the clip's length. Nothing is decoded.

    The header is not enough: WebM counts no frames, and a browser's recording states no length.
    """
    with _open(path) as container:
        track, stated = _picture(container), (container.duration or 0) / av.time_base
        _check_length(stated - max(_start(container), 0))
        seekable = not container.format.name.startswith("mpeg")  # there, a seek can land late
        heard_until, unheard = inf, 0
        keys, start, end, first, last = [], inf, -inf, inf, -inf
        for packet in container.demux():
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is None or packet.is_discard:
                continue
            begins, ends = (float(at * packet.time_base) for at in (stamp, stamp + (packet.duration or 0)))
            first, last = min(first, begins), max(last, ends)
            _check_length(last - first)
            if packet.stream.index == track.index:
                start, end = min(start, begins), max(end, ends)
                keys += [begins] * (packet.is_keyframe and seekable)
                unheard += 1
            elif packet.stream.type == "audio":
                # WebM's reader skips what it cannot parse. In a mere pause of the sound, frames go on.
                if begins - heard_until > GAP and unheard < 2 and len(container.streams.audio) == 1:
                    raise ClipFault("video has a gap")
                heard_until, unheard = ends, 0
    if start == inf or stated - (last - min(first, 0)) > 0.5 + 0.02 * stated:
        raise ClipFault("video cut short")
    return sorted(keys), start, end, last - first


def _check_length(seconds: float) -> None:
    if seconds > 60 * MAX_MINUTES + 1:
        raise ClipFault(f"video longer than {MAX_MINUTES} minutes")


def _frames_at(path: str | Path, times: np.ndarray, keys: list[float]) -> Iterator[Any]:
    """Skips to a key frame wherever one lies between here and the next time wanted."""
    with _open(path) as container:
        track = _picture(container)
        frames = container.decode(track)
        shown = ahead = next(frames, None)
        for time in times:
            passed = bisect_right(keys, time)
            if ahead is not None and passed and keys[passed - 1] > _time(ahead):
                container.seek(round(keys[passed - 1] / track.time_base), stream=track)
                frames = container.decode(track)
                shown = ahead = next(frames, None)
            while ahead is not None and _time(ahead) <= time:
                shown, ahead = ahead, next(frames, None)
            if shown is None:
                raise ValueError("no frame decodes")
            yield shown


def _time(frame: Any) -> float:
    if frame.time is None:
        raise ValueError("a frame has no time")
    return float(frame.time)


def _upright(frame: Any) -> np.ndarray:
    """A phone stores its frames as the sensor lies, with a flag that PyAV reports and does not apply."""
    pixels = frame.to_ndarray(format="rgb24", width=SIDE, height=SIDE, interpolation="AREA")
    return np.rot90(pixels, round(frame.rotation / 90))
