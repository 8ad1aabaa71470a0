"""HateCheck (Röttger et al., ACL 2021): functional test cases, for evaluation only."""

from pathlib import Path

from incongruity.data.benchmarks.release import read_columns
from incongruity.data.posts import Posts, Task

MARKER = "test_suite_cases.csv"

TASKS = {"hate": Task(("non-hateful", "hateful"))}
COLUMNS = {
    "id": "case_id",
    "text": "test_case",
    "label_hate": "label_gold",
    "group": "templ_id",  # the cases of one template differ in a word
    "column_functionality": "functionality",
    "column_target": "target_ident",
}


def read(directory: Path) -> Posts:
    return Posts("hatecheck", read_columns(directory / MARKER, COLUMNS).assign(split="test"), TASKS)
