"""Which writing systems a tokenizer supports.

Unknown tokens alone do not show it. Byte-level BPE has none, and English BERT has the letters of Russian,
Arabic and Hindi without their words. Both spell such a text out in pieces that carry no meaning.
"""

import unicodedata
from collections import Counter
from functools import cache, cached_property
from typing import Any

LATIN, CJK = "LATIN", "CJK"
CJK_NAMES = {"CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA"}
SCRIPT_NEUTRAL_NAMES = {"COMBINING", "VARIATION", "MODIFIER"}
# In these scripts one character is a word or a syllable, and a language needs thousands of them.
SYLLABIC_SCRIPTS = {CJK, "HANGUL"}
MIN_WORD_PIECES, MIN_SYLLABIC_WORD_PIECES = 100, 1000


@cache
def get_script(character: str) -> str | None:
    """Return the script of a letter or vowel sign, such as "THAI", and None for any other character.

    It is the first word of the character's Unicode name, after compatibility normalization.
    """
    if unicodedata.category(character)[0] not in "LM":
        return None
    normalized = unicodedata.normalize("NFKC", character)[0]
    script = unicodedata.name(normalized, "UNNAMED").partition(" ")[0]
    if script in SCRIPT_NEUTRAL_NAMES or unicodedata.category(normalized)[0] not in "LM":
        return None
    return CJK if script in CJK_NAMES else script


class ScriptSupport:
    """What the vocabulary and the normalizer of a `tokenizers.Tokenizer` do with each script."""

    def __init__(self, backend: Any) -> None:
        self.backend = backend

    def has_word_pieces(self, script: str | None) -> bool:
        """Return whether the vocabulary has words of `script`, as opposed to its letters or bytes alone."""
        minimum = MIN_SYLLABIC_WORD_PIECES if script in SYLLABIC_SCRIPTS else MIN_WORD_PIECES
        return script == LATIN or self.word_piece_counts[script] >= minimum

    def strips_sign(self, character: str) -> bool:
        """Return whether `character` is a vowel sign that the normalizer removes, as uncased BERT's does.

        Accents and optional vowel points, without which a word stays legible, have a combining class.
        """
        return (
            unicodedata.category(character) == "Mn"
            and not unicodedata.combining(character)
            and get_script(character) is not None
            and self.backend.normalizer is not None
            and not self.backend.normalizer.normalize_str(character)
        )

    @cached_property
    def word_piece_counts(self) -> Counter[str | None]:
        """The number of tokens of each script that are longer than a letter."""
        counts: Counter[str | None] = Counter()
        token_ids = [[token_id] for token_id in range(self.backend.get_vocab_size())]
        for token in self.backend.decode_batch(token_ids):
            scripts = [] if token.isascii() else list(filter(None, map(get_script, token)))
            if scripts and (len(scripts) > 1 or scripts[0] in SYLLABIC_SCRIPTS):
                counts[scripts[0]] += 1
        return counts
