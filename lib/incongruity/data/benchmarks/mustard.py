"""MUStARD (Castro et al., ACL 2019): utterances from television shows, each with a clip."""

from pathlib import Path
from typing import Any

import pandas as pd

from incongruity.data.benchmarks.release import attach_media
from incongruity.data.files import Row, as_text, parse_records, read_json
from incongruity.data.posts import Posts, Task

MARKER = "data/sarcasm_data.json"
CLIPS = ("utterances_final", "data/utterances_final", "data/videos/utterances_final")

TASKS = {"sarcasm": Task(("not sarcastic", "sarcastic"), {"false": "not sarcastic", "true": "sarcastic"})}


def read(directory: Path) -> Posts:
    rows = pd.DataFrame(
        parse_records(directory / MARKER, read_json(directory / MARKER, dict).items(), _parse)
    )
    return attach_media(Posts("mustard", rows, TASKS), "video", *(directory / name for name in CLIPS))


def _parse(item: tuple[str, dict[str, Any]]) -> Row:
    clip, record = item
    fields = {
        "text": "utterance",
        "label_sarcasm": "sarcasm",
        "column_speaker": "speaker",
        "column_show": "show",
    }
    return {"id": clip, "video": f"{clip}.mp4"} | {
        ours: as_text(record[name]) for ours, name in fields.items()
    }
