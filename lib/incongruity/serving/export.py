"""Writing scores to CSV or parquet, a part at a time."""

import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from incongruity.errors import SettingError
from incongruity.storage import atomic, require_writable

FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
NUMBER = re.compile(r"-\d+(\.\d+)?")


def check_destination(out: Path) -> None:
    if out.suffix.lower() not in (".csv", ".parquet") or out.is_dir():
        raise SettingError(f"--out should name a .csv or a .parquet file, and not {out}.")
    require_writable(out)


def write_scores(parts: Iterable[pd.DataFrame], out: Path) -> None:
    """There is at least one part. `out` appears only once all of them are written."""
    parts = iter(parts)
    first = next(parts)
    with atomic(out) as draft:
        if out.suffix.lower() == ".parquet":
            schema = pa.Schema.from_pandas(first, preserve_index=False)
            with pq.ParquetWriter(draft, schema, compression="zstd") as writer:
                for part in chain([first], parts):
                    writer.write_table(pa.Table.from_pandas(part, schema, preserve_index=False))
        else:
            with draft.open("w", encoding="utf-8", newline="") as file:
                for part in chain([first], parts):
                    words = part.select_dtypes("string")
                    safe = part.assign(
                        **{name: words[name].map(as_cell, na_action="ignore") for name in words}
                    )
                    safe.to_csv(file, header=part is first, index=False, lineterminator="\r\n")


def as_cell(text: str) -> str:
    """With a leading apostrophe, where a spreadsheet would run it as a formula."""
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text
