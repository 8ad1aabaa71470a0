"""Mapping of a split column's values, and of file names, to train, val and test."""

import re
from collections.abc import Mapping, Sequence

from incongruity.data.corpus import SPLITS
from incongruity.data.posts import fold_case
from incongruity.data.tables.spelling import split_words, tidy_label
from incongruity.errors import SettingError

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "development"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
SPLIT_WORD = re.compile(rf"({'|'.join(SPLIT_WORDS)})(?:set|data|split)?")
NEGATION_WORDS = {"no", "not", "non"}
MAX_LISTED_VALUES = 10


def infer_split(name: str) -> str:
    """Return the one split that the words of `name` give, such as "val" for "dev_seen", or else ""."""
    words = split_words(name)
    matches = {index: match for index, word in enumerate(words) if (match := SPLIT_WORD.fullmatch(word))}
    splits = {SPLIT_WORDS[match[1]] for match in matches.values()}
    is_negated = any(index and words[index - 1] in NEGATION_WORDS for index in matches)
    return splits.pop() if len(splits) == 1 and not is_negated else ""


def parse_split_map(arguments: Sequence[str]) -> dict[str, str]:
    """Return the split of each value that the --splits `arguments` name, or "" for a value mapped to none."""
    targets = SPLIT_WORDS | {"none": ""}
    split_map = {}
    for pair in (pair for argument in arguments for pair in argument.split(",")):
        value, _, split = map(fold_case, pair.rpartition("="))
        if "=" not in pair or split not in targets:
            raise SettingError(
                f"--splits takes VALUE=SPLIT pairs, where SPLIT is train, val, test or none, not {pair!r}. "
                "For example: --splits 0=train,1=val,2=test."
            )
        split_map[tidy_label(value)] = targets[split]
    return split_map


def resolve_split(value: str, split_map: Mapping[str, str]) -> str:
    """Return the split of a split column's `value`, or "" for none. An unknown value raises `ValueError`."""
    key = fold_case(tidy_label(value))
    if key in split_map or not key:
        return split_map.get(key, "")
    if split := infer_split(value) or infer_split(key):
        return split
    example = "0=train,1=val,2=test" if key in ("0", "1", "2") else f"'{key[:60]}=test'"
    raise ValueError(
        f"the split {key[:60]!r} is none of train, val and test. Map each such value with --splits, as in "
        f"--splits {example}, or ignore the column with --split none"
    )


def format_names(names: Sequence[str]) -> str:
    """Return the first `MAX_LISTED_VALUES` of `names`, separated by commas."""
    return ", ".join(names[:MAX_LISTED_VALUES]) + ", ..." * (len(names) > MAX_LISTED_VALUES)


def describe_merged_splits(split_by_value: Mapping[str, str]) -> list[str]:
    """Return a note for each split that several distinct values of `split_by_value` were merged into."""
    notes = []
    for split in SPLITS:
        values = sorted({fold_case(value) for value in split_by_value if split_by_value[value] == split})
        if len(values) > 1:
            notes.append(
                f"The {split} split joins {format_names(values)}. --splits assigns a value to another, or to "
                "none."
            )
    return notes
