"""The prediction parquets: the files that reviewers audit, and that every score is computed from."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from incongruity.errors import DataError
from incongruity.storage import atomic, locked

FORMAT_VERSION = 1
METADATA_KEY = b"incongruity"
# A file without this metadata key keeps the percentile intervals that its study's results.csv has.
RARE_CLASS_INTERVALS = "rare_class_intervals"
KEYS = ["dataset", "task", "model", "seed", "fold"]


def with_keys(rows: pd.DataFrame, **keys: Any) -> pd.DataFrame:
    """With the columns that name the run, in front."""
    rows = rows.assign(**keys)
    return rows[[*KEYS, *rows.columns.drop(KEYS)]]


def write_predictions(path: Path, rows: pd.DataFrame, metadata: dict[str, Any]) -> None:
    table = pa.Table.from_pandas(rows, preserve_index=False)
    metadata = {"format": FORMAT_VERSION, RARE_CLASS_INTERVALS: True, **metadata}
    table = table.replace_schema_metadata({METADATA_KEY: json.dumps(metadata)})
    with locked(path), atomic(path) as draft:
        # Scores seldom repeat, so a dictionary only adds to them. Their bytes compress better apart.
        floats = [field.name for field in table.schema if pa.types.is_floating(field.type)]
        # Ids come again in each run, in the same order, which the compressor sees within one page.
        others = [name for name in table.column_names if name not in (*floats, "id", "group")]
        pq.write_table(
            table,
            draft,
            compression="zstd",
            compression_level=9,
            use_dictionary=others,
            use_byte_stream_split=floats,
            data_page_size=2**24,
            max_rows_per_page=2**20,
        )


def read_metadata(path: Path) -> dict[str, Any]:
    """The format version, profile, encoders, class names and run keys that a parquet carries."""
    metadata = json.loads((pq.read_schema(path).metadata or {}).get(METADATA_KEY, "{}"))
    if metadata.get("format", 0) > FORMAT_VERSION:
        raise DataError(f"{path} has format {metadata['format']}, from a newer release. Upgrade to read it.")
    return metadata
