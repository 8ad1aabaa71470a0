"""manifest.json: where a study came from, and the SHA-256 of each of its parquets."""

import hashlib
import json
from pathlib import Path
from typing import Any

from incongruity.errors import DataError
from incongruity.storage import atomic
from incongruity.study.paths import MANIFEST

EXTERNAL_PARQUETS = "external_parquets"
FORMAT_VERSION = 1


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def scored_parquets(folder: Path) -> list[Path]:
    """All that a reported figure can come from."""
    return sorted([*folder.glob("predictions/*/*.parquet"), *folder.glob("probes/**/*.parquet")])


def write_manifest(folder: Path, datasets: list[str], provenance: dict[str, Any]) -> None:
    """Write the manifest, with no SHA-256 of the files that `provenance` lists under `EXTERNAL_PARQUETS`."""
    external_paths = {folder / name for name in provenance.get(EXTERNAL_PARQUETS, [])}
    parquets = [path for path in scored_parquets(folder) if path not in external_paths]
    ledgers = [path for name in datasets if (path := folder / "ledgers" / f"{name}.parquet").exists()]
    sums = {path.relative_to(folder).as_posix(): sha256(path) for path in [*parquets, *ledgers]}
    content = json.dumps(
        {"format": FORMAT_VERSION, **provenance, "parquets": sums}, indent=1, ensure_ascii=False
    )
    with atomic(folder / MANIFEST) as draft:
        draft.write_text(content + "\n", encoding="utf-8")


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise DataError(f"{folder} has no {MANIFEST}. `incongruity run` writes one when it finishes a study.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT_VERSION:
            raise DataError(f"{folder / MANIFEST} has format {manifest['format']}, from a newer release.")
        return manifest | {
            "parquets": dict(manifest["parquets"]),
            "profile": str(manifest["profile"]),
            EXTERNAL_PARQUETS: list(manifest.get(EXTERNAL_PARQUETS, [])),
        }
    except (ValueError, KeyError, TypeError) as error:
        raise DataError(f"{folder / MANIFEST} is damaged: {error!r}") from error
