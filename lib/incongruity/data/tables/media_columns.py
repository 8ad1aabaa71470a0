"""Detection of a column of images or videos that has neither its usual name nor an option."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from incongruity.data.files import as_text
from incongruity.data.media import file_fault
from incongruity.data.tables.media_cells import MAX_NAME_LENGTH, is_base64, unwrap_cell
from incongruity.data.tables.media_paths import MediaFolder, resolve_media_cell

MEDIA_NAME = {
    "image": re.compile(
        r"\.(jpe?g|jfif|png|gif|webp|bmp|tiff?|heic|heif|avif)([?#]\S*)?['\"\])\s]*$|^data:image/", re.I
    ),
    "video": re.compile(
        r"\.(mp4|m4v|mov|avi|mkv|webm|mpe?g|wmv|flv|3gp)([?#]\S*)?['\"\])\s]*$|^data:video/", re.I
    ),
}
MEDIA_WORD = r"(image|img|photo|meme|video|screenshot|(?<![a-z])(pic(ture)?|media|file|path|clip))"
# The name ends in the media word or in an identifier's, so image_width and video_views do not match.
MEDIA_COLUMN_NAME = re.compile(
    rf"{MEDIA_WORD}s?[\W_]*(id|name|stem|path|file(name)?|url|link|key|hash|no|num|number|idx|index|\d+)?s?$"
)
ID_COLUMN_NAME = re.compile(r"id(_str)?$|^id[\W_]|^(name|key|stem)$")
# Counts and flags, and the ids of anything but a post.
NON_STEM_COLUMN_NAME = re.compile(
    r"^(n|nb|no|has|is)[\W_]|^(num|total|count|#)|user|author|speaker|annotator|worker|thread|label|class|categor"
)
MEDIA_DIRECTORY_NAMES = ("img", "imgs", "images", "pictures", "memes", "videos", "clips")
PROFILE_IMAGE_COLUMN_NAME = re.compile(r"avatar|profile|banner|icon|logo")
MIN_RESOLVED_SHARE = 0.5  # of the rows; the others are dropped as "image missing"
MIN_DISTINCT_SHARE = 0.9  # of a column of stems


class MediaColumn(NamedTuple):
    """A candidate column. `resolved_paths` are those of its sampled cells, and `paths` the existing ones."""

    name: str
    kind: str
    paths: tuple[str, ...]
    has_file_names: bool  # and not only stems
    resolved_paths: list[str]
    is_usable: bool  # False for values that may equal stems by chance


class MediaDetection(NamedTuple):
    """The column to use, if any, and a note on the decision, if there was a candidate."""

    column: MediaColumn | None = None
    note: str = ""


def get_media_kind(name: str) -> str:
    """Return "image" or "video" if `name` looks like the path or URL of one, or else ""."""
    name = name[:MAX_NAME_LENGTH]
    return next((kind for kind, pattern in MEDIA_NAME.items() if pattern.search(name)), "")


def detect_media_column(
    samples: Mapping[str, Sequence[Any]],
    kinds: Sequence[str],
    media: MediaFolder,
    store: Path,
    splits: Sequence[str],
    *,
    has_directory_option: bool,
    is_required: bool,
) -> MediaDetection:
    """Return the one column of `samples` that resolves to media files, or a note on why none is used.

    Values with no suffix can equal file stems by chance. They count only if nearly all are distinct, the
    column is named like media or, with --images, like an id, and no column resolves by whole file names.

    Args:
        samples: The first cells of each column that may hold media.
        kinds: The kinds to look for, of "image" and "video".
        media: The directory that the paths start from.
        store: The directory for embedded images.
        splits: The split of each sampled row, or "".
        has_directory_option: Whether --images named the directory.
        is_required: Whether a model needs the column, so that few resolved cells suffice.
    """
    candidates = [
        column
        for name, cells in samples.items()
        if not PROFILE_IMAGE_COLUMN_NAME.search(name)
        and (column := _inspect_column(name, cells, splits, media, store, has_directory_option))
        and column.kind in kinds
    ]
    if not candidates:
        return MediaDetection()
    sample_size = len(samples[candidates[0].name])
    resolved = [column for column in candidates if len(column.paths) >= MIN_RESOLVED_SHARE * sample_size]
    if is_required:
        resolved = resolved or [column for column in candidates if column.paths] or candidates
    resolved = [column for column in resolved if column.is_usable] or resolved[:1]
    resolved = [column for column in resolved if column.has_file_names] or resolved
    first = (resolved or candidates)[0]
    if not resolved:
        return MediaDetection(None, describe_unresolved_column(first.name, first.kind, first.resolved_paths))
    if len({column.paths or column.name for column in resolved}) > 1:
        options = " or ".join(f"--{column.kind} {column.name!r}" for column in resolved)
        return MediaDetection(
            None, f"Several columns name media files, so none is read. Choose one with {options}."
        )
    if not first.is_usable:
        return MediaDetection(
            None,
            f"The values of {first.name!r} equal the stems of {first.kind} files, which are not read. If "
            f"those are the posts' {first.kind}s, give --{first.kind} {first.name!r}.",
        )
    advice = f"--{first.kind} names another column" if is_required else f"--{first.kind} none ignores them"
    return MediaDetection(first, f"The {first.kind}s are read from the column {first.name!r}. {advice}.")


def describe_unresolved_column(name: str, kind: str, paths: Iterable[str]) -> str:
    """Return the note for a column of which too few cells, resolved to `paths`, are files."""
    reasons = Counter(filter(None, (file_fault(path, kind) for path in paths)))
    return (
        f"The column {name!r} seems to name {kind}s, but too few of them were found "
        f"({reasons.most_common(1)[0][0] if reasons else 'most cells are empty'}), so no {kind} is read. "
        f"Name their directory with --images, or give --{kind} {name!r} to drop the rows that have none."
    )


def _inspect_column(
    name: str,
    cells: Sequence[Any],
    splits: Sequence[str],
    media: MediaFolder,
    store: Path,
    has_directory_option: bool,
) -> MediaColumn | None:
    rows = [(cell, split) for cell, split in zip(cells, splits, strict=True) if unwrap_cell(cell) != ""]
    cells = [cell for cell, _ in rows]
    named_kinds = [kind for cell in cells if (kind := _get_cell_kind(cell))]
    has_file_names = 2 * max(len(named_kinds), sum(map(_is_embedded, cells))) > len(cells)
    is_usable = has_file_names
    if not has_file_names:
        values = list(map(as_text, cells))
        has_media_name = bool(MEDIA_COLUMN_NAME.search(name))
        has_stem_name = has_media_name or bool(ID_COLUMN_NAME.search(name))
        if (
            NON_STEM_COLUMN_NAME.search(name)
            or len(set(values)) < min(len(values), max(3, len(values) // 10))
            or (not has_stem_name and all(map(str.isdigit, values)))
        ):
            return None
        # An unresolved cell starts a search of the whole directory tree, which a table of texts should not.
        if not (has_directory_option or has_media_name or (name == "id" and _has_media_files(media.folder))):
            return None
        is_distinct = len(set(zip(values, (split for _, split in rows), strict=True))) >= (
            MIN_DISTINCT_SHARE * len(values)
        )
        is_usable = is_distinct and (has_media_name or (has_stem_name and has_directory_option))
    resolved_paths = [resolve_media_cell(cell, media, store, split) for cell, split in rows]
    paths = tuple(path for path in resolved_paths if not file_fault(path, "file"))
    kind = _get_file_kind(paths[0]) if paths else ""
    if not kind and has_file_names and named_kinds:
        kind = named_kinds[0]
    if not kind or (not has_file_names and 2 * len(paths) < len(cells)):
        return None
    return MediaColumn(name, kind, paths, has_file_names, resolved_paths, is_usable)


def _has_media_files(directory: Path) -> bool:
    """Return whether `directory`, or a subdirectory with a usual name for media, holds a media file."""
    directories = [directory, *(directory / name for name in MEDIA_DIRECTORY_NAMES)]
    return any(get_media_kind(path.name) for candidate in directories for path in candidate.glob("*"))


def _is_embedded(cell: Any) -> bool:
    content = unwrap_cell(cell)
    return isinstance(content, bytes) or (isinstance(content, str) and is_base64(content))


def _get_cell_kind(cell: Any) -> str:
    content = unwrap_cell(cell)
    if isinstance(content, bytes):
        content = as_text(cell.get("path")) if isinstance(cell, dict) else ""
    return get_media_kind(content if isinstance(content, str) else as_text(cell))


def _get_file_kind(path: str) -> str:
    if kind := get_media_kind(path):
        return kind
    try:
        with Image.open(path):
            return "image"
    except OSError, ValueError, Image.DecompressionBombError:
        return ""
