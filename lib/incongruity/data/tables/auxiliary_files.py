"""Detection of the files in a dataset's directory that are not tables of posts."""

import re
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from incongruity.data.tables.formats import TEXT_SUFFIXES, NotATableError, open_sheet
from incongruity.data.tables.media_columns import get_media_kind
from incongruity.data.tables.spelling import split_words
from incongruity.data.tables.split_names import infer_split
from incongruity.errors import DataError

# Files of these names can list the media files of a table without being one.
FILE_LIST_WORDS = {"submission", "predictions", "preds", "ids", "indices", "checksums"}
METADATA_WORDS = {
    *FILE_LIST_WORDS,
    *("readme", "license", "licence", "changelog", "citation", "requirements", "notes", "card", "log"),
    *("info", "infos", "meta", "metadata", "config", "schema", "state", "manifest", "croissant"),
    *("stats", "statistics", "summary", "counts", "distribution", "report", "metrics", "results"),
    *("map", "mapping", "names", "classes", "categories", "vocab"),
}
LABEL_MAP_STEM = re.compile(r"labels?|labelmap|id2label|label2id", re.IGNORECASE)
CONTENT_COLUMNS = {
    *("text", "tweet", "tweet_text", "sentence", "comment", "comment_text", "content", "caption", "post"),
    *("body", "message", "utterance", "ocr", "image", "video"),
}
KNOWN_COLUMNS = {*CONTENT_COLUMNS, "id", "label"}
MAX_METADATA_BYTES = 2**23
MAX_LABEL_MAP_ROWS = 100
MIN_SENTENCE_WORDS = 4


def is_auxiliary_file(path: Path) -> bool:
    """Return whether `path` holds no posts, as a README, a label map or a file of statistics does."""
    words, suffix = split_words(path.stem), path.suffix.lower()
    has_metadata_name = bool(METADATA_WORDS.intersection(words))
    has_label_map_name = bool(LABEL_MAP_STEM.fullmatch(path.stem))
    is_split_file = bool(infer_split(path.stem)) and not has_metadata_name
    if is_split_file and (suffix not in TEXT_SUFFIXES or CONTENT_COLUMNS & read_header(path)):
        return False  # a split's own file is reported if it is damaged, and not skipped
    if suffix in TEXT_SUFFIXES:
        return has_metadata_name or not _is_text_table(path, requires_known_column=has_label_map_name)
    if not (has_metadata_name or has_label_map_name or suffix == ".json"):
        return False
    if path.stat().st_size > MAX_METADATA_BYTES:
        return False
    try:
        samples = _read_samples(path)
    except DataError as error:
        return has_metadata_name or isinstance(error, NotATableError)
    if _has_posts(samples, counts_media=not FILE_LIST_WORDS.intersection(words)):
        return False
    row_count = max(map(len, samples.values()), default=0)
    return has_metadata_name or row_count <= (MAX_LABEL_MAP_ROWS if has_label_map_name else 1)


def read_header(path: Path) -> set[str]:
    """Return the column names of the table at `path`, or an empty set if it cannot be opened."""
    try:
        return set(open_sheet(path, KNOWN_COLUMNS).columns) - {""}
    except DataError:
        return set()


def _read_samples(path: Path) -> dict[str, list[Any]]:
    """Return the first cells of each column: one more than a label map can have."""
    sheet = open_sheet(path, KNOWN_COLUMNS)
    records = [cells for _, cells in islice(sheet.records, MAX_LABEL_MAP_ROWS + 1)]
    return {column: [cells[index] for cells in records] for index, column in enumerate(sheet.columns)}


def _has_posts(samples: Mapping[str, list[Any]], *, counts_media: bool) -> bool:
    """Return whether a column holds texts or, if `counts_media`, the names of media files."""
    for column, cells in samples.items():
        strings = [cell for cell in cells if isinstance(cell, str)]
        sentence_count = sum(len(string.split()) >= MIN_SENTENCE_WORDS for string in strings)
        if (
            (column in CONTENT_COLUMNS and any(map(split_words, strings)))
            or (len(cells) > MAX_LABEL_MAP_ROWS and 2 * sentence_count > len(cells))
            or (counts_media and any(map(get_media_kind, strings)))
        ):
            return True
    return False


def _is_text_table(path: Path, *, requires_known_column: bool) -> bool:
    """Return whether the text file `path` has a header and rows, and so is not prose or a list."""
    try:
        samples = _read_samples(path)
    except DataError:
        return False
    if not any(samples.values()):
        return False
    if KNOWN_COLUMNS.intersection(samples):
        return True
    has_header = len(samples) > 1 and all(len(column.split()) < MIN_SENTENCE_WORDS for column in samples)
    has_full_rows = all(None not in cells for cells in samples.values())
    return has_header and has_full_rows and not requires_known_column
