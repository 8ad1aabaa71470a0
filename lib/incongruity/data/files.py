"""Reading text files and their values, with errors that name the file and the row."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
from charset_normalizer import from_path

from incongruity.errors import DataError

Row = dict[str, Any]

MAX_BYTES = 2**30  # of a text file, which is held whole while its encoding is found
# Left free to guess, the detector reads an English file with one accent as Baltic or Cyrillic.
UNICODE = ["utf_8", "utf_16", "utf_32"]
MAX_CHAOS = 0.2  # charset-normalizer's own limit for text that reads as language
# What a spreadsheet or a float makes of a long id: 1.2316E+18, or 1231600000000000000.0.
ROUNDED = re.compile(r"\d([.,]\d+e\+?|e\+)\d+|\d{16,}\.0", re.IGNORECASE)


def find_encoding(path: Path, candidates: list[str] = UNICODE, advice: str = "") -> str:
    if not path.is_file():
        raise DataError(f"{path} is missing. data/README.md gives each dataset's layout.")
    if path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path} is over {MAX_BYTES // 2**30} GB. Save it as parquet, or in several files.")
    # Its best() prefers a code page even to valid UTF-8, if the posts are messy enough. So we rank.
    matches = from_path(path, cp_isolation=candidates, threshold=np.inf, preemptive_behaviour=False)
    chaos = {name: match.chaos for match in matches for name in match.could_be_from_charset}
    for name in candidates:
        if name in chaos and (name in UNICODE or chaos[name] < MAX_CHAOS):
            return "utf_8_sig" if name == "utf_8" else name
    raise DataError(f"{path} is damaged, or its encoding is not known. Save it as UTF-8{advice}.")


def read_text(path: Path) -> str:
    return path.read_text(find_encoding(path))


def read_json(path: Path, kind: type) -> Any:
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise DataError(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(content, kind):
        raise DataError(f"{path} should hold a JSON {'list' if kind is list else 'object'}.")
    return content


def parse_lines(path: Path, parse: Callable[[str], Row]) -> Iterator[Row]:
    """A row for each line that is not blank."""
    # Not splitlines(), which also breaks at separators that a post may contain.
    return parse_records(path, (line.strip() for line in read_text(path).split("\n")), parse)


def parse_records(path: Path, records: Iterable[Any], parse: Callable[[Any], Row]) -> Iterator[Row]:
    for number, record in enumerate(records, start=1):
        if record == "":
            continue
        source = f"{path.name} row {number}"
        try:
            yield {"source": source, **parse(record)}
        except KeyError as error:
            raise DataError(f"{path}, row {number}: the field {error} is missing.") from error
        except (ValueError, SyntaxError, TypeError, IndexError) as error:
            raise DataError(f"{path}, row {number} cannot be read: {error}.") from error


def as_text(value: Any) -> str:
    """A cell as a string. Null and NaN are empty, and a whole number has no decimal point."""
    if isinstance(value, str):
        # A tweet that was cut in the middle of an emoji ends in half a surrogate pair, which nothing stores.
        return (
            value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        )
    if isinstance(value, np.ndarray):
        return as_text(value.tolist())
    if isinstance(value, list | tuple | dict):
        return as_text(json.dumps(value, ensure_ascii=False, default=str))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value)) if abs(value) < 2**53 else f"{Decimal(repr(value)).normalize():E}"
    return str(value)


def as_id(value: Any) -> str:
    text = as_text(value).strip()
    if ROUNDED.fullmatch(text):
        raise ValueError(
            f"the id {text} is a rounded number, and its last digits are lost. Export the ids again as text"
        )
    return text
