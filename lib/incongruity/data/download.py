"""`incongruity download`: the benchmarks that are served openly, fetched into their release layout."""

import json
import shutil
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from huggingface_hub import snapshot_download
from tqdm import tqdm

from incongruity.data.benchmarks import harmeme, hatexplain, mmsd2
from incongruity.data.discover import BENCHMARKS
from incongruity.data.files import as_id
from incongruity.data.tables.formats import open_sheet
from incongruity.data.tables.locate import table_files
from incongruity.errors import DataError, SettingError, require_known
from incongruity.storage import atomic, locked

GITHUB = "https://github.com"
# The fork of MMF in which HarMeme's authors serve it.
HARMEME = "di-dimitrov/mmf/archive/2c375fe162a64eb9b6a6eee08460efa511674743.zip"
HATEXPLAIN = "hate-alert/HateXplain/raw/master/Data"
MMSD2, MMSD2_CONFIGURATION = "coderchen01/MMSD2.0", "mmsd-v2"


def download(name: str, to: str | Path, mirror: str | None = None) -> Path:
    """Fetch a benchmark into `to`/`name`, whole or not at all. `mirror` stands in for GitHub or the Hub."""
    if name in BENCHMARKS and name not in FETCHERS:
        raise SettingError(f"{name} cannot be downloaded by a program. data/README.md tells how to get it.")
    require_known("dataset", name, FETCHERS)
    folder = Path(to).expanduser().resolve() / name
    with locked(folder):
        if folder.exists():
            raise SettingError(f"{folder} exists already. Move it away to download {name} again.")
        with atomic(folder) as draft, TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            draft.mkdir()
            FETCHERS[name](draft, Path(scratch), mirror and mirror.rstrip("/"))
            BENCHMARKS[name].read(draft)  # a login page saved as JSON should fail now, and leave nothing
    return folder


def _fetch(url: str, path: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=60) as response, path.open("wb") as file:
            with tqdm.wrapattr(response, "read", response.length, desc=path.name, delay=2) as stream:
                shutil.copyfileobj(stream, file)
            if response.length:  # urllib takes a dropped connection for the end
                raise ConnectionError(f"it stopped {response.length:,} bytes short")
    except (OSError, HTTPException, ValueError) as error:
        raise DataError(f"{url} could not be fetched: {error}. Nothing was kept.") from error


def _hatexplain(folder: Path, scratch: Path, mirror: str | None) -> None:
    for file in (hatexplain.MARKER, hatexplain.DIVISIONS):
        _fetch(f"{mirror or GITHUB}/{HATEXPLAIN}/{file}", folder / file)


def _harmeme(folder: Path, scratch: Path, mirror: str | None) -> None:
    _fetch(f"{mirror or GITHUB}/{HARMEME}", scratch / "harmeme.zip")
    try:
        with ZipFile(scratch / "harmeme.zip") as archive:
            for member in archive.infolist():
                path = PurePosixPath(member.filename.replace("\\", "/"))
                for part in ("annotations", "images"):
                    if path.match(f"data/datasets/{harmeme.ROOT}/{part}/*.*") and not member.is_dir():
                        (folder / harmeme.ROOT / part).mkdir(parents=True, exist_ok=True)
                        (folder / harmeme.ROOT / part / path.name).write_bytes(archive.read(member))
    except BadZipFile as error:
        raise DataError(f"The archive of HarMeme is damaged: {error}. Nothing was kept.") from error


def _mmsd2(folder: Path, scratch: Path, mirror: str | None) -> None:
    """The Hub has parquet files, which are unpacked so that one reader serves both sources."""
    try:
        patterns = f"{MMSD2_CONFIGURATION}/*.parquet"
        snapshot_download(
            MMSD2, repo_type="dataset", allow_patterns=patterns, local_dir=scratch, endpoint=mirror
        )
    except Exception as error:  # its errors have no common base
        raise DataError(f"{MMSD2} could not be fetched: {error}. Nothing was kept.") from error
    for part in (mmsd2.TEXTS, mmsd2.IMAGES):
        (folder / part).mkdir(parents=True)
    posts: dict[str, list[dict[str, object]]] = {}
    for file, split in table_files(scratch / MMSD2_CONFIGURATION).items():
        sheet = open_sheet(file, ())
        for number, cells in sheet.records:
            record = dict(zip(sheet.columns, cells, strict=True))
            try:
                tweet = int(as_id(record["id"]))
                (folder / mmsd2.IMAGES / f"{tweet}.jpg").write_bytes(record["image"]["bytes"])
                post = {"image_id": tweet, "text": record["text"], "label": record["label"]}
            except (KeyError, TypeError, ValueError) as error:
                raise DataError(f"{file.name} row {number} is not as expected: {error!r}.") from error
            posts.setdefault(split, []).append(post)
    for split, file_name in mmsd2.FILES.items():
        if split not in posts:
            raise DataError(f"{MMSD2} has no {split} split. Nothing was kept.")
        (folder / mmsd2.TEXTS / file_name).write_text(json.dumps(posts[split]), encoding="utf-8")


FETCHERS: dict[str, Callable[[Path, Path, str | None], None]] = {
    "mmsd2": _mmsd2,
    "harmeme": _harmeme,
    "hatexplain": _hatexplain,
}
