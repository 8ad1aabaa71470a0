"""One file of any tabular format, as its column names and a stream of numbered records."""

import csv
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from incongruity.data.files import UNICODE, as_text, find_encoding
from incongruity.data.posts import fold_case
from incongruity.errors import DataError

SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson", ".parquet")
TEXT_SUFFIXES = (".txt", ".tab")
ARCHIVE_SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar")
JSON_START = re.compile(r'\s*(\[\s*\{\s*"|\{\s*"[^"]*"\s*:)')
HEADER_WITHIN = 30  # rows
MAX_CELL = 1_000_000  # characters
QUOTED = re.compile(r'"([^"]|"")*"')


class NotATableError(DataError):
    """A file holds valid JSON whose items are not records."""


class Sheet(NamedTuple):
    """`columns` are case-folded. Each record has its row number in the file, and a cell for each column."""

    name: str
    columns: list[str]
    records: Iterator[tuple[int, Sequence[Any]]]
    notes: tuple[str, ...] = ()


def open_sheet(
    table: Path | pd.DataFrame,
    expected_columns: Collection[str],
    encoding: str | None = None,
    code_page: str = "cp1252",
) -> Sheet:
    """The header is an early row that holds `expected_columns`, so a title above it does no harm.

    With no `encoding`, a text file that is not Unicode is tried as `code_page`.
    """
    if isinstance(table, pd.DataFrame):
        cells = table.astype(object).where(table.notna(), None).itertuples(index=False, name=None)
        return Sheet("the data frame", _names(table.columns), enumerate(cells, start=1))
    suffix = table.suffix.lower()
    with _explained(table):
        if suffix == ".parquet":
            sheet = _parquet(table)
        elif suffix == ".xlsx":
            sheet = _workbook(table, expected_columns)
        elif suffix in (*SUFFIXES, *TEXT_SUFFIXES):
            file_encoding = encoding or find_encoding(
                table, [*UNICODE, code_page], ", or name it with --encoding"
            )
            is_json = "json" in suffix or _starts_as_json(table, file_encoding)
            sheet = (_json if is_json else _delimited)(table, expected_columns, file_encoding)
            if not (encoding or file_encoding.startswith("utf")):
                note = (
                    f"{table.name} is not Unicode, and was read as {file_encoding}. --encoding names another."
                )
                sheet = sheet._replace(notes=(note,))
        elif suffix in ARCHIVE_SUFFIXES:
            raise DataError(f"{table} is an archive. Extract it, and name the extracted table or directory.")
        else:
            raise DataError(f"{table} is not a table that can be read. Save it as {', '.join(SUFFIXES)}.")

    def records() -> Iterator[tuple[int, Sequence[Any]]]:
        with _explained(table):
            yield from sheet.records

    return sheet._replace(records=records())


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, BadZipFile, SyntaxError, pa.ArrowException) as error:
        raise DataError(f"{path} cannot be read: {error}.") from error


def _starts_as_json(path: Path, encoding: str) -> bool:
    with path.open(encoding=encoding) as file:
        return bool(JSON_START.match(file.read(4096)))


def _names(cells: Iterable[Any]) -> list[str]:
    return [fold_case(as_text(cell).replace("\ufeff", "")) for cell in cells]


def _header(rows: Iterable[Sequence[Any]], expected_columns: Collection[str]) -> tuple[tuple[int, int], int]:
    """How well the best of the first rows serves as a header (known names, then cells), and its position."""
    fits = [
        (len(set(names) & set(expected_columns)), sum(map(bool, names)))
        for names in map(_names, islice(rows, HEADER_WITHIN))
    ]
    known, cells = best = max(fits, key=lambda fit: fit[0], default=(0, 0))
    if not known:
        return (max(fits), fits.index(max(fits))) if fits else (best, 0)
    # A post's cells may be column names too, so a row as wide above it is the header. A title is narrower.
    return next((fit, at) for at, fit in enumerate(fits) if fit == best or (fit[0] and fit[1] >= cells))


