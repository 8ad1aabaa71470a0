"""The cyberbullying tweets of Wang, Fu and Lu (IEEE BigData 2020): six classes, no ids and no split."""

from pathlib import Path

from incongruity.data.benchmarks.release import read_columns
from incongruity.data.posts import Posts, Task

MARKER = "cyberbullying_tweets.csv"
SIGNATURE = b"cyberbullying_type"  # since a user's own table may have that name too

TASKS = {"type": Task(("not_cyberbullying", "age", "ethnicity", "gender", "religion", "other_cyberbullying"))}


def read(directory: Path) -> Posts:
    rows = read_columns(directory / MARKER, {"text": "tweet_text", "label_type": "cyberbullying_type"})
    return Posts("cyberbullying_tweets", rows.assign(id=(rows.index + 1).astype(str)), TASKS, numbered=True)
