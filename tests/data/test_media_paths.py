"""Resolution of media cells: which file a cell denotes, or the reason why it denotes none."""

import base64
import io
import json
import os
import unicodedata
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from incongruity import audit, read_dataset, train
from incongruity.data.media import file_fault
from incongruity.data.tables import media_index
from incongruity.data.tables.columns import Options
from incongruity.data.tables.media_paths import MediaFolder, resolve_media_cell
from incongruity.data.tables.reader import Table
from incongruity.errors import DataError
from support import tiny
from support.releases import caption, own_table, picture

SEVERAL = "image cell holds several images"
HEIC_HEADER = b"\0\0\0\x1cftypmif1\0\0\0\0mif1heicmiaf" + bytes(64)


def encode_image(seed, image_format="PNG"):
    picture(seed, 16).save(stream := io.BytesIO(), image_format)
    return stream.getvalue()


def encode_base64(seed, image_format="PNG"):
    return base64.b64encode(encode_image(seed, image_format)).decode()


def write_images(directory, names):
    for seed, name in enumerate(names):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(encode_image(seed))
    return directory


def resolve_cell(cell, directory, media=None):
    """Return the file's path from `directory`, or the row's reason."""
    path = resolve_media_cell(cell, media or MediaFolder(directory), directory / ".store")
    return file_fault(path, "image") or Path(path).relative_to(directory).as_posix()


def write_table(directory, cells, **columns):
    labels = [index % 2 for index in range(len(cells))]
    texts = [caption(index) for index in range(len(cells))]
    frame = pd.DataFrame({"text": texts, "image": cells, "label": labels, **columns})
    frame.to_csv(directory / "posts.csv", index=False)
    return directory / "posts.csv"


@pytest.mark.parametrize("stored", ["café 1.png", "batch/2/café 1.png"])
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_unique_name_is_found_under_any_prefix_and_encoding(stored, form, tmp_path):
    stored = unicodedata.normalize(form, stored)
    write_images(tmp_path, [stored, "other.png", "1/another.png"])
    cells = [
        *("café 1.png", "cafe\u0301 1.png", "CAFÉ 1", "./images/café 1.png", "../café 1.png"),
        *("/srv/posts/café 1.png", "C:\\Users\\me\\café 1.png", "\\\\server\\share\\café 1.png"),
        *("caf%C3%A9%201.png", "cafe%CC%81%25201.png", "café 1.png?raw=true", '"café 1.png"', "café 1.png;"),
        *("file:///C:/posts/caf%C3%A9%201.png", "s3://bucket/posts/caf%C3%A9+1.png"),
        "https://example.invalid/a/caf%C3%A9%201.png?signature=a/b.c#top",
        "https://example.invalid/media/caf%C3%A9%201?format=png",
        "https://example.invalid/o/posts%2Fcaf%C3%A9%201.png?alt=media",
        "/data/upload/1/caf%C3%A9%201.png",
        "/data/local-files/?d=posts%5Ccaf%C3%A9%201.png",
        "http://example.invalid:8080/data/local-files/?d=posts/café 1.png",
        *('["café 1.png"]', "['café 1.png']", ["café 1.png"], np.array(["café 1.png"]), "[café 1.png]"),
        *({"bytes": None, "path": "/cache/café 1.png"}, "{'bytes': None, 'path': 'café 1.png'}"),
    ]
    assert [cell for cell in cells if resolve_cell(cell, tmp_path) != stored] == []


@pytest.mark.parametrize(
    ("names", "cell", "expected"),
    [
        (["a/1.png", "b/1.png"], "1.png", "image name ambiguous"),
        (["a/1.png", "b/1.png"], "/srv/c/1.png", "image name ambiguous"),
        (["a/1.png", "b/1.png"], "https://example.invalid/1.png", "image name ambiguous"),
        (["1.png", "1.jpg"], "1", "image name ambiguous"),
        (["a/1.png", "b/1.png"], "/srv/b/1.png", "b/1.png"),
        (["dump/a/1.png", "dump/b/1.png"], "D:\\b\\1.png", "dump/b/1.png"),
        (["upload/1/a.png", "upload/2/a.png"], "/data/upload/2/a.png", "upload/2/a.png"),
        (["1.png", "thumbnails/1.png"], "1.png", "1.png"),
        (["1.png", "1.txt"], "1", "1.png"),
        (["1.jpg_large"], "1", "1.jpg_large"),
        (["a/1.png", ".cache/1.png", "__MACOSX/a/1.png"], "1.png", "a/1.png"),
        (["a b.png", "a%20b.png"], "a%20b.png", "a%20b.png"),
        (["a/x%20y.png"], "x y.png", "a/x%20y.png"),
        (["a/what? #2.png"], "what? #2.png", "a/what? #2.png"),
        (["a/1.png, 2.png"], "1.png, 2.png", "a/1.png, 2.png"),
        (["images/batch/1.png"], "images/1.png", "images/batch/1.png"),
        (["img/7.png", "data/logo.png"], "/content/drive/data/memes/7.png", "img/7.png"),
        (["dev/1.png", "test/1.png"], "/srv/validation/1.png", "dev/1.png"),
        (["m7.png"], "/data/upload/3/7a3b2c1d-m7.png", "m7.png"),
        (["m7.png", "a/7a3b2c1d-m7.png"], "/data/upload/3/7a3b2c1d-m7.png", "a/7a3b2c1d-m7.png"),
    ],
)
def test_name_resolves_only_if_one_file_fits(names, cell, expected, tmp_path):
    assert resolve_cell(cell, write_images(tmp_path, names)) == expected


