import json
import zipfile

import pandas as pd
import pytest

from incongruity import read_dataset, read_datasets
from incongruity.data.tables.formats import MAX_CELL
from incongruity.errors import DataError, SettingError
from support.releases import picture, write


def write_posts(path, text_column="text", label_column="label", separator=","):
    rows = [f"{path.stem} post {index}{separator}{index}\n" for index in range(2)]
    write(path, "".join([f"{text_column}{separator}{label_column}\n", *rows]))


def create_split_table(splits):
    return pd.DataFrame({"text": list("abc"), "label": [0, 1, 0], "split": splits})


def count_splits(corpus):
    return corpus.table["split"].value_counts().to_dict()


@pytest.mark.parametrize(
    "splits",
    [
        ("TRAIN_EN", "dev_seen", "test-2021"),
        ("en.train", "2021 validation", "TestB"),
        ("trainset", "devset", "test1"),
    ],
)
def test_split_name_may_have_an_affix(splits):
    assert read_dataset(create_split_table(splits)).table["split"].tolist() == ["train", "val", "test"]


@pytest.mark.parametrize("value", ["0", "train_val", "not_train", "contest"])
def test_unknown_split_error_names_the_option(value):
    with pytest.raises(DataError, match=f"the split '{value}' .* --splits"):
        read_dataset(create_split_table([value, "val", "test"]))


@pytest.mark.parametrize(
    "split_map", ["0=train,1=test,2=dev", ["0=train", "1=test, 2=val"], {0: "train", 1: "test", 2: "val"}]
)
def test_splits_option_maps_values(split_map):
    corpus = read_dataset(create_split_table([0.0, 1.0, 2.0]), splits=split_map)
    assert corpus.table["split"].tolist() == ["train", "test", "val"]


def test_split_mapped_to_none_is_dropped_and_counted():
    corpus = read_dataset(
        create_split_table(["train", "test_seen", "test_unseen"]), splits="test_unseen=none"
    )
    assert corpus.ledger[["id", "reason"]].to_numpy().tolist() == [["3", "no split"]]


def test_malformed_splits_option_is_rejected():
    with pytest.raises(SettingError, match="VALUE=SPLIT"):
        read_dataset(create_split_table([0, 1, 2]), splits="0=holdout")


def test_files_of_several_languages_are_one_split(tmp_path):
    for stem in ("train_en", "train_de", "test_seen", "test_unseen"):
        write_posts(tmp_path / f"{stem}.csv")
    assert count_splits(read_dataset(tmp_path)) == {"train": 4, "test": 4}


@pytest.mark.parametrize(
    "stems",
    [
        *(("train", "train (1)"), ("train (1)", "train (2)"), ("train", "train 2"), ("train_v1", "train_v2")),
        *(("trainV1", "trainV2"), ("train copy 2", "train copy 3"), ("train_fold0", "train_fold1")),
    ],
)
def test_versions_of_a_split_file_are_refused(tmp_path, stems):
    for stem in (*stems, "test"):
        write_posts(tmp_path / f"{stem}.csv")
    with pytest.raises(DataError, match="several files for the train split"):
        read_dataset(tmp_path)


@pytest.mark.parametrize("stems", [("dev1", "dev2"), ("dev_v2_0", "dev_v2_1"), ("dev_de", "dev_en")])
def test_joined_files_are_reported(tmp_path, stems):
    for stem in (*stems, "train"):
        write_posts(tmp_path / f"{stem}.csv")
    assert read_dataset(tmp_path).notes[0].startswith(f"The val split joins {stems[0]}.csv, {stems[1]}.csv.")


def write_overlapping_files(directory, second_row):
    write(directory / "dev_seen.csv", "id,text,label\n1,a,0\n2,b,1\n")
    write(directory / "dev_unseen.csv", f"id,text,label\n3,c,0\n{second_row}\n")
    return directory


def test_identical_rows_in_two_files_of_a_split_count_once(tmp_path):
    corpus = read_dataset(write_overlapping_files(tmp_path, "2,b,1"))
    assert (corpus.faults, corpus.ledger["source"].tolist()) == ((), ["dev_unseen.csv row 3"])


@pytest.mark.parametrize(
    ("second_row", "advice"),
    [("2,b,0", "--splits 'dev_unseen.csv=none'"), ("2,other,1", "--id none"), ("3,c,0", "--id none")],
)
def test_repeated_id_advice_fits_the_cause(tmp_path, second_row, advice):
    assert advice in read_dataset(write_overlapping_files(tmp_path, second_row)).faults[0]


