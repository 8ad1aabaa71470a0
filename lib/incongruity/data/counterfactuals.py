"""Edits of a post's identity terms: masking, swapping, and copies to train on."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from incongruity.data.corpus import Corpus
from incongruity.data.lexicon import MASK, WORD, Lexicon
from incongruity.data.splits import Split
from incongruity.data.text_normalization import normalize_text
from incongruity.fingerprint import digest

NOT_PROSE = re.compile(r"https?://\S+|www\.\S+|@\w+|&\w+;", re.IGNORECASE)
STEM = 3

Augmentation = Literal["swap", "mask"]


def mask_terms(text: str, lexicon: Lexicon) -> str:
    return _put(text, ((hit, MASK) for hit in lexicon.hits(_prose(text))))


def mask_others(text: str, count: int, lexicon: Lexicon) -> str | None:
    """With `count` random words masked that are not in the lexicon, or None if it has too few.

    The control must be a fair match for identity terms, so stop words are drawn only
    once the other words run out.
    """
    words = [word for word in WORD.finditer(_prose(text)) if word[0].lower() not in lexicon.communities]
    drawn = [words[at] for at in _generator(text).permutation(len(words))]
    drawn.sort(key=lambda word: len(word[0]) < 3 or word[0].lower() in ENGLISH_STOP_WORDS)
    return _put(text, ((word, MASK) for word in drawn[:count])) if len(drawn) >= count else None


def swap(text: str, word: str, other: str) -> str:
    found = (each for each in WORD.finditer(_prose(text)) if each[0].lower() == word)
    return _put(text, ((each, _in_case_of(each[0], other)) for each in found))


def halves(lexicon: Lexicon) -> tuple[Lexicon, Lexicon]:
    """The terms and swaps that augmentation may use, and those that are held out from it.

    Words that begin alike, as plurals and respellings do, and the two words of a swap, stay together.
    """
    stems = DisjointSet(word[:STEM] for word in [*lexicon.communities, *sum(lexicon.swaps, ())])
    for word, other in lexicon.swaps:
        stems.merge(word[:STEM], other[:STEM])
    swapped = {word[:STEM] for word, _ in lexicon.swaps}
    families = sorted(stems.subsets(), key=lambda family: (not family & swapped, min(family)))
    side = {stem: number % 2 for number, family in enumerate(families) for stem in family}

    def half(which: int) -> Lexicon:
        terms, swaps = (
            (p for p in part if side[p[0][:STEM]] == which) for part in (lexicon.terms, lexicon.swaps)
        )
        return Lexicon(lexicon.name, tuple(terms), tuple(swaps))

    return half(0), half(1)


def augment(corpus: Corpus, split: Split, lexicon: Lexicon, how: Augmentation) -> tuple[Corpus, Split]:
    """Each training post that has a term of `lexicon` gets a copy with the same labels.

    In it, each term is masked, or swapped for a random one of another community. A copy that repeats a
    post of the corpus is left out, since that could be a test post.
    """
    originals = corpus.table.iloc[split.train]
    edit = mask_terms if how == "mask" else _swap_at_random
    copies = originals.assign(text=[edit(text, lexicon) for text in originals["text"]])
    copies = copies[~copies["text"].map(normalize_text).isin(set(corpus.table["text"].map(normalize_text)))]
    table = pd.concat([corpus.table, copies], ignore_index=True)
    train = np.concatenate([split.train, np.arange(len(corpus.table), len(table))])
    return replace(corpus, table=table), replace(split, train=train)


def _swap_at_random(text: str, lexicon: Lexicon) -> str:
    rng, edits = _generator(text), []
    for hit in lexicon.hits(_prose(text)):
        own = set(lexicon.communities[hit[0].lower()])
        if others := [word for word, named in lexicon.communities.items() if own.isdisjoint(named)]:
            edits.append((hit, _in_case_of(hit[0], others[rng.integers(len(others))])))
    return _put(text, edits)


def _prose(text: str) -> str:
    """With links and mentions blanked, which no edit touches."""
    return NOT_PROSE.sub(lambda match: " " * len(match[0]), text)


def _put(text: str, edits: Iterable[tuple[re.Match[str], str]]) -> str:
    pieces, done = [], 0
    for word, new in sorted(edits, key=lambda edit: edit[0].start()):
        pieces += [text[done : word.start()], new]
        done = word.end()
    return "".join([*pieces, text[done:]])


def _in_case_of(model: str, word: str) -> str:
    """Or else the swap would change the letter case too, which a cased encoder reads."""
    return word.upper() if model.isupper() else word.capitalize() if model[0].isupper() else word


def _generator(text: str) -> np.random.Generator:
    """Seeded by the text, so that every model and run sees the same edit."""
    return np.random.default_rng(int(digest(text), 16))
