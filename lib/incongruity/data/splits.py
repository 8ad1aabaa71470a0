"""The protocol: which rows each run trains on, is steered by, and is scored on."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

from incongruity.data.cluster_limits import find_cross_group_duplicates, find_excess_rows
from incongruity.data.corpus import MISSING, SPLITS, Corpus
from incongruity.errors import DataError
from incongruity.fingerprint import code_digest, digest, versions
from incongruity.storage import memoised

SEEDS = 3
FOLDS = 5
VALIDATION_PARTS = 8  # one of them validates, so a fold is 70 / 10 / 20 %
MAX_UNITS = 5000  # the splitter places groups one by one in Python, so beyond this many they go in bundles


@dataclass(frozen=True, eq=False)
class Split:
    """One run's rows, as positions in the corpus table.

    `steer` is the part of `val` that chooses epochs and regularisation: the rows that duplicate no
    training or test row. `left_out` are official training rows that duplicate a test row.
    A row beyond its cluster's limit (see `cluster_limits`) can be in none of these parts.
    """

    seed: int
    fold: int
    train: np.ndarray
    steer: np.ndarray
    val: np.ndarray
    test: np.ndarray
    left_out: np.ndarray


def make_splits(corpus: Corpus, task: str | None = None) -> list[Split]:
    """Official splits with 3 seeds, or else 5 folds. Every task and model gets the same ones.

    Rows that have no label for `task` are removed afterwards, so that no other row changes part.
    """
    if corpus.faults:
        raise DataError(corpus.faults[0])
    if corpus.split_names == ("test",):
        raise DataError(f"{corpus.name} has only test rows, so there is nothing to train on.")
    splits = _official(corpus) if corpus.has_official_splits else _folds(corpus)
    task = task or corpus.main_task
    labels = corpus.labels(task)
    labelled = []
    for split in splits:
        parts = {name: getattr(split, name) for name in ("train", "val", "steer", "test")}
        parts = {name: rows[labels[rows] != MISSING] for name, rows in parts.items()}
        if task == corpus.main_task:
            _require_posts(corpus, parts["train"], 1, "training, once copies of test rows are left out,")
        for name, rows in parts.items():
            if len(np.unique(labels[rows])) < 2:
                part = {"train": "training", "test": "test"}.get(name, "validation")
                raise DataError(
                    f"{corpus.name}, task {task}: fewer than two classes are left in the {part} rows "
                    f"of fold {split.fold} once duplicates are set aside. More labelled rows are needed."
                )
        labelled.append(replace(split, **parts))
    return labelled


def can_split(corpus: Corpus) -> bool:
    """Return whether `make_splits` accepts `corpus`."""
    try:
        make_splits(corpus)
    except DataError:
        return False
    return True


def describe_excess_rows(corpus: Corpus) -> list[str]:
    """Return a note for each kind of row that the splits omit so that no cluster dominates."""
    redundant, unscored = find_excess_rows(corpus, FOLDS)
    is_shared = find_cross_group_duplicates(corpus.table, "group") & ~redundant
    unscored, notes = unscored & ~redundant & ~is_shared, []
    if is_shared.any():
        notes.append(
            f"{is_shared.sum():,} rows duplicate a post of another group, and would link most groups into "
            "one. They are trained on whenever their own group is, and never scored."
        )
    if redundant.any():
        notes.append(
            f"{redundant.sum():,} rows are excess copies in oversized duplicate clusters. They are neither "
            "trained on nor scored, so that no cluster dominates."
        )
    if unscored.any():
        notes.append(
            f"{unscored.sum():,} rows of oversized groups are never scored, so that no group dominates a "
            "score. They are trained on whenever their group is."
        )
    return notes


def _official(corpus: Corpus) -> list[Split]:
    """Of two splits, the later is the test, and the earlier gives up a part to validate."""
    groups, (redundant, unscored) = corpus.table["group"], find_excess_rows(corpus, FOLDS)
    train, val, test = (
        (corpus.table["split"] == name).to_numpy() & ~redundant
        for name in (corpus.split_names[0], "val", corpus.split_names[-1])
    )
    copies_test = groups.isin(groups[test]).to_numpy()
    if len(corpus.split_names) < len(SPLITS):
        rest = np.flatnonzero(train & ~copies_test)
        _require_posts(corpus, rest, VALIDATION_PARTS, "training with a validation part")
        # The validation part is ours, so it has the limit of a split that we make.
        rest_table = corpus.table.iloc[rest].drop(columns="split")
        unscored[rest] = find_excess_rows(replace(corpus, table=rest_table), VALIDATION_PARTS).unscored
        rest = rest[~unscored[rest]]
        val = np.zeros_like(train)
        val[rest[_parts(corpus, rest, VALIDATION_PARTS) == 0]] = True
        train &= ~groups.isin(groups[val]).to_numpy()
    val, test = val & ~unscored, test & ~unscored
    steer = val & ~copies_test & ~groups.isin(groups[train]).to_numpy()
    parts = [np.flatnonzero(rows) for rows in (train & ~copies_test, steer, val, test, train & copies_test)]
    return [Split(seed, 0, *parts) for seed in range(SEEDS)]


def _folds(corpus: Corpus) -> list[Split]:
    groups, (redundant, unscored) = corpus.table["group"], find_excess_rows(corpus, FOLDS)
    rows = np.flatnonzero(~unscored)
    _require_posts(corpus, rows, 2 * VALIDATION_PARTS, f"{FOLDS}-fold splitting with a validation part")
    folds, splits = _parts(corpus, rows, FOLDS), []
    for fold in range(FOLDS):
        rest, test = rows[folds != fold], rows[folds == fold]
        val = rest[_parts(corpus, rest, VALIDATION_PARTS) == 0]
        train = np.flatnonzero(~redundant & ~groups.isin(groups.iloc[np.concatenate([val, test])]).to_numpy())
        splits.append(Split(0, fold, train, val, val, test, left_out=test[:0]))
    return splits


def _parts(corpus: Corpus, rows: np.ndarray, count: int) -> np.ndarray:
    """For each of `rows`, one of `count` stratified parts that keep every group whole."""
    labels = corpus.labels()[rows]
    groups, _ = pd.factorize(corpus.table["group"].iloc[rows], sort=True)
    groups %= MAX_UNITS

    def assign() -> dict[str, np.ndarray]:
        parts = np.zeros(len(rows), np.int8)
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=0)
        for part, (_, held) in enumerate(splitter.split(rows, labels, groups)):
            parts[held] = part
        return {"parts": parts}

    key = digest(labels.tolist(), groups.tolist(), count, code_digest(__name__), versions("scikit-learn"))
    return memoised("folds", key, assign)["parts"]


def _require_posts(corpus: Corpus, rows: np.ndarray, least: int, purpose: str) -> None:
    labels, groups = corpus.labels()[rows], corpus.table["group"].iloc[rows]
    for code, name in enumerate(corpus.tasks[corpus.main_task]):
        group_sizes = groups[labels == code].value_counts()
        if len(group_sizes) < least:
            message = (
                f"{corpus.name}: the class {name!r} has {len(group_sizes)} distinct posts, and {purpose} "
                f"needs at least {least}."
            )
            if group_sizes.sum() > len(group_sizes):
                message += (
                    f" Of its {group_sizes.sum():,} rows, near-duplicates count once, and so do rows with "
                    f"one value in a group column. Its largest such group has {group_sizes.max():,} rows."
                )
            raise DataError(message)
