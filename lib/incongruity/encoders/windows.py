"""Encoding of a text that is longer than the encoder's input: split into windows, encode each, and pool."""

from collections.abc import Callable
from math import ceil

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint

WINDOWS_PER_BATCH = 16


def split_into_windows(token_ids: Tensor, window_tokens: int) -> list[Tensor]:
    """Return the fewest windows of at most `window_tokens` that cover one text's unpadded `token_ids [N]`.

    Each window has the text's start and end tokens. Their lengths differ by at most one token, so that the
    last is never a fragment and all have equal weight in a mean.
    """
    start, content, end = token_ids[:1], token_ids[1:-1], token_ids[-1:]
    window_count = ceil(len(content) / (window_tokens - 2))
    return [torch.cat([start, part, end]) for part in content.tensor_split(window_count)]


def embed_windows(embed: Callable[[Tensor, Tensor], Tensor], windows: list[Tensor], pad_id: int) -> Tensor:
    """Return `embed(token_ids, attention_mask)` of all `windows`, concatenated along the first dimension.

    At most `WINDOWS_PER_BATCH` windows have activations in memory at a time. When the encoder is fine-tuned,
    gradient checkpointing keeps that bound in the backward pass.
    """
    embeddings = []
    for start in range(0, len(windows), WINDOWS_PER_BATCH):
        batch = windows[start : start + WINDOWS_PER_BATCH]
        token_ids = pad_sequence(batch, batch_first=True, padding_value=pad_id)
        attention_mask = pad_sequence([torch.ones_like(window) for window in batch], batch_first=True)
        if torch.is_grad_enabled():
            embeddings.append(checkpoint(embed, token_ids, attention_mask, use_reentrant=False))
        else:
            embeddings.append(embed(token_ids, attention_mask))
    return torch.cat(embeddings)


def pool_windows(embeddings: Tensor) -> Tensor:
    """Return one text's vectors `[V, D]` from those of its windows, `[windows, V, D]`.

    Each is the mean over the windows, as a short text's is the mean over its tokens. A mean dilutes a single
    sentence, so the first vector gives a third of its weight each to the first window, the last window and
    that mean: a text's opening and conclusion then count however long it is.
    """
    mean = embeddings.mean(0)
    edge_weighted = (embeddings[0, :1] + mean[:1] + embeddings[-1, :1]) / 3
    return torch.cat([edge_weighted, mean[1:]])
