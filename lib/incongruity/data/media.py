"""Checking a dataset's media files, once per content."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import numpy as np
from PIL import Image

from incongruity.data.images import read_image, read_image_header
from incongruity.fingerprint import code_digest, digest, file_digest, versions
from incongruity.storage import memoised

THUMBNAIL = 32
# Each decoder holds a whole picture, so more of them than cores only costs memory.
DECODERS = min(os.cpu_count() or 1, 16)
# The file type box of an HEVC-coded HEIF file lists one of these brands.
HEIC_HEADER = re.compile(rb".{4}ftyp(.{4}){0,12}(hei[cxms]|hev[cxms])", re.DOTALL)
HEIC_REASON = "image is HEIC, which is unsupported"
UNRESOLVED_PREFIX = "unresolved:"  # a resolved path is absolute, so it never starts with this
MAX_QUOTED_LENGTH = 200


class CellFault(Enum):
    """Why a media cell resolves to no file. Each value is the dropped row's reason."""

    MISSING = "{kind} missing"
    AMBIGUOUS = "{kind} name ambiguous"
    URL = "{kind} URL has no local file"
    SEVERAL = "{kind} cell holds several {kind}s"
    INVALID_BASE64 = "{kind} base64 invalid or truncated"
    INDEX_LIMIT = "{kind} directory too large to search"

    def create_placeholder(self, cell: str) -> str:
        """Return the string that replaces the path of `cell`, from which `file_fault` reads this fault."""
        return f"{UNRESOLVED_PREFIX}{self.name}:{cell[:MAX_QUOTED_LENGTH]}"


def parse_placeholder(path: str | Path) -> tuple[CellFault | None, str]:
    """Return the fault and the cell that a placeholder records, or None and `path` itself for a path."""
    if not str(path).startswith(UNRESOLVED_PREFIX):
        return None, str(path)
    _, name, cell = str(path).split(":", 2)
    return CellFault[name], cell


@dataclass(frozen=True)
class ImageChecks:
    """Per file: why it is unusable ("" if it is fine), a digest of its bytes, its format and colour mode,
    its width, height and bytes, and a thumbnail.
    """

    faults: np.ndarray
    digests: np.ndarray
    formats: np.ndarray
    sizes: np.ndarray
    thumbnails: np.ndarray


def file_fault(path: str, kind: str) -> str:
    """Return the reason why `path` is no file with content, or "". `kind` is "image" or "video"."""
    if fault := parse_placeholder(path)[0]:
        return fault.value.format(kind=kind)
    if not os.path.isfile(path):  # noqa: PTH113, since Path.is_file raises on a cell too long to be a name
        return f"{kind} missing"
    return "" if Path(path).stat().st_size else f"{kind} file empty"


def try_image(path: str, size: int) -> np.ndarray | str:
    """The picture, or why there is none."""
    try:
        return file_fault(path, "image") or read_image(path, size)
    except Image.DecompressionBombError:
        return "image too large"
    except OSError, SyntaxError, ValueError, RuntimeError:  # AVIF's decoder: RuntimeError
        return HEIC_REASON if _is_heic(path) else "image unreadable"


def _is_heic(path: str) -> bool:
    try:
        with Path(path).open("rb") as file:
            return bool(HEIC_HEADER.match(file.read(64)))
    except OSError:
        return False


def check_images(paths: Sequence[str]) -> ImageChecks:
    """Every file is hashed each time, and decoded only when the set of files has changed."""
    with ThreadPoolExecutor(DECODERS) as pool:
        digests = list(pool.map(lambda path: file_fault(path, "image") or file_digest(Path(path)), paths))

        def decode_all() -> dict[str, np.ndarray]:
            columns = zip(*pool.map(_inspect, paths), strict=True)
            return dict(
                zip(("faults", "formats", "sizes", "thumbnails"), map(np.array, columns), strict=True)
            )

        decoded = memoised("images", digest(digests, code_digest(__name__), versions("pillow")), decode_all)
    return ImageChecks(digests=np.array(digests), **decoded)


def _inspect(path: str) -> tuple[str, str, tuple[int, int, int], np.ndarray]:
    # Two steps, so that a copy at another size is not also decoded at another coarseness.
    image = try_image(path, 4 * THUMBNAIL)
    if isinstance(image, str):
        return image, "", (0, 0, 0), np.zeros((THUMBNAIL, THUMBNAIL, 3), np.uint8)
    image_format, size = read_image_header(path)
    return (
        "",
        image_format,
        (*size, Path(path).stat().st_size),
        np.asarray(Image.fromarray(image).reduce(4)),
    )
