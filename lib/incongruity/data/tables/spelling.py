"""Normalization of label strings, and tokenization of labels and file names."""

import re
import unicodedata

from incongruity.data.posts import fold_case

SEPARATORS = r"\s_.\-‐-―"
# A leading or trailing separator is significant, as in "-1" and "A-".
INNER_SEPARATORS = re.compile(rf"(?<=[^{SEPARATORS}])[{SEPARATORS}]+(?=[^{SEPARATORS}])")


def tidy_label(label: str) -> str:
    """Return `label` with collapsed whitespace, and "1" for the "1.0" that pandas writes beside a blank."""
    return re.sub(r"^([+-]?\d+)[.,]0+$", r"\1", " ".join(label.split()))


def get_label_key(label: str) -> str:
    """Return a key that is equal for labels that differ only in letter case or inner separators."""

    def replace_separators(match: re.Match[str]) -> str:
        if not match.string[match.end()].isdigit():
            return ""
        if match.string[match.start() - 1].isdigit():  # "1.5", "1-5" and "15" are three labels
            return "." if "." in match[0] else "-"
        has_sign = len(match[0]) > 1 and match[0].endswith("-")  # "class_-1" is not "class_1"
        return "-" if has_sign else ""

    normalized = unicodedata.normalize("NFC", fold_case(tidy_label(label)))
    return INNER_SEPARATORS.sub(replace_separators, normalized)


def split_words(name: str) -> list[str]:
    """Return the lower-case words of `name`, split at digits, punctuation and camel-case boundaries."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.casefold())
