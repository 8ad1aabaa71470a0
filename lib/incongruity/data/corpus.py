"""The one table that every dataset becomes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

SPLITS = ("train", "val", "test")
MISSING = -1
CAVEATS: dict[tuple[str, ...], str] = {
    ("val", "test"): "trained on its validation rows",
    ("train", "val"): "tested on its validation rows",
}


@dataclass(frozen=True, eq=False)
class Corpus:
    """A dataset, read and checked.

    `table` has a row per usable post, indexed from 0:

    - `id`: a unique string.
    - `text`: with its spacing collapsed. `raw_text` is as the files have it, and no model sees it.
    - `image`, `image_digest`: the file's path and a digest of its bytes, where there are images.
    - `image_format`, `image_width`, `image_height`, `image_bytes`: of that file.
    - `video`, `video_digest`, `video_seconds`: the same and its length, where there are clips.
    - `group`: the smallest id among the post's duplicates, and among the posts that the data groups with it.
    - `text_copies`, `image_copies`, `video_copies`: equal numbers mark duplicates or near-duplicates.
    - `given_group`: equal numbers mark one of the data's own groups, where it has them.
    - `text_template`: the near-duplicate clusters, where they were too few to split and count as templates.
    - `split`: train, val or test, where the data brings splits.
    - `column_<name>`: any other column, as text. No model sees any but `column_ocr`, the words on the image.
    - `votes_<k>`: how many annotators chose class k of the main task, where the data tells.
    - `agreement`: MMHS150K's share of votes for the commonest kind of hate.
    - `label_<task>`: an index into `tasks[task]`, or `MISSING`. The main task has no missing label.

    `ledger` has a row per dropped post: `source` (file and row), `id`, `split`, `label`, `reason`.
    `tasks` gives each task's class names, with the main task first. In a binary task, 1 is positive.
    `notes` say what was assumed in reading, and `faults` why the corpus must not be trained on.
    It is `numbered` if the data has no ids, and its rows' numbers stand in.
    `keywords` are the search terms by which its posts were collected, where the release lists them.
    It is `printed` if its texts are the words on its images.
    Where posts lack the main label and have another, `with_partial` is the table with those kept.
    """

    name: str
    table: pd.DataFrame
    ledger: pd.DataFrame
    tasks: dict[str, tuple[str, ...]]
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    numbered: bool = False
    keywords: tuple[str, ...] = ()
    printed: bool = False
    with_partial: pd.DataFrame | None = None

    @property
    def main_task(self) -> str:
        return next(iter(self.tasks))

    @property
    def post_tasks(self) -> list[str]:
        """Without those that label one modality alone, which are called `<task>_text` and `<task>_image`."""
        alone = {f"{task}_{modality}" for task in self.tasks for modality in ("text", "image")}
        return [task for task in self.tasks if task not in alone]

    @property
    def has_images(self) -> bool:
        return "image" in self.table

    @property
    def has_clips(self) -> bool:
        return "video" in self.table

    @property
    def is_templated(self) -> bool:
        """Return whether texts that differ in a word count as distinct posts."""
        return self.synthetic or "text_template" in self.table

    @cached_property
    def has_text(self) -> bool:
        return bool((self.table["text"] != "").any())

    @cached_property
    def split_names(self) -> tuple[str, ...]:
        present = set(self.table["split"].unique()) if "split" in self.table else set()
        return tuple(name for name in SPLITS if name in present)

    @property
    def has_official_splits(self) -> bool:
        return len(self.split_names) > 1

    @property
    def caveat(self) -> str:
        """What must stand beside every score of this corpus."""
        return "synthetic" if self.synthetic else CAVEATS.get(self.split_names, "")

    @property
    def title(self) -> str:
        return f"{self.name} ({self.caveat})" if self.caveat else self.name

    def labels(self, task: str | None = None) -> np.ndarray:
        return self.table[f"label_{task or self.main_task}"].to_numpy(dtype=np.int64, copy=True)
