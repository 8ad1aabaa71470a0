"""The control clips: generated and harmless, with a signal planted in each of their three streams.

A clip shows moving shapes, plays a tone and has a caption. Each stream is warm or cool, by chance and
apart from the others: orange discs or blue bars, a high or a low tone, the word "warm" or "cool". The label
is what at least two of them say. So one stream is right 75 % of the time, two are no better, and only a
model that uses all three can pass that. Two invented platforms differ in their backdrop alone.
"""

from itertools import product
from pathlib import Path

import av
import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from incongruity.data.assemble import assemble
from incongruity.data.control import PEOPLE, PLACES, THINGS
from incongruity.data.corpus import Corpus
from incongruity.data.posts import Posts, Task
from incongruity.data.spectrogram import RATE
from incongruity.fingerprint import code_digest, digest, versions
from incongruity.storage import cache_root, generate_directory_if_needed

NAME = "synthetic_clips"
SIZES = {"train": 160, "val": 48, "test": 96}
SIDE, FPS = 64, 8
WORDS, COLOURS, HERTZ = ("cool", "warm"), ((45, 85, 225), (235, 110, 30)), (330, 1320)
BACKDROPS = {"Lumo": 190, "Nocta": 60}


def control_clips(sizes: dict[str, int] = SIZES) -> Corpus:
    """Generated once per size, into the cache."""
    directory = cache_root() / "control" / digest(sizes, code_digest(__name__), versions("numpy", "av"))

    def generate_files(temporary_directory: Path) -> None:
        _generate(temporary_directory, np.random.default_rng(0), sizes).to_parquet(
            temporary_directory / "posts.parquet"
        )

    generate_directory_if_needed(directory, generate_files)
    rows = pd.read_parquet(directory / "posts.parquet")
    rows["video"] = f"{directory}/" + rows["id"] + ".mp4"
    return assemble(Posts(NAME, rows, {"two_of_three": Task(WORDS)}, synthetic=True))


def _generate(directory: Path, rng: np.random.Generator, sizes: dict[str, int]) -> pd.DataFrame:
    cells = list(product(BACKDROPS, (0, 1), (0, 1), (0, 1)))
    settings = list(product(PEOPLE, THINGS, PLACES))
    unused = [iter(rng.permutation(len(settings))) for _ in WORDS]
    plan = [(split, cells[index % len(cells)]) for split, size in sizes.items() for index in range(size)]
    posts = []
    for number, position in enumerate(rng.permutation(len(plan))):
        split, (platform, seen, heard, said) = plan[position]
        person, thing, place = settings[next(unused[said])]
        name, count = f"clip{number:04}", int(rng.integers(5, 11))
        pitch = HERTZ[heard] * rng.uniform(0.85, 1.15)
        wave = np.sin(2 * np.pi * pitch * np.arange(count * RATE // FPS) / RATE) * rng.uniform(0.1, 0.5)
        frames = _draw(rng, count, seen, BACKDROPS[platform])
        _write(directory / f"{name}.mp4", frames, wave + rng.normal(0, 0.01, len(wave)))
        posts.append(
            {
                **{"source": name, "id": name, "split": split, "column_platform": platform},
                "text": f"A {person} found a {WORDS[said]} {thing}{place}.",
                "label_two_of_three": WORDS[seen + heard + said >= 2],
            }
        )
    return pd.DataFrame(posts)


def _draw(rng: np.random.Generator, count: int, warm: int, backdrop: int) -> list[Image.Image]:
    ground = tuple((backdrop + rng.integers(-30, 31) + rng.integers(-10, 11, 3)).tolist())
    fill = tuple((np.array(COLOURS[warm]) + rng.integers(-20, 21, 3)).tolist())
    frames = [Image.new("RGB", (SIDE, SIDE), ground) for _ in range(count)]
    for start, end in rng.integers(8, SIDE - 8, (4, 2, 2)):
        for frame, (x, y) in zip(frames, np.linspace(start, end, count).tolist(), strict=True):
            if warm:
                ImageDraw.Draw(frame).circle((x, y), 9, fill)
            else:
                ImageDraw.Draw(frame).rectangle((0, y - 2, SIDE, y + 2), fill)
    return frames


def _write(path: Path, frames: list[Image.Image], wave: np.ndarray) -> None:
    with av.open(str(path), "w") as container:
        picture = container.add_stream("mpeg4", rate=FPS, width=SIDE, height=SIDE)
        sound = container.add_stream("aac", rate=RATE, layout="mono")
        for frame in frames:
            container.mux(picture.encode(av.VideoFrame.from_image(frame)))
        samples = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "fltp", "mono")
        samples.sample_rate = RATE
        container.mux([*picture.encode(), *sound.encode(samples), *sound.encode()])
