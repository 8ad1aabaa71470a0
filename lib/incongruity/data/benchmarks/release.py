"""What the benchmarks' readers share."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from incongruity.data.files import as_text
from incongruity.data.posts import Posts
from incongruity.data.tables.formats import open_sheet
from incongruity.data.tables.media_paths import MediaFolder, format_fault_counts, list_faults_if_none_usable
from incongruity.errors import DataError


def read_columns(
    path: Path, columns: Mapping[str, str], optional: Iterable[str] = (), *, with_gaps: bool = False
) -> pd.DataFrame:
    """`columns` maps our names to the file's, in lower case. `optional` ones may be absent, and are empty.

    `with_gaps` keeps an empty row between two others, for a release whose known size counts one.
    """
    sheet = open_sheet(path, set(columns.values()))
    needed = {theirs for ours, theirs in columns.items() if ours not in optional}
    if absent := sorted(needed - set(sheet.columns)):
        raise DataError(f"{path} lacks the columns: {', '.join(absent)}.")
    where = {ours: sheet.columns.index(theirs) for ours, theirs in columns.items() if theirs in sheet.columns}
    cells = {number: [as_text(row[at]) for at in where.values()] for number, row in sheet.records}
    numbers = range(min(cells), max(cells) + 1) if with_gaps and cells else list(cells)
    rows = pd.DataFrame(cells.values(), list(cells), list(where))
    rows = rows.reindex(index=numbers, columns=list(columns), fill_value="").reset_index(drop=True)
    return rows.assign(source=[f"{path.name} row {number}" for number in numbers])


def with_media(rows: pd.DataFrame, kind: str, *directories: Path) -> pd.DataFrame:
    """Turn the names in the column `kind` into paths. Without any of `directories`, drop the column."""
    present = [MediaFolder(directory) for directory in directories if directory.is_dir()]
    if not present or rows.empty:
        return rows.drop(columns=kind, errors="ignore")

    def find(name: str) -> str:
        paths = [directory.find(name) for directory in present]
        return next((path for path in paths[1:] if Path(path).is_file()), paths[0])

    return rows.assign(**{kind: rows[kind].map(find)})


def attach_media(posts: Posts, kind: str, *directories: Path) -> Posts:
    """Return `posts` with paths in the column `kind`, or without it if `directories` hold no usable file."""
    return drop_media_if_unusable(replace(posts, rows=with_media(posts.rows, kind, *directories)), kind)


def drop_media_if_unusable(posts: Posts, kind: str) -> Posts:
    """Return `posts` without the column `kind`, and with a note, if none of its files is usable.

    A clone of the authors' repository can have a media directory that holds only a README.
    """
    if kind not in posts.rows or not (paths_by_reason := list_faults_if_none_usable(posts.rows[kind], kind)):
        return posts
    note = (
        f"The {kind} directory holds no usable {kind} ({format_fault_counts(paths_by_reason)}), "
        f"so the dataset is read without {kind}s. data/README.md says where to get them."
    )
    return replace(posts, rows=posts.rows.drop(columns=kind), notes=(*posts.notes, note))
