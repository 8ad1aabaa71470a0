"""HASOC-Meme (FIRE 2025): memes in Bangla, Bodo, Gujarati and Hindi, with five labels."""

from pathlib import Path

import pandas as pd

from incongruity.data.benchmarks.release import drop_media_if_unusable, read_columns
from incongruity.data.posts import Posts, Task
from incongruity.data.tables.media_paths import MediaFolder

MARKER = "*_t*_2025/*_t*_data*.csv"

TARGETS = (
    *("none", "gender", "religion", "individual"),
    *("political", "national origin", "social sub-groups", "others"),
)


def _binary(word: str) -> Task:
    """The releases spell the negative class in several ways."""
    spellings = (f"{no}{gap}{word}" for no in ("non", "not") for gap in (" ", "-", "_", ""))
    return Task((f"not {word}", word), dict.fromkeys(spellings, f"not {word}"))


TASKS = {
    "abuse": _binary("abusive"),
    "sarcasm": _binary("sarcastic"),
    "vulgar": _binary("vulgar"),
    "sentiment": Task(("negative", "neutral", "positive")),
    "target": Task(TARGETS),
}
LABELS = {f"label_{task}": task for task in TASKS}
# A model that is trained on the release remembers these, and so reads one of its files with no options.
TABLE_COLUMNS = {"id": "ids", "text": "ocr", "image": "ids"}


def read(directory: Path) -> Posts:
    parts, has_images = [], False
    for split in ("train", "test"):
        for path in sorted(directory.glob(f"*_{split}_2025/*_{split}_data*.csv")):
            language = path.name.partition("_")[0]
            optional = LABELS if split == "test" else ["label_target"]
            rows = read_columns(path, {"id": "ids", "text": "ocr", **LABELS}, optional)
            images = MediaFolder(path.parent / f"{language}_{split}_images")
            has_images |= images.folder.is_dir()
            parts.append(
                rows.assign(split=split, column_language=language, image=rows["id"].map(images.find))
            )
    rows = pd.concat(parts, ignore_index=True)
    posts = Posts("hasoc_meme_2025", rows if has_images else rows.drop(columns="image"), TASKS, printed=True)
    return drop_media_if_unusable(posts, "image")
