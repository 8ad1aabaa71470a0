"""What a reader hands over: every row of the files, before any is checked or dropped."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from incongruity.data.corpus import MISSING
from incongruity.errors import DataError


def fold_case(word: str) -> str:
    """The form in which labels and column names are compared."""
    return " ".join(word.split()).casefold()


@dataclass(frozen=True)
class Task:
    """A task's class names, and other spellings of them (None for one that means "no label")."""

    classes: tuple[str, ...]
    aliases: Mapping[str, str | None] = field(default_factory=dict)

    def encode(self, words: pd.Series, sources: pd.Series) -> pd.Series:
        """Class indices. Letter case and spacing do not count."""
        known: dict[str | None, int] = {name: code for code, name in enumerate(self.classes)}
        known |= {"": MISSING, None: MISSING}
        known |= {word: known[name] for word, name in self.aliases.items()}
        index = {fold_case(word): code for word, code in known.items() if word is not None}
        codes = words.map({word: index.get(fold_case(word), np.nan) for word in words.unique()})
        if codes.isna().any():
            row = int(codes.isna().to_numpy().argmax())
            expected = ", ".join([*self.classes, *self.aliases])
            raise DataError(
                f"{sources[words.index[row]]}: the label {words.iloc[row]!r} is none of: {expected}."
            )
        return codes.astype(np.int64)


@dataclass(frozen=True, eq=False)
class Posts:
    """`rows` has the strings `source` (file and row), `id`, `text`, and `label_<task>` for each task.

    It may have `image` and `video` (paths), `split`, `group`, `column_<name>`, `reason` (the reader's own
    cause to drop the row, or ""), `unreadable` (the same, where it cannot be scored either), and `votes`
    (a list of each annotator's label for the main task).
    The main task comes first. `repeats_allowed` is for a release that is known to repeat an id.
    """

    name: str
    rows: pd.DataFrame
    tasks: Mapping[str, Task]
    notes: tuple[str, ...] = ()
    synthetic: bool = False
    repeats_allowed: bool = True
    numbered: bool = False
    keywords: tuple[str, ...] = ()
    printed: bool = False
