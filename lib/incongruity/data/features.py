"""HateFusion's 15 candidate features of a post, before any is selected or scaled.

They are read off the text with its spacing collapsed, so that its length cannot carry a spacing leak.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np
import pandas as pd
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

OCR = "column_ocr"
SENTIMENT_CHARACTERS = 5000  # VADER's time grows with the square of a text's length
PATTERNS = {
    "n_emoji": re.compile("[\U0001f1e0-\U0001f1ff\U0001f300-\U0001f64f\U0001f680-\U0001faff\u2600-\u27bf]"),
    "n_hashtags": re.compile(r"#\w+"),
    "n_mentions": re.compile(r"@\w+"),
    "n_exclamations": re.compile("!"),
    "n_questions": re.compile(r"\?"),
    "n_letter_runs": re.compile(r"([^\W\d_])\1{2,}"),
}
LINK = re.compile(r"https?://\S+|www\.\S+", re.IGNORECASE)
# The nine that HateFusion kept, in its order, and then the six that it dropped.
FEATURES = (
    *("vader_neg", "vader_neu", "n_emoji", "hate_keyword_count", "ocr_present"),
    *("profanity_count", "n_hashtags", "ocr_len", "n_mentions"),
    *("n_characters", "has_url", "capitals", "n_exclamations", "n_questions", "n_letter_runs"),
)
KEPT_BY_SOURCE = FEATURES[:9]


def candidates(table: pd.DataFrame, keywords: Sequence[str] = ()) -> pd.DataFrame:
    """A column for each of `FEATURES`. One that this dataset cannot supply is NaN throughout."""
    values = pd.DataFrame([_of_text(text) for text in table["text"]])
    if keywords:
        pattern = _whole_words(tuple(keywords))
        values["hate_keyword_count"] = [len(pattern.findall(text)) for text in table["text"]]
    if OCR in table:
        values["ocr_len"] = [len(" ".join(text.split())) for text in table[OCR]]
        values["ocr_present"] = values["ocr_len"] > 0
    return values.reindex(columns=list(FEATURES)).astype(np.float64)


@lru_cache(maxsize=2**15)  # a probe changes a few posts, and leaves the rest
def _of_text(text: str) -> dict[str, float]:
    sentiment = _vader().polarity_scores(text[:SENTIMENT_CHARACTERS])
    return {
        "vader_neg": sentiment["neg"],
        "vader_neu": sentiment["neu"],
        "profanity_count": len(_profanity().findall(text)),
        "n_characters": len(text),
        "has_url": LINK.search(text) is not None,
        "capitals": sum(map(str.isupper, text)) / max(sum(map(str.isalpha, text)), 1),
    } | {name: len(pattern.findall(text)) for name, pattern in PATTERNS.items()}


@cache
def _vader() -> SentimentIntensityAnalyzer:
    return SentimentIntensityAnalyzer()


@cache
def _profanity() -> re.Pattern[str]:
    listed = (files("better_profanity") / "profanity_wordlist.txt").read_text(encoding="utf-8")
    return _whole_words(tuple(listed.splitlines()))


@cache
def _whole_words(phrases: tuple[str, ...]) -> re.Pattern[str]:
    longest_first = sorted({" ".join(each.split()) for each in phrases} - {""}, key=lambda p: (-len(p), p))
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)", re.IGNORECASE)
