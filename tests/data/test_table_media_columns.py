import base64
from pathlib import Path

import pandas as pd
import pytest

from incongruity import read_dataset
from incongruity.data.tables import reader
from incongruity.data.tables.columns import Options
from incongruity.data.tables.reader import Table
from incongruity.errors import DataError
from support.releases import picture

FILE_NAMES = [f"{index}.png" for index in range(4)]
PATHS = [f"img/{name}" for name in FILE_NAMES]


@pytest.fixture
def write_table(tmp_path):
    (tmp_path / "img").mkdir()
    for index, path in enumerate(PATHS):
        picture(index).save(tmp_path / path)

    def write(name="posts.csv", **columns):
        table = pd.DataFrame({"text": list("abcd"), "label": [0, 1, 0, 1], **columns})
        (table.to_parquet if name.endswith("parquet") else table.to_csv)(tmp_path / name, index=False)
        return tmp_path / name

    return write


def list_image_names(paths):
    return [Path(path).name for path in paths]


def stream_rows(path, remembered=None):
    """Return the rows that `predict` reads for a model of texts and images."""
    return list(Table(path, Options(), remembered).rows(["id", "text", "image"], path.parent / "embedded"))


@pytest.mark.parametrize("column", ["img", "file_name", "anything", "id"])
def test_only_column_that_resolves_is_the_image_column(write_table, column):
    corpus = read_dataset(write_table(**{column: PATHS}))
    assert list_image_names(corpus.table["image"]) == FILE_NAMES
    assert f"The images are read from the column {column!r}. --image none ignores them." in corpus.notes
    assert f"column_{column}" not in corpus.table


def test_embedded_images_are_detected(write_table, tmp_path):
    cells = [{"bytes": (tmp_path / path).read_bytes(), "path": None} for path in PATHS]
    assert read_dataset(write_table("posts.parquet", jpg=cells)).table["image_digest"].nunique() == 4


def test_video_column_is_detected(write_table, tmp_path):
    (tmp_path / "0.mp4").write_bytes(b"not decoded by the reader")
    rows = Table(write_table(clip="0.mp4"), Options()).read().rows
    assert list_image_names(rows["video"]) == ["0.mp4"] * 4


def test_image_none_disables_detection(write_table):
    assert not read_dataset(write_table(img=PATHS), image="none").has_images


def test_several_media_columns_are_reported(write_table):
    corpus = read_dataset(write_table(left=PATHS, right=PATHS[::-1]))
    assert not corpus.has_images
    assert any("--image 'left' or --image 'right'" in note for note in corpus.notes)


@pytest.mark.parametrize("cells", [["absent.jpg"] * 4, [PATHS[0], "", "", ""]])
def test_column_with_too_few_files_is_reported(write_table, cells):
    corpus = read_dataset(write_table(img=cells))
    assert (corpus.has_images, len(corpus.table)) == (False, 4)
    assert any("--images" in note and "--image 'img'" in note for note in corpus.notes)


def test_files_missing_past_the_sample_cancel_detection(write_table, monkeypatch):
    monkeypatch.setattr(reader, "SAMPLE_SIZE", 1)
    corpus = read_dataset(write_table(img=[PATHS[0], "x.png", "y.png", "z.png"]))
    assert (corpus.has_images, len(corpus.table)) == (False, 4)
    assert not any("are read from" in note for note in corpus.notes)


def test_split_without_the_column_cancels_detection(write_table, tmp_path):
    write_table("train.csv", img=PATHS)
    write_table("test.csv")
    corpus = read_dataset(tmp_path)
    assert (corpus.has_images, len(corpus.table)) == (False, 8)


def test_ids_that_equal_file_stems_are_only_reported(write_table):
    corpus = read_dataset(write_table("img/posts.csv", id=range(4)))
    assert not corpus.has_images
    assert any("--image 'id'" in note for note in corpus.notes)


def test_ids_name_images_when_the_directory_is_given(write_table):
    corpus = read_dataset(write_table(id=range(4)), images="img")
    assert list_image_names(corpus.table["image"]) == FILE_NAMES


def test_file_names_take_precedence_over_stems(write_table):
    corpus = read_dataset(write_table(id=range(4), img=FILE_NAMES[::-1]), images="img")
    assert list_image_names(corpus.table["image"]) == FILE_NAMES[::-1]


def test_flags_that_equal_file_stems_are_not_images(write_table):
    assert not read_dataset(write_table("img/posts.csv", has_image=[0, 1, 1, 0])).has_images


@pytest.mark.parametrize(
    "column", ["score", "retweets", "num_images", "image_count", "video_views", "user_id"]
)
def test_numeric_column_is_not_the_image_column(write_table, column):
    path = write_table(**{column: range(4)})
    assert not read_dataset(path, images="img").has_images
    with pytest.raises(DataError, match="no image column"):
        list(Table(path, Options(images="img")).rows(["text", "image"], path.parent))


@pytest.mark.parametrize("column", ["image_id", "meme", "img_no", "filename", "tweet_id"])
def test_stems_in_a_column_named_like_media_or_an_id_are_images(write_table, column):
    corpus = read_dataset(write_table(score=[3, 2, 1, 0], **{column: range(4)}), images="img")
    assert list_image_names(corpus.table["image"]) == FILE_NAMES


def test_repeated_stems_are_only_reported(write_table):
    corpus = read_dataset(write_table(media_id=[0, 1, 2, 2]))
    assert not corpus.has_images
    assert any("--image 'media_id'" in note for note in corpus.notes)


def test_profile_images_are_not_the_posts_images(write_table):
    assert not read_dataset(write_table(profile_image=PATHS)).has_images


@pytest.mark.parametrize("remembered", [{}, {"image": "meme"}])
def test_prediction_detects_the_image_column(write_table, remembered):
    rows = stream_rows(write_table(file_name=[PATHS[0], "x.png", "y.png", ""]), remembered)
    assert len(rows) == 4
    assert Path(rows[0]["image"]).is_file()


def test_prediction_names_ambiguous_image_columns(write_table):
    with pytest.raises(DataError, match="--image 'left' or --image 'right'"):
        stream_rows(write_table(left=PATHS, right=PATHS[::-1]))


def test_prediction_ignores_labels_annotators_and_splits(write_table):
    path = write_table(id=1, text="a", img=PATHS[0], label="[0, 1]", annotator=range(4), split=7)
    assert [row["id"] for row in stream_rows(path)] == ["1"] * 4


def test_base64_images_are_detected(write_table, tmp_path):
    cells = [base64.b64encode((tmp_path / path).read_bytes()).decode() for path in PATHS]
    assert read_dataset(write_table(content=cells)).table["image_digest"].nunique() == 4


def test_unresolved_column_note_names_the_cause(write_table):
    corpus = read_dataset(write_table(link=[f"https://example.org/absent{name}" for name in FILE_NAMES]))
    assert any("image URL has no local file" in note for note in corpus.notes)


def test_file_claimed_under_two_directories_is_ambiguous(write_table):
    corpus = read_dataset(write_table(image=["/srv/a/0.png", "/srv/b/0.png", *PATHS[2:]]))
    assert corpus.ledger["reason"].tolist() == ["image name ambiguous"] * 2
