"""Identity terms: which words name which communities, and where they stand in a text."""

import re
from dataclasses import dataclass
from functools import cached_property

# As in HateFusion, an apostrophe is part of a word. \w alone would cut Indic words at their vowel signs.
WORD = re.compile(r"[\w'\u0900-\u0963\u0966-\u0dff]+")
# Stands for a masked word, and an encoder reads it as its mask token. Unicode keeps it out of all text.
MASK = "\ufdd0"


@dataclass(frozen=True)
class Lexicon:
    """`terms` pairs a lowercase word with a community, and `swaps` a word with its counterfactual.

    `name` says where the terms came from. They may be slurs, so no output of a study lists them.
    """

    name: str
    terms: tuple[tuple[str, str], ...]
    swaps: tuple[tuple[str, str], ...] = ()

    def __repr__(self) -> str:
        return f"Lexicon({self.name!r}, {len(self.communities)} terms)"

    @cached_property
    def communities(self) -> dict[str, list[str]]:
        """Of each term."""
        found: dict[str, list[str]] = {}
        for word, community in self.terms:
            found.setdefault(word, []).append(community)
        return found

    def hits(self, text: str) -> list[re.Match[str]]:
        """Whole words, in any letter case, with their places in `text` as it is."""
        return [word for word in WORD.finditer(text) if word[0].lower() in self.communities]

    def named_in(self, text: str) -> list[str]:
        return sorted({name for hit in self.hits(text) for name in self.communities[hit[0].lower()]})
