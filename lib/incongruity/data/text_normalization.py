"""The normal form in which texts are compared for duplicates. No model reads it."""

import html
import unicodedata

import regex

# Scripts written without spaces between words. Each character, with its combining marks, is a token.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
URL_TAIL = rf"[^\s{UNSPACED}]*"
USERNAME = rf"[^\W{UNSPACED}]+"
# These match case-folded text. Their lookbehinds and bounded repeats keep matching linear in its length.
LINK = regex.compile(
    rf"(?:https?://|(?<![a-z0-9])(?:(?![a-z]+https?:)[a-z]{{2,10}}://|www\.)){URL_TAIL}"
    rf"|(?<![a-z0-9@-])(?:[a-z0-9-]{{1,63}}+\.){{1,5}}"
    rf"(?:[a-z]{{2,10}}/{URL_TAIL}|(?:com|org|net|edu|gov|io)\b(?:[?.]\w{URL_TAIL})?)"
)
MENTION = regex.compile(
    rf"(?<![a-z0-9])(?:rt\W{{0,2}}|via )?"
    rf"(?:@{USERNAME}(?:[.@-]{USERNAME})*|@\w{{1,15}}(?=[\s:]|$)"
    r"|<@[!&]?\d+>|/?u/[a-z0-9_-]+|[<\[] ?user ?[>\]])"
)
# Tokenizers write "@ name". Elsewhere than at the start or after "RT", a lone "@" may mean "at".
SPACED_MENTIONS = regex.compile(rf"(?:^[^\w@]*+|\brt )(?:@ {USERNAME}[ :,]*+)+")
RETWEET_PREFIX = regex.compile(r"^\W*rt\b")
LINK_PLACEHOLDER = regex.compile(r"[<\[] ?link ?[>\]]|\b(?:http)?url\b")
EMOJI_NAME = regex.compile(
    r"emoji_?\d+|:(?:[a-z][a-z0-9_&'-]{1,60}|[+-]1|100):"
    r"|\\xf0\\x9f(?:\\x[0-9a-f]{2}){2}|<u\+0001f[0-9a-f]{3}>"  # as Python's bytes and R escape them
)
HTML_TAG = regex.compile(r"<a [^<>]*+>|</?(?:a|b|i|p|br|em|strong) ?/?>")
# Removed before NFKC, which turns some emoji into letters.
EMOJI = regex.compile(r"\p{Extended_Pictographic}|[0-9]\ufe0f?\u20e3")
INVISIBLE = regex.compile(r"[\p{Cf}\p{Variation_Selector}]")
TOKEN = regex.compile(
    rf"[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+", regex.V1
)
ASCII_SEPARATORS = {code: " " for code in range(128) if not chr(code).isalnum()}
LATIN_DIACRITICS = regex.compile(r"(?<=[a-z])\p{Mn}+")
MIN_TOKENS_TO_FOLD_DIACRITICS = 3  # in a shorter post, a diacritic may be all that distinguishes two words
SYLLABLE, LETTERS_PER_SYLLABLE = regex.compile(r"[\p{Han}\p{Hangul}]"), 2.5
WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")


def normalize_text(text: str) -> str:
    """Return the tokens of `text` joined by spaces, without case, punctuation, links, mentions or emoji."""
    return join_tokens(remove_markup(text))


def remove_markup(text: str) -> str:
    """Return `text` case-folded, without its links, mentions, retweet prefix and emoji."""
    text = html.unescape(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", INVISIBLE.sub("", EMOJI.sub(" ", text)))
    # The substring tests spare most words the two slowest patterns.
    words = HTML_TAG.sub(" ", text.casefold()).split()
    text = " ".join([LINK.sub(" ", word) if "." in word or "://" in word else word for word in words])
    text = EMOJI_NAME.sub(" ", MENTION.sub(" ", text))
    if "@ " in text:
        text = SPACED_MENTIONS.sub(" ", text)
    if "url" in text or "link" in text:
        text = LINK_PLACEHOLDER.sub(" ", text)
    return RETWEET_PREFIX.sub(" ", text)


def extract_words(text: str) -> set[str]:
    """Return the normalized words of `text`. In a script without spaces, a whole phrase is one word."""
    return set(WORD.findall(remove_markup(text)))


def join_tokens(text: str) -> str:
    """Return the tokens of the case-folded `text`, joined by spaces and without Latin diacritics."""
    if text.isascii():
        return " ".join(text.translate(ASCII_SEPARATORS).split())
    tokens = TOKEN.findall(text)
    if len(tokens) < MIN_TOKENS_TO_FOLD_DIACRITICS:
        return " ".join(tokens)
    decomposed = unicodedata.normalize("NFD", " ".join(tokens))
    return unicodedata.normalize("NFC", LATIN_DIACRITICS.sub("", decomposed))


def count_letters(normalized_text: str) -> float:
    """Return the length of `normalized_text` without spaces, with a syllabic character as several letters."""
    syllable_count = 0 if normalized_text.isascii() else len(SYLLABLE.findall(normalized_text))
    return len(normalized_text) - normalized_text.count(" ") + (LETTERS_PER_SYLLABLE - 1) * syllable_count
