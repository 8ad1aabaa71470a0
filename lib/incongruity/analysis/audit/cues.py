"""What can be measured of a post without understanding it."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd

from incongruity.data.corpus import Corpus
from incongruity.data.tables.default_group import clear_group_placeholders

EMOJI = re.compile("[\U0001f1e0-\U0001faff\u2600-\u27bf]")
# Some corpora spell an emoji out, as emoji_12 or :smile:. A leading literal makes the search faster.
EMOJI_NAME = re.compile(r"e(?<!\we)moji_?\d|:[a-z_]{3,}:")
HASHTAG = re.compile(r"# ?\w")
UNUSUAL_SPACE = re.compile(r"[^\S \r\n]")
DIGITS = re.compile(r"\d+")


class Cue(NamedTuple):
    """A family of measurements, a column each. Columns of strings are categories."""

    kind: str
    subject: str
    advice: str
    values: pd.DataFrame


def cues(corpus: Corpus) -> Iterator[Cue]:
    table = corpus.table
    if corpus.has_text:
        yield spacing(corpus)
        texts = table["text"].tolist()
        yield Cue(
            "length",
            "the text's length",
            "Set each model against this baseline, and check that it holds up on posts of equal length.",
            pd.DataFrame([(len(text), len(text.split())) for text in texts], columns=["characters", "words"]),
        )
        yield Cue(
            "hashtags-emoji",
            "the number of hashtags and emoji",
            "If posts were collected or labelled by their tags, remove those tags before training.",
            pd.DataFrame(
                {
                    name: [len(pattern.findall(text)) for text in texts]
                    for name, pattern in (("hashtags", HASHTAG), ("emoji", EMOJI), ("names", EMOJI_NAME))
                }
            ),
        )
    origin = "The classes were probably collected or named apart, so they may differ in time or source too."
    if not corpus.numbered:
        yield Cue("id", "the id", f"{origin} Never let a model see it.", _of_names(table["id"]))
    for media in ("image", "video"):
        if media in table:
            paths = [PurePath(path) for path in table[media]]
            values = _of_names(pd.Series([path.name for path in paths]))
            values["folder"] = [path.parent.name for path in paths]
            # A name that is only the id again would report one leak twice.
            same = all(i in (path.name, path.stem) for i, path in zip(table["id"], paths, strict=True))
            if not same or values["folder"].nunique() > 1:
                yield Cue(
                    "file-name", f"the {media}'s file name", f"{origin} Never let a model see it.", values
                )
    if corpus.has_images:
        values = table[["image_width", "image_height", "image_bytes", "image_format"]]
        yield Cue(
            "image-size",
            "the image's size and format",
            "An encoder can see traces of these. Set image models against this baseline.",
            values.assign(aspect=table["image_width"] / table["image_height"]),
        )
    for name in table.filter(regex="^column_"):
        if _is_group_column(table, name):
            continue
        yield Cue(
            "column",
            describe_column(name),
            "No model here reads it. If it names a source or a speaker, keep each in one split with --group.",
            _of_column(table[name]),
        )
    for task in list(corpus.tasks)[1:]:
        yield Cue(
            "column",
            f"the other label {task!r}",
            "Never use it as an input, and do not count the two as independent tasks.",
            table[[f"label_{task}"]].astype(str),
        )


def describe_column(column: str) -> str:
    """Return the subject of the cue for `column`, a `column_<name>` of the corpus table."""
    return f"the column {column.removeprefix('column_')!r}"


def _is_group_column(table: pd.DataFrame, column: str) -> bool:
    """Return whether `column` partitions the rows as `given_group` does, apart from its placeholders."""
    if "given_group" not in table:
        return False
    values = clear_group_placeholders(table[column])
    pairs = pd.DataFrame({"value": values, "group": table["given_group"]})[values != ""].drop_duplicates()
    return not pairs.empty and pairs["value"].is_unique and pairs["group"].is_unique


def spacing(corpus: Corpus) -> Cue:
    """Of the raw text, and yes or no each: counts would measure its length too."""
    return Cue(
        "whitespace",
        "the spacing",
        "Collapse it before tokenising, as every model here does, and distrust scores made on the raw text.",
        pd.DataFrame(
            map(_detect_whitespace, corpus.table["raw_text"].tolist()),
            columns=["double", "leading", "trailing", "stray", "break", "unusual"],
        ),
    )


def _detect_whitespace(text: str) -> tuple[bool, ...]:
    stray = ("  " in text, text[:1].isspace(), text[-1:].isspace())
    content = text.strip()
    # Every whitespace character except the space is unprintable.
    has_unusual_space = not text.isprintable() and UNUSUAL_SPACE.search(text) is not None
    return *stray, any(stray), "\n" in content or "\r" in content, has_unusual_space


def _of_names(names: pd.Series) -> pd.DataFrame:
    """Ranks, since a tree's 32-bit floats cannot tell long ids apart."""
    words = names.tolist()
    numbers = [max(DIGITS.findall(word), key=len, default="").lstrip("0") for word in words]
    return pd.DataFrame(
        {
            "alphabetical": pd.factorize(names, sort=True)[0],
            "numerical": pd.factorize(pd.Series([f"{len(n):04}{n}" for n in numbers]), sort=True)[0],
            "length": [len(word) for word in words],
            "pattern": [DIGITS.sub("0", word) for word in words],
        }
    )


def _of_column(cells: pd.Series) -> pd.DataFrame:
    number = pd.to_numeric(cells, errors="coerce").astype(float).replace([np.inf, -np.inf], np.nan)
    return pd.DataFrame(
        {
            "category": cells.str.strip().str.casefold(),
            "order": pd.factorize(cells, sort=True)[0],  # finds a date written year first
            "number": number.rank(method="dense").fillna(0),
            "length": cells.str.len(),
        }
    )
