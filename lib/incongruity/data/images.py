"""Decoding an image file as a person would see it."""

import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from incongruity.data.bit_depth import convert_to_uint8

MAX_PIXELS = 80_000_000
TIFF_SIGNATURES = (b"II*\0", b"MM\0*")
TIFF_WHITE_IS_ZERO, TIFF_UNSIGNED = 0, (1,)
HIGH_BYTE_OF_4095 = 15  # of the largest 12-bit sample


def read_image(path: str | Path, size: int) -> np.ndarray:
    """The whole picture as uint8 RGB `[size, size, 3]`. A crop would cut off a meme's captions."""
    return np.asarray(open_image(path, size).resize((size, size), Image.Resampling.BICUBIC))


def open_image(path: str | Path, size: int) -> Image.Image:
    """In RGB, upright and on white, for use at about `size` pixels.

    The format is taken from the bytes and not the name, and an animation gives its first frame.
    """
    try:
        image = _decode_with_pillow(path, size)
    except UnidentifiedImageError:  # Pillow has no mode for a TIFF of 32-bit colour or of 64-bit samples
        _check_pixel_count(*_read_tiff_size(path))
        image = _decode_with_opencv(path)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def read_image_header(path: str | Path) -> tuple[str, tuple[int, int]]:
    """Return the format and mode, such as "PNG RGB", and the size of a file that `open_image` decodes."""
    try:
        with Image.open(path) as file:
            return f"{file.format} {file.mode}", file.size
    except UnidentifiedImageError:
        return "TIFF", _read_tiff_size(path)


def _check_pixel_count(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError(f"more than {MAX_PIXELS:,} pixels")


def _decode_with_pillow(path: str | Path, size: int) -> Image.Image:
    with Image.open(path) as file:
        _check_pixel_count(*file.size)
        file.draft("RGB", (2 * size, 2 * size))  # a large JPEG decodes faster at a fraction of its size
        # Pillow keeps only the high byte of 16-bit colour. Loading clears the tiles that record the depth.
        is_16_bit_colour = file.mode in ("RGB", "RGBA") and any(";16" in str(tile.args) for tile in file.tile)
        image = ImageOps.exif_transpose(file)
    if (
        is_16_bit_colour
        and file.format in ("PNG", "TIFF")
        and np.asarray(image)[..., :3].max() <= HIGH_BYTE_OF_4095
    ):
        rescaled_image = _decode_with_opencv(path)
        if image.mode == "RGBA":
            rescaled_image.putalpha(_read_alpha(path, file))
        return rescaled_image
    if not image.mode.startswith(("I", "F")):
        return image
    samples, tags = np.asarray(image), getattr(file, "tag_v2", {})
    if file.format == "TIFF" and image.mode == "I" and tags.get(Tag.SampleFormat, (1,)) == TIFF_UNSIGNED:
        samples = samples.view(np.uint32)  # Pillow's only 32-bit integer mode is signed
    pixels = convert_to_uint8(samples)  # Image.convert() would clip the samples
    is_inverted = tags.get(Tag.PhotometricInterpretation) == TIFF_WHITE_IS_ZERO
    return Image.fromarray(255 - pixels if is_inverted else pixels)


def _decode_with_opencv(path: str | Path) -> Image.Image:
    """Return an image of more than 8 bits a channel in RGB, upright and without its alpha channel."""
    pixels = convert_to_uint8(_read_samples(path, keeps_alpha=False))
    return Image.fromarray(pixels if pixels.ndim == 2 else pixels[..., 2::-1])


def _read_alpha(path: str | Path, file: Image.Image) -> Image.Image:
    """Return the upright alpha channel of `file`, scaled on its own, as its depth may not be the colours'."""
    alpha = Image.fromarray(convert_to_uint8(_read_samples(path, keeps_alpha=True)[..., -1]))
    if file.format == "PNG":  # with IMREAD_UNCHANGED, OpenCV applies only a TIFF's orientation
        alpha.getexif()[Tag.Orientation] = file.getexif().get(Tag.Orientation, 1)
    return ImageOps.exif_transpose(alpha)


def _read_samples(path: str | Path, *, keeps_alpha: bool) -> np.ndarray:
    import cv2  # slow to import, and seldom needed

    flags = cv2.IMREAD_UNCHANGED if keeps_alpha else cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    try:
        samples = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    except cv2.error as error:
        raise OSError(f"OpenCV cannot decode {path}") from error
    if samples is None:
        raise OSError(f"OpenCV cannot decode {path}")
    return samples


def _read_tiff_size(path: str | Path) -> tuple[int, int]:
    # Image.open suppresses the same errors, which Pillow raises on a damaged header.
    with Path(path).open("rb") as file, suppress(SyntaxError, IndexError, TypeError, struct.error):
        if file.read(4) in TIFF_SIGNATURES:
            file.seek(0)
            tags = Image.Exif()
            tags.load_from_fp(file)
            width, height = tags.get(Tag.ImageWidth), tags.get(Tag.ImageLength)
            if isinstance(width, int) and isinstance(height, int):
                return width, height
    raise UnidentifiedImageError(f"{path} has no known image format")
