"""Detection of label values that mean "no label", from the other classes of their column."""

import re
from collections.abc import Mapping
from enum import Enum, auto

from incongruity.data.tables.polarity import HARMFUL, NUMBER, UNKNOWN, get_polarity, is_negation_of
from incongruity.data.tables.spelling import get_label_key

# All patterns match label keys.
NULL_MARKER = re.compile(
    r"\?+|\.+|-{2,}|nan|nat|<na>|\\n|#(n/a|na|value!|ref!|div/0!|name\?|null!|num!)"
    r"|missing|undefined|unlabell?ed|notlabell?ed|nolabel|unannotated|tbd|todo"
)
# These can also mean "not applicable", which is the negative class of a column of categories.
NOT_APPLICABLE = re.compile(r"n/a|na\.?|null|nil|[-–—]")
# These are ordinary class names in many datasets.
AMBIGUOUS_WORD = re.compile(r"none|unknown|unk|skip(ped)?")
SENTINEL_NUMBER = re.compile(r"-1|-9+|-100|99+")
SIGNED_SCALE_NAME = re.compile(r"sentiment|polarity|(?<![a-z])stance|valence|opinion|tone", re.IGNORECASE)
MAX_RELATIVE_SHARE = 0.75  # of a rare value, relative to the share that each value has in a balanced column
BOOLEAN_PAIRS = ({"yes", "no"}, {"y", "n"}, {"true", "false"}, {"t", "f"})


class Interpretation(Enum):
    """What a label value means in its column."""

    CLASS = auto()
    AMBIGUOUS = auto()  # read as a class, with a note
    MISSING = auto()


def is_placeholder_like(label: str) -> bool:
    """Return whether `label` means "no label" in some datasets."""
    key = get_label_key(label)
    return any(
        pattern.fullmatch(key) for pattern in (NULL_MARKER, NOT_APPLICABLE, AMBIGUOUS_WORD, SENTINEL_NUMBER)
    )


def interpret_placeholders(label_counts: Mapping[str, int], context: str) -> dict[str, Interpretation]:
    """Return the interpretation of each placeholder-like label in `label_counts`.

    Args:
        label_counts: The number of rows with each label of one column.
        context: The names of the table and the column, which can identify a signed scale.
    """
    class_counts = {label: count for label, count in label_counts.items() if not is_placeholder_like(label)}
    interpretations = {}
    # Numbers come first, and ambiguous words next: those that are classes are evidence about the rest.
    for pattern in (SENTINEL_NUMBER, AMBIGUOUS_WORD, NOT_APPLICABLE, NULL_MARKER):
        for label, count in label_counts.items():
            if pattern.fullmatch(key := get_label_key(label)):
                interpretations[label] = _interpret_placeholder(key, count, class_counts, context)
        class_counts |= {
            label: label_counts[label]
            for label, interpretation in interpretations.items()
            if interpretation != Interpretation.MISSING
        }
    return interpretations


def _interpret_placeholder(
    key: str, count: int, class_counts: Mapping[str, int], context: str
) -> Interpretation:
    if SENTINEL_NUMBER.fullmatch(key):
        return _interpret_number(int(key), count, class_counts, context)
    if key == "-" and "+" in class_counts:
        return Interpretation.CLASS
    if len(class_counts) < 2:
        return Interpretation.CLASS if key == "none" else Interpretation.AMBIGUOUS
    if NULL_MARKER.fullmatch(key) or _is_binary_pair(list(class_counts)):
        return Interpretation.MISSING

    is_numeric = all(NUMBER.fullmatch(name) for name in class_counts)
    has_negative_class = "0" in class_counts or any(get_polarity(name) < UNKNOWN for name in class_counts)
    if NOT_APPLICABLE.fullmatch(key):
        may_be_negative_class = not (is_numeric or has_negative_class) and (
            key == "nil"
            or not _is_rare(count, class_counts)
            or all(get_polarity(name) == HARMFUL for name in class_counts)
        )
        return Interpretation.AMBIGUOUS if may_be_negative_class else Interpretation.MISSING
    if is_numeric and has_negative_class:
        return Interpretation.MISSING
    return Interpretation.CLASS if key == "none" and not has_negative_class else Interpretation.AMBIGUOUS


def _interpret_number(
    number: int, count: int, class_counts: Mapping[str, int], context: str
) -> Interpretation:
    numbers = {float(name) for name in class_counts if NUMBER.fullmatch(name)}
    if len(class_counts) < 2:
        return Interpretation.CLASS
    if number != -1:
        is_outlier = all(abs(other) < abs(number) / 3 for other in numbers)
        return Interpretation.MISSING if is_outlier else Interpretation.CLASS
    if any(other < 0 for other in numbers):
        return Interpretation.CLASS
    if numbers and SIGNED_SCALE_NAME.search(context):
        return Interpretation.AMBIGUOUS
    if {0, 1} <= numbers and not _is_rare(count, class_counts):  # -1 may be the start of a scale
        return Interpretation.AMBIGUOUS
    return Interpretation.MISSING


def _is_rare(count: int, class_counts: Mapping[str, int]) -> bool:
    """Return whether a value with `count` rows is rarer than every class, and too rare for a balanced one."""
    balanced_count = (count + sum(class_counts.values())) / (len(class_counts) + 1)
    return count < min(class_counts.values()) and count <= MAX_RELATIVE_SHARE * balanced_count


def _is_binary_pair(names: list[str]) -> bool:
    """Return whether `names` are a class and its negation, which leave no room for a third class."""
    return len(names) == 2 and (
        {get_label_key(name) for name in names} in BOOLEAN_PAIRS
        or is_negation_of(names[0], names[1])
        or is_negation_of(names[1], names[0])
    )
