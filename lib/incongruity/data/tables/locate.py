"""Discovery of the files that make up a table."""

import re
from collections.abc import Iterable, Mapping
from itertools import filterfalse
from pathlib import Path

from incongruity.data.corpus import SPLITS
from incongruity.data.posts import fold_case
from incongruity.data.tables.auxiliary_files import is_auxiliary_file, read_header
from incongruity.data.tables.formats import SUFFIXES, TEXT_SUFFIXES
from incongruity.data.tables.spelling import split_words
from incongruity.data.tables.split_names import format_names, infer_split
from incongruity.errors import DataError

MAX_DEPTH = 2  # levels of subdirectories that are searched for a table
MAX_INSPECTED_FILES = 50  # a directory with more holds shards or a file per post, and none is opened
SHARD_NUMBER = re.compile(r"\d+-of-\d+(-\w+)?|\d+")
# A browser's or file manager's duplicate, a version number, or a cross-validation fold.
VERSION_MARKER = re.compile(
    r"\(\d+\)|(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:copy|v|ver|version|rev|fold)[-_. ]?\d+(?:\.\d+)*"
)
# Words that distinguish disjoint parts of a split, unlike "old" or "clean", which distinguish versions.
PART_WORD = re.compile(
    r"(un)?seen|en|es|de|fr|it|pt|nl|pl|ru|uk|tr|ar|fa|ur|hi|bn|gu|mr|ta|te|ml|kn|zh|ja|ko|vi|th|el|da|sv|ro"
    r"|english|spanish|german|french|italian|portuguese|arabic|hindi|bengali|bangla|tamil|chinese"
)


def children(folder: Path) -> list[Path]:
    """Without hidden files, and without what Excel and macOS leave behind."""
    paths = folder.iterdir() if folder.is_dir() else ()
    return sorted(path for path in paths if not path.name.startswith((".", "~$", "__MACOSX")))


def list_files(directory: Path, suffixes: tuple[str, ...] = SUFFIXES) -> list[Path]:
    """Return the files in `directory` that have one of `suffixes`."""
    return [path for path in children(directory) if path.suffix.lower() in suffixes and path.is_file()]


def has_only_text_files(files: Iterable[Path]) -> bool:
    """Return whether none of `files` has a suffix that only a table has, such as .csv."""
    return all(file.suffix.lower() in TEXT_SUFFIXES for file in files)


def list_tables(directory: Path, split_map: Mapping[str, str] | None = None) -> list[Path]:
    """Return the tables of posts in `directory`, without its auxiliary files.

    Beside tables in another format, a .txt table counts only if `split_map` names it, or if it has the
    columns of one of them and supplies a split that they lack.
    """
    tables = _exclude_auxiliary_files(list_files(directory))
    text_files = list_files(directory, TEXT_SUFFIXES)
    if not tables:
        return _exclude_auxiliary_files(text_files) if len(text_files) <= MAX_INSPECTED_FILES else []
    splits = {infer_split(path.stem) for path in tables} - {""}
    named_files = [path for path in text_files if (split_map or {}).get(fold_case(path.name))]
    candidates = [path for path in text_files if splits and infer_split(path.stem) not in {"", *splits}]
    return sorted({*tables, *named_files, *_select_by_header(candidates, tables)})


def table_files(path: Path, split_map: Mapping[str, str] | None = None) -> dict[Path, str]:
    """Return the files of the one table that `path` is or holds, each with its split or "".

    That is a lone table, a file per split or a directory per split, in `path` or in the only subdirectory
    that has any. The result is empty if there is none. `split_map` overrides the split that a name gives.
    A directory of .txt tables counts only if no table in another format is found, at any depth.
    """
    if path.is_file():
        return {path: ""}
    split_map = split_map or {}
    for allows_text_files in (False, True):
        if (files := _search_directory(path, split_map, MAX_DEPTH, allows_text_files)) is not None:
            return files
    # With no other table, files that look auxiliary are read, so that the error names what they lack.
    return _assign_splits(path, list_files(path), split_map)


def describe_unread_files(path: Path, split_by_file: Mapping[Path, str]) -> list[str]:
    """Return notes on the files in `path`, and beside those of `split_by_file`, that are not read."""
    if path.is_file():
        return []
    parents = {file.parent for file in split_by_file}
    directories = sorted({path, *parents})
    unread = [
        file for directory in directories for file in list_files(directory) if file not in split_by_file
    ]
    tables = {file for directory in {file.parent for file in unread} for file in list_tables(directory)}
    if path not in parents:
        directories = sorted({*directories, *_list_subdirectories(path)})
    names_by_reason = {
        "no split is in the name or in --splits": [file.name for file in unread if file in tables],
        "no posts are in them": [file.name for file in unread if file not in tables],
        "they are text files that do not match the table": [
            file.relative_to(path).as_posix()
            for directory in directories
            if len(text_files := list_files(directory, TEXT_SUFFIXES)) <= MAX_INSPECTED_FILES
            for file in text_files
            if file not in split_by_file and (infer_split(file.stem) or not is_auxiliary_file(file))
        ],
    }
    return [
        f"Not read, as {reason}: {', '.join(names)}." for reason, names in names_by_reason.items() if names
    ]