def test_usual_label_column_is_no_replacement_if_a_file_has_both(tmp_path):
    write(tmp_path / "train.csv", "text,label,sarcasm\na,0,1\nb,1,0\n")
    write(tmp_path / "test.csv", "text,label\nc,0\n")
    assert read_dataset(tmp_path, label="sarcasm").ledger["reason"].tolist() == ["no label"]


def test_usual_text_column_is_no_replacement_if_a_file_has_both(tmp_path):
    write(tmp_path / "train.csv", "text,reply,label\na,b,1\nc,d,0\n")
    write_posts(tmp_path / "test.csv")
    with pytest.raises(DataError, match=r"test\.csv has no column 'reply'"):
        read_dataset(tmp_path, text="reply")


@pytest.mark.parametrize("stems", [["train", "test"], ["data/train", "data/test"], ["train/a", "test/a"]])
@pytest.mark.parametrize(
    "name", ["dev.txt", "validation_guidelines.txt", "dev/sources.txt", "docs/train.txt"]
)
@pytest.mark.parametrize("content", ["1\n2\n", "Read each post.\nChoose a label.\n", "name,url\na,b\n"])
def test_stray_text_file_does_not_block_a_directory(tmp_path, stems, name, content):
    for stem in stems:
        write_posts(tmp_path / f"{stem}.csv")
    write(tmp_path / name, content)
    assert count_splits(read_dataset(tmp_path)) == {"train": 2, "test": 2}


def test_text_table_with_other_columns_is_reported_and_read_on_request(tmp_path):
    write_posts(tmp_path / "train.csv")
    write(tmp_path / "test.txt", "text,label,source\na,0,b\n")
    assert "test.txt" in read_dataset(tmp_path).notes[0]
    assert count_splits(read_dataset(tmp_path, splits="test.txt=test")) == {"train": 2, "test": 1}


def test_splits_option_maps_file_names(tmp_path):
    for stem in ("train_raw", "train_clean", "holdout"):
        write_posts(tmp_path / f"{stem}.csv")
    corpus = read_dataset(tmp_path, splits="train_raw.csv=none,holdout=test")
    assert count_splits(corpus) == {"train": 2, "test": 2}
    assert "train_raw.csv" in corpus.notes[0]


@pytest.mark.parametrize(("test_column", "option"), [("text", "tweet"), ("sentence", "tweet,sentence")])
def test_text_column_may_differ_between_files(tmp_path, test_column, option):
    write_posts(tmp_path / "train.csv", "tweet")
    write_posts(tmp_path / "test.csv", test_column)
    texts = read_dataset(tmp_path, text=option).table["text"].tolist()
    assert texts == ["train post 0", "train post 1", "test post 0", "test post 1"]


def test_label_column_may_differ_between_files(tmp_path):
    write_posts(tmp_path / "train.csv", label_column="sarcastic")
    write_posts(tmp_path / "test.csv")
    assert read_dataset(tmp_path, label="sarcastic").labels("sarcastic").tolist() == [0, 1, 0, 1]


def test_test_file_may_lack_a_named_label_column(tmp_path):
    write_posts(tmp_path / "train.csv", label_column="sarcastic")
    write(tmp_path / "test.csv", "text\nunlabelled post\n")
    assert read_dataset(tmp_path, label="sarcastic").ledger["reason"].tolist() == ["no label"]


def test_misspelled_column_is_not_replaced_by_the_usual_one(tmp_path):
    for split in ("train", "test"):
        write_posts(tmp_path / f"{split}.csv")
    with pytest.raises(DataError, match="no column 'twet'"):
        read_dataset(tmp_path, text="twet")


def test_alternative_names_are_rejected_in_one_file():
    with pytest.raises(SettingError, match="has both 'title' and 'body'"):
        read_dataset(pd.DataFrame({"title": ["a"], "body": "b", "label": 1}), text="title,body")


METADATA_FILES = {
    "dataset_info.json": json.dumps({"description": "Posts", "features": {"text": {"dtype": "string"}}}),
    "train_stats.json": json.dumps({"text": {"mean": 3.5}, "label": {"0": 1, "1": 1}}),
    "test_distribution.csv": "label,count\n0,1\n1,1\n",
    "id2label.json": json.dumps({"0": "fine", "1": "rude"}),
    "tags.json": json.dumps(["fine", "rude"]),
    "labels.csv": "id,name\n0,fine\n1,rude\n",
    "labels.txt": "fine\nrude\n",
    "train_ids.txt": "1\n2\n",
    "README.txt": "Posts, with labels\nColumns: text, label\n",
}


