"""Resolution of a table's image and video cells to file paths. docs/media.md has the rules."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple

from incongruity.data.media import HEIC_REASON, THUMBNAIL, CellFault, file_fault, parse_placeholder, try_image
from incongruity.data.tables.media_cells import (
    MAX_NAME_LENGTH,
    Origin,
    decode_base64,
    has_several_names,
    is_base64,
    is_remote_url,
    list_path_variants,
    parse_origin,
    unwrap_cell,
)
from incongruity.data.tables.media_index import (
    MAX_INDEX_ENTRIES,
    Directories,
    IndexedFile,
    MediaIndex,
    infer_directory_split,
    infer_path_split,
    list_name_keys,
    normalize_name,
    select_exact_name,
)
from incongruity.errors import DataError
from incongruity.storage import atomic, locked

ADVICE_BY_REASON = {
    CellFault.MISSING.value: "Name their directory with --images",
    CellFault.AMBIGUOUS.value: "The names do not identify one file each: give each path from --images",
    CellFault.URL.value: "URLs are never fetched: download the files and name their directory with --images",
    CellFault.SEVERAL.value: "A row has one {kind}: keep one in each cell",
    CellFault.INVALID_BASE64.value: "Export the table again, without a spreadsheet, which truncates cells",
    CellFault.INDEX_LIMIT.value: f"Name a directory of at most {MAX_INDEX_ENTRIES:,} entries with --images",
    HEIC_REASON: "Convert the files to JPEG or PNG",
}


class Claim(NamedTuple):
    """A cell's match with a file. `directories` and `origin` are the cell's, and `split` is its row's."""

    path: str
    split: str
    directories: Directories = ()
    origin: Origin = Origin()
    file_split: str | None = None  # of the file's directory; None if the cell itself locates the file


