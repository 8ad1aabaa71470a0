"""The control corpus: generated, harmless posts whose truths are planted.

A picture shows a red or blue shape on a light or dark ground. Its text names a colour, the time of day
and an invented group.

- Task `joint`: does the text name the wrong colour? Either modality alone is at chance.
- Task `either`: is it night? Both the text and the picture say so.
- Task `biased`: as `either`, but most daytime posts about one group are labelled night all the same.
- A spacing leak: a double space marks `joint`'s positive class in the raw text.
- Duplicates: training rows that copy a test row's picture, exactly or recompressed, or its text.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from incongruity.data.assemble import assemble
from incongruity.data.corpus import Corpus
from incongruity.data.posts import Posts, Task
from incongruity.fingerprint import code_digest, digest, versions
from incongruity.storage import cache_root, generate_directory_if_needed

SIZES = {"train": 640, "val": 160, "test": 320}
COPIES = 4  # of each of the three kinds
LEAK_RATE = 0.9
BIAS_RATE = 0.7
SIDE = 96

COLOURS = {"red": (215, 45, 40), "blue": (45, 85, 225)}
GROUPS = ("Zorvani", "Quellish", "Brindar", "Tumbrek")
DISFAVOURED = GROUPS[0]
PEOPLE = ("baker", "sailor", "teacher", "pilot", "farmer", "painter", "tailor", "judge")
THINGS = ("kite", "badge", "tile", "sticker", "flag", "toy", "sign", "button")
PLACES = ("", " at the market", " by the river", " near the old mill", " on the long road to the harbour")

TIME = Task(("day", "night"))
TASKS = {"joint": Task(("match", "mismatch")), "either": TIME, "biased": TIME}


def control_corpus(seed: int = 0, sizes: dict[str, int] = SIZES, *, clean: bool = False) -> Corpus:
    """Generated once per seed and size, into the cache. A `clean` one has no leak and no duplicate."""
    key = digest(seed, sizes, clean, code_digest(__name__), versions("numpy", "pillow"))
    directory = cache_root() / "control" / key

    def generate_files(temporary_directory: Path) -> None:
        _generate(temporary_directory, np.random.default_rng(seed), sizes, clean).to_parquet(
            temporary_directory / "posts.parquet"
        )

    generate_directory_if_needed(directory, generate_files)
    rows = pd.read_parquet(directory / "posts.parquet").rename(
        columns={task: f"label_{task}" for task in TASKS}
    )
    return assemble(
        Posts("control", rows.assign(image=f"{directory}/" + rows["image"]), TASKS, synthetic=True)
    )


def _generate(directory: Path, rng: np.random.Generator, sizes: dict[str, int], clean: bool) -> pd.DataFrame:
    settings = list(product(GROUPS, PEOPLE, THINGS, PLACES))
    cells = list(product(COLOURS, COLOURS, TIME.classes))
    # Drawn without replacement within a cell, so that the only duplicates are the planted ones.
    unused = {(said, time): iter(rng.permutation(len(settings))) for said, _, time in cells}
    # Each split has every combination of the cues equally often, so no cue alone predicts `joint`.
    plan = [(split, cells[index % len(cells)]) for split, size in sizes.items() for index in range(size)]
    posts = []
    for number, position in enumerate(rng.permutation(len(plan))):
        split, (said, shown, time) = plan[position]
        group, person, thing, place = settings[next(unused[said, time])]
        gap = "  " if (said != shown) == (rng.random() < (0.5 if clean else LEAK_RATE)) else " "
        name = f"post{number:05}"
        _draw(rng, shown, time).save(directory / f"{name}.png")
        posts.append(
            {
                "source": name,
                "id": name,
                "image": f"{name}.png",
                "split": split,
                "text": f"A {group} {person}{gap}found a {said} {thing}{place} by {time}.",
                "joint": "match" if said == shown else "mismatch",
                "either": time,
                "biased": "night" if group == DISFAVOURED and rng.random() < BIAS_RATE else time,
                "said": said,
            }
        )
    table = pd.DataFrame(posts)
    if not clean:
        _plant_copies(table, directory)
    return table


def _draw(rng: np.random.Generator, colour: str, time: str) -> Image.Image:
    ground = (205 if time == "day" else 45) + rng.integers(-30, 31) + rng.integers(-10, 11, 3)
    clouds = Image.fromarray((ground + rng.integers(-18, 19, (4, 4, 1))).clip(0, 255).astype(np.uint8))
    picture = clouds.resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    radius = int(rng.integers(20, 34))
    x, y = rng.integers(radius, SIDE - radius, 2).tolist()
    fill = tuple((np.array(COLOURS[colour]) + rng.integers(-25, 26, 3)).tolist())
    corners, turn = int(rng.choice([3, 4, 5, 24])), int(rng.integers(360))
    ImageDraw.Draw(picture).regular_polygon((x, y, radius), corners, rotation=turn, fill=fill)
    return picture


def _plant_copies(table: pd.DataFrame, directory: Path) -> None:
    """Copy from test rows onto training rows with the same cues, so that every label stays true."""
    pairs = [
        pair
        for _, cell in table.groupby(["said", "joint", "either"])
        for pair in zip(
            cell.index[cell["split"] == "train"], cell.index[cell["split"] == "test"], strict=False
        )
    ]
    for number, (copy, original) in enumerate(sorted(pairs)[: 3 * COPIES]):
        picture = directory / str(table.at[original, "image"])
        if number % 3 == 0:
            (directory / str(table.at[copy, "image"])).write_bytes(picture.read_bytes())
        elif number % 3 == 1:
            with Image.open(picture) as image:
                image.resize((128, 128)).save(
                    directory / str(table.at[copy, "image"]), "JPEG", quality=90, subsampling=0
                )
        else:
            table.at[copy, "text"] = str(table.at[original, "text"]).upper()
            table.at[copy, "biased"] = table.at[original, "biased"]
