"""MMSD2.0 (Qin et al., Findings of ACL 2023): MMSD without its hashtags and emoji, relabelled."""

from pathlib import Path
from typing import Any

import pandas as pd

from incongruity.data.benchmarks.mmsd import TASKS
from incongruity.data.benchmarks.release import attach_media
from incongruity.data.files import Row, as_id, as_text, parse_records, read_json
from incongruity.data.posts import Posts

TEXTS = "data/text_json_final"
IMAGES = "data/dataset_image"
MARKER = f"{TEXTS}/train.json"
FILES = {"train": "train.json", "val": "valid.json", "test": "test.json"}


def read(directory: Path) -> Posts:
    rows = []
    for split, file in FILES.items():
        path = directory / TEXTS / file
        rows += [row | {"split": split} for row in parse_records(path, read_json(path, list), _parse)]
    return attach_media(Posts("mmsd2", pd.DataFrame(rows), TASKS), "image", directory / IMAGES)


def _parse(record: dict[str, Any]) -> Row:
    tweet, text, label = (as_text(record[name]) for name in ("image_id", "text", "label"))
    return {"id": as_id(tweet), "image": f"{tweet}.jpg", "text": text, "label_sarcasm": label}
