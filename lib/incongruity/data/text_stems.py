"""The stem of a post: its normal form without what is commonly added to a copy of it."""

import regex

from incongruity.data.text_normalization import count_letters, join_tokens, remove_markup

# A reverse pattern finds the last match, or with `match` the one at the end.
QUOTE_MARKER = regex.compile(r"\b[rmq]t\W{0,2}(?:@ ?\w+|<user>)|[\"“]@\w+:", regex.IGNORECASE | regex.REVERSE)
# The bounded repeats keep matching linear in the length of the text.
LEADING_HASHTAGS = regex.compile(r"[^\w#]*+(?:# ?\w++[^\w#]*+){1,500}")
TRAILING_TAGS = regex.compile(r"(?:(?:# ?|@ )\w++\W*){1,500}", regex.REVERSE)
MIN_STEM_LETTERS = 12
MIN_TOKENS_BESIDE_NUMBER, MIN_LETTERS_BESIDE_NUMBER = 3, 9
MIN_ID_DIGITS, MIN_TOKENS_BESIDE_ID = 5, 2  # a longer number is an id, not a year or a quantity


def extract_stem(text: str, content: str, key: str) -> str:
    """Return the normalized post that `text` quotes or is, without the hashtags and numbers at its ends.

    Each part is removed only if enough remains to identify a post.

    Args:
        text: The raw text.
        content: `remove_markup(text)`, which the caller has already computed.
        key: `join_tokens(content)`, likewise.
    """
    stem = key
    if ("@" in text or "<" in text) and (marker := QUOTE_MARKER.search(text)) and marker.start() > 0:
        quoted_content = remove_markup(text[marker.end() :])
        if count_letters(quoted_key := join_tokens(quoted_content)) >= MIN_STEM_LETTERS:
            content, stem = quoted_content, quoted_key
    if "#" in content or "@ " in content:
        for pattern in (TRAILING_TAGS, LEADING_HASHTAGS):
            if tags := pattern.match(content):
                untagged_content = content[: tags.start()] + content[tags.end() :]
                if count_letters(untagged_key := join_tokens(untagged_content)) >= MIN_STEM_LETTERS:
                    content, stem = untagged_content, untagged_key
    return _remove_outer_numbers(stem) if stem[:1].isdecimal() or stem[-1:].isdecimal() else stem


def _remove_outer_numbers(key: str) -> str:
    """Return `key` without its leading and trailing numbers, or `key` if too little would remain."""
    tokens = key.split()
    word_indices = [index for index, token in enumerate(tokens) if not token.isdecimal()]
    if not word_indices:
        return key
    start, end = word_indices[0], word_indices[-1] + 1
    stem = " ".join(tokens[start:end])
    if any(len(number) >= MIN_ID_DIGITS for number in tokens[:start] + tokens[end:]):
        return stem if end - start >= MIN_TOKENS_BESIDE_ID else key
    is_long = end - start >= MIN_TOKENS_BESIDE_NUMBER and count_letters(stem) >= MIN_LETTERS_BESIDE_NUMBER
    return stem if is_long else key
