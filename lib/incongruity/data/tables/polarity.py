"""Selection of the positive class of a binary task from the class names."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from incongruity.data.tables.spelling import get_label_key, split_words

NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
EMBEDDED_NUMBER = re.compile(r"(?:(?<![^\W_])-)?\d+")
# "No, it is safe": the first word answers a question, and does not negate the rest.
LEADING_ANSWER = re.compile(r"(yes|no)\s*(?:[,:;(]|\s[-–—]\s)(.+)", re.IGNORECASE)

# Polarities. Of two classes, the one with the higher polarity is positive.
HARMFUL, AFFIRMATIVE, UNKNOWN, NEGATIVE, BENIGN = 2, 1, 0, -1, -2

HARMFUL_WORD = re.compile(
    r"(hate|hatred|toxic|offen[sc]|abus|bully|bullie|cyberbull|harass|harmful|spam|sarcas|ironi|irony|racis"
    r"|sexis|misogyn|homophob|transphob|xenophob|antisemit|islamophob|violat|violen|threat|insult|obscen"
    r"|vulgar|profan|aggress|hostil|troll|porn|fraud|phish|malicious|misinfo|disinfo|propagand).*"
    r"|harm|nsfw|hof|hs|fake|rude|bad|scam|flag(ged)?|removed?|deleted?|block(ed)?|ban(ned)?|reject(ed)?"
    r"|denied|deny|prohibited|forbidden"
)
BENIGN_WORDS = {
    *("normal", "neutral", "neither", "none", "other", "literal", "benign", "harmless", "clean", "safe"),
    *("ok", "okay", "civil", "acceptable", "healthy", "appropriate", "polite", "respectful", "friendly"),
    *("allowed", "allow", "permitted", "approved", "approve", "accepted", "accept", "compliant", "legal"),
    *("suitable", "sfw", "ham", "fine", "good", "keep", "legit", "legitimate", "genuine", "sincere"),
    *("consensual", "lawful", "ethical", "real", "regular", "pass", "passed"),
}
# These make a whole phrase benign, as in "complies with the hate speech policy".
COMPLIANCE_VERB = re.compile(r"compl(y|ies|ied)|(follow|conform|adhere|meet|obey|respect)s?")
AFFIRMATIVE_KEYS = {"yes", "y", "true", "positive", "pos", "+", "present", "ja", "oui", "si", "sí", "sim"}
NEGATIVE_KEYS = {"n", "false", "negative", "neg", "-", "absent", "na", "n/a", "null", "nil", "falsch", "faux"}
NEGATION_WORDS = {
    *("no", "not", "non", "never", "without"),
    *("nein", "nicht", "kein", "keine", "pas", "não", "nao"),
}
# These negate a harmful word ("none_hate"), but not a benign one ("none/other").
NEGATIVE_PRONOUNS = {"none", "neither"}
NEGATION_PREFIXES = ("non", "not", "no", "un", "in", "im", "il", "ir", "dis", "counter")
# In "in_violation", "in" is a preposition.
SEPARATED_PREFIX = re.compile(
    r"(?<![^\W_])(counter |anti |(?:un|im|il|ir|dis|counter|anti)[_‐-―-]"
    r"|in[_‐-―-](?!\w*(?:tion|nce)))([^\W\d_]+)",
    re.IGNORECASE,
)


def get_polarity(name: str) -> int:
    """Return how strongly the class `name` reads as the one to detect, from `BENIGN` to `HARMFUL`."""
    if answer := LEADING_ANSWER.fullmatch(name):
        return get_polarity(answer[2]) or get_polarity(answer[1])
    keys = {get_label_key(name), "".join(split_words(name))}
    if keys & AFFIRMATIVE_KEYS:
        return AFFIRMATIVE
    if keys & NEGATIVE_KEYS:
        return NEGATIVE
    clauses = groupby(_split_class_name(name), key=lambda word: word == "but")
    return _combine_polarities([_get_clause_polarity(list(words)) for _, words in clauses])


def _split_class_name(name: str) -> list[str]:
    """Return the words of `name`, with "n't" as "not", and with "un-safe" as one word."""
    joined = SEPARATED_PREFIX.sub(lambda match: (match[1][:-1] + match[2]).lower(), name)
    return split_words(re.sub(r"(?i)n['’]t\b|(?<=does)nt\b|(?<=is)nt\b", " not", joined))


def _combine_polarities(polarities: Sequence[int]) -> int:
    return HARMFUL if HARMFUL in polarities else min(polarities, default=UNKNOWN)


def _negate_polarity(polarity: int) -> int:
    return -polarity if polarity in (HARMFUL, BENIGN) else NEGATIVE


def _get_clause_polarity(words: Sequence[str]) -> int:
    """Return the polarity of `words`. A negation inverts the words after it, or before it if it is last."""
    for index, word in enumerate(words):
        if word in NEGATION_WORDS or word in NEGATIVE_PRONOUNS:
            before, after = words[:index], words[index + 1 :]
            unnegated, negated = (before, after) if after else ([], before)
            polarity = (
                BENIGN if word in NEGATIVE_PRONOUNS else _negate_polarity(_get_phrase_polarity(negated))
            )
            return _combine_polarities([_get_phrase_polarity(unnegated), polarity])
    polarity = _get_phrase_polarity(words)
    return BENIGN if polarity == HARMFUL and words[-1] == "free" else polarity


def _get_phrase_polarity(words: Sequence[str]) -> int:
    if words and COMPLIANCE_VERB.fullmatch(words[0]):
        return BENIGN
    return _combine_polarities([_get_word_polarity(word) for word in words])


def _get_word_polarity(word: str) -> int:
    for prefix in ("", "anti", *NEGATION_PREFIXES):
        stem, sign = word.removeprefix(prefix), -1 if prefix else 1
        if stem in BENIGN_WORDS:
            return sign * BENIGN
        if HARMFUL_WORD.fullmatch(stem):
            return sign * HARMFUL
    return NEGATIVE if word.startswith(("non", "not")) else UNKNOWN


def is_negation_of(name: str, other: str) -> bool:
    """Return whether `name` is `other` with a negating prefix, as "not hate", "unfair" and "NAG" are."""
    return any(get_label_key(name) == prefix + get_label_key(other) for prefix in ("n", *NEGATION_PREFIXES))


def choose_positive_class(class_counts: Mapping[str, int]) -> tuple[str, str]:
    """Return the positive class of the two in `class_counts`, and the reason as a clause for a note."""
    first, second = names = sorted(class_counts, key=str.casefold)
    if all(NUMBER.fullmatch(name) for name in names):
        return max(names, key=float), "the larger number"

    polarities = {name: get_polarity(name) for name in names}
    if {get_label_key(name) for name in names} == {"f", "t"}:  # beside another class, "F" need not be false
        polarities = {first: NEGATIVE, second: AFFIRMATIVE}
    for name, other in ((first, second), (second, first)):
        if polarities[name] in (UNKNOWN, polarities[other]) and is_negation_of(name, other):
            polarities[name] = _negate_polarity(polarities[other])
    negated_names = [name for name in names if NEGATION_WORDS.intersection(_split_class_name(name)[1:])]
    if set(polarities.values()) == {HARMFUL} and len(negated_names) == 1:  # "offensive but not hate", "hate"
        polarities[negated_names[0]] = NEGATIVE
    negative, positive = sorted(names, key=polarities.__getitem__)
    if polarities[negative] < min(polarities[positive], UNKNOWN):
        return positive, f"since {negative!r} reads as the negative"
    if polarities[negative] < polarities[positive]:
        return positive, "since it reads as the class to detect"

    numbers = {name: [int(number) for number in EMBEDDED_NUMBER.findall(name)] for name in names}
    if numbers[first] and numbers[second] and numbers[first] != numbers[second]:
        return max(names, key=numbers.__getitem__), "since it holds the larger number"
    return min(second, first, key=class_counts.__getitem__), "a guess, as it is no commoner than the other"
