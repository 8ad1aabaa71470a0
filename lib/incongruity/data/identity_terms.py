"""Where a lexicon comes from: HateXplain's posts, or a short list of neutral words."""

from collections import Counter
from collections.abc import Iterable
from math import log

import pandas as pd
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from incongruity.data.control import GROUPS
from incongruity.data.lexicon import WORD, Lexicon

MIN_COUNT, MIN_SCORE, SMOOTHING = 5, 1.0, 1e-6
NO_COMMUNITY = {"", "None", "Other"}


def _both_ways(pairs: Iterable[str]) -> tuple[tuple[str, str], ...]:
    return tuple((words[at], words[1 - at]) for words in map(str.split, pairs) for at in (0, 1))


# HateFusion's 19 directed pairs.
SWAPS = (
    *_both_ways(["black white", "blacks whites", "man woman", "men women"]),
    *_both_ways(["muslim christian", "muslims christians", "muslim jew", "muslims jews"]),
    *(("islam", "christianity"), ("africans", "caucasians"), ("gay", "straight")),
)
_NEUTRAL = {
    "African": "african africans black blacks",
    "Arab": "arab arabs",
    "Asian": "asian asians chinese japanese korean",
    "Caucasian": "caucasian caucasians white whites",
    "Christian": "catholic catholics christian christianity christians",
    "Disability": "autistic blind deaf disabled",
    "Hindu": "hindu hinduism hindus",
    "Hispanic": "hispanic hispanics latina latino latinos mexican mexicans",
    "Homosexual": "bisexual gay gays homosexual lesbian lesbians",
    "Indian": "indian indians",
    "Islam": "islam islamic muslim muslims",
    "Jewish": "jew jewish jews judaism",
    "Men": "boy boys male man men",
    "Refugee": "immigrant immigrants migrant migrants refugee refugees",
    "Transgender": "trans transgender",
    "Women": "female girl girls woman women",
}
NEUTRAL = Lexicon(
    "neutral list", tuple((word, name) for name, words in _NEUTRAL.items() for word in words.split()), SWAPS
)
INVENTED = Lexicon(
    "invented groups",
    tuple((group.lower(), group) for group in GROUPS),
    _both_ways(f"{one} {other}".lower() for one, other in zip(GROUPS[::2], GROUPS[1::2], strict=True)),
)


def from_hatexplain(posts: pd.DataFrame) -> Lexicon:
    """The words that are at least e times as frequent in a community's posts as in the other communities'.

    A post is about the communities that two of its annotators name. HateFusion does not say what it does
    with a post that has two: here it counts for both. The stop words are scikit-learn's.
    """
    everywhere: Counter[str] = Counter()
    counts: dict[str, Counter[str]] = {}
    for text, named in zip(posts["text"], posts["column_communities"], strict=True):
        if communities := set(named.split(", ")) - NO_COMMUNITY:
            words = [word for word in text.lower().split() if _is_candidate(word)]
            everywhere.update(words)
            for community in communities:
                counts.setdefault(community, Counter()).update(words)
    terms = []
    for community, own in counts.items():
        size, rest = own.total(), everywhere.total() - own.total()
        for word, count in own.items():
            if count >= MIN_COUNT and rest and WORD.fullmatch(word):
                ratio = (count + SMOOTHING) / size / ((everywhere[word] - count + SMOOTHING) / rest)
                terms += [(word, community)] if log(ratio) >= MIN_SCORE else []
    return Lexicon("HateXplain", tuple(sorted(terms)), SWAPS)


def _is_candidate(word: str) -> bool:
    return (
        len(word) >= 3
        and word not in ENGLISH_STOP_WORDS
        and word[0].isalnum()
        and not word.startswith(("http", "www"))
        and any(letter.isalpha() for letter in word)
    )
