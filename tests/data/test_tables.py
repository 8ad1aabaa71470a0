import io
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from incongruity import read_dataset, read_datasets
from incongruity.data import files
from incongruity.errors import DataError, SettingError
from support.releases import own_table, picture, write

POSTS = pd.DataFrame(
    {
        "ID": ["840006160660983809", "840006160660983811", "", "007", "5"],
        "Text": ["None", 'café; “so”, "good"\nnext line', "lost", "NA", "null"],
        "Label": ["Rude", " rude ", "rude", "not rude", "Not Rude"],
    }
)


def content(corpus):
    return corpus.table[["id", "raw_text"]].to_numpy().tolist(), corpus.labels().tolist()


def with_title(path, table):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame([["About this file"]]).to_excel(book, sheet_name="notes", header=False, index=False)
        table.to_excel(book, sheet_name="posts", index=False, startrow=2, startcol=1)


def messy(table):
    header, body = table.to_csv(index=False, sep=";").split("\n", 1)
    return f"sep=;\nOur posts, March\n\n{header};\n;;\n{body}\n\n{header};\n"


SAVES = {
    "a.csv": lambda path, table: table.to_csv(path, index=False),
    "b.CSV": lambda path, table: table.to_csv(path, sep=";", encoding="utf-8-sig", lineterminator="\r\n"),
    "c.csv": lambda path, table: table.to_csv(path, index=False, encoding="cp1252"),
    "d.txt": lambda path, table: table.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "e.tsv": lambda path, table: table.to_csv(path, index=False, sep="\t"),
    "f.csv": lambda path, table: write(path, messy(table)),
    "g.xlsx": with_title,
    "h.json": lambda path, table: table.to_json(path, orient="records", indent=1),
    "i.json": lambda path, table: table.to_json(path),
    "j.json": lambda path, table: table.to_json(path, orient="records", lines=True),
    "k.json": lambda path, table: write(path, json.dumps({"version": 1, "data": table.to_dict("records")})),
    "l.jsonl": lambda path, table: table.to_json(path, orient="records", lines=True),
    "m.parquet": lambda path, table: table.to_parquet(path),
}


@pytest.mark.parametrize("name", SAVES)
def test_every_way_of_saving_a_table_gives_the_same_corpus(tmp_path, name):
    SAVES[name](tmp_path / name, POSTS)
    corpus = read_dataset(tmp_path / name)
    assert content(corpus) == (POSTS.drop(index=2)[["ID", "Text"]].to_numpy().tolist(), [1, 1, 0, 0])
    assert corpus.ledger[["label", "reason"]].to_numpy().tolist() == [["rude", "no id"]]
    assert content(read_dataset(POSTS)) == content(corpus)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.text(st.characters(codec="utf-8")), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_any_unicode_text_survives_a_delimited_file(texts, separator):
    table = pd.DataFrame({"text": texts, "label": "a"})
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder) / "a.csv", sep=separator, index=False, lineterminator="\r\n")
        assert read_dataset(Path(folder) / "a.csv").table["raw_text"].tolist() == texts


def test_whole_number_ids_stay_exact_beside_a_blank_one(tmp_path):
    posts = [{"id": 840006160660983809, "text": "a", "label": 1.0}, {"id": None, "text": "b", "label": 0.0}]
    write(tmp_path / "a.json", json.dumps(posts))
    pq.write_table(pa.Table.from_pylist(posts), tmp_path / "a.parquet")
    for path in tmp_path.iterdir():
        corpus = read_dataset(path)
        assert (corpus.table["id"].tolist(), corpus.tasks["label"]) == (["840006160660983809"], ("0", "1"))


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("a.csv", "1.2316E+18", r"1\.2316E\+18"),
        ("a.csv", "1,2316E+18", r"1,2316E\+18"),
        ("a.parquet", 1.2316e18, r"1\.2316E\+18"),
        ("a.xlsx", 840006160660983809, r"8\.40006160660984E\+17"),
    ],
)
def test_an_id_that_lost_its_digits_is_refused_by_name(tmp_path, name, value, shown):
    table = pd.DataFrame({"id": [value], "text": "a", "label": "b"})
    getattr(table, {"a.csv": "to_csv", "a.parquet": "to_parquet", "a.xlsx": "to_excel"}[name])(
        tmp_path / name
    )
    with pytest.raises(DataError, match=rf"row \d: the id {shown} is a rounded number"):
        read_dataset(tmp_path / name)


