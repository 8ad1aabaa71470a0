"""Removal of boilerplate, such as a bot's footer or a prompt, that links distinct posts into one cluster."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from incongruity.data.text_normalization import count_letters

MIN_POST_COUNT = 10
# In a table of many clusters of one size, what each cluster shares is a post, and it dominates no split.
MIN_CLUSTERS_FOR_MEDIAN, MEDIAN_SIZE_FACTOR = 32, 5
# A trigram is boilerplate if this many of a cluster's texts have it, and this share of them.
MIN_TRIGRAM_TEXTS, MIN_TRIGRAM_SHARE = 5, 0.1
# A body is a run of other tokens. Anything shorter is a comment, a name or an edit.
MIN_BODY_TOKENS, MIN_BODY_LETTERS, MIN_BODY_MINORITY_TOKENS = 5, 18, 4
MIN_SHARE_WITH_BODY = 1 / 3


def remove_boilerplate(texts: Sequence[str], cluster_ids: np.ndarray) -> dict[int, str]:
    """Return what remains of each text in a cluster of distinct posts with shared boilerplate, by index.

    Args:
        texts: Normalized texts.
        cluster_ids: The near-duplicate cluster of each text.
    """
    sizes = np.unique_counts(cluster_ids).counts
    min_size = MIN_POST_COUNT
    if len(sizes) >= MIN_CLUSTERS_FOR_MEDIAN:
        min_size = max(min_size, MEDIAN_SIZE_FACTOR * int(np.median(sizes)))
    large_indices = np.flatnonzero(np.bincount(cluster_ids)[cluster_ids] >= min_size)
    remainders: dict[int, str] = {}
    for _, indices in pd.Series(large_indices).groupby(cluster_ids[large_indices]):
        remainder_by_text = _remove_shared_trigrams(Counter(texts[index] for index in indices))
        remainders |= {
            index: remainder for index in indices if (remainder := remainder_by_text.get(texts[index]))
        }
    return remainders


def _remove_shared_trigrams(text_counts: Counter[str]) -> dict[str, str]:
    """Return each text of a cluster without its frequent trigrams, or {} if they are copies of one post."""
    trigram_counts = Counter(trigram for text in text_counts for trigram in set(_list_trigrams(text.split())))
    min_count = max(MIN_TRIGRAM_TEXTS, MIN_TRIGRAM_SHARE * len(text_counts))
    shared_trigrams = {trigram for trigram, count in trigram_counts.items() if count >= min_count}
    token_counts = Counter(token for text in text_counts for token in set(text.split()))
    majority_tokens = {token for token, count in token_counts.items() if 2 * count >= len(text_counts)}

    remainders, texts_with_body = {}, []
    for text in text_counts:
        runs = _list_unshared_runs(text.split(), shared_trigrams)
        remainders[text] = " ".join(runs)
        if any(_is_body(run, majority_tokens) for run in runs):
            texts_with_body.append(text)
    body_count = len({remainders[text] for text in texts_with_body})
    share_with_body = sum(text_counts[text] for text in texts_with_body) / text_counts.total()
    return remainders if body_count >= MIN_POST_COUNT and share_with_body >= MIN_SHARE_WITH_BODY else {}


def _list_trigrams(tokens: list[str]) -> list[tuple[str, str, str]]:
    return list(zip(tokens, tokens[1:], tokens[2:], strict=False))


def _list_unshared_runs(tokens: list[str], shared_trigrams: set[tuple[str, str, str]]) -> list[str]:
    """Return the maximal runs of `tokens` that no trigram in `shared_trigrams` covers."""
    is_shared = [False] * len(tokens)
    for start, trigram in enumerate(_list_trigrams(tokens)):
        if trigram in shared_trigrams:
            is_shared[start : start + 3] = [True] * 3
    return [
        " ".join(tokens[index] for index in indices)
        for is_shared_run, indices in groupby(range(len(tokens)), is_shared.__getitem__)
        if not is_shared_run
    ]


def _is_body(run: str, majority_tokens: set[str]) -> bool:
    """Return whether `run` is a post in itself. Scattered edits also break trigrams, but add few tokens."""
    tokens = run.split()
    return (
        len(tokens) >= MIN_BODY_TOKENS
        and count_letters(run) >= MIN_BODY_LETTERS
        and sum(token not in majority_tokens for token in tokens) >= MIN_BODY_MINORITY_TOKENS
    )
