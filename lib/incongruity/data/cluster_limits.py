"""Row limits that keep one duplicate cluster or one group from dominating a split or a score."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from incongruity.data.corpus import Corpus

COPY_COLUMNS = ["text_copies", "image_copies", "video_copies"]
MAX_SHARE = 0.05  # of the scored rows of one class in one split
MEDIAN_FACTOR = 5


class ExcessRows(NamedTuple):
    """Boolean masks over the corpus table.

    `redundant` rows repeat a post in every modality beyond its cluster's limit, and are used nowhere.
    `unscored` rows lie beyond their group's limit, or have a duplicate in another group. They may be trained
    on, but are never validation or test rows. Every redundant row is also unscored.
    """

    redundant: np.ndarray
    unscored: np.ndarray


def find_excess_rows(corpus: Corpus, fold_count: int) -> ExcessRows:
    """Return the rows beyond their cluster's limit, in each official split or else for `fold_count` folds.

    Each class of the main task has its own limit, since a cluster that is small in the table can still be
    most of a rare class.
    """
    table, label_column = corpus.table, f"label_{corpus.main_task}"
    redundant, unscored = np.zeros(len(table), bool), find_cross_group_duplicates(table, "group")
    if corpus.has_official_splits:
        partitions, max_share = table.groupby(["split", label_column]).indices, MAX_SHARE
    else:
        partitions, max_share = table.groupby(label_column).indices, MAX_SHARE / fold_count
    post_keys, group_keys = _get_post_keys(table), pd.factorize(table["group"])[0]
    min_post_limit = _compute_min_limit(post_keys)
    for indices in partitions.values():
        ids = table["id"].iloc[indices]
        redundant[indices] = _exceeds_limit(post_keys[indices], ids, max_share, min_post_limit)
    # An official split by the user's own groups, such as one speaker to test on, is kept as it is.
    if not (corpus.has_official_splits and "given_group" in table):
        min_group_limit = _compute_min_limit(group_keys)
        for indices in partitions.values():
            indices = indices[~(redundant | unscored)[indices]]
            ids = table["id"].iloc[indices]
            unscored[indices] = _exceeds_limit(group_keys[indices], ids, max_share, min_group_limit)
    return ExcessRows(redundant, redundant | unscored)


def find_cross_group_duplicates(table: pd.DataFrame, group_column: str) -> np.ndarray:
    """Return which rows have a duplicate, in any modality, with another value in `group_column`."""
    is_shared = np.zeros(len(table), bool)
    for column in table.filter(COPY_COLUMNS):
        is_shared |= (table.groupby(column)[group_column].transform("nunique") > 1).to_numpy()
    return is_shared


def compute_row_limit(cluster_sizes: np.ndarray, max_share: float, min_limit: int) -> int:
    """Return the largest size that is at most `max_share` of the rows that remain, or else `min_limit`."""
    limit = int(cluster_sizes.max())
    while limit > (allowed := max(min_limit, int(max_share * np.minimum(cluster_sizes, limit).sum()))):
        limit = allowed
    return limit


def _compute_min_limit(cluster_keys: np.ndarray) -> int:
    """Return the size up to which a cluster is typical of the whole table, and so is never limited."""
    cluster_sizes = np.unique(cluster_keys, return_counts=True)[1]
    return MEDIAN_FACTOR * int(np.quantile(cluster_sizes, 0.5, method="lower"))


def _exceeds_limit(cluster_keys: np.ndarray, ids: pd.Series, max_share: float, min_limit: int) -> np.ndarray:
    """Return which rows exceed their cluster's limit, by a hash of the id and so whatever the row order."""
    if ids.empty:
        return np.zeros(0, bool)
    limit = compute_row_limit(np.unique(cluster_keys, return_counts=True)[1], max_share, min_limit)
    hashes = pd.Series(pd.util.hash_array(ids.to_numpy(dtype=object)))
    return (hashes.groupby(cluster_keys).rank(method="first") > limit).to_numpy()


def _get_post_keys(table: pd.DataFrame) -> np.ndarray:
    """Return a key that rows share if they are duplicates in every modality."""
    clusters = table.filter(COPY_COLUMNS)
    if clusters.columns.empty:
        return np.arange(len(table))
    if "text_copies" in clusters and len(clusters.columns) > 1:  # each empty text has a cluster of its own
        clusters = clusters.assign(text_copies=clusters["text_copies"].where(table["text"] != "", -1))
    return clusters.groupby(list(clusters)).ngroup().to_numpy()
