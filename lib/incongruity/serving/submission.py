"""HASOC-Meme's submission file."""

from collections.abc import Mapping

import pandas as pd

from incongruity.data.benchmarks.hasoc_meme_2025 import TASKS
from incongruity.errors import DataError, SettingError

# Each task's column, and its classes as the organisers spell them.
COLUMNS = {
    "sentiment": ("Sentiment", ("Negative", "Neutral", "Positive")),
    "sarcasm": ("Sarcasm", ("Non-Sarcastic", "Sarcastic")),
    "vulgar": ("Vulgar", ("Non Vulgar", "Vulgar")),
    "abuse": ("Abuse", ("Non-abusive", "Abusive")),
}


class Submission:
    """For a model with these tasks and classes, the main task first."""

    def __init__(self, tasks: Mapping[str, tuple[str, ...]]) -> None:
        if absent := [task for task in COLUMNS if task not in tasks]:
            raise SettingError(
                f"HASOC's file needs a multitask model that learnt {', '.join(COLUMNS)}. "
                f"This one has no head for {', '.join(absent)}."
            )
        self.main, self.spellings = next(iter(tasks)), {}
        for task, (_, official) in COLUMNS.items():
            classes = pd.Series(tasks[task])
            try:
                codes = TASKS[task].encode(classes, pd.Series(f"This model's task {task}", classes.index))
            except DataError as error:
                raise SettingError(f"{error} So it cannot write HASOC's file.") from error
            self.spellings[task] = {name: official[code] for name, code in zip(classes, codes, strict=True)}

    def __call__(self, scored: pd.DataFrame) -> pd.DataFrame:
        """A row that could not be scored keeps its id, and has no labels."""
        labels = {
            column: scored["pred" if task == self.main else f"{task}_pred"].map(self.spellings[task])
            for task, (column, _) in COLUMNS.items()
        }
        return pd.DataFrame({"Ids": scored["id"], **labels}).astype("string")