def _grid(name: str, rows: Iterator[Sequence[Any]], position: int) -> Sheet:
    header = next(islice(rows, position, None), ())
    columns = _names(header)
    while columns and not columns[-1]:
        columns.pop()
    width = len(columns)

    def records() -> Iterator[tuple[int, Sequence[Any]]]:
        for number, cells in enumerate(rows, start=position + 2):
            filled = [cell is not None and str(cell).strip() != "" for cell in cells]
            if any(filled[len(header) :]):
                raise DataError(
                    f"{name} row {number} has {len(cells)} cells, and the header has {len(header)}. "
                    "Put a cell that holds the separator in double quotes."
                )
            # A lone "" is how a table of one column writes an empty text. Joined files repeat their header.
            if (any(filled) or (width == 1 and list(cells) == [""])) and (width == 1 or cells != header):
                yield number, [*cells[:width], *[None] * (width - len(cells))]

    return Sheet(name, columns, records())


def _delimited(path: Path, expected_columns: Collection[str], encoding: str) -> Sheet:
    csv.field_size_limit(MAX_CELL)

    def lines() -> Iterator[str]:
        with path.open(encoding=encoding, newline="") as file:
            yield next(file, "").removeprefix("\ufeff")
            yield from file

    def rows(delimiter: str, **options: Any) -> Iterator[list[str]]:
        reader, start = csv.reader(lines(), delimiter=delimiter, **options), 1
        try:
            for cells in reader:
                yield cells
                start = reader.line_num + 1
        except csv.Error as error:
            raise DataError(
                f"{path}, line {start}: a quoted cell is not closed properly, or is over {MAX_CELL:,} "
                f'characters ({error}). Inside a quoted cell, write " as "".'
            ) from error

    top = list(islice(lines(), HEADER_WITHIN))

    def parse_top_rows(delimiter: str) -> Iterator[list[str]]:
        # A cell can be over the limit under a wrong delimiter only. Under the right one, `rows` reports it.
        with suppress(csv.Error):
            yield from csv.reader(top, delimiter=delimiter)

    delimiters = ",;\t|" if path.suffix.lower() == ".csv" else "\t,;|"
    headers = {delimiter: _header(parse_top_rows(delimiter), expected_columns) for delimiter in delimiters}
    delimiter = max(headers, key=lambda each: headers[each][0])
    position = headers[delimiter][1]
    if delimiter == "\t" and _quotes_are_text(islice(lines(), position, None)):
        return _grid(path.name, rows(delimiter, quoting=csv.QUOTE_NONE), position)
    # In a file typed as `a, "b, c"`, the space would hide the quote. Elsewhere a leading space is data.
    spaced = bool(top) and f"{delimiter} " in top[position]
    return _grid(path.name, rows(delimiter, strict=True, skipinitialspace=spaced), position)


def _quotes_are_text(lines: Iterator[str]) -> bool:
    """Most TSV files never quote, and a tweet that opens with a quote would swallow the rows below it."""
    rows = (line.rstrip("\r\n").split("\t") for line in lines if line.strip())
    width, bare = len(next(rows, [])), False
    for cells in rows:
        opens = any(cell.startswith('"') and not QUOTED.fullmatch(cell) for cell in cells)
        if len(cells) > width or (len(cells) < width and (opens or len(cells) == 1)):
            return False  # a piece of a quoted cell that runs over several lines
        bare |= opens
    return bare and width > 1