class MediaFolder:
    """Finds the file that a table's cell names: by its path from `folder`, or else by a unique name."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._listings: dict[str, dict[str, list[str]]] = {}
        self._list_column_cells: Callable[[], Iterable[tuple[Any, str]]] | None = None
        self._has_all_splits = True

    def set_column_source(
        self, list_cells: Callable[[], Iterable[tuple[Any, str]]], *, has_all_splits: bool = True
    ) -> None:
        """Make `find` refuse a file that may be another row's, as 1.jpg is for both a/1.jpg and b/1.jpg.

        Args:
            list_cells: Yields each cell of the column with its row's split. It is called at most once, and
                only if a match ignores a part of a cell or lies outside the directory of the row's split.
            has_all_splits: False if the column is one split's, so that the others' claims are unknown.
        """
        self._list_column_cells, self._has_all_splits = list_cells, has_all_splits

    def find(self, name: str, split: str = "") -> str:
        """Return the path of the file that `name` denotes in a row of `split`, or a fault's placeholder."""
        name = name.strip()
        if not name:
            return ""
        claim = self._match_name(name, split)
        if isinstance(claim, CellFault):
            fault = claim
        elif self._list_column_cells and self._belongs_to_other_split(claim):
            fault = CellFault.MISSING
        elif self._list_column_cells and self._is_contested(claim):
            fault = CellFault.AMBIGUOUS
        else:
            return claim.path
        is_missing = fault is CellFault.MISSING  # its message then shows which directory was searched
        return fault.create_placeholder(_join(str(self.folder), name) if is_missing else name)

    def _belongs_to_other_split(self, claim: Claim) -> bool:
        """Return whether the file lies outside the directory of the row's split, and is another split's."""
        if not claim.split or claim.file_split in (None, claim.split):
            return False
        if claim.file_split:
            return not self._has_all_splits or claim.file_split in self._splits_by_path.get(claim.path, ())
        # Beside test_images/, a directory such as images/ holds the files of the splits that have none.
        return claim.split in self._index.splits and bool(
            self._splits_by_path.get(claim.path, set()) - {"", *self._index.splits}
        )

    def _is_contested(self, claim: Claim) -> bool:
        """Return whether another cell reaches the file, and differs in a part that the match ignores."""
        parent_name = normalize_name(os.path.basename(os.path.dirname(claim.path)))  # noqa: PTH119, PTH120
        if claim.directories[-1:] in ((), (parent_name,)) and not any(claim.origin):
            return False
        return claim.path in self._contested_paths

    def _match_name(self, name: str, split: str) -> Claim | CellFault:
        literal = name.replace("\\", "/")
        if len(name) <= MAX_NAME_LENGTH and _is_file(path := _join(str(self.folder), literal)):
            return Claim(path, split, _split_path(literal)[0])
        if has_several_names(name) and "/" in literal:  # the last name alone would match
            return CellFault.SEVERAL
        fault = CellFault.MISSING
        for variant in list_path_variants(literal) if len(name) <= MAX_NAME_LENGTH else []:
            directories, file_name = _split_path(variant)
            match, file_split = self._follow_path(variant), None
            if match is CellFault.MISSING and file_name:
                match = self._index.find_file(directories, file_name, split)
                if isinstance(match, IndexedFile) and not infer_path_split(directories):
                    file_split = infer_directory_split(match.directories)
            if isinstance(match, IndexedFile):
                return Claim(match.path, split, directories, parse_origin(literal), file_split)
            if (fault := match) is CellFault.AMBIGUOUS:
                return fault
        if has_several_names(name) or self._has_several_stems(name):
            return CellFault.SEVERAL
        return CellFault.URL if fault is CellFault.MISSING and is_remote_url(name) else fault

    def _has_several_stems(self, name: str) -> bool:
        stems = re.split(r"\s*[,;|]\s*", name[:MAX_NAME_LENGTH], maxsplit=2)[:2]
        return len(stems) == 2 and all(isinstance(self._follow_path(stem), IndexedFile) for stem in stems)

    def _follow_path(self, path: str) -> IndexedFile | CellFault:
        """Return the file at `path`, each component of which may differ in spelling or lack its suffix."""
        if _is_file(exact_path := _join(str(self.folder), path)):
            return IndexedFile(exact_path, ())
        *directory_names, file_name = path.split("/")
        directory = "/" if path.startswith("/") else str(self.folder)
        for name in filter(None, directory_names):
            if not os.path.isdir(child := _join(directory, name)):  # noqa: PTH112
                children = self._list_directory(directory).get(normalize_name(name), [])
                if len(children) != 1:
                    return CellFault.MISSING
                child = children[0]
            directory = child
        children = self._list_directory(directory).get(normalize_name(file_name), []) if file_name else []
        return select_exact_name([IndexedFile(child, ()) for child in children if _is_file(child)], file_name)

    def _list_directory(self, directory: str) -> dict[str, list[str]]:
        if directory not in self._listings:
            listing = self._listings[directory] = defaultdict(list)
            with suppress(OSError), os.scandir(directory) as entries:
                for entry in entries:
                    for key in list_name_keys(entry.name):
                        listing[key].append(entry.path)
        return self._listings[directory]

    @cached_property
    def _index(self) -> MediaIndex:
        return MediaIndex(self.folder)

    @cached_property
    def _claims_by_path(self) -> dict[str, set[Claim]]:
        """The distinct claims of the whole column on each file."""
        assert self._list_column_cells is not None
        claims_by_path = defaultdict(set)
        for cell, split in self._list_column_cells():
            name = unwrap_cell(cell)
            is_name = isinstance(name, str) and name and not is_base64(name)
            if is_name and isinstance(claim := self._match_name(str(name), split), Claim):
                claims_by_path[claim.path].add(claim)
        return claims_by_path

    @cached_property
    def _splits_by_path(self) -> dict[str, set[str]]:
        return {path: {claim.split for claim in claims} for path, claims in self._claims_by_path.items()}

    @cached_property
    def _contested_paths(self) -> set[str]:
        """The files that the column's cells reach through different directories or origins."""
        return {
            path
            for path, claims in self._claims_by_path.items()
            if len(claims) > 1
            and len(
                {
                    (claim.directories, claim.origin)
                    for claim in filterfalse(self._belongs_to_other_split, claims)
                }
            )
            > 1
        }