def describe_joined_files(split_by_file: Mapping[Path, str]) -> list[str]:
    """Return a note for each split that has several files in `split_by_file`."""
    notes = []
    for split in SPLITS:
        files = [file for file in split_by_file if split_by_file[file] == split]
        if len(files) > 1:
            is_named_split = infer_split(files[-1].stem) and not infer_split(files[-1].parent.name)
            advice = f" --splits '{files[-1].name}=none' skips a file." if is_named_split else ""
            notes.append(f"The {split} split joins {format_names([file.name for file in files])}.{advice}")
    return notes


def _search_directory(
    directory: Path, split_map: Mapping[str, str], depth: int, allows_text_files: bool
) -> dict[Path, str] | None:
    """Return the files of the one table in `directory`, {} if it holds several, or None if it holds none."""
    tables = list_tables(directory, split_map) if allows_text_files or list_files(directory) else []
    if tables and (allows_text_files or not has_only_text_files(tables)):
        return _assign_splits(directory, tables, split_map)
    subdirectories = _list_subdirectories(directory)
    split_by_file = _search_split_directories(subdirectories, split_map)
    if split_by_file and (allows_text_files or not has_only_text_files(split_by_file)):
        return _order_split_files(directory, split_by_file, split_map)
    results = [
        _search_directory(subdirectory, split_map, depth - 1, allows_text_files)
        for subdirectory in (subdirectories if depth else [])
    ]
    if nested := list(filter(None, results)):
        return nested[0] if len(nested) == 1 else {}
    return None


def _search_split_directories(directories: list[Path], split_map: Mapping[str, str]) -> dict[Path, str]:
    """Return the tables in those of `directories` whose name gives a split, each with that split."""
    split_by_file = {
        file: split
        for directory in directories
        if (split := _get_split(directory, split_map))
        for file in list_tables(directory) or _list_sole_file(directory)
    }
    text_files = [file for file in split_by_file if has_only_text_files([file])]
    if not (tables := [file for file in split_by_file if not has_only_text_files([file])]):
        return split_by_file
    selected_files = {*tables, *_select_by_header(text_files, tables)}
    return {file: split for file, split in split_by_file.items() if file in selected_files}


def _select_by_header(text_files: list[Path], tables: list[Path]) -> list[Path]:
    """Return those of `text_files` that have the same columns as one of `tables`."""
    if not 0 < len(text_files) <= MAX_INSPECTED_FILES:
        return []
    headers = [header for path in tables[:MAX_INSPECTED_FILES] if (header := read_header(path))]
    return [path for path in text_files if read_header(path) in headers]


def _list_subdirectories(directory: Path) -> list[Path]:
    return [child for child in children(directory) if child.is_dir()]


def _exclude_auxiliary_files(files: list[Path]) -> list[Path]:
    return files if len(files) > MAX_INSPECTED_FILES else list(filterfalse(is_auxiliary_file, files))


def _list_sole_file(directory: Path) -> list[Path]:
    files = list_files(directory)
    return files if len(files) == 1 else []


def _get_split(path: Path, split_map: Mapping[str, str]) -> str:
    for name in (fold_case(path.name), fold_case(path.stem)):
        if name in split_map:
            return split_map[name]
    return infer_split(path.name if path.is_dir() else path.stem)


def _assign_splits(directory: Path, tables: list[Path], split_map: Mapping[str, str]) -> dict[Path, str]:
    if len(tables) == 1:
        return {tables[0]: ""}
    split_by_file = {file: split for file in tables if (split := _get_split(file, split_map))}
    split_by_file = split_by_file or _search_split_directories(_list_subdirectories(directory), split_map)
    return _order_split_files(directory, split_by_file, split_map)


def _order_split_files(
    directory: Path, split_by_file: Mapping[Path, str], split_map: Mapping[str, str]
) -> dict[Path, str]:
    """Return `split_by_file` in the order of the splits. Files that may be versions of one are refused."""
    for split in SPLITS:
        files = [file for file in split_by_file if split_by_file[file] == split]
        if all({fold_case(file.name), fold_case(file.stem)} & split_map.keys() for file in files):
            continue
        if len({_get_name_pattern(file) for file in files}) > 1:
            files.sort(key=lambda file: len(file.name))  # the example keeps the original, not its copy
            raise DataError(
                f"{directory} has several files for the {split} split, and they are not numbered parts of "
                f"one: {', '.join(file.name for file in files)}. Give each its split with --splits, as in "
                f"--splits '{files[0].name}={split},{files[1].name}=none', or move some away."
            )
    return dict(sorted(split_by_file.items(), key=lambda item: SPLITS.index(item[1])))


def _get_name_pattern(file: Path) -> tuple[str | int, ...]:
    """Return what the parts of one split share: version markers, count of numbers, and non-part words."""
    name, number_count = SHARD_NUMBER.subn("", file.name)
    words = ("*" if PART_WORD.fullmatch(word) else word for word in split_words(name))
    return (*VERSION_MARKER.findall(file.stem), number_count, *words)