def _workbook(path: Path, expected_columns: Collection[str]) -> Sheet:
    from openpyxl import load_workbook

    book = load_workbook(path, read_only=True, data_only=True)

    def rows(title: str) -> Iterator[list[Any]]:
        book[title].reset_dimensions()  # some programs write wrong ones, which would cut the table short
        for cells in book[title].iter_rows(values_only=True):
            # A spreadsheet keeps 15 digits of a number, however it writes it down.
            yield [f"{c:.14E}" if isinstance(c, int | float) and abs(c) >= 1e15 else c for c in cells]

    headers = {sheet.title: _header(rows(sheet.title), expected_columns) for sheet in book.worksheets}
    known = {each: fit[0] for each, (fit, _) in headers.items()}
    title = max(known, key=known.__getitem__)
    alike = [each for each in known if known[each] >= min(2, known[title]) > 0]
    if len(alike) > 1:
        raise DataError(
            f"{path} has posts on several sheets: {', '.join(alike)}. Put them on one, with a split "
            "column if they are splits, or save each as its own file."
        )

    def padded() -> Iterator[list[Any]]:  # notes to the right of a table are no sign of a wrong separator
        for number, cells in enumerate(rows(title)):
            if number <= headers[title][1]:
                width = len(cells)
            yield cells[:width]
        book.close()

    notes = (f"Of the sheets of {path.name}, only {title!r} was read.",) if len(headers) > 1 else ()
    return _grid(path.name, padded(), headers[title][1])._replace(notes=notes)


def _json(path: Path, expected_columns: Collection[str], encoding: str) -> Sheet:
    def by_line() -> Iterator[tuple[int, Any]]:
        with path.open(encoding=encoding) as file:
            for number, line in enumerate(file, start=1):
                try:
                    yield from [(number, json.loads(line))] if line.strip() else []
                except json.JSONDecodeError as error:
                    raise DataError(f"{path}, line {number} is not valid JSON: {error.msg}.") from error

    records: Callable[[], Iterable[tuple[int, Any]]] = by_line
    if path.suffix.lower() not in (".jsonl", ".ndjson"):
        try:
            posts = _json_posts(json.loads(path.read_text(encoding)), expected_columns)
            records = lambda: enumerate(posts, start=1)  # noqa: E731
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":  # which JSON Lines under this suffix gives
                raise
    columns: dict[str, None] = {}
    for number, record in records():
        if not isinstance(record, dict):
            raise NotATableError(
                f"{path}, record {number} should be a JSON object with a field for each column."
            )
        columns |= dict.fromkeys(_names(record))

    def cells(record: dict[str, Any]) -> list[Any]:
        return list(map(dict(zip(_names(record), record.values(), strict=True)).get, columns))

    return Sheet(path.name, list(columns), ((number, cells(record)) for number, record in records()))


def _json_posts(content: Any, expected_columns: Collection[str]) -> list[Any]:
    """A list of posts; or an object of columns, of posts by id, or with one list of posts; or one post."""
    if not isinstance(content, dict):
        return content if isinstance(content, list) else [content]
    if set(_names(content)) & set(expected_columns):
        if all(isinstance(value, dict | list) for value in content.values()):
            return pd.DataFrame(content, dtype=object).to_dict("records")
        return [content]
    lists = [name for name, value in content.items() if isinstance(value, list) and value]
    lists = [name for name in lists if isinstance(content[name][0], dict)]
    if len(lists) > 1:
        raise ValueError(f"it holds several lists of posts ({', '.join(lists)}); save each as its own file")
    if lists:
        return content[lists[0]]
    return [{"id": key, **post} if isinstance(post, dict) else post for key, post in content.items()]


def _parquet(path: Path) -> Sheet:
    file = pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False)
    schema = file.schema_arrow
    # Hugging Face stores a class as its index, -1 for none, and the names in the schema.
    features = (
        json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    )
    classes = {
        name: dict(enumerate(feature["names"])) | {-1: None}
        for name, feature in features.items()
        if isinstance(feature, dict) and "names" in feature
    }

    def records() -> Iterator[Sequence[Any]]:
        for batch in file.iter_batches(batch_size=256):
            columns = [
                [classes[name].get(cell, cell) for cell in column.to_pylist()]
                if name in classes
                else column.to_pylist()
                for name, column in zip(schema.names, batch.columns, strict=True)
            ]
            yield from zip(*columns, strict=True)

    return Sheet(path.name, _names(schema.names), enumerate(records(), start=1))
