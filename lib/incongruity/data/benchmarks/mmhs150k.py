"""MMHS150K (Gomez et al., WACV 2020): tweets with an image, and about three annotators' votes on each."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from incongruity.data.benchmarks.release import attach_media
from incongruity.data.corpus import SPLITS
from incongruity.data.files import Row, as_id, as_text, parse_lines, parse_records, read_json
from incongruity.data.posts import Posts, Task

MARKER = "MMHS150K_GT.json"
KEYWORDS = "hatespeech_keywords.txt"

KINDS = ("not hate", "racist", "sexist", "homophobe", "religion", "other hate")  # in the order of their codes
TASKS = {"hate": Task(("not hate", "hate")), "hate_type": Task(KINDS)}
ABSENT = "absent from this copy"


def read(directory: Path) -> Posts:
    path = directory / MARKER
    posts = {row["id"]: row for row in parse_records(path, read_json(path, dict).items(), _parse)}
    listed = [
        {"split": split, "unreadable": ABSENT, "votes": [], **entry, **posts.get(entry["id"], {})}
        for split in SPLITS
        for entry in parse_lines(directory / "splits" / f"{split}_ids.txt", lambda line: {"id": as_id(line)})
    ]
    ids = {row["id"] for row in listed}
    rows = pd.DataFrame([*listed, *(row for key, row in posts.items() if key not in ids)])
    words = ["split", "text", "reason", *(f"label_{task}" for task in TASKS)]
    rows[words] = rows.reindex(columns=words).astype(object).fillna("")
    read_off = {path.stem: path for path in (directory / "img_txt").glob("*.json")}
    if read_off:
        rows["column_ocr"] = [_ocr(read_off[key]) if key in read_off else "" for key in rows["id"]]
    rows["image"] = rows["id"] + ".jpg"
    searched = (
        parse_lines(directory / KEYWORDS, lambda line: {"term": line})
        if (directory / KEYWORDS).exists()
        else []
    )
    keywords = tuple(row["term"].strip() for row in searched)
    return attach_media(Posts("mmhs150k", rows, TASKS, keywords=keywords), "image", directory / "img_resized")


def _parse(item: tuple[str, dict[str, Any]]) -> Row:
    """The most voted code wins, and of tied ones the smallest that is hate. No two alike: no kind."""
    tweet, record = item
    votes = Counter(record["labels"])
    if not set(votes) <= set(range(len(KINDS))):
        raise ValueError(f"its votes {record['labels']} are not all codes from 0 to {len(KINDS) - 1}")
    row: Row = {"id": as_id(tweet), "text": as_text(record["tweet_text"]), "unreadable": ""}
    row["votes"] = [TASKS["hate"].classes[code != 0] for code in votes.elements()]
    if votes.total() < 2:
        return row | {"reason": "fewer than two votes"}
    most = max(votes.values())
    winner = min((code for code in votes if votes[code] == most), key=lambda code: code or len(KINDS))
    return row | {
        "label_hate": TASKS["hate"].classes[winner != 0],
        "label_hate_type": KINDS[winner] if most > 1 else "",
        "agreement": most / votes.total(),
    }


def _ocr(path: Path) -> str:
    try:
        return as_text(json.loads(path.read_bytes())["img_text"])
    except ValueError, KeyError, TypeError:  # as the HateFusion paper does: no text was read off the image
        return ""