@pytest.mark.parametrize(
    ("names", "cell"),
    [
        (["rude/2.png", "fine/1.png"], "rude/1.png"),
        (["rude/2.png", "1.png"], "/srv/rude/1.png"),
        (["dump/rude/2.png", "dump/fine/1.png"], "/data/local-files/?d=rude/1.png"),
        (["a/cats/2.png", "b/cats/1.png"], "/srv/a/cats/1.png"),
        (["test/1.png"], "train/1.png"),
        (["dev/1.png"], "test/1.png"),
        (["train_en/1.png"], "TestImages/1.png"),
        (["m7.png"], "/srv/20240131-m7.png"),
        (["Test_images/cats/1.png"], "/srv/training/cats/1.png"),
        (["meme.png"], "meme #2.png"),
        (["1.jpg"], "1.png"),
    ],
)
def test_missing_file_never_resolves_to_its_namesake(names, cell, tmp_path):
    assert resolve_cell(cell, write_images(tmp_path, names)) == "image missing"


def test_emptied_directory_is_still_binding(tmp_path):
    (write_images(tmp_path, ["fine/1.png"]) / "rude").mkdir()
    assert resolve_cell("rude/1.png", tmp_path) == "image missing"


def test_images_option_that_names_one_split_serves_no_other(tmp_path):
    write_images(tmp_path, ["test/1.png"])
    assert resolve_cell("test/1.png", tmp_path / "test") == "1.png"
    assert resolve_cell("train/1.png", tmp_path / "test") == "image missing"


def test_file_claimed_under_two_directories_is_ambiguous(tmp_path):
    media = MediaFolder(write_images(tmp_path, ["1.png", "2.png", "kept/3.png"]))
    cells = ["a/1.png", "b/1.png", "a/2.png", "a/2.png", "kept/3.png", "lost/3.png"]
    media.set_column_source(lambda: [(cell, "") for cell in cells])
    ambiguous = "image name ambiguous"
    expected = [ambiguous, ambiguous, "2.png", "2.png", "kept/3.png", ambiguous]
    assert [resolve_cell(cell, tmp_path, media) for cell in cells] == expected


def test_file_claimed_by_two_split_files_is_dropped_from_both(tmp_path):
    write_images(tmp_path, ["1.png", "2.png", "3.png"])
    write_table(tmp_path, ["a/1.png", "a/2.png"]).rename(tmp_path / "train.csv")
    write_table(tmp_path, ["b/1.png", "b/3.png"]).rename(tmp_path / "test.csv")
    assert read_dataset(tmp_path).ledger["reason"].tolist() == ["image name ambiguous"] * 2


def resolve_table(path, directory):
    """Return the file or the reason of each row, as `predict` reads the table at `path`."""
    rows = Table(path, Options()).rows(["image"], directory / ".store")
    paths = [row["image"] for row in rows]
    return [file_fault(path, "image") or Path(path).relative_to(directory).as_posix() for path in paths]


@pytest.mark.parametrize("has_split_column", [False, True])
@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["train_images/0.png"], ["train_images/0.png", "image missing"]),
        (["train_images/0.png", "test_images/0.png"], ["train_images/0.png", "test_images/0.png"]),
        (["train/a/0.png", "test/a/1.png"], ["train/a/0.png", "image missing"]),
        (["images/0.png", "test_images/0.png"], ["images/0.png", "test_images/0.png"]),
        (["images/0.png", "test_images/1.png"], ["images/0.png", "image missing"]),
        (["images/0.png"], ["images/0.png", "images/0.png"]),
    ],
)
def test_name_that_restarts_in_each_split_resolves_by_the_split(names, expected, has_split_column, tmp_path):
    write_images(tmp_path, names)
    if has_split_column:
        write_table(tmp_path, ["0.png", "0.png"], split=["train", "test"])
    else:
        for split in ("train", "test"):
            write_table(tmp_path, ["0.png"]).rename(tmp_path / f"{split}.csv")
    assert resolve_table(tmp_path, tmp_path) == expected


