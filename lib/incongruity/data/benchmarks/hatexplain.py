"""HateXplain (Mathew et al., AAAI 2021): posts from Twitter and Gab, with three annotators' votes."""

from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from incongruity.data.files import Row, as_text, parse_records, read_json
from incongruity.data.posts import Posts, Task

MARKER = "dataset.json"
SIGNATURE = b'"annotators"'  # since a user's own table may have that name too
DIVISIONS = "post_id_divisions.json"

TASKS = {
    "toxic": Task(("normal", "toxic"), {"offensive": "toxic", "hatespeech": "toxic"}),
    "category": Task(("normal", "offensive", "hatespeech")),
}


def read(directory: Path) -> Posts:
    path = directory / MARKER
    rows = pd.DataFrame(parse_records(path, read_json(path, dict).items(), _parse))
    if (directory / DIVISIONS).is_file() and not rows.empty:
        splits = {
            post: split for split, ids in read_json(directory / DIVISIONS, dict).items() for post in ids
        }
        rows["split"] = rows["id"].map(splits).replace("valid", "val").fillna("")
    return Posts("hatexplain", rows, TASKS)


def _parse(item: tuple[str, dict[str, Any]]) -> Row:
    post, record = item
    votes = [as_text(annotator["label"]).casefold() for annotator in record["annotators"]]
    category, count = Counter(votes).most_common(1)[0]
    named = Counter(target for annotator in record["annotators"] for target in set(annotator["target"]))
    return {
        "id": post,
        "text": as_text(" ".join(record["post_tokens"])),
        "label_toxic": "normal" if 2 * votes.count("normal") > len(votes) else "toxic",
        "label_category": category if 2 * count > len(votes) else "",
        "votes": votes,
        "column_communities": ", ".join(sorted(name for name, times in named.items() if times > 1)),
    }
