"""Counts and distributions of a corpus. None of them holds a post's text."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from incongruity.data.corpus import MISSING, Corpus
from incongruity.data.splits import make_splits


def overview(corpora: Iterable[Corpus]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "dataset": corpus.title,
            "task": corpus.main_task,
            "rows read": len(corpus.table) + len(corpus.ledger),
            "dropped": len(corpus.ledger),
            "kept": len(corpus.table),
            "positive class": _positive(corpus),
            "has": ", ".join(
                ["text"] * corpus.has_text + ["images"] * corpus.has_images + ["clips"] * corpus.has_clips
            )
            or "labels only",
        }
        for corpus in corpora
    )


def _positive(corpus: Corpus) -> str:
    classes = corpus.tasks[corpus.main_task]
    if len(classes) != 2:
        return f"({len(classes)} classes)"
    return f"{classes[1]} ({(corpus.labels() == 1).sum():,})"


def dropped(corpora: Iterable[Corpus]) -> pd.DataFrame:
    """The ledgers, counted by reason and class."""
    ledger = pd.concat(corpus.ledger.assign(dataset=corpus.title) for corpus in corpora)
    ledger["class"] = ledger["label"].replace("", "none")
    return ledger.groupby(["dataset", "reason", "class"], sort=False).size().reset_index(name="rows")


def duplicates(corpora: Iterable[Corpus]) -> pd.DataFrame:
    rows = []
    for corpus in corpora:
        groups = pd.Series(corpus.labels()).groupby(corpus.table["group"]).agg(["size", "nunique"])
        copied = groups[groups["size"] > 1]
        rows.append(
            {
                "dataset": corpus.title,
                "groups of several rows": len(copied),
                "rows in them": int(copied["size"].sum()),
                "largest group": int(groups["size"].max()),
                "groups with mixed labels": int((copied["nunique"] > 1).sum()),
            }
        )
    return pd.DataFrame(rows)


def protocol(corpora: Iterable[Corpus]) -> pd.DataFrame:
    """The sizes of each dataset's first run."""
    rows = []
    for corpus in corpora:
        splits = make_splits(corpus)
        first, count = splits[0], len(splits)
        rows.append(
            {
                "dataset": corpus.title,
                "runs": f"{count} seeds, official split" if corpus.has_official_splits else f"{count} folds",
                "train": len(first.train),
                "left out of training": len(first.left_out),
                "validation": len(first.val),
                "of which steer": len(first.steer),
                "test": len(first.test),
            }
        )
    return pd.DataFrame(rows)


def class_counts(corpus: Corpus, task: str) -> pd.DataFrame:
    """Labelled rows by split (or "all", where there is no official one) and class."""
    labels = corpus.labels(task)
    rows = pd.DataFrame({"split": corpus.table.get("split", "all"), "class": labels})[labels != MISSING]
    counts = pd.crosstab(rows["split"], rows["class"]).reindex(
        columns=range(len(corpus.tasks[task])), fill_value=0
    )
    present = [split for split in ("train", "val", "test", "all") if split in counts.index]
    return counts.loc[present].set_axis(list(corpus.tasks[task]), axis=1)


def training_texts(corpus: Corpus) -> pd.DataFrame:
    """Per training row of the first run: its class and its word count."""
    rows = make_splits(corpus)[0].train
    table = corpus.table.iloc[rows]
    return pd.DataFrame(
        {
            "class": np.array(corpus.tasks[corpus.main_task])[corpus.labels()[rows]],
            "words": [len(text.split()) for text in table["text"]],
        }
    )
