"""Candidate pairs of similar token sequences, by MinHash locality-sensitive hashing (LSH)."""

from collections.abc import Sequence
from itertools import batched

import numpy as np
from rensa import RMinHash

# Each band has two 32-bit values, so a pair of Jaccard similarity 0.35 shares one with probability 0.985.
BAND_COUNT = 32
MIN_ESTIMATED_JACCARD = 0.15
BATCH_SIZE = 4096


def find_candidate_pairs(sequences: Sequence[str]) -> np.ndarray:
    """Return index pairs `[P, 2]` of `sequences` (one character per token) that share many bigrams.

    An LSH index returns every pair in a bucket, which is quadratic in the copies of one post. Here a bucket
    is sorted by the next band and only adjacent entries are paired, so P <= BAND_COUNT * len(sequences).
    """
    if not sequences:
        return np.zeros((0, 2), np.int64)
    signatures = np.concatenate(
        [_compute_signatures(batch) for batch in batched(sequences, BATCH_SIZE, strict=False)]
    )
    bands = signatures.view(np.uint64)
    pair_codes = []
    for band in range(BAND_COUNT):
        order = np.lexsort((bands[:, (band + 1) % BAND_COUNT], bands[:, band]))
        buckets = bands[order, band]
        adjacent = np.column_stack([order[:-1], order[1:]])[buckets[:-1] == buckets[1:]]
        estimated_jaccard = (signatures[adjacent[:, 0]] == signatures[adjacent[:, 1]]).mean(axis=1)
        adjacent = adjacent[estimated_jaccard >= MIN_ESTIMATED_JACCARD]
        pair_codes.append(adjacent.min(axis=1) * len(sequences) + adjacent.max(axis=1))
    return np.column_stack(np.divmod(np.unique(np.concatenate(pair_codes)), len(sequences)))


def _compute_signatures(sequences: Sequence[str]) -> np.ndarray:
    """Return the MinHash signatures `[N, 2 * BAND_COUNT]` of the bigrams, boundary tokens included."""
    padded = "\0" + "\0".join(sequences) + "\0"
    tokens = np.frombuffer(padded.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.uint64)
    bigrams = tokens[:-1] << np.uint64(32) | tokens[1:]
    offsets = np.cumsum([0, *(len(sequence) + 1 for sequence in sequences)], dtype=np.uint64)
    matrix = RMinHash.digest_matrix_from_flat_token_hashes(bigrams, offsets, 2 * BAND_COUNT, seed=0)
    return np.array(matrix.to_rows(), np.uint32)
