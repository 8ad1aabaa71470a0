"""`incongruity verify`, as a function. It needs no data and no model."""

import io
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from incongruity.errors import SettingError
from incongruity.storage import scratch_cache
from incongruity.study.manifest import EXTERNAL_PARQUETS, read_manifest, scored_parquets, sha256
from incongruity.study.paths import outputs, relinked
from incongruity.study.stored_files import read_parquet_info
from incongruity.study.summary import Summary

TOLERANCE = 1e-7  # another processor sums in another order
SHOWN = 20


@dataclass
class Verified:
    """`checked` says what held, and `faults` what did not. No report is derived from the `skipped` files."""

    checked: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        more = [f"... and {len(self.faults) - SHOWN:,} more"] * (len(self.faults) > SHOWN)
        faults = [f"MISMATCH  {fault}" for fault in self.faults[:SHOWN]]
        last = "The study does not verify." if self.faults else "The study verifies."
        skipped = [f"skipped   {name}: the study did not compute it" for name in self.skipped]
        return "\n".join([*(f"ok        {line}" for line in self.checked), *skipped, *faults, *more, last])


def verify(study: str | Path | None = None) -> Verified:
    """Check the parquets against the manifest, then recompute the reports from them.

    `study` is a study's folder, or a clone of the repository for its published one, which is the default.
    """
    folder = Path(study or outputs() / "published").expanduser().resolve()
    if (folder / "outputs" / "published").is_dir():
        folder = folder / "outputs" / "published"
    if not folder.is_dir():
        raise SettingError(f"{folder} is no folder. Name a study's, such as outputs/cpu.")
    published = folder.parts[-2:] == ("outputs", "published") and not (folder / "reports").exists()
    reports, listed, found = (
        (folder.parents[1] if published else folder) / "reports",
        read_manifest(folder),
        Verified(),
    )

    sums = listed["parquets"]
    for name in sorted({*sums, *(path.relative_to(folder).as_posix() for path in scored_parquets(folder))}):
        if name not in sums:
            info = read_parquet_info(folder / name)
            if name not in listed[EXTERNAL_PARQUETS] and info and info.run_keys:
                found.faults.append(f"{name} is not in the manifest")
            else:
                found.skipped.append(name)
        elif not (folder / name).is_file():
            found.faults.append(f"{name} is missing")
        elif sha256(folder / name) != sums[name]:
            found.faults.append(f"{name} does not have the manifest's SHA-256")
    if found.faults:
        return found
    found.checked.append(f"{len(sums):,} parquets have the manifest's SHA-256")

    with scratch_cache():  # no interval is taken on trust
        predictions = [folder / name for name in sums if name.startswith("predictions/")]
        texts = Summary(folder, predictions, listed["profile"]).texts()
    for name, text in texts.items():
        if not (reports / name).is_file():
            found.faults.append(f"{name} is missing from {reports}")
            continue
        reported = (reports / name).read_text(encoding="utf-8", errors="replace")
        compare = _table_faults if name.endswith(".csv") else _text_faults
        faults = compare(reported, relinked(text) if published else text)
        found.faults += [f"{name}: {fault}" for fault in faults]
        found.checked += (
            [] if faults else [f"{name}: {len(text.splitlines()):,} lines follow from the parquets"]
        )
    return found


def _text_faults(reported: str, computed: str) -> list[str]:
    lines = enumerate(zip_longest(reported.splitlines(), computed.splitlines()), start=1)
    return [f"line {number} should be {right!r}" for number, (given, right) in lines if given != right]


def _table_faults(reported: str, computed: str) -> list[str]:
    try:
        given, right = (
            pd.read_csv(io.StringIO(t), dtype=str, keep_default_na=False) for t in (reported, computed)
        )
    except ValueError as error:
        return [f"it is no CSV file ({str(error).strip()})"]
    if list(given) != list(right) or len(given) != len(right):
        return [f"it has {len(given):,} rows, and should have {len(right):,} under {','.join(right)}"]
    ours, theirs = [
        table.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float) for table in (given, right)
    ]
    same = (given.to_numpy() == right.to_numpy()) | np.isclose(
        ours, theirs, rtol=TOLERANCE, atol=TOLERANCE / 100
    )
    return [
        f"line {row + 2} ({', '.join(right.iloc[row, :4])}) has the {right.columns[column]} "
        f"{given.iat[row, column]!r}, and the parquets give {right.iat[row, column]!r}"
        for row, column in np.argwhere(~same)
    ]