def test_quotes_in_an_unquoted_tsv_and_spaces_in_a_typed_csv(tmp_path):
    write(tmp_path / "a.tsv", 'text\tlabel\n"well\t0\nsaid"\t1\n"no" she said\t1\n')
    write(tmp_path / "b.csv", 'label, text\n0, "yes, but"\n1, no\n')
    assert read_dataset(tmp_path / "a.tsv").table["text"].tolist() == ['"well', 'said"', '"no" she said']
    assert read_dataset(tmp_path / "b.csv").table["raw_text"].tolist() == ["yes, but", "no"]


def test_a_ragged_tsv_and_a_post_that_looks_like_a_header_lose_no_row(tmp_path):
    write(tmp_path / "a.tsv", 'text\tlabel\tnote\n"well\t0\tx\nshort\t1\nsaid"\t1\tx\n')
    write(tmp_path / "b.csv", "text,type,target\na,x,1\nb,text,group\nc,x,1\n")
    assert len(read_dataset(tmp_path / "a.tsv").table) == 3
    assert read_dataset(tmp_path / "b.csv", label="type").table["text"].tolist() == list("abc")


def test_a_second_sheet_or_file_of_posts_is_never_passed_over_or_merged(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        POSTS.to_excel(book, sheet_name="done", index=False)
        POSTS.drop(columns="Label").to_excel(book, sheet_name="to score", index=False)
    with pytest.raises(DataError, match="several sheets: done, to score"):
        read_dataset(tmp_path / "a.xlsx")
    for name in ("train", "train_old", "test"):
        write(tmp_path / "splits" / f"{name}.csv", f"text,label\n{name},{-1 if name == 'test' else 1}\n")
    with pytest.raises(DataError, match="several files for the train split"):
        read_dataset(tmp_path / "splits")
    (tmp_path / "splits" / "train_old.csv").unlink()
    assert read_dataset(tmp_path / "splits").ledger["reason"].tolist() == ["no label"]


def test_another_code_page_is_refused_until_it_is_named(tmp_path):
    write(tmp_path / "a.csv", "text,label\n" + "привет как дела друг,0\n" * 9, "cp1251")
    with pytest.raises(DataError, match="--encoding"):
        read_dataset(tmp_path / "a.csv")
    assert read_dataset(tmp_path / "a.csv", encoding="cp1251").table.at[0, "text"].startswith("привет")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "text,label\nyes, but,1\n", "row 2 has 3 cells"),
        ("a.csv", 'text,label\nfine,0\n"open,1\nmore,0\n', "line 3: a quoted cell is not closed"),
        ("a.csv", "text,label,Label\na,1,0\n", "two columns called 'label'"),
        ("a.csv", "text,label,split\na,1,holdout\n", "row 2: the split 'holdout'"),
        ("a.csv", "tweet,label\na,1\n", "--text. Its columns: tweet, label"),
        ("a.csv", "text,image,label\na,gone.jpg,1\n", "None of the images .* --images"),
        ("a.csv", "text,label\n" + "".join(f"a,{n}\n" for n in range(101)), "101 different values"),
        ("a.csv", "text,label\n", "has no rows"),
        ("a.csv", "text,label\na,\n", "no usable row"),
        ("a.csv", "", "no text, image or video column"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": "cut', "line 2 is not valid JSON"),
        ("a.json", "[1, 2]", "record 1 should be a JSON object"),
        ("a.xlsx", "<html>", "cannot be read"),
        ("a.parquet", "<html>", "cannot be read"),
        ("a.pkl", "", "not a table that can be read"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, name, text, message):
    write(tmp_path / name, text)
    with pytest.raises(DataError, match=message):
        read_dataset(tmp_path / name)


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    with pytest.raises(DataError, match="Save it as parquet"):
        read_dataset(own_table(tmp_path, images=False))


@pytest.mark.parametrize(
    ("words", "positive", "classes"),
    [
        ("offensive offensive Non-offensiv", (), ("Non-offensiv", "offensive")),
        ("1 1 -1", (), ("-1", "1")),
        ("TRUE TRUE false", (), ("false", "TRUE")),
        ("unsafe unsafe safe", (), ("safe", "unsafe")),
        ("uncivil uncivil civil", (), ("civil", "uncivil")),
        ("hate hate noHate", (), ("noHate", "hate")),
        ("offensive offensive inoffensive", (), ("inoffensive", "offensive")),
        ("None hate hate", (), ("None", "hate")),
        ("ham ham spam", (), ("ham", "spam")),
        ("ham ham spam", "HAM", ("spam", "ham")),
        ("10 9 2", (), ("2", "9", "10")),
        ("hate rude fine", ["hate", "rude"], ("fine", "hate or rude")),
    ],
)
def test_the_positive_class_is_the_second_and_is_shown(words, positive, classes):
    corpus = read_dataset(pd.DataFrame({"text": list("abc"), "label": words.split()}), positive=positive)
    assert corpus.tasks["label"] == classes
    assert all(word in classes[code] for word, code in zip(words.split(), corpus.labels(), strict=True))
    assert any(f"is {classes[1]!r}" in note for note in corpus.notes) == (len(classes) == 2)


def test_several_label_columns_votes_and_groups():
    table = pd.DataFrame(
        {
            "text": list("abc"),
            "Abuse": ["yes", "no", "no"],
            "Mood": ["glad", None, "sad"],
            "votes": [np.array(["yes", "yes", "no", None]), "No; no; unsure", ""],
            "author": ["Ann", "", "ann"],
        }
    )
    corpus = read_dataset(table, label=["abuse", "mood"], votes="votes", group="author")
    assert [corpus.labels(task).tolist() for task in corpus.tasks] == [[1, 0, 0], [0, -1, 1]]
    assert corpus.table[["votes_0", "votes_1"]].to_numpy().tolist() == [[1, 2], [2, 0], [0, 0]]
    assert corpus.table["group"].tolist() == ["1", "2", "1"]
    with pytest.raises(DataError, match="--positive names 'maybe'"):
        read_dataset(table, label="abuse", positive="maybe")
    with pytest.raises(SettingError, match="Did you mean 'label'"):
        read_dataset(table, lable="abuse")


def test_a_file_per_split_with_images_elsewhere_under_loose_names(tmp_path):
    (tmp_path / "All Images" / "sub").mkdir(parents=True)
    names = {"Training_set": "sub\\0.jpg", "myDev": "SUB/1.JPG", "test": "sub/2"}
    for seed, (file, image) in enumerate(names.items()):
        picture(seed).save(tmp_path / "All Images" / "sub" / f"{seed}.jpg")
        write(tmp_path / "lists" / f"{file}.csv", f"name,words,label\n{image},{file},{seed % 2}\n,none,1\n")
    write(tmp_path / "lists" / "sample_submission.csv", "id\n1\n")
    corpus = read_dataset(tmp_path / "lists", text="words", image="name", images=tmp_path / "All Images")
    assert corpus.table["split"].tolist() == ["train", "val", "test"]
    assert corpus.table["image_digest"].nunique() == 3
    assert corpus.ledger["reason"].tolist() == ["image missing"] * 3
    assert "sample_submission.csv" in corpus.notes[0]
    assert content(read_dataset(tmp_path, text="words", image="name", images="All Images")) == content(corpus)


def test_hugging_face_shards_with_embedded_images_and_class_names(tmp_path):
    features = {"info": {"features": {"label": {"names": ["not_hateful", "hateful"], "_type": "ClassLabel"}}}}
    (tmp_path / "data").mkdir()
    for seed, (name, label) in enumerate(
        {"train-00000-of-00002": 1, "train-00001-of-00002": 0, "test": -1}.items()
    ):
        picture(seed).save(stream := io.BytesIO(), "PNG")
        images = [{"bytes": stream.getvalue(), "path": None}, {"bytes": b"<html>", "path": "a.jpg"}]
        table = pa.table({"image": images, "text": [name, "b"], "label": [label, 1]})
        metadata = {"huggingface": json.dumps(features)}
        pq.write_table(table.replace_schema_metadata(metadata), tmp_path / "data" / f"{name}.parquet")
    corpus = read_dataset(tmp_path)
    assert (corpus.tasks["label"], corpus.labels().tolist()) == (("not_hateful", "hateful"), [1, 0])
    assert corpus.table["image_width"].tolist() == [64, 64]
    assert corpus.ledger["reason"].value_counts().to_dict() == {"image unreadable": 3, "no label": 1}


def test_a_folder_of_tables_is_several_datasets_and_never_one(tmp_path):
    for name in ("first", "second"):
        own_table(tmp_path / name, 4, images=False)
    assert list(read_datasets(tmp_path)) == ["first", "second"]
    with pytest.raises(DataError, match="holds several: first, second"):
        read_dataset(tmp_path)


def test_multioff_loads_with_options_alone(real_data):
    corpus = read_dataset(
        real_data / "multioff", text="sentence", image="image_name", images="Labelled Images"
    )
    assert corpus.tasks["label"] == ("Non-offensiv", "offensive")
    assert (len(corpus.table), corpus.ledger["reason"].tolist()) == (742, ["image missing"])
    assert not any("not Unicode" in note for note in corpus.notes)