@pytest.mark.parametrize("stems", [["posts"], ["train", "test"], ["train/part", "test/part"], ["data/posts"]])
def test_metadata_files_are_not_tables(tmp_path, stems):
    for stem in stems:
        write_posts(tmp_path / f"{stem}.csv")
    for name, content in METADATA_FILES.items():
        write(tmp_path / name, content)
    corpus = read_dataset(tmp_path)
    assert len(corpus.table) == 2 * len(stems)
    assert "train_stats.json" in corpus.notes[0]


def test_table_with_a_metadata_name_is_read(tmp_path):
    write_posts(tmp_path / "train_info.csv")
    write_posts(tmp_path / "test.csv")
    assert count_splits(read_dataset(tmp_path)) == {"train": 2, "test": 2}


def test_damaged_split_file_is_not_skipped_as_metadata(tmp_path):
    write_posts(tmp_path / "train.csv")
    write(tmp_path / "test.json", '[{"text": "cut')
    with pytest.raises(DataError, match=r"test\.json cannot be read"):
        read_dataset(tmp_path)


@pytest.mark.parametrize("names", [["posts.txt"], ["train.txt", "test.txt"], ["train.tsv", "test.txt"]])
def test_txt_tables_in_a_directory_are_read(tmp_path, names):
    for name in names:
        write_posts(tmp_path / name, "Tweet text", separator="\t")
    write(tmp_path / "README.txt", METADATA_FILES["README.txt"])
    assert len(read_dataset(tmp_path, text="tweet text").table) == 2 * len(names)


@pytest.mark.parametrize("lines", [False, True])
def test_json_in_a_txt_file_is_read(tmp_path, lines):
    table = pd.DataFrame({"text": ["a, b", "c"], "label": [0, 1]})
    table.to_json(tmp_path / "posts.txt", orient="records", lines=lines, indent=0 if lines else 2)
    assert read_dataset(tmp_path / "posts.txt").table["text"].tolist() == ["a, b", "c"]


@pytest.mark.parametrize("options", [{}, {"text": "data.text"}, {"text": "data", "label": "annotations"}])
def test_nested_json_error_points_to_a_flat_export(tmp_path, options):
    task = {"id": 1, "annotations": [{"result": [{"value": {"choices": ["yes"]}}]}], "data": {"text": "a"}}
    write(tmp_path / "export.json", json.dumps([task]))
    with pytest.raises(DataError, match="Export a flat table"):
        read_dataset(tmp_path / "export.json", **options)


def test_directory_per_class_error_describes_the_table(tmp_path):
    for directory in ("train/sunny", "train/rainy", "test/sunny"):
        (tmp_path / directory).mkdir(parents=True)
        picture(0).save(tmp_path / directory / "0.png")
    with pytest.raises(DataError, match=r"directory per class \(rainy, sunny\).* add a CSV"):
        read_dataset(tmp_path)


@pytest.mark.parametrize("name", ["", "posts.zip"])
def test_archive_error_says_to_extract_it(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "posts.zip", "w") as archive:
        archive.writestr("posts.csv", "text,label\na,1\n")
    with pytest.raises(DataError, match=r"(?i)archive.* extract"):
        read_dataset(tmp_path / name)


def test_dataset_names_keep_their_capitals(tmp_path):
    for stem in ("Memes_DE", "Memes EN"):
        write_posts(tmp_path / f"{stem}.csv")
    assert sorted(read_datasets(tmp_path)) == ["Memes_DE", "Memes_EN"]


@pytest.mark.parametrize("header", ["text,label\n", ""])
def test_overlong_cell_in_the_first_rows_is_a_data_error(tmp_path, header):
    write(tmp_path / "posts.csv", f"{header}{'a' * (MAX_CELL + 1)},1\n")
    with pytest.raises(DataError, match="over 1,000,000 characters"):
        read_dataset(tmp_path / "posts.csv")


def test_txt_table_with_unusual_columns_is_found(tmp_path):
    write_posts(tmp_path / "posts.txt", "words", "verdict", separator="\t")
    write(tmp_path / "about.txt", "These posts were collected in March, and labelled in May.\nAsk us.\n")
    assert len(read_dataset(tmp_path, text="words", label="verdict").table) == 2


def test_labels_in_only_a_later_file_are_rejected(tmp_path):
    write_posts(tmp_path / "train.csv", label_column="vote")
    write(tmp_path / "test.csv", "text,vote,label\na,0,0\n")
    with pytest.raises(DataError, match="--label none"):
        read_dataset(tmp_path, votes="vote")
