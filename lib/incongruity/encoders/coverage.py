"""How much of some texts a tokenizer can read."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from incongruity.encoders.scripts import ScriptSupport, get_script
from incongruity.encoders.text import TOKENIZER_BATCH_SIZE, TextConfig, Tokenizer, tokenizer_of

SAMPLE = 5000  # texts, evenly spread
MIN_UNREADABLE_LETTERS = 2  # one foreign letter alone is usually an emoticon
LINK_OR_MENTION = re.compile(r"https?://[!-~]+|@[A-Za-z0-9_]+")  # in Latin letters, whatever the language
WORD = re.compile(r"\S+")


class Coverage(NamedTuple):
    """Shares of the tokens that are unknown, and that are unknown and stand for letters, not emoji.

    `letters_lost` is the share of letters and vowel signs that are in those, or that the tokenizer strips.
    """

    unknown: float
    unknown_words: float
    letters_lost: float


@lru_cache(maxsize=16)
def coverage(config: TextConfig, texts: tuple[str, ...]) -> Coverage:
    tokenizer, sample = tokenizer_of(config).inner, list(texts[:: len(texts) // SAMPLE + 1])
    batch = tokenizer(
        sample, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True
    )
    normaliser = tokenizer.backend_tokenizer.normalizer
    unknown = [
        text[start:end]
        for text, ids, offsets in zip(sample, batch["input_ids"], batch["offset_mapping"], strict=True)
        for token, (start, end) in zip(ids, offsets, strict=True)
        if token == tokenizer.unk_token_id
    ]

    def after_stripping(parts: list[str]) -> int:
        return sum(_letters(normaliser.normalize_str(part) if normaliser else part) for part in parts)

    tokens, letters = max(sum(map(len, batch["input_ids"])), 1), sum(map(_letters, sample))
    lost = max(letters - after_stripping(sample) + after_stripping(unknown), 0)
    words = sum(any(map(str.isalpha, part)) for part in unknown)
    return Coverage(len(unknown) / tokens, words / tokens, lost / max(letters, 1))


@dataclass
class TextProblems:
    """Counts of what an encoder does not read of some texts.

    A letter is unreadable if it is lost or if the vocabulary has no word pieces of its script. It is lost if
    it is in an unknown token, or in a word whose vowel signs the tokenizer strips. A text is unreadable or
    lost if most of its letters are. Emoji, digits, links and mentions are not counted as letters.
    """

    text_count: int = 0  # without the empty ones
    truncated_count: int = 0
    unreadable_count: int = 0
    lost_count: int = 0
    letter_count: int = 0
    unreadable_letter_count: int = 0

    @property
    def unreadable_letter_share(self) -> float:
        """The share of all letters that are unreadable."""
        return self.unreadable_letter_count / max(self.letter_count, 1)


def find_text_problems(config: TextConfig, texts: Sequence[str]) -> TextProblems:
    """Return the counts of truncated and unreadable texts, over all of `texts`, in linear time."""
    problems, to_tokenize = TextProblems(), []
    for text in map(config.rewrite, filter(None, texts)):
        problems.text_count += 1
        # An ASCII text has at most a token a character, and one more where the tokenizer prefixes a space.
        if text.isascii() and len(text) + 3 <= config.max_tokens:
            problems.letter_count += sum(map(str.isalpha, LINK_OR_MENTION.sub("", text)))
        else:
            to_tokenize.append(text)
    if not to_tokenize:
        return problems
    tokenizer = tokenizer_of(config)
    for start in range(0, len(to_tokenize), TOKENIZER_BATCH_SIZE):
        batch = to_tokenize[start : start + TOKENIZER_BATCH_SIZE]
        # One token more than the limit shows whether the limit truncates the text.
        options = tokenizer.options | {"max_length": config.max_tokens + 1}
        for text, encoding in zip(batch, tokenizer.inner(batch, **options).encodings, strict=True):
            unknown_spans = [
                span
                for token_id, span in zip(encoding.ids, encoding.offsets, strict=True)
                if token_id == tokenizer.inner.unk_token_id
            ]
            letters, unreadable, lost = _count_letters(text, unknown_spans, _get_script_support(tokenizer))
            problems.truncated_count += len(encoding) > config.max_tokens
            problems.unreadable_count += unreadable >= MIN_UNREADABLE_LETTERS and 2 * unreadable > letters
            problems.lost_count += lost >= MIN_UNREADABLE_LETTERS and 2 * lost > letters
            problems.letter_count += letters
            problems.unreadable_letter_count += unreadable
    return problems


def count_text_problems(config: TextConfig, texts: Sequence[str]) -> Counter[str]:
    """Return the numbers of `texts` that are "truncated" and "unreadable". A count of zero has no key."""
    problems = find_text_problems(config, texts)
    return +Counter(truncated=problems.truncated_count, unreadable=problems.unreadable_count)


def _count_letters(
    text: str, unknown_spans: list[tuple[int, int]], support: ScriptSupport
) -> tuple[int, int, int]:
    """Return the numbers of letters, of unreadable letters and of lost letters."""
    text = LINK_OR_MENTION.sub(lambda match: " " * len(match[0]), text)
    stripped_spans = []
    if stripped_signs := set(filter(support.strips_sign, set(text))):
        stripped_spans = [word.span() for word in WORD.finditer(text) if stripped_signs & set(word[0])]
    lost_indices = {index for span in (*unknown_spans, *stripped_spans) for index in range(*span)}
    scripts = Counter(map(get_script, text))
    lost_scripts = Counter(get_script(text[index]) for index in lost_indices)
    del scripts[None], lost_scripts[None]
    unreadable = sum(
        lost_scripts[script] if support.has_word_pieces(script) else count
        for script, count in scripts.items()
    )
    return scripts.total(), unreadable, lost_scripts.total()


@lru_cache(maxsize=4)
def _get_script_support(tokenizer: Tokenizer) -> ScriptSupport:
    return ScriptSupport(tokenizer.inner.backend_tokenizer)


def _letters(text: str) -> int:
    return sum(unicodedata.category(each)[0] in "LM" for each in unicodedata.normalize("NFC", text))
