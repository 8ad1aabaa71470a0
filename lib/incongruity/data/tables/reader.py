"""A user's table as posts: streamed for prediction, or whole and with its labels for training."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from incongruity.data.features import OCR
from incongruity.data.files import Row, as_id, as_text
from incongruity.data.media import file_fault
from incongruity.data.posts import Posts
from incongruity.data.tables.columns import (
    NONE,
    USUAL_NAMES,
    MissingColumnError,
    Options,
    assign_roles,
    describe_nested_columns,
    find_nested_columns,
    missing_column,
)
from incongruity.data.tables.default_group import clear_group_placeholders, get_group_preference
from incongruity.data.tables.formats import Sheet, open_sheet
from incongruity.data.tables.list_cells import NESTED_ADVICE
from incongruity.data.tables.locate import describe_joined_files, describe_unread_files, table_files
from incongruity.data.tables.media_columns import (
    MIN_RESOLVED_SHARE,
    MediaColumn,
    MediaDetection,
    describe_unresolved_column,
    detect_media_column,
)
from incongruity.data.tables.media_paths import MediaFolder, require_any_media, resolve_media_cell
from incongruity.data.tables.split_names import describe_merged_splits, infer_split, resolve_split
from incongruity.data.tables.tasks import resolve_labels
from incongruity.errors import DataError
from incongruity.storage import cache_root

MEDIA = ("image", "video")
CONTENT = ("text", *MEDIA)
SHIFTED = "Empty rows were skipped, and are not counted in the rows' numbers."
MAX_OTHER_CELL = 200  # characters kept of a column that only the audit reads
SAMPLE_SIZE = 256  # rows of each file from which the kinds of its columns are inferred


def slug(name: str) -> str:
    """A name that is safe in a path, a chart and a spreadsheet."""
    return re.sub(r"[\x00-/:-@\[-^`{-\x7f\s]+", "_", name).strip("_")[:60] or "table"


class Table:
    """`remembered` gives the columns that a model was trained on, which are tried before the usual names.

    It can do without the roles that are `optional`.
    """

    def __init__(
        self,
        data: Path | pd.DataFrame,
        options: Options,
        remembered: Mapping[str, str] | None = None,
        optional: Sequence[str] = (),
    ) -> None:
        self.options, self.remembered, self.optional = options, remembered or {}, optional
        self.notes: list[str] = []
        self.roles: dict[str, list[str]] = {}
        self.files: list[tuple[Path | pd.DataFrame, str]]
        self._split_map = options.get_split_map()
        self._media_detection = MediaDetection()
        self._split_by_value: dict[str, str] = {}
        if isinstance(data, pd.DataFrame):
            self.name, self.root, self.files = "table", Path.cwd(), [(data, "")]
        else:
            files = table_files(data, self._split_map)
            self.name = slug(data.stem if data.is_file() else data.resolve().name)
            self.root, self.files = data.parent if data.is_file() else data, list(files.items())
            self.notes += describe_unread_files(data, files) + describe_joined_files(files)

    def rows(self, roles: Sequence[str], store: Path, others: bool = False) -> Iterator[Row]:
        """A row at a time, with these roles' columns. Embedded images are written to `store`."""
        count = 0
        list_headers = cache(lambda: [self._open(file).columns for file, _ in self.files])
        media_by_source: dict[tuple[Path, tuple[str, ...]], MediaFolder] = {}
        for file, split in self.files:
            sheet = self._open(file)
            head = list(islice(sheet.records, SAMPLE_SIZE))
            samples = {name: [cells[index] for _, cells in head] for index, name in enumerate(sheet.columns)}
            try:
                found = assign_roles(
                    sheet, self.options, roles, self.remembered, list_headers, is_test_file=split == "test"
                )
            except MissingColumnError as error:
                raise MissingColumnError(f"{error} {describe_nested_columns(samples)}".strip()) from error
            media = MediaFolder(self._media_folder(file))
            used = {name for names in found.values() for name in names}
            spare = [name for name in sheet.columns if others and name and name not in {*used, "ocr"}]
            get_split = self._create_split_getter(file, split, sheet)
            self._detect_media(samples, [get_split(cells) for _, cells in head], found, roles, media, store)
            self._check_roles(sheet, found, roles, split, samples)
            media_columns = tuple(found[kind][0] for kind in MEDIA if kind in found)
            media.set_column_source(
                partial(self._iterate_cells, media_columns, self._media_folder(file)),
                has_all_splits=len(self.files) > 1 or self._find_split_column(sheet) is not None,
            )
            # The files of a table share one index and one pass over the column.
            media = media_by_source.setdefault((media.folder, media_columns), media)
            self.notes += sheet.notes
            by_name, previous = {"split": split} if split else {}, None
            for number, cells in chain(head, sheet.records):
                count += 1
                if previous and number > previous + 1 and "id" not in found and SHIFTED not in self.notes:
                    self.notes.append(SHIFTED)
                previous = number
                record = dict(zip(sheet.columns, cells, strict=True))
                source = f"{sheet.name} row {number}"
                try:
                    row = self._parse_record(record, found, media, store, get_split(cells))
                except ValueError as error:
                    raise DataError(f"{source}: {error}.") from error
                row |= {f"column_{name}": as_text(record[name])[:MAX_OTHER_CELL] for name in spare}
                yield {"source": source, "id": str(count), "text": ""} | by_name | row
        if self._media_detection.note:
            self.notes.append(self._media_detection.note)

    def read(self) -> Posts:
        rows = pd.DataFrame(self.rows(list(USUAL_NAMES), cache_root() / "embedded", others=True))
        if rows.empty:
            raise DataError(f"{self.name} has no rows.")
        rows = rows.fillna("")
        vote_columns = self.roles.get("votes", [])
        if not (vote_columns or "label" in self.roles):
            raise DataError(f"{self.name} has no label column. Name the right one with --label.")
        if "label" in self.roles:
            column_by_task = {slug(column): column for column in self.roles["label"]}
        else:
            task = slug(vote_columns[0]) if len(vote_columns) == 1 else "label"
            column_by_task = {task: ", ".join(vote_columns)}
        if self._media_detection.column:
            rows = self._confirm_media_column(rows, self._media_detection.column)
        for kind in set(MEDIA) & set(rows):
            require_any_media(rows[kind], kind, self.name)
        rows, tasks, notes = resolve_labels(rows, column_by_task, vote_columns, self.options, self.name)
        self.notes += notes
        if "group" in rows:
            if get_group_preference(column := self.roles["group"][0]):
                rows["group"] = clear_group_placeholders(rows["group"])
            self.notes.append(f"Rows with the same {column!r} are never both trained and tested on.")
        if "id" not in self.roles:
            self.notes.append("There is no id column, so the rows are numbered from 1. --id names one.")
        self.notes += describe_merged_splits(self._split_by_value)
        posts = Posts(self.name, rows, tasks, tuple(self.notes), repeats_allowed=False)
        printed = self.roles.get("text") == self.roles.get("ocr", ["ocr"])
        return replace(posts, numbered="id" not in self.roles, printed=printed)

    def _open(self, file: Path | pd.DataFrame) -> Sheet:
        names = {name for role in USUAL_NAMES for name in self.options.candidates(role, self.remembered)}
        names |= {alternative.strip() for name in names for alternative in name.split(",")}
        return open_sheet(file, names, self.options.encoding, self.remembered.get("encoding", "cp1252"))

    def _find_split_column(self, sheet: Sheet) -> int | None:
        """Return the index of the split column of `sheet`, or None."""
        candidates = self.options.candidates("split", {})
        names = [part.strip() for name in candidates for part in (name, *name.split(","), "split")]
        return next((sheet.columns.index(name) for name in names if name in sheet.columns), None)

    def _create_split_getter(
        self, file: Path | pd.DataFrame, file_split: str, sheet: Sheet
    ) -> Callable[[Sequence[Any]], str]:
        """Return a function from a record's cells to the split whose media it has, or "" if unknown.

        Unlike the rows' own split, it also applies to prediction, and to a lone file named like a split.
        """
        column_index = self._find_split_column(sheet)
        if column_index is None:
            split = file_split or (infer_split(file.stem) if isinstance(file, Path) else "")
            return lambda _: split

        @cache
        def parse_split(value: str) -> str:
            with suppress(ValueError):
                return resolve_split(value, self._split_map)
            return ""

        return lambda cells: parse_split(as_text(cells[column_index]))

    def _iterate_cells(self, columns: Sequence[str], media_directory: Path) -> Iterator[tuple[Any, str]]:
        """Yield each cell of `columns` and its split, in the files whose paths start at `media_directory`."""
        for file, file_split in self.files:
            if self._media_folder(file) == media_directory:
                sheet = self._open(file)
                get_split = self._create_split_getter(file, file_split, sheet)
                indices = [index for index, name in enumerate(sheet.columns) if name in columns]
                yield from (
                    (cells[index], get_split(cells)) for _, cells in sheet.records for index in indices
                )

    def _detect_media(
        self,
        samples: Mapping[str, Sequence[Any]],
        sample_splits: Sequence[str],
        found: dict[str, list[str]],
        roles: Sequence[str],
        media: MediaFolder,
        store: Path,
    ) -> None:
        """Add the media column to `found`, if the file has none by name and one is detected."""
        is_prediction = "label" not in roles
        kinds = [kind for kind in MEDIA if kind in roles and not self.options.values(kind)]
        if self.roles:  # a later file has the kind of media that the first one has
            kinds = [kind for kind in kinds if kind in self.roles]
        if not kinds or any(kind in found for kind in MEDIA):
            return
        if (previous := self._media_detection.column) and previous.name in samples:
            found[previous.kind] = [previous.name]
            return
        used = {name for role, names in found.items() if role != "id" for name in names}
        detection = detect_media_column(
            {name: cells for name, cells in samples.items() if name and name not in used},
            kinds,
            media,
            store,
            sample_splits,
            has_directory_option=self.options.images is not None,
            is_required=is_prediction or bool(self.roles),
        )
        if detection.column:
            found[detection.column.kind] = [detection.column.name]
        if not self._media_detection.column:
            self._media_detection = detection

    def _confirm_media_column(self, rows: pd.DataFrame, column: MediaColumn) -> pd.DataFrame:
        """Return `rows` without the detected media if, past the sample, they would cost most of a split."""
        is_labelled = (rows.filter(regex="^label_|^votes$") != "").any(axis="columns")
        paths = rows.loc[is_labelled, column.kind]
        exists = paths.map(lambda path: not file_fault(path, column.kind)).astype(bool)
        shares = exists.groupby(rows.get("split", pd.Series("", index=rows.index))[is_labelled]).mean()
        if "text" not in self.roles or (shares >= MIN_RESOLVED_SHARE).all():
            return rows.drop(columns=f"column_{column.name}", errors="ignore")
        self.notes.remove(self._media_detection.note)
        self.notes.append(describe_unresolved_column(column.name, column.kind, paths[paths != ""]))
        return rows.drop(columns=column.kind)

    def _check_roles(
        self,
        sheet: Sheet,
        found: dict[str, list[str]],
        roles: Sequence[str],
        split: str,
        samples: Mapping[str, Sequence[Any]],
    ) -> None:
        content = [role for role in CONTENT if role in roles]
        nested_columns = find_nested_columns(samples)
        for role in ("text", "label"):
            if (name := found.get(role, [""])[0]) in nested_columns:
                raise DataError(f"In {sheet.name}, the column {name!r} holds nested objects. {NESTED_ADVICE}")
        advice = self._media_detection.note if not self._media_detection.column else ""
        advice += f" {describe_nested_columns(samples)}"
        # To predict, the model says what it reads. To train, text is left out only on request or by absence.
        for role in content if "label" not in roles else []:
            if role not in found and role not in self.optional:
                raise missing_column(sheet, role, f"no {role} column, and the model reads {role}s", advice)
        if "label" in roles:
            if not any(role in found for role in content):
                raise missing_column(sheet, "text", "no text, image or video column", advice)
            has_labels = "label" in found or ("votes" in found and "label" not in self.roles)
            if not has_labels and split != "test":  # a shared task's test file has none
                advice = f"--votes takes the label from annotators' votes. {describe_nested_columns(samples)}"
                raise missing_column(sheet, "label", "no label column", advice)
            if "label" in found and self.roles and "label" not in self.roles:
                raise DataError(
                    f"{sheet.name} has a label column, and the files before it have only votes. Add the "
                    "column to them, or give --label none to take every label from the votes."
                )
        if "text" in roles and "text" not in found and not self.roles and self.options.text != NONE:
            self.notes.append("There is no text column. --text names one.")
        if "ocr" not in found and self.remembered.get("ocr", NONE) != NONE and not self.roles:
            self.notes.append("The model was trained with an OCR column, and there is none. --ocr names one.")
        detected_kind = self._media_detection.column.kind if self._media_detection.column else ""
        for role in ("id", *CONTENT, "ocr", "group"):
            if self.roles and (role in found) != (role in self.roles) and role != detected_kind:
                raise DataError(
                    f"Only some files of {self.name} have a {role} column; {sheet.name} differs. If its name "
                    f"differs, give both, as in --{role} first,second. --{role} none ignores it."
                )
        for role, names in found.items():
            if self.roles.get(role, names) != names:
                self.notes.append(f"In {sheet.name}, the {role} column is {names[0]!r}.")
        self.roles = found | self.roles

    def _parse_record(
        self, record: dict[str, Any], found: dict[str, list[str]], media: MediaFolder, store: Path, split: str
    ) -> Row:
        row: Row = {}
        for role, names in found.items():
            cell = record[names[0]]
            if role == "label":  # the tasks are named by the first file's columns
                for first_name, name in zip(self.roles["label"], names, strict=False):
                    row[f"label_{slug(first_name)}"] = as_text(record[name])
            elif role == "votes":  # a column per annotator, or a list in one
                row[role] = tuple(as_text(record[name]) for name in names)
            elif role in ("id", "group"):
                row[role] = as_id(cell)
            elif role == "split":
                if (value := as_text(cell)) not in self._split_by_value:
                    self._split_by_value[value] = resolve_split(value, self._split_map)
                row[role] = self._split_by_value[value]
            elif role == "text":
                row[role] = as_text(cell)
            elif role == "ocr":
                row[OCR] = as_text(cell)
            else:
                row[role] = resolve_media_cell(cell, media, store, split)
        return row

    def _media_folder(self, file: Path | pd.DataFrame) -> Path:
        if self.options.images is None:
            return file.parent if isinstance(file, Path) else self.root
        for folder in (Path(self.options.images).expanduser(), self.root / self.options.images):
            if folder.is_dir():
                return folder
        raise DataError(f"--images names {self.options.images}, which is no folder here or in {self.root}.")
