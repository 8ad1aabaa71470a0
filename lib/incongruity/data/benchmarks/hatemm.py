"""HateMM (Das et al., ICWSM 2023): labelled videos, with no text."""

from pathlib import Path

from incongruity.data.benchmarks.release import attach_media, read_columns
from incongruity.data.posts import Posts, Task

MARKER = "HateMM_annotation.csv"
CLIPS = ("hate_videos", "non_hate_videos", "videos")

TASKS = {"hate": Task(("not hate", "hate"), {"non hate": "not hate"})}
COLUMNS = {
    "id": "video_file_name",
    "video": "video_file_name",
    "label_hate": "label",
    "column_hate_snippet": "hate_snippet",
    "column_target": "target",
}


def read(directory: Path) -> Posts:
    rows = read_columns(directory / MARKER, COLUMNS).assign(text="")
    directories = [directory / name for name in CLIPS] + [directory] * any(directory.glob("*.mp4"))
    return attach_media(Posts("hatemm", rows, TASKS), "video", *directories)
