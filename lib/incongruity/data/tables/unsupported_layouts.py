"""Advice for datasets that are not tables: archives, and directories of media or text files."""

from pathlib import Path

from incongruity.data.tables.formats import ARCHIVE_SUFFIXES, TEXT_SUFFIXES
from incongruity.data.tables.locate import children, list_files
from incongruity.data.tables.media_columns import get_media_kind
from incongruity.data.tables.split_names import infer_split

MAX_DEPTH = 3
MAX_LISTED_NAMES = 5


def describe_unsupported_layout(directory: Path) -> str:
    """Return sentences on what `directory` holds in place of a table and what to do, or "" if unknown."""
    if archives := list_files(directory, ARCHIVE_SUFFIXES):
        names = ", ".join(path.name for path in archives[:MAX_LISTED_NAMES])
        return f"Archives are not read: extract {names}, and name the extracted table or directory."
    kind_by_directory = _find_post_directories(directory, MAX_DEPTH)
    if not kind_by_directory:
        text_files = list_files(directory, TEXT_SUFFIXES)
        return f"If {text_files[0].name} is a table, name that file." if text_files else ""
    kind = next(iter(kind_by_directory.values()))
    content = "its content in the column text" if kind == "text" else f"its path in the column {kind}"
    class_names = sorted({path.name for path in kind_by_directory if not infer_split(path.name)})
    if len(class_names) < 2:
        return (
            f"It holds {kind} files and no table of them. Add a CSV with a row per file: {content} and, "
            "for training, its class in the column label."
        )
    return (
        f"It seems to have a directory per class ({', '.join(class_names[:MAX_LISTED_NAMES])}). List the "
        f"files in a table: add a CSV with a row per file, {content}, its directory's name in the column "
        "label and, if there are splits, train, val or test in the column split."
    )


def _find_post_directories(directory: Path, depth: int) -> dict[Path, str]:
    """Return the directories that hold a file per post, each with "image", "video" or "text"."""
    paths = children(directory)
    kind_by_directory = {}
    if kind := next(filter(None, (get_media_kind(path.name) for path in paths)), None):
        kind_by_directory[directory] = kind
    elif sum(path.suffix.lower() == ".txt" for path in paths) > 1:
        kind_by_directory[directory] = "text"
    for path in paths:
        if depth and path.is_dir():
            kind_by_directory |= _find_post_directories(path, depth - 1)
    return kind_by_directory