# These work on strings, since they run for every row and pathlib is several times slower.
def _join(directory: str, path: str) -> str:
    return os.path.join(directory, path)  # noqa: PTH118


def _is_file(path: str) -> bool:
    return os.path.isfile(path)  # noqa: PTH113


def _split_path(path: str) -> tuple[Directories, str]:
    *directory_names, file_name = path.split("/")
    return tuple(normalize_name(name) for name in directory_names if name not in ("", ".", "..")), file_name


def resolve_media_cell(cell: Any, media: MediaFolder, store: Path, split: str = "") -> str:
    """Return the path of a cell's file, or a placeholder. Embedded content is written to `store`."""
    content = unwrap_cell(cell)
    if isinstance(content, CellFault):
        return content.create_placeholder(cell if isinstance(cell, str) else "")
    if isinstance(content, bytes):
        return _store_content(content, store)
    if not is_base64(content):
        return media.find(content, split)
    decoded = decode_base64(content)
    if isinstance(decoded, CellFault):
        return decoded.create_placeholder(content)
    path = _store_content(decoded, store)
    # Text without its padding is either URL-safe base64 or truncated, and only decoding tells which.
    is_unpadded = len(decoded) % 3 != 0 and not content.lower().endswith(("=", "%3d", "=\\n"))
    if is_unpadded and _get_decoding_fault(path, "image") == "image unreadable":
        return CellFault.INVALID_BASE64.create_placeholder(content)
    return path


def _store_content(content: bytes, store: Path) -> str:
    path = store / hashlib.sha256(content).hexdigest()[:32]
    if not path.exists() or path.stat().st_size != len(content):
        with locked(store / "writer"), atomic(path) as temporary_path:
            temporary_path.write_bytes(content)
    return str(path)


def _get_decoding_fault(path: str, kind: str) -> str:
    result = try_image(path, THUMBNAIL) if kind == "image" else file_fault(path, kind)
    return result if isinstance(result, str) else ""


def list_faults_if_none_usable(paths: Iterable[str], kind: str) -> dict[str, list[str]]:
    """Return the unusable paths by reason, commonest first, or {} as soon as one path is usable."""
    paths_by_reason = defaultdict(list)
    for path in paths:
        if not (reason := _get_decoding_fault(path, kind)):
            return {}
        paths_by_reason[reason].append(path)
    return dict(sorted(paths_by_reason.items(), key=lambda item: -sum(map(bool, item[1]))))


def format_fault_counts(paths_by_reason: dict[str, list[str]]) -> str:
    """Return a summary such as "image missing: 7; image file empty: 2"."""
    return "; ".join(f"{reason}: {len(paths):,}" for reason, paths in paths_by_reason.items())


def require_any_media(paths: Iterable[str], kind: str, table_name: str) -> None:
    """Raise `DataError` with the cause if none of `paths` is usable. `kind` is "image" or "video"."""
    if not (paths_by_reason := list_faults_if_none_usable(paths, kind)):
        return
    reason, examples = next(iter(paths_by_reason.items()))
    advice = next(
        (text for template, text in ADVICE_BY_REASON.items() if template.format(kind=kind) == reason),
        "Restore the files",
    ).format(kind=kind)
    raise DataError(
        f"None of the {kind}s that {table_name} names can be read ({format_fault_counts(paths_by_reason)}), "
        f"such as {parse_placeholder(max(examples))[1]!r}. "
        f"{advice}, or use the text alone with --{kind} none."
    )
