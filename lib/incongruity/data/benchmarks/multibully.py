"""MultiBully (Maity et al., SIGIR 2022): Hinglish memes, one spreadsheet, no official split."""

from pathlib import Path

from incongruity.data.benchmarks.release import attach_media, read_columns
from incongruity.data.posts import Posts, Task

MARKER = "Cyberbully_corrected_emotion_sentiment.xlsx"

BULLYING = Task(("not bullying", "bullying"), {"nonbully": "not bullying", "bully": "bullying"})
EMOTIONS = "angry anticipation disgust fear happiness other ridicule sadness surprise trust"
# Task: its column and its classes. "None" is a class of Target, but a missing Harmful-Score.
TASKS = {
    "bully": ("img-text-label", BULLYING),
    "sarcasm": ("sarcasm", Task(("not sarcastic", "sarcastic"), {"no": "not sarcastic", "yes": "sarcastic"})),
    "sentiment": ("sentiment", Task(("negative", "neutral", "positive"))),
    "emotion": ("emotion", Task(tuple(EMOTIONS.split()))),
    "harm": ("harmful-score", Task(("harmless", "partially-harmful", "very-harmful"), {"none": None})),
    "target": ("target", Task(("none", "individual", "organization", "community", "society"))),
    "bully_image": ("img-label", BULLYING),
    "bully_text": ("text-label", BULLYING),
}
COLUMNS = {"id": "img-name", "image": "img-name", "text": "img-text"} | {
    f"label_{task}": column for task, (column, _) in TASKS.items()
}


def read(directory: Path) -> Posts:
    rows = read_columns(directory / MARKER, COLUMNS, with_gaps=True)
    posts = Posts("multibully", rows, {name: task for name, (_, task) in TASKS.items()}, printed=True)
    return attach_media(posts, "image", directory / "bully_data")
