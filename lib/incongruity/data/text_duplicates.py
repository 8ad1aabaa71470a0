"""Clusters of duplicate and near-duplicate texts. docs/duplicates.md gives the rule and its measurements."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cpdist
from scipy.sparse import coo_array

from incongruity.data.boilerplate import remove_boilerplate
from incongruity.data.minhash import find_candidate_pairs
from incongruity.data.text_normalization import count_letters, join_tokens, remove_markup
from incongruity.data.text_stems import extract_stem

# The similarity that a pair needs falls linearly between these points as it shares more letters.
# Below the first point no similarity is enough: short posts resemble each other by chance.
SHARED_LETTERS, MIN_SIMILARITY = (18, 32), (0.87, 0.70)
MIN_PREFIX_LETTERS, MIN_PREFIX_SHARE = 24, 0.1
MIN_SUFFIX_SHARE = 0.5
# A shared passage is a run of tokens in both texts. The share is that of the shorter text's tokens.
MIN_PASSAGE_TOKENS, MIN_PASSAGE_LETTERS, MIN_PASSAGE_SHARE = 8, 40, 0.5
MIN_CENTER_OVERLAP = 0.5
MAX_COMPARED_TOKENS = 2000  # the longest common subsequence takes time quadratic in the length
REPEATED_TOKEN = regex.compile(r"(.)(?=\1)", regex.DOTALL)
CODE_POINT_COUNT = 0x110000


class TextClusters(NamedTuple):
    """One entry per text in each array. Equal numbers mark a cluster; `near` merges clusters of `exact`."""

    exact: np.ndarray
    near: np.ndarray
    letter_counts: np.ndarray


def cluster_texts(texts: Iterable[str]) -> TextClusters:
    """Return the clusters of equal normalized texts and of near-duplicates, whatever the order of `texts`.

    A text that consists of links, mentions or emoji only matches the same ones. A text without any of these
    and without a word matches nothing.
    """
    text_indices, distinct_texts = pd.factorize(np.array(list(texts), object))
    keys, stems_by_key = [], defaultdict(set)
    for text in distinct_texts:
        content = remove_markup(text)
        keys.append(key := join_tokens(content))
        if key:
            stems_by_key[key].add(extract_stem(text, content, key))
    # Sorted, so that no later step depends on the order of the rows.
    sorted_keys = sorted(stems_by_key)
    key_indices = {key: index for index, key in enumerate(sorted_keys)}
    letter_counts = np.array([count_letters(key) for key in sorted_keys])
    centers = _cluster_without_boilerplate(sorted_keys, [stems_by_key[key] for key in sorted_keys])

    exact = np.array([key_indices.get(key, -1) for key in keys], np.int64)[text_indices]
    has_words = exact >= 0
    markup_keys = [_get_markup_key(text) for text in distinct_texts[text_indices[~has_words]]]
    exact[~has_words] = (
        len(sorted_keys)
        + pd.factorize(np.array([key or row for row, key in enumerate(markup_keys)], object))[0]
    )
    near, row_letter_counts = exact.copy(), np.zeros(len(exact))
    near[has_words], row_letter_counts[has_words] = centers[exact[has_words]], letter_counts[exact[has_words]]
    return TextClusters(exact, near, row_letter_counts)


def _get_markup_key(text: str) -> str:
    """Return the key of a text without words: the text itself, or "" if it is only punctuation."""
    return "".join(text.split()) if regex.search(r"[^\p{P}\s]", text) else ""


def _cluster_without_boilerplate(keys: list[str], stem_sets: list[set[str]]) -> np.ndarray:
    """Return for each of `keys` the lowest index in its cluster. `stem_sets` has each key's stems."""
    if not keys:
        return np.zeros(0, np.int64)
    cluster_ids = _cluster_keys(keys, stem_sets)
    shortest_stems = [min(stems, key=lambda stem: (len(stem), stem)) for stems in stem_sets]
    if remainders := remove_boilerplate(shortest_stems, cluster_ids):
        cluster_ids = _cluster_keys(
            [remainders.get(index, key) for index, key in enumerate(keys)],
            [{remainders[index]} if index in remainders else stems for index, stems in enumerate(stem_sets)],
        )
    _, first_indices, inverse = np.unique(cluster_ids, return_index=True, return_inverse=True)
    return first_indices[inverse]


def _cluster_keys(keys: list[str], stem_sets: list[set[str]]) -> np.ndarray:
    """Return a cluster id for each of `keys`, from a graph whose nodes are the keys and their stems."""
    all_stems = set().union(*stem_sets)
    nodes = sorted(all_stems.union(keys))
    node_indices = {node: index for index, node in enumerate(nodes)}
    letter_counts = np.array([count_letters(node) for node in nodes])
    is_stem = np.array([node in all_stems for node in nodes])
    sequences = _encode_tokens(nodes)
    stem_pairs = [
        (node_indices[stem], node_indices[key])
        for key, stems in zip(keys, stem_sets, strict=True)
        for stem in stems - {key}
    ]
    exact_pairs = [
        *stem_pairs,
        *_find_prefix_pairs(nodes, letter_counts),
        *_find_suffix_pairs(nodes, letter_counts, is_stem),
    ]
    pairs = np.concatenate(
        [
            _find_similar_pairs(nodes, sequences, letter_counts, is_stem),
            np.array(exact_pairs, np.int64).reshape(-1, 2),
        ]
    )
    return _assign_centers(sequences, pairs)[[node_indices[key] for key in keys]]