def test_resplit_rows_keep_their_files_in_another_splits_directory(tmp_path):
    write_images(tmp_path, ["train/0.png", "train/1.png", "test/0.png"])
    table = write_table(tmp_path, ["0.png", "1.png", "0.png"], split=["train", "val", "test"])
    assert resolve_table(table, tmp_path) == ["train/0.png", "train/1.png", "test/0.png"]


def test_lone_test_file_takes_no_training_image(tmp_path):
    write_images(tmp_path, ["train_images/0.png", "train_images/1.png", "test_images/0.png"])
    table = write_table(tmp_path, ["0.png", "1.png"]).rename(tmp_path / "test.csv")
    assert resolve_table(table, tmp_path) == ["test_images/0.png", "image missing"]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("https://a.invalid/0.png", "https://b.invalid/0.png", "image name ambiguous"),
        ("https://a.invalid/0.png?id=1", "https://a.invalid/0.png?id=2", "image name ambiguous"),
        ("0.png?id=1", "0.png?id=2", "image name ambiguous"),
        ("/data/upload/1/7a3b2c1d-0.png", "/data/upload/1/8a3b2c1d-0.png", "image name ambiguous"),
        ("https://a.invalid/0.png?w=64&id=1", "http://A.invalid/0.png?id=1&name=large", "0.png"),
    ],
)
def test_distinct_urls_do_not_share_a_file(first, second, expected, tmp_path):
    table = write_table(write_images(tmp_path, ["0.png"]), [first, second])
    assert resolve_table(table, tmp_path) == [expected] * 2


def test_url_path_is_not_a_local_path(tmp_path):
    write_images(tmp_path, ["elsewhere/1.png", "images/2.png"])
    cell = f"https://example.invalid{quote(str(tmp_path))}/elsewhere/1.png"
    assert resolve_cell(cell, tmp_path / "images") == "image URL has no local file"


def test_index_follows_links_and_ends_on_loops(tmp_path):
    root = write_images(tmp_path, ["root/a/1.png", "linked/2.png", "sibling/3.png"]) / "root"
    links = {"a/loop": root, "alias": root / "a", "parent": tmp_path, "self": root / "self"}
    for name, target in (links | {"link": tmp_path / "linked"}).items():
        (root / name).symlink_to(target)
    expected = ["a/1.png", "link/2.png", "image missing"]
    assert [resolve_cell(f"{index}.png", root) for index in (1, 2, 3)] == expected


def test_directory_tree_is_scanned_lazily_and_once(tmp_path, monkeypatch):
    media = MediaFolder(write_images(tmp_path, [f"posts/{index}/image.png" for index in range(20)]))
    scanned_paths, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: scanned_paths.append(path) or scandir(path))
    monkeypatch.setattr(media_index, "MAX_CANDIDATES", 1)
    media.find("posts/3/image.png")
    assert scanned_paths == []
    for index in range(20):
        assert resolve_cell(f"srv/{index}/image.png", tmp_path, media) == f"posts/{index}/image.png"
    assert len(scanned_paths) == 1 + 22  # the root's listing, and each directory for the index


def test_past_the_index_limit_only_paths_resolve(tmp_path, monkeypatch):
    monkeypatch.setattr(media_index, "MAX_INDEX_ENTRIES", 2)
    write_images(tmp_path, ["a/1.png", "a/2.png"])
    assert resolve_cell("A/1", tmp_path) == "a/1.png"
    assert resolve_cell("1.png", tmp_path) == "image directory too large to search"


@pytest.mark.parametrize(
    "cell",
    [
        *("1.png;2.png", "1.png, 2.png", "1.png|2.png", "1.png 2.png", "1.png\n2.png", "1;2"),
        *("x/1.png;x/2.png", '["1.png", "2.png"]', "['1.png', '2.png']", "['1.png' '2.png']"),
        *(["1.png", "2.png"], [{"bytes": b"a"}, {"bytes": b"b"}], "[1.png, 2.png]"),
        "https://example.invalid/1?w=5 https://example.invalid/2?w=5",
        pytest.param(f"{encode_base64(0)};{encode_base64(1)}", id="base64"),
        pytest.param(",".join([f"data:image/png;base64,{encode_base64(0)}"] * 2), id="data URIs"),
    ],
)
def test_several_images_in_a_cell_are_refused(cell, tmp_path):
    assert resolve_cell(cell, write_images(tmp_path, ["1.png", "2.png"])) == SEVERAL


