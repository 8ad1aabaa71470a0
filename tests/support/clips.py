"""Clips whose every frame tells its own time, and a table of them."""

from fractions import Fraction

import av
import numpy as np
import pandas as pd

CODECS = {
    ".mp4": ("libx264", "aac"),
    ".mov": ("libx264", "pcm_s16le"),
    ".ts": ("libx264", "aac"),
    ".webm": ("libvpx", "libopus"),
}
RATE = 48_000


def frame(share, seed=0):
    """Its grey level is its share of the clip. A red corner marks the top left, and a bar the seed."""
    pixels = np.full((48, 64, 3), round(255 * share), np.uint8)
    pixels[:12, :16] = (255, 0, 0)
    pixels[40:] = np.random.default_rng(seed).integers(0, 256, (4, 3)).repeat(16, axis=0)
    return pixels


def write(path, seconds=2.0, fps=10, hertz=440, seed=0, rotation=0, options=None, sound_from=0.0):
    """`hertz=0` is a silent track, and None no track. With `rotation`, it is stored as a phone would."""
    path.parent.mkdir(parents=True, exist_ok=True)
    codecs, count = CODECS[path.suffix.lower()], max(round(seconds * fps), 1)
    with av.open(str(path), "w", options=options) as container:
        height, width, _ = np.rot90(frame(0), -rotation // 90).shape
        picture = container.add_stream(
            codecs[0], rate=Fraction(fps).limit_denominator(), width=width, height=height
        )
        picture.codec_context.gop_size = 25
        if rotation:
            picture.set_display_rotation(rotation)
        sound = None if hertz is None else container.add_stream(codecs[1], rate=RATE, layout="stereo")
        for number in range(count):
            pixels = np.ascontiguousarray(np.rot90(frame(number / count, seed), -rotation // 90))
            container.mux(picture.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
            if sound:
                first = round(number * RATE / fps)
                times = np.arange(first, round((number + 1) * RATE / fps)) / RATE
                wave = 0.3 * np.sin(2 * np.pi * hertz * times) * (times >= sound_from)
                samples = av.AudioFrame.from_ndarray(np.float32([wave, wave]), "fltp", "stereo")
                samples.sample_rate, samples.pts = RATE, first
                container.mux(sound.encode(samples))
        container.mux([*picture.encode(), *(sound.encode() if sound else ())])
    return path


def table(folder, rows=72):
    """A rude clip has the higher tone. Two platforms take turns, and four clips make an episode."""
    posts = pd.DataFrame({"id": [f"c{number}" for number in range(rows)]})
    posts["video"], posts["episode"] = "clips/" + posts["id"] + ".mp4", posts.index // 4
    posts["text"] = [
        f"post number {number} by the {('river', 'market')[number % 3 > 0]}" for number in range(rows)
    ]
    posts["label"] = np.array(["fine", "rude"])[posts.index % 2]
    posts["platform"] = np.array(["A", "B"])[posts.index // 2 % 2]
    for number, name in enumerate(posts["video"]):
        write(folder / name, 0.2 + number % 3 / 10, hertz=(300, 2000)[number % 2], seed=number)
    posts.to_csv(folder / "clips.csv", index=False)
    return folder / "clips.csv"
