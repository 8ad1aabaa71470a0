"""HarMeme (Pramanick et al., Findings of ACL 2021): English memes with official splits."""

import json
from pathlib import Path

import pandas as pd

from incongruity.data.benchmarks.release import attach_media
from incongruity.data.corpus import SPLITS
from incongruity.data.files import Row, as_text, parse_lines
from incongruity.data.posts import Posts, Task

ROOT = "memes/defaults"
MARKER = f"{ROOT}/annotations/train.jsonl"

TASKS = {
    "harmful": Task(("not harmful", "harmful"), {"somewhat harmful": "harmful", "very harmful": "harmful"}),
    "target": Task(("individual", "organization", "community", "society")),
}


def read(directory: Path) -> Posts:
    rows = [
        row | {"split": split}
        for split in SPLITS
        for row in parse_lines(directory / ROOT / "annotations" / f"{split}.jsonl", _parse)
    ]
    posts = Posts("harmeme", pd.DataFrame(rows), TASKS, printed=True)
    return attach_media(posts, "image", directory / ROOT / "images")


def _parse(line: str) -> Row:
    record = json.loads(line)
    harmful, target = [*record["labels"], "", ""][:2]  # only a harmful meme has a target
    fields = {name: record[name] for name in ("id", "image", "text")}
    fields |= {"label_harmful": harmful, "label_target": target}
    return {name: as_text(value) for name, value in fields.items()}