@pytest.mark.parametrize("image_format", ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"])
def test_base64_gives_the_encoded_file(image_format, tmp_path):
    content, text = encode_image(0, image_format), encode_base64(0, image_format)
    cells = [
        *(text, f"data:image/png;base64,{text}", f"data:image/png,{quote(content)}", json.dumps([text])),
        *(base64.encodebytes(content).decode(), base64.urlsafe_b64encode(content).decode().rstrip("=")),
        *(text.encode(), str(text.encode()), {"bytes": text}, str({"bytes": content, "path": None})),
    ]
    assert {(tmp_path / resolve_cell(cell, tmp_path)).read_bytes() for cell in cells} == {content}


@pytest.mark.parametrize("length", [201, 203])
def test_truncated_base64_is_named(length, tmp_path):
    assert resolve_cell(encode_base64(0)[:length], tmp_path) == "image base64 invalid or truncated"


def test_truncated_copy_of_an_embedded_image_is_rewritten(tmp_path):
    path = tmp_path / resolve_cell(encode_image(0), tmp_path)
    path.write_bytes(b"\x89")
    resolve_cell(encode_image(0), tmp_path)
    assert path.read_bytes() == encode_image(0)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.text() | st.sampled_from([*"/\\%?#;[]{}'\"=\0", "http://", ".png", "data:,", "/9j/"])))
def test_any_text_gives_a_file_or_a_reason(tmp_path_factory, parts):
    directory = tmp_path_factory.getbasetemp() / "arbitrary cells"
    assert resolve_cell("".join(parts), directory).startswith(("image ", ".store/"))


@pytest.mark.parametrize(
    "cells",
    [
        [str(index) for index in range(12)],
        [f"/data/upload/1/{index}.png" for index in range(12)],
        [encode_base64(index) for index in range(12)],
    ],
    ids=["stems", "server paths", "base64"],
)
def test_audit_reads_every_row(cells, tmp_path):
    write_images(tmp_path / "memes", [f"{index % 3}/{index}.png" for index in range(12)])
    report = audit(write_table(tmp_path, cells), images="memes").to_dict()
    assert (report["rows"], report["dropped"]) == (12, {})


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("gone.png", r"image missing: 4\), such as '.*gone.png'. Name their directory with --images"),
        ("https://example.invalid/gone.png", "URLs are never fetched"),
        ("1.png", "image name ambiguous: 4"),
        ("a/1.png;b/1.png", "A row has one image"),
        ("data:image/png;base64,!", "base64 invalid"),
        ("photo.jpg", "HEIC.* Convert the files"),
    ],
)
def test_error_names_the_cause_when_no_row_resolves(cell, message, tmp_path):
    (write_images(tmp_path, ["a/1.png", "b/1.png"]) / "photo.jpg").write_bytes(HEIC_HEADER)
    with pytest.raises(DataError, match=message):
        read_dataset(write_table(tmp_path, [cell] * 4, split=["train", "train", "val", "test"]))


def test_audit_and_predict_give_the_same_reasons(encoders, tmp_path):
    directory = write_images(tmp_path / "new", ["a/1.png", "b/1.png", "a/2.png", "a/3.png"])
    (directory / "photo.heic").write_bytes(HEIC_HEADER)
    reason_by_cell = {
        "1.png": "image name ambiguous",
        "2.png;3.png": SEVERAL,
        "https://example.invalid/4.png": "image URL has no local file",
        "photo.heic": "image is HEIC, which is unsupported",
        "/9j/" + "A" * 61: "image base64 invalid or truncated",
    }
    table = write_table(directory, [*reason_by_cell, "/srv/2.png", encode_base64(9)])
    expected = list(reason_by_cell.values())
    assert audit(table).to_dict()["dropped"] == dict.fromkeys(expected, 1)
    options = {"model": "linear_probe", "profile": "cpu", "settings": tiny.settings(encoders)}
    model = train(own_table(tmp_path / "training", 60), tmp_path / "model", **options)
    assert model.predict(table)["reason"].fillna("").tolist() == [*expected, "", ""]


def test_video_cells_resolve_and_fail_as_image_cells_do(tmp_path):
    media = MediaFolder(write_images(tmp_path, ["a/1.mp4", "a/2.mp4"]))
    assert media.find("https://example.invalid/1.mp4?t=3") == str(tmp_path / "a/1.mp4")
    assert file_fault(media.find("1.mp4;2.mp4"), "video") == "video cell holds several videos"
