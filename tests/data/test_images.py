import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from incongruity.data import images
from incongruity.data.duplicates import name_clusters, same_picture, same_text
from incongruity.data.images import read_image
from incongruity.data.media import check_images
from support.releases import picture


def test_an_image_is_read_as_a_person_sees_it(tmp_path):
    upright = picture(1)
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", "JPEG", exif=exif, quality=95)
    upright.convert("CMYK").save(tmp_path / "cmyk.jpg", quality=95)
    upright.save(tmp_path / "moving.gif", save_all=True, append_images=[picture(2)])
    upright.quantize(256).save(tmp_path / "palette.png")
    for path in tmp_path.iterdir():
        assert np.abs(read_image(path, 64) - np.asarray(upright, int)).mean() < 8, path.name

    Image.new("RGBA", (8, 8), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    Image.fromarray(np.full((8, 8), 100 << 8, np.uint16)).save(tmp_path / "deep.png")
    assert (read_image(tmp_path / "clear.png", 4) == 255).all()
    assert (read_image(tmp_path / "deep.png", 4) == 100).all()


GRADIENT = np.arange(256, dtype=np.uint8).reshape(16, 16)
COLOUR_GRADIENT = np.dstack([GRADIENT, GRADIENT.T, 255 - GRADIENT])
# The sample type, and the values of black and of white.
INTEGER_RANGES = [("uint16", 0, white) for white in (255, 1023, 4095, 65535)]
TIFF_RANGES = [
    *(("int32", 0, white) for white in (255, 65535, 2**31 - 1)),
    *(("float32", 0, white) for white in (1, 255, 65535)),
    *[("uint32", 0, 2**32 - 1), ("int16", -1024, 3071), ("float32", -1, 1), ("float64", 0, 1)],
]


@pytest.mark.parametrize("pixels", [GRADIENT, COLOUR_GRADIENT], ids=["grey", "colour"])
@pytest.mark.parametrize(
    ("suffix", "dtype", "black", "white"),
    [(".png", *each) for each in INTEGER_RANGES] + [(".tif", *each) for each in INTEGER_RANGES + TIFF_RANGES],
)
def test_high_bit_depth_image_decodes_as_its_8_bit_original(pixels, suffix, dtype, black, white, tmp_path):
    samples = (black + pixels / 255 * (white - black)).astype(dtype)
    path = tmp_path / f"image{suffix}"
    cv2.imwrite(path, samples if samples.ndim == 2 else samples[..., ::-1])
    assert check_images([path]).sizes[0, :2].tolist() == [16, 16]
    assert np.abs(read_image(path, 16) - np.atleast_3d(pixels).astype(int)).max() <= 1


@pytest.mark.parametrize(("maximum_value", "white"), [(65535, 65535), (4095, 4095), (65535, 4095)])
def test_16_bit_pgm_decodes_as_its_8_bit_original(maximum_value, white, tmp_path):
    samples = np.rint(GRADIENT / 255 * white).astype(">u2")
    (tmp_path / "image.pgm").write_bytes(b"P5 16 16 %d\n" % maximum_value + samples.tobytes())
    assert np.abs(read_image(tmp_path / "image.pgm", 16)[..., 0] - GRADIENT.astype(int)).max() <= 1


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("opaque", [4095, 65535])
def test_12_bit_colour_with_alpha_decodes_as_its_8_bit_original(suffix, opaque, tmp_path):
    is_opaque = GRADIENT >= 64
    samples = np.dstack([COLOUR_GRADIENT[..., ::-1] / 255 * 4095, is_opaque * opaque]).astype(np.uint16)
    cv2.imwrite(tmp_path / f"image{suffix}", samples)
    expected = np.where(is_opaque[..., None], COLOUR_GRADIENT, 255).astype(int)
    assert np.abs(read_image(tmp_path / f"image{suffix}", 16) - expected).max() <= 1


def test_alpha_of_12_bit_colour_is_rotated_with_the_image(tmp_path):
    samples = np.array([[[4095, 0, 0, 65535], [0, 0, 0, 0]]], np.uint16)
    exif = Image.Exif()
    exif[274] = 6  # Orientation: rotate by 90 degrees clockwise
    metadata = [np.frombuffer(exif.tobytes().removeprefix(b"Exif\0\0"), np.uint8)]
    cv2.imwriteWithMetadata(str(tmp_path / "image.png"), samples, [cv2.IMAGE_METADATA_EXIF], metadata)
    assert np.asarray(images.open_image(tmp_path / "image.png", 2)).tolist() == [[[0, 0, 255]], [[255] * 3]]


def test_float_image_keeps_its_brightness_despite_outliers(tmp_path):
    Image.fromarray(np.float32([[0.2, np.nan], [np.inf, 3]])).save(tmp_path / "image.tif")
    assert read_image(tmp_path / "image.tif", 2)[..., 0].tolist() == [[51, 0], [255, 255]]


def test_16_bit_tiff_in_which_zero_is_white_is_inverted(tmp_path):
    Image.fromarray(GRADIENT.astype(np.uint16) * 257).save(tmp_path / "image.tif", tiffinfo={262: 0})
    assert (read_image(tmp_path / "image.tif", 16)[..., 0] == 255 - GRADIENT).all()


@pytest.mark.parametrize("pixels", [GRADIENT, COLOUR_GRADIENT // 32], ids=["grey", "dark colour"])
def test_8_bit_image_is_never_rescaled(pixels, tmp_path):
    Image.fromarray(pixels).save(tmp_path / "image.png")
    assert (read_image(tmp_path / "image.png", 16) == np.atleast_3d(pixels)).all()


def test_avif_is_decoded_and_a_truncated_one_is_unreadable(tmp_path):
    picture(0).save(tmp_path / "whole.avif", quality=95)
    (tmp_path / "truncated.avif").write_bytes((tmp_path / "whole.avif").read_bytes()[:-300])
    assert np.abs(read_image(tmp_path / "whole.avif", 64) - np.asarray(picture(0), int)).mean() < 8
    assert check_images([tmp_path / "truncated.avif"]).faults.tolist() == ["image unreadable"]


def test_float_colour_tiff_obeys_the_pixel_limit(tmp_path, monkeypatch, empty_cache):
    monkeypatch.setattr(images, "MAX_PIXELS", 255)
    cv2.imwrite(tmp_path / "image.tif", np.float32(COLOUR_GRADIENT))
    assert check_images([tmp_path / "image.tif"]).faults.tolist() == ["image too large"]


@pytest.mark.filterwarnings("ignore")
def test_tiff_with_any_header_byte_zeroed_is_decoded_or_has_a_reason(tmp_path):
    content = cv2.imencode(".tif", np.float32(COLOUR_GRADIENT))[1].tobytes()
    paths = []
    for offset in range(int.from_bytes(content[4:8], "little"), len(content)):
        paths.append(tmp_path / f"{offset}.tif")
        paths[-1].write_bytes(content[:offset] + b"\0" + content[offset + 1 :])
    assert set(check_images(paths).faults) == {"", "image unreadable"}


def test_an_image_past_the_pixel_limit_is_refused(tmp_path, monkeypatch, empty_cache):
    monkeypatch.setattr(images, "MAX_PIXELS", 64 * 64)
    picture(0, 64).save(tmp_path / "a.png")
    picture(0, 65).save(tmp_path / "b.png")
    assert check_images([tmp_path / "a.png", tmp_path / "b.png"]).faults.tolist() == ["", "image too large"]


def test_a_replaced_file_is_checked_again(tmp_path):
    path = tmp_path / "a.png"
    picture(0).save(path)
    assert check_images([path]).faults.tolist() == [""]
    path.write_bytes(bytes(path.stat().st_size))
    assert check_images([path]).faults.tolist() == ["image unreadable"]


def picture_groups(folder, texts=""):
    paths = [str(path) for path in sorted(folder.iterdir())]
    checks = check_images(paths)
    table = pd.DataFrame({"image": paths, "image_digest": checks.digests, "text": texts})
    ids = pd.Series([path.stem for path in sorted(folder.iterdir())])
    return name_clusters(ids, same_picture(table, checks.thumbnails)).tolist()


def meme(seed, caption, size):
    image = picture(seed, 500)
    ImageDraw.Draw(image).rectangle((0, 0, 500, 60), "white")
    ImageDraw.Draw(image).text((10, 10), caption, "black", font_size=size)
    return image


@pytest.mark.parametrize(("seed", "size"), [(0, 14), (1, 20), (2, 40)])
def test_copies_are_grouped_and_other_captions_on_a_template_are_not(tmp_path, seed, size):
    meme(seed, "when the code works", size).save(tmp_path / "a.png")
    meme(seed, "when the code works", size).resize((256, 256)).save(tmp_path / "b.jpg", quality=60)
    meme(seed, "when the cake burns", size).save(tmp_path / "c.png")
    (tmp_path / "d.png").write_bytes((tmp_path / "c.png").read_bytes())
    picture(seed + 9).save(tmp_path / "e.png")
    assert "".join(picture_groups(tmp_path)) == "aacce"


@pytest.mark.parametrize("size", [14, 28])
def test_outlined_captions_that_blur_into_the_ground_are_told_apart(tmp_path, size):
    for name, caption in {"a": "when the code works fine", "b": "nobody asked for pizza ok"}.items():
        image = Image.new("RGB", (600, 600), (120, 130, 140))
        ImageDraw.Draw(image).text(
            (20, 300), caption, "white", font_size=size, stroke_width=2, stroke_fill="black"
        )
        image.save(tmp_path / f"{name}.jpg", quality=85)
    assert picture_groups(tmp_path) == ["a", "b"]
    assert picture_groups(tmp_path, "the very same words") == ["a", "a"]


def test_a_copy_is_found_among_many_memes_on_its_template(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(150):
        meme(0, "".join(rng.choice(list("abcdefgh ijklmnop"), 30)), 24).save(tmp_path / f"{number:03}.jpg")
    Image.open(tmp_path / "077.jpg").resize((400, 400)).save(tmp_path / "copy.jpg", quality=70)
    assert picture_groups(tmp_path) == [*(f"{number:03}" for number in range(150)), "077"]


def test_texts_link_but_for_case_spacing_and_punctuation_and_chains_are_one_group():
    links = same_text(pd.Series(["So  Ｇood", "", "so, good!", "?", "other", "so good 😂"]))
    ids = pd.Series(list("fedcba"))
    assert "".join(name_clusters(ids, links)) == "aeacba"
    tweets = pd.Series(
        ["RT @a: hi https://t.co/x1", "@b @c hi https://t.co/y2", "hi @b", "@a https://t.co/z"]
    )
    assert "".join(name_clusters(ids[:4], same_text(tweets))) == "dddc"
    assert "".join(name_clusters(ids, np.vstack([links, [[0, 4]]]))) == "aeacaa"
