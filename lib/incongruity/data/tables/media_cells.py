"""The syntax of a media cell: a path, a URL, embedded bytes, base64, or a list or object that holds one."""

import ast
import base64
import binascii
import json
import re
import warnings
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, unquote_to_bytes

import numpy as np

from incongruity.data.files import as_text
from incongruity.data.media import CellFault
from incongruity.data.tables.media_index import MEDIA_SUFFIX, SUFFIX_PATTERN

MAX_NESTING_DEPTH = 4
OBJECT_KEYS = ("bytes", "path", "src", "url", "file_name", "filename")  # Hugging Face's come first
URL_PREFIX = re.compile(r"(?P<scheme>[a-z][a-z0-9+.-]{1,15})://(?P<host>[^/?#]*)", re.IGNORECASE)
DATA_URI_PREFIX = re.compile(r"data:(?:[\w.+-]+/[\w.+-]+)?(?P<parameters>;[^,]{0,200})?,", re.IGNORECASE)
SEPARATOR = r"[\s,;|'\"\]]"
SEVERAL_NAMES = re.compile(
    rf"{SUFFIX_PATTERN}(?:\?[^\s,;|]{{0,2048}})?{SEPARATOR}.*?{SUFFIX_PATTERN}(?:\Z|\?|{SEPARATOR})"
    rf"|://[^\s,;|]{{1,2048}}[\s,;|]+['\"]?https?://",
    re.IGNORECASE | re.DOTALL,
)
MAX_NAME_LENGTH = 4096  # a longer cell is no path or URL, and is examined only up to here
# PNG, JPEG, GIF, WebP and AVI, BMP, TIFF, the ISO media formats (AVIF, HEIC, MP4), and Matroska.
MEDIA_SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF|BM.{4}\0{4}|II\*\0|MM\0\*|.{4}ftyp|\x1a\x45\xdf\xa3", re.DOTALL
)
BASE64_PREFIX = re.compile(r"[A-Za-z0-9+/_-]{32}")
# Label Studio prepends 8 hexadecimal digits to the name of an uploaded file.
UPLOAD_PREFIX = re.compile(r"(?P<directory>(?:\A|/)data/upload/(?:\d+/)?)(?P<token>[0-9a-f]{8})-")
# Query parameters that select a file's size or encoding, or sign the request, and do not identify the file.
NON_IDENTIFYING_PARAMETER = re.compile(
    r"(?:size|w|h|width|height|resize|fit|dpr|quality|format|auto|expires|signature|x-(?:amz|goog)-[\w-]+)=.*"
    r"|name=(?:thumb|small|medium|large|orig|\d+x\d+)",
    re.IGNORECASE,
)


class Origin(NamedTuple):
    """The parts of a cell that distinguish files and that the path of a local copy lacks."""

    host: str = ""
    query: tuple[str, ...] = ()
    upload_token: str = ""


def unwrap_cell(cell: Any, depth: int = 0) -> str | bytes | CellFault:
    """Return the text or the file content that `cell` holds, taken out of any list or object."""
    if depth > MAX_NESTING_DEPTH:
        return CellFault.MISSING
    if isinstance(cell, dict):
        values = (cell[key] for key in OBJECT_KEYS if cell.get(key) is not None)
        return unwrap_cell(next(values, ""), depth + 1)
    if isinstance(cell, list | tuple | np.ndarray):
        items = {unwrap_cell(item, depth + 1) for item in cell} - {""}
        return CellFault.SEVERAL if len(items) > 1 else next(iter(items), "")
    if isinstance(cell, bytes):
        return cell.decode() if cell.isascii() and is_base64(cell[:256].decode()) else cell
    text = as_text(cell).strip()
    parsed = _parse_literal(text) if text.startswith(("[", "{", "('", "b'", '"', "'")) else None
    return text if parsed is None else unwrap_cell(parsed, depth + 1)


def _parse_literal(text: str) -> Any:
    """Return the value of a JSON or Python literal, as pandas writes one to a CSV, or None."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    # NumPy prints a list without commas, and Python would concatenate its strings.
    text = re.sub(r"'\s+'", "', '", text) if text.startswith("[") else text
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore", category=SyntaxWarning),
    ):
        return ast.literal_eval(text)
    return None


def is_base64(text: str) -> bool:
    """Return whether `text` is a data URI, or starts as the base64 of an image or video file does."""
    if DATA_URI_PREFIX.match(text):
        return True
    prefix = BASE64_PREFIX.match(text)
    return bool(prefix and MEDIA_SIGNATURE.match(base64.urlsafe_b64decode(prefix[0])))


def decode_base64(text: str) -> bytes | CellFault:
    """Return the content of a data URI or of base64 text, in either alphabet and with any line breaks."""
    if prefix := DATA_URI_PREFIX.match(text):
        text = text[prefix.end() :]
        if not (prefix["parameters"] or "").lower().endswith(";base64"):
            return unquote_to_bytes(text)
    payload = "".join(unquote(text).replace("\\n", "").split()).rstrip("=")
    try:
        return base64.b64decode(
            payload.replace("-", "+").replace("_", "/") + "=" * (-len(payload) % 4), validate=True
        )
    except binascii.Error, ValueError:
        items = re.split(r"[,;|\s]+", text)
        return CellFault.SEVERAL if any(map(is_base64, items[1:])) else CellFault.INVALID_BASE64


def is_remote_url(name: str) -> bool:
    """Return whether `name` is a URL of any scheme but file://."""
    prefix = URL_PREFIX.match(name)
    return prefix is not None and prefix["scheme"].lower() != "file"


def parse_origin(name: str) -> Origin:
    """Return the host, the identifying query parameters and Label Studio's upload token in `name`."""
    prefix, upload = URL_PREFIX.match(name), UPLOAD_PREFIX.search(name)
    query = name.partition("#")[0].partition("?")[2]
    parameters = (f"{key}={value}" for key, value in parse_qsl(query, keep_blank_values=True))
    return Origin(
        prefix["host"].lower().removeprefix("www.") if prefix else "",
        tuple(sorted(pair for pair in parameters if not NON_IDENTIFYING_PARAMETER.fullmatch(pair))),
        upload["token"] if upload else "",
    )


def has_several_names(name: str) -> bool:
    """Return whether `name` lists two or more file names or URLs."""
    return bool(SEVERAL_NAMES.search(name[:MAX_NAME_LENGTH]))


def list_path_variants(name: str) -> list[str]:
    """Return the paths that `name` can denote, decoded and without host or query, likeliest first."""
    is_remote = is_remote_url(name)
    if prefix := URL_PREFIX.match(name):
        name = name[prefix.end() :]
    path, _, query = name.partition("#")[0].partition("?")
    # Label Studio's local files (?d=) and image proxies (?url=) name the file in a parameter.
    parameters = [parameter.partition("=")[2] for parameter in query.split("&") if "=" in parameter]
    paths = [candidate for candidate in (path, *parameters) if MEDIA_SUFFIX.search(candidate)]
    if not paths:  # in a plain file name, ? and # are ordinary characters
        paths = [path] if prefix else [name, name.strip("[]'\",;| ")]
    if prefix or query:  # S3 and form encoding write a space as +
        paths += [candidate.replace("+", " ") for candidate in paths]
    decoded = [unquote(candidate).replace("\\", "/") for candidate in paths]
    decoded += [UPLOAD_PREFIX.sub(r"\g<directory>", candidate) for candidate in decoded]
    # A server's absolute path is not a path on this machine.
    return list(dict.fromkeys(candidate.lstrip("/") if is_remote else candidate for candidate in decoded))
