"""Text encoders of the BERT family."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import batched
from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from incongruity.data.lexicon import MASK
from incongruity.encoders.base import Encoder, EncoderConfig
from incongruity.encoders.pretrained import files_digest, load_model, loading, locate
from incongruity.encoders.states import States
from incongruity.encoders.windows import embed_windows, pool_windows, split_into_windows

TokenCount = Annotated[int, Field(ge=3)]
TOKENIZER_BATCH_SIZE = 256  # bounds the memory of a pass over a whole dataset


@dataclass(frozen=True)
class TextConfig(EncoderConfig):
    """A text is truncated at `max_tokens`, which counts the start and end tokens.

    A text longer than `window_tokens` is encoded in windows of that length, so `max_tokens` may then exceed
    the encoder's own limit. With `window_tokens=None`, a text is always encoded in one pass.
    """

    max_tokens: TokenCount = 80
    lowercase: bool = False
    window_tokens: TokenCount | None = None

    column: ClassVar[str] = "text"
    identity_column: ClassVar[str] = "text"

    def load(self) -> TextEncoder:
        return TextEncoder(self)

    def rewrite(self, text: str) -> str:
        """As the tokenizer gets it."""
        return text.lower() if self.lowercase else text


class Tokenizer:
    def __init__(self, name: str, max_tokens: int, window_tokens: int | None) -> None:
        from transformers import AddedToken, AutoTokenizer

        # A post that spells out "</s>" or "[SEP]" is text, and must not become a control token.
        self.options = {"truncation": True, "max_length": max_tokens, "split_special_tokens": True}
        with loading(name):
            self.inner = AutoTokenizer.from_pretrained(locate(name), padding_side="right")
            if len(self.inner) <= len(self.inner.all_special_ids):
                raise ValueError("it has no vocabulary")
            if self.lengths([""]) != [2]:
                raise ValueError("its tokenizer does not put one token before a text and one after")
            if window_tokens is None and max_tokens > self.inner.model_max_length:
                raise ValueError(f"it reads at most {self.inner.model_max_length} tokens")
            self.window_tokens: int = min(window_tokens or max_tokens, self.inner.model_max_length)
            self.inner.add_tokens(AddedToken(MASK, lstrip=True, normalized=False, special=False))
            self.stand_in = self.inner.convert_tokens_to_ids(MASK)
            self.mask = self.inner.convert_tokens_to_ids(self.inner.mask_token or self.inner.unk_token)

    def lengths(self, texts: Sequence[str]) -> list[int]:
        return [
            len(token_ids)
            for batch in batched(texts, TOKENIZER_BATCH_SIZE, strict=False)
            for token_ids in self.inner(list(batch), **self.options)["input_ids"]
        ]

    def offsets(self, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        """The characters that each position of a text's `States` comes from."""
        batch = self.inner(list(texts), return_offsets_mapping=True, **self.options)
        return [offsets[:-1] for offsets in batch["offset_mapping"]]

    def __call__(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        batch = self.inner(list(texts), padding="longest", return_tensors="pt", **self.options)
        ids = batch["input_ids"]
        return ids.masked_fill(ids == self.stand_in, self.mask), batch["attention_mask"]


def tokenizer_of(config: TextConfig) -> Tokenizer:
    return _tokenizer(files_digest(config.name), config.name, config.max_tokens, config.window_tokens)


@lru_cache(maxsize=4)
def _tokenizer(files: str, name: str, max_tokens: int, window_tokens: int | None) -> Tokenizer:
    return Tokenizer(name, max_tokens, window_tokens)


class TextEncoder(Encoder):
    def __init__(self, config: TextConfig) -> None:
        super().__init__()
        self.config, self.tokenizer = config, tokenizer_of(config)
        whole = load_model(config.name)
        self.model = getattr(whole, "text_model", whole)

    def lengths(self, items: Sequence[str]) -> list[int]:
        return self.tokenizer.lengths([self.config.rewrite(text) for text in items])

    def prepare(self, items: Sequence[str]) -> tuple[Tensor, ...]:
        return self.tokenizer([self.config.rewrite(text) for text in items])

    def blank(self) -> tuple[Tensor, ...]:
        return self.prepare(["a post"])

    def forward(self, *inputs: Tensor) -> States:
        token_ids, attention_mask = inputs
        if token_ids.shape[1] <= self.tokenizer.window_tokens:
            return self.encode_single_pass(token_ids, attention_mask)
        lengths = attention_mask.sum(1).tolist()
        rows: dict[int, Tensor] = {}
        if short := [index for index, length in enumerate(lengths) if length <= self.tokenizer.window_tokens]:
            width = max(lengths[index] for index in short)
            states = self.encode_single_pass(token_ids[short, :width], attention_mask[short, :width])
            rows = {
                index: hidden[present]
                for index, hidden, present in zip(short, states.hidden, states.present, strict=True)
            }
        ordered = [
            rows[index] if index in rows else self._encode_in_windows(token_ids[index, :length])
            for index, length in enumerate(lengths)
        ]
        content_counts = token_ids.new_tensor([len(row) - 1 for row in ordered])
        return States.from_counts(pad_sequence(ordered, batch_first=True), content_counts)

    def encode_single_pass(self, token_ids: Tensor, attention_mask: Tensor) -> States:
        """Return the states of a padded batch of texts that each fit in one window."""
        hidden = self.model(input_ids=token_ids, attention_mask=attention_mask).last_hidden_state
        # The last position is only ever an end token or padding.
        return States.from_counts(hidden[:, :-1], attention_mask.sum(1) - 2)

    def embed_window_batch(self, token_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """Return each window's class token and mean token, `[windows, 2, D]`."""
        states = self.encode_single_pass(token_ids, attention_mask)
        return torch.stack([states.summary, states.mean], dim=1)

    def _encode_in_windows(self, token_ids: Tensor) -> Tensor:
        windows = split_into_windows(token_ids, self.tokenizer.window_tokens)
        pad_id = self.tokenizer.inner.pad_token_id
        return pool_windows(embed_windows(self.embed_window_batch, windows, pad_id))