def _encode_tokens(keys: list[str]) -> np.ndarray:
    """Return each key as a string with one character per token, the form that RapidFuzz compares fastest.

    A run of one token counts once, so that padding does not make unrelated texts similar.
    """
    token_ids = count()
    # Code point 0 is the boundary token of the MinHash bigrams.
    vocabulary: dict[str, str] = defaultdict(lambda: chr(1 + next(token_ids) % (CODE_POINT_COUNT - 1)))
    sequences = ("".join(map(vocabulary.__getitem__, key.split()[:MAX_COMPARED_TOKENS])) for key in keys)
    return np.array([REPEATED_TOKEN.sub("", sequence) for sequence in sequences], object)


def _find_similar_pairs(
    keys: list[str], sequences: np.ndarray, letter_counts: np.ndarray, is_stem: np.ndarray
) -> np.ndarray:
    """Return the MinHash candidates `[P, 2]` that share a long subsequence or passage of tokens."""
    eligible = np.flatnonzero(letter_counts >= SHARED_LETTERS[0])
    pairs = eligible[find_candidate_pairs(sequences[eligible].tolist())]
    # Unrelated posts often share a list of hashtags, so two keys that have stems are compared by those.
    pairs = pairs[is_stem[pairs].any(axis=1)]
    shared_tokens = cpdist(sequences[pairs[:, 0]], sequences[pairs[:, 1]], scorer=LCSseq.similarity)
    token_counts = np.array([len(sequence) for sequence in sequences])
    letters_per_token = letter_counts / [key.count(" ") + 1 for key in keys]
    shared_letters = shared_tokens * letters_per_token[pairs].min(axis=1)
    similarity = 2 * shared_tokens / token_counts[pairs].sum(axis=1)
    is_linked = similarity >= np.interp(shared_letters, SHARED_LETTERS, MIN_SIMILARITY, left=np.inf)

    passage_lengths = np.maximum(
        MIN_PASSAGE_LETTERS / letters_per_token[pairs].min(axis=1),
        MIN_PASSAGE_SHARE * token_counts[pairs].min(axis=1),
    )
    passage_lengths = np.ceil(passage_lengths.clip(MIN_PASSAGE_TOKENS)).astype(int)
    for index in np.flatnonzero(~is_linked & is_stem[pairs].all(axis=1) & (shared_tokens >= passage_lengths)):
        first, second = sorted(sequences[pairs[index]], key=len)
        is_linked[index] = _has_shared_passage(first, second, passage_lengths[index])
    return pairs[is_linked]


def _has_shared_passage(shorter: str, longer: str, token_count: int) -> bool:
    return any(
        shorter[start : start + token_count] in longer for start in range(len(shorter) - token_count + 1)
    )


def _find_prefix_pairs(keys: list[str], letter_counts: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield each of the sorted `keys` with the longest key that is a truncation of it."""
    prefixes: list[int] = []
    for index in np.flatnonzero(letter_counts >= MIN_PREFIX_LETTERS).tolist():
        while prefixes and not keys[index].startswith(keys[prefixes[-1]]):
            prefixes.pop()
        if prefixes and letter_counts[prefixes[-1]] >= MIN_PREFIX_SHARE * letter_counts[index]:
            yield prefixes[-1], index
        prefixes.append(index)


def _find_suffix_pairs(
    keys: list[str], letter_counts: np.ndarray, is_stem: np.ndarray
) -> Iterator[tuple[int, int]]:
    """Yield each stem among `keys` with the longest stem that it ends with."""
    reversed_keys = {index: keys[index][::-1] + " " for index in np.flatnonzero(is_stem).tolist()}
    order = sorted(reversed_keys, key=reversed_keys.__getitem__)
    for suffix, text in _find_prefix_pairs([reversed_keys[index] for index in order], letter_counts[order]):
        suffix_letters, text_letters = letter_counts[order[suffix]], letter_counts[order[text]]
        # Stricter than for a prefix, since unrelated posts often end in one catchphrase.
        if suffix_letters >= min(MIN_PASSAGE_LETTERS, MIN_SUFFIX_SHARE * text_letters):
            yield order[suffix], order[text]


def _assign_centers(sequences: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return the index of each sequence's cluster center.

    Connected components would let a chain of small edits join unrelated texts. Instead, the unassigned
    sequence with the most links becomes a center, and its cluster grows only by sequences that overlap it.
    """
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(len(sequences),) * 2)
    graph = (graph + graph.T).tocsr()
    degrees = np.diff(graph.indptr)
    centers, is_assigned = np.arange(len(sequences)), degrees == 0
    for center in np.argsort(-degrees, kind="stable").tolist():
        if is_assigned[center]:
            continue
        is_assigned[center] = True
        pending, visited = [center], {center}
        while pending:
            member = pending.pop()
            neighbors = graph.indices[graph.indptr[member] : graph.indptr[member + 1]]
            for neighbor in set(neighbors[~is_assigned[neighbors]].tolist()) - visited:
                visited.add(neighbor)
                if (
                    member == center
                    or _compute_overlap(sequences[center], sequences[neighbor]) >= MIN_CENTER_OVERLAP
                ):
                    centers[neighbor], is_assigned[neighbor] = center, True
                    pending.append(neighbor)
    return centers


def _compute_overlap(first: str, second: str) -> float:
    """Return the share of the shorter sequence's tokens that are in the longest common subsequence."""
    return LCSseq.similarity(first, second) / min(len(first), len(second))
