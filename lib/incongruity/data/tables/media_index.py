"""The search for a media file by its name, anywhere under a directory."""

import os
import re
import unicodedata
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from incongruity.data.media import CellFault
from incongruity.data.tables.split_names import infer_split

MAX_INDEX_ENTRIES = 1_000_000  # files and directories
MAX_CANDIDATES = 1000  # files of one name that are compared with one path; more make it ambiguous
SUFFIX_PATTERN = (
    r"\.(?:jpe?g|jpe|jfif|a?png|gif|webp|bmp|tiff?|p[bgpn]m|hei[cf]|avif|jp2|svg"
    r"|mp4|m4v|mov|avi|mkv|webm|mpe?g|wmv|flv|3gp|og[gv]|m?ts)"
)
MEDIA_SUFFIX = re.compile(rf"{SUFFIX_PATTERN}\Z", re.IGNORECASE)
ANNOTATION_SUFFIX = re.compile(r"\.(?:txt|jsonl?|xml|[ct]sv|md|xmp|aae|srt|vtt|np[yz])\Z")
GENERIC_DIRECTORY_SUFFIX = re.compile(r"[-_ ]?(?:images?|imgs?|videos?|set|data)\Z")
# Hidden entries, archive metadata, installed packages, and names that are not valid UTF-8.
SKIPPED_ENTRY = re.compile(r"\A(?:\.|(?:__MACOSX|node_modules|site-packages)\Z)|[\ud800-\udfff]")

type Directories = tuple[str, ...]  # the normalized components of a path, without the file name


class IndexedFile(NamedTuple):
    path: str
    directories: Directories


def normalize_name(name: str) -> str:
    """Return the key of a file name: equal for any letter case, percent-encoding and Unicode form."""
    if "%" in name:  # twice, since a URL that is passed as a parameter is encoded again
        name = unquote(unquote(name))
    return name.lower() if name.isascii() else unicodedata.normalize("NFD", name).casefold()


def list_name_keys(name: str) -> list[str]:
    """Return the keys that find a file: its name's and, unless it is an annotation, its stem's."""
    key = normalize_name(name)
    stem = key.rpartition(".")[0]
    return [key, stem] if stem and not ANNOTATION_SUFFIX.search(key) else [key]


def select_exact_name(files: Sequence[IndexedFile], name: str) -> IndexedFile | CellFault:
    """Return the only file of `files`, or else the only one of a single directory that is spelled `name`."""
    if len(files) > 1 and len({file.directories for file in files}) == 1:
        files = [file for file in files if Path(file.path).name == name] or files
    return files[0] if len(files) == 1 else CellFault.AMBIGUOUS if files else CellFault.MISSING


