"""The audit's cost and its false alarms, on generated data in which no shortcut is planted.

    python benchmarks/auditing.py text [--size 150000]      time and peak memory of the command on a CSV
    python benchmarks/auditing.py long [--size 150000]      the same with texts of 50 to 200 words
    python benchmarks/auditing.py copies [--size 150000]    the same with a third near-copies of one post
    python benchmarks/auditing.py images [--size 2000]      the same with images, at 1, 2 and 4 times the size
    python benchmarks/auditing.py alarms [--size 200]       how many tables of each design get any finding
    python benchmarks/auditing.py controls [--size 40]      the same for clean control corpora, with images

Half of the images are memes on one template, the worst case for a search for copies.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import ImageDraw

from incongruity import audit
from incongruity.data.control import control_corpus

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.generated import DESIGNS, clean_table, edit_words, generate_posts
from support.releases import picture


def time_command(table: pd.DataFrame, folder: Path) -> None:
    table.to_csv(folder / "posts.csv", index=False)
    start = time.perf_counter()
    command = [sys.executable, "-m", "incongruity", "audit", str(folder / "posts.csv")]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The audit failed.")
    print(
        f"{len(table):,} rows: {time.perf_counter() - start:.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:.1f} CPU s, {usage.ru_maxrss / 1024:.0f} MB"
    )


def text(size: int, folder: Path) -> None:
    time_command(clean_table(0, size), folder)


def time_long_texts(row_count: int, directory: Path) -> None:
    time_command(clean_table(0, row_count).assign(text=generate_posts(row_count, 50, 200)), directory)


def time_near_copies(row_count: int, directory: Path) -> None:
    posts, rng = generate_posts(row_count), np.random.default_rng(0)
    posts[: row_count // 3] = [edit_words(posts[0], 2, rng) for _ in range(row_count // 3)]
    time_command(clean_table(0, row_count).assign(text=posts), directory)


def images(size: int, folder: Path) -> None:
    table = clean_table(0, 4 * size).assign(image=lambda rows: rows["id"] + ".jpg")
    for number, post in enumerate(table.itertuples()):
        image = picture(number * (number % 2), 400)
        ImageDraw.Draw(image).text((10, 10), post.text[5:], "black", font_size=24)
        image.save(folder / post.image)
    for times in (1, 2, 4):
        time_command(table.head(times * size), folder)


def alarmed(table: pd.DataFrame) -> bool:
    """That 25 authors are too few for five folds is true, and no alarm."""
    return any(finding.kind != "untrainable" for finding in audit(table).findings)


def alarms(size: int, folder: Path) -> None:
    for number, (name, design) in enumerate(DESIGNS.items(), start=1):
        seeds = range(10_000 * number, 10_000 * number + size)
        print(f"{name}: {sum(alarmed(clean_table(seed, **design)) for seed in seeds)} of {size}")


def controls(size: int, folder: Path) -> None:
    found = [audit(control_corpus(seed, clean=True)).findings for seed in range(1, size + 1)]
    print(f"{sum(map(bool, found))} of {size}: {[each.kind for findings in found for each in findings]}")


def main() -> None:
    jobs = {
        "text": (text, 150_000),
        "long": (time_long_texts, 150_000),
        "copies": (time_near_copies, 150_000),
        "images": (images, 2000),
        "alarms": (alarms, 200),
        "controls": (controls, 40),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--size", type=int)
    arguments = parser.parse_args()
    job, size = jobs[arguments.job]
    with TemporaryDirectory() as folder:
        os.environ["INCONGRUITY_CACHE"] = str(Path(folder) / "cache")
        job(arguments.size or size, Path(folder))


if __name__ == "__main__":
    main()
