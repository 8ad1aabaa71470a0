"""Clusters of posts that share a picture, a clip or a text, which no split may separate."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
from PIL import Image, ImageChops
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from incongruity.data.corpus import Corpus
from incongruity.data.images import read_image
from incongruity.data.media import check_images
from incongruity.data.text_duplicates import cluster_texts
from incongruity.data.text_normalization import extract_words

# Largest difference, in levels out of 255, between two copies of one picture at 4 and 32 pixels a side, and
# on average over any 8×8 block at 256. Recompression and resizing stay below these, and other print does not.
COARSE_TOLERANCE = 8
FINE_TOLERANCE = 32
PRINT_TOLERANCE = 37
SHARED_WORDS = 0.75
NEIGHBOURS = 12
SECONDS_APART, LOUDNESS_APART = 0.25, 0.15


def without_copies_of(corpus: Corpus, others: Iterable[Corpus]) -> Corpus:
    """Return `corpus` without the posts whose text is a duplicate or near-duplicate of one in `others`."""
    corpora = [corpus, *others]
    is_copy = _find_shared_rows(_cluster_texts_jointly(corpora), len(corpus.table))
    return replace(corpus, table=corpus.table[~is_copy].reset_index(drop=True))


def copies_across(corpus: Corpus, other: Corpus) -> np.ndarray:
    """Which rows of `corpus` have the text or the picture of a post of `other`. Both have images."""
    table = pd.concat([corpus.table, other.table], ignore_index=True)
    thumbnails = np.concatenate(
        [check_images(each.table["image"].tolist()).thumbnails for each in (corpus, other)]
    )
    text_links = link_equal(pd.Series(_cluster_texts_jointly([corpus, other])))
    cluster_ids = clusters(len(table), np.concatenate([text_links, same_picture(table, thumbnails)]))
    return _find_shared_rows(cluster_ids, len(corpus.table))


def _cluster_texts_jointly(corpora: list[Corpus]) -> np.ndarray:
    """Return a text cluster for each row of `corpora`. In a templated corpus only equal texts are copies."""
    text_clusters = cluster_texts(text for corpus in corpora for text in corpus.table["text"].tolist())
    is_templated = np.concatenate([np.full(len(corpus.table), corpus.is_templated) for corpus in corpora])
    is_template_cluster = np.isin(text_clusters.near, text_clusters.near[is_templated])
    return np.where(is_template_cluster, text_clusters.exact, text_clusters.near)


def _find_shared_rows(cluster_ids: np.ndarray, row_count: int) -> np.ndarray:
    """Return which of the first `row_count` rows are in a cluster with a later row."""
    return np.isin(cluster_ids[:row_count], cluster_ids[row_count:])


def same_text(texts: pd.Series) -> np.ndarray:
    """Return row pairs `[P, 2]` that link duplicate and near-duplicate texts."""
    return link_equal(pd.Series(cluster_texts(texts).near))


def same_picture(table: pd.DataFrame, thumbnails: np.ndarray) -> np.ndarray:
    """Row pairs `[P, 2]` that link identical files, and resized or recompressed copies.

    Small print vanishes in a thumbnail. So two lookalikes must also have nearly the same words in the
    table, or else agree at a size where print shows.
    """
    identical = link_equal(table["image_digest"])
    distinct = np.unique(identical[:, 1])
    paths, texts = table["image"].tolist(), table["text"].tolist()

    @lru_cache(maxsize=4096)
    def detail(row: int) -> Image.Image:
        return Image.fromarray(read_image(paths[row], 256)).convert("L")

    def is_copy(left: int, right: int) -> bool:
        first, second = (extract_words(texts[row]) for row in (left, right))
        if len(first & second) > SHARED_WORDS * len(first | second):
            return True
        gaps = ImageChops.difference(detail(left), detail(right)).reduce(8)
        return np.asarray(gaps).max() <= PRINT_TOLERANCE

    pairs = _lookalikes(thumbnails, distinct)
    return np.concatenate([identical, pairs[np.array([is_copy(*pair) for pair in pairs.tolist()], bool)]])


def same_clip(table: pd.DataFrame, thumbnails: np.ndarray, envelopes: np.ndarray) -> np.ndarray:
    """Row pairs `[P, 2]` that link identical files, and copies that are alike in look, length and sound."""
    identical = link_equal(table["video_digest"])
    pairs = _lookalikes(thumbnails, np.unique(identical[:, 1]))
    shapes = envelopes / np.linalg.norm(envelopes, axis=1, keepdims=True)  # a copy may be louder
    seconds, loudness = (np.subtract(*each[pairs.T]) for each in (table["video_seconds"].to_numpy(), shapes))
    alike = (np.abs(seconds) <= SECONDS_APART) & (np.linalg.norm(loudness, axis=1) <= LOUDNESS_APART)
    return np.concatenate([identical, pairs[alike]])


def _lookalikes(thumbnails: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A k-d tree over 4×4 block means proposes a few neighbours of each picture, and thumbnails confirm them.

    A fixed number each keeps the work linear even where thousands of memes share one template.
    """
    block = thumbnails.shape[1] // 4
    coarse = thumbnails.reshape(-1, 4, block, 4, block, 3).mean((2, 4), dtype=np.float32).reshape(-1, 48)
    # With eps=1 the search may skip what is over half as far as its bound or its last neighbour.
    _, near = KDTree(coarse[rows]).query(
        coarse[rows], NEIGHBOURS + 1, eps=1, p=np.inf, distance_upper_bound=2 * COARSE_TOLERANCE + 1
    )
    left, column = np.nonzero((near < len(rows)) & (near != np.arange(len(rows))[:, None]))
    proposed = np.unique(np.sort(rows[np.column_stack([left, near[left, column]])], axis=1), axis=0)
    links = []
    for pairs in np.array_split(proposed, len(proposed) // 4096 + 1):
        pairs = pairs[np.abs(coarse[pairs[:, 0]] - coarse[pairs[:, 1]]).max(1) <= COARSE_TOLERANCE]
        gaps = np.abs(thumbnails[pairs[:, 0]].astype(np.int16) - thumbnails[pairs[:, 1]])
        links.append(pairs[gaps.max((1, 2, 3)) <= FINE_TOLERANCE])
    return np.concatenate(links)


def link_equal(keys: pd.Series) -> np.ndarray:
    """Each row whose key is not empty, paired with the first row that has that key."""
    codes, _ = pd.factorize(keys)
    _, first = np.unique(codes, return_index=True)
    return np.column_stack([np.arange(len(keys)), first[codes]])[(keys != "").to_numpy()]


def clusters(count: int, links: np.ndarray) -> np.ndarray:
    """A number for each of `count` rows, which rows share if a chain of links joins them."""
    graph = coo_array((np.ones(len(links), bool), tuple(links.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def name_clusters(ids: pd.Series, links: np.ndarray) -> pd.Series:
    """For each row, the smallest id that a chain of links reaches from it."""
    rank, names = pd.factorize(ids, sort=True)
    smallest = pd.Series(rank).groupby(clusters(len(ids), links)).transform("min")
    return pd.Series(names[smallest], index=ids.index)