class MediaIndex:
    """The media files under `root`, by name. Building it takes one pass over the directory tree."""

    def __init__(self, root: Path) -> None:
        self.root_name = normalize_name(root.name)
        self._files_by_key: dict[str, list[IndexedFile]] = defaultdict(list)
        self._files_by_key_and_directory: dict[str, dict[str, list[IndexedFile]]] = {}
        self._media_directories: set[Directories] = set()
        self._is_complete = self._scan_tree(root)
        self._directory_names = {directories[-1] for directories in self._media_directories}
        self.splits = {infer_directory_split((name,)) for name in self._directory_names} - {""}
        # A project's name, such as test_project, can contain a split word, so only the last word counts.
        self._root_split = infer_split(
            re.split(r"[-_ ]", GENERIC_DIRECTORY_SUFFIX.sub("", self.root_name))[-1]
        )
        self._has_upload_directory = self.root_name == "upload" or "upload" in self._directory_names

    def find_file(self, directories: Directories, name: str, row_split: str = "") -> IndexedFile | CellFault:
        """Return the one file called `name` that a path through `directories` can denote, or the fault.

        The last directories of the path are binding as far as they also exist under the root, so that a
        missing a/1.jpg never resolves to b/1.jpg. Those before them are a foreign prefix, and are ignored.
        If the path names no split, a file in a directory of `row_split` has priority, and then one in no
        split's directory.
        """
        if not self._is_complete:
            return CellFault.INDEX_LIMIT
        key = normalize_name(name)
        if key not in self._files_by_key:
            return CellFault.MISSING
        if directories[-3:-1] == ("data", "upload") and not self._has_upload_directory:
            directories = ()  # Label Studio's project id follows, which is no class directory such as 1/
        suffixes = (directories[start:] for start in range(len(directories)))
        anchor = next((suffix for suffix in suffixes if suffix in self._media_directories), ())
        trailing_directories = takewhile(self._directory_names.__contains__, reversed(directories))
        required = set(anchor) or (set(trailing_directories) - {self.root_name})
        candidates = min(
            (self._group_by_directory(key).get(directory, []) for directory in required),
            key=len,
            default=self._files_by_key[key],
        )
        if len(candidates) > MAX_CANDIDATES:
            return CellFault.AMBIGUOUS
        path_split = infer_path_split(directories)
        preferred_split = "" if path_split else row_split
        matches: dict[tuple[bool, bool, int], list[IndexedFile]] = defaultdict(list)
        for file in candidates:
            file_split = infer_directory_split(file.directories)
            if (
                file.directories[: len(anchor)] == anchor
                and required.issubset(file.directories)
                and (not path_split or (file_split or self._root_split) in ("", path_split))
            ):
                priority = (
                    bool(preferred_split) and file_split == preferred_split,
                    bool(preferred_split) and not file_split,
                    _count_common_suffix(directories, (self.root_name, *file.directories)),
                )
                matches[priority].append(file)
        return select_exact_name(matches[max(matches)], name) if matches else CellFault.MISSING

    def _group_by_directory(self, key: str) -> dict[str, list[IndexedFile]]:
        """Return the files of `key` under each directory name. It keeps a name such as image.jpg linear."""
        if key not in self._files_by_key_and_directory:
            groups = self._files_by_key_and_directory[key] = defaultdict(list)
            for file in self._files_by_key[key]:
                for directory in set(file.directories):
                    groups[directory].append(file)
        return self._files_by_key_and_directory[key]

    def _scan_tree(self, root: Path) -> bool:
        """Index each directory once, and return False if the tree exceeds `MAX_INDEX_ENTRIES`."""
        pending: deque[tuple[str, Directories]] = deque([(str(root), ())])
        visited, entry_count = set(map(str, root.parents)), 0  # a link to an ancestor is a loop too
        while pending:
            path, directories = pending.popleft()
            if (real_path := os.path.realpath(path)) in visited:
                continue
            visited.add(real_path)
            has_media = has_entries = False
            with suppress(OSError), os.scandir(path) as entries:
                for entry in entries:
                    if (entry_count := entry_count + 1) > MAX_INDEX_ENTRIES:
                        self._files_by_key.clear()
                        return False
                    if SKIPPED_ENTRY.search(entry.name):
                        continue
                    has_entries = True
                    with suppress(OSError):  # a link to itself
                        if entry.is_dir():
                            # Links come last, so that a directory is indexed under its own name.
                            enqueue = pending.append if entry.is_symlink() else pending.appendleft
                            enqueue((entry.path, (*directories, normalize_name(entry.name))))
                        elif entry.is_file():
                            has_media |= self._add_file(entry.name, IndexedFile(entry.path, directories))
            if has_media or not has_entries:  # an empty directory's files may all be missing
                self._media_directories.update(directories[: end + 1] for end in range(len(directories)))
        return True

    def _add_file(self, name: str, file: IndexedFile) -> bool:
        """Index a file that has a media suffix or none, and return whether it has a media suffix."""
        has_media_suffix = bool(MEDIA_SUFFIX.search(name))
        if has_media_suffix or "." not in name:
            for key in list_name_keys(name):
                self._files_by_key[key].append(file)
        return has_media_suffix


@lru_cache(maxsize=4096)
def infer_directory_split(directories: Directories) -> str:
    """Return the split of the innermost of `directories` whose name gives one, or else ""."""
    splits = (infer_split(GENERIC_DIRECTORY_SUFFIX.sub("", name)) for name in reversed(directories))
    return next(filter(None, splits), "")


def infer_path_split(directories: Directories) -> str:
    """Return the split that a cell's path names, as train/1.jpg and train/cats/1.jpg do, or else ""."""
    return infer_directory_split(directories[-2:])


def _count_common_suffix(first: Directories, second: Directories) -> int:
    pairs = enumerate(zip(reversed(first), reversed(second), strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(first), len(second)))
