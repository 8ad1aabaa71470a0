"""MMSD (Cai et al., ACL 2019): tweets with an image, one Python literal a line."""

from ast import literal_eval
from pathlib import Path

import pandas as pd

from incongruity.data.benchmarks.release import attach_media
from incongruity.data.files import Row, as_id, as_text, parse_lines
from incongruity.data.posts import Posts, Task

MARKER = "text/train.txt"
FILES = {"train": "train.txt", "val": "valid2.txt", "test": "test2.txt"}

TASKS = {"sarcasm": Task(("not sarcastic", "sarcastic"), {"0": "not sarcastic", "1": "sarcastic"})}
# The release's own filter: the standard training set leaves out tweets that hold one of these.
GIVEAWAYS = {
    *("exgag", "sarcasm", "sarcastic", "reposting", "<url>", "joke"),
    *("humour", "humor", "jokes", "irony", "ironic"),
}


def read(directory: Path) -> Posts:
    rows = []
    for split, file in FILES.items():
        for row in parse_lines(directory / "text" / file, _parse):
            filtered = split == "train" and not GIVEAWAYS.isdisjoint(row["text"].split())
            rows.append(row | {"split": split, "reason": "filtered keyword" if filtered else ""})
    return attach_media(Posts("mmsd", pd.DataFrame(rows), TASKS), "image", directory / "dataset_image")


def _parse(line: str) -> Row:
    # Validation and test rows have the hashtag's label, then the annotators'.
    tweet, text, *labels = map(as_text, literal_eval(line))
    return {"id": as_id(tweet), "image": f"{tweet}.jpg", "text": text, "label_sarcasm": labels[-1]}
