import json
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from incongruity import audit, read_dataset, read_datasets
from incongruity.data.corpus import MISSING
from incongruity.data.splits import make_splits
from incongruity.errors import DataError
from support import clips, releases


def read_one(folder):
    (corpus,) = read_datasets(folder).values()
    return corpus


def reasons(corpus):
    return dict(zip(corpus.ledger["id"], corpus.ledger["reason"], strict=True))


def test_multibully_keeps_what_it_can_and_accounts_for_the_rest(tmp_path):
    rows = [releases.meme_row(number) for number in range(9)]
    rows[0][1:3], rows[0][8] = ["None", " BULLY "], "None"
    rows[1][1] = 2020
    rows[2][2] = ""
    rows[8][0] = "7.jpg"
    images = releases.multibully(tmp_path, rows, above=[["A title", *[""] * 9], [""] * 10]) / "bully_data"
    (images / "3.jpg").unlink()
    (images / "4.jpg").write_bytes(b"")
    (images / "5.jpg").write_text("<html>Not found</html>")
    (images / "6.jpg").write_bytes((images / "6.jpg").read_bytes()[:-200])

    corpus = read_one(tmp_path)
    assert corpus.table["text"].tolist() == ["None", "2020", releases.caption(7)]
    assert corpus.labels().tolist() == [1, 1, 1]
    assert corpus.labels("harm")[0] == MISSING
    assert corpus.tasks["target"][corpus.labels("target")[0]] == "none"
    assert reasons(corpus) == {
        "2.jpg": "no label",
        "3.jpg": "image missing",
        "4.jpg": "image file empty",
        "5.jpg": "image unreadable",
        "6.jpg": "image unreadable",
        "7.jpg": "repeated id",
    }
    assert corpus.ledger.loc[1, ["source", "label"]].tolist() == [f"{releases.SHEET} row 7", "bullying"]


def test_harmeme_merges_the_degrees_of_harm_and_never_drops_a_test_row(tmp_path):
    splits = {
        "train": [("a", "two\nlines\n", ["somewhat harmful", "society"]), ("d", "early", ["not harmful"])],
        "val": [("b", "", ["not harmful"])],
        "test": [("c", "x", ["very harmful", "individual"]), ("d", "late", ["not harmful"])],
    }
    corpus = read_one(releases.harmeme(tmp_path, splits))
    assert corpus.table["text"].tolist() == ["two lines", "", "x", "late"]
    assert corpus.labels().tolist() == [1, 0, 1, 0]
    assert corpus.labels("target").tolist() == [3, MISSING, 0, MISSING]
    assert corpus.ledger[["split", "reason"]].to_numpy().tolist() == [["train", "repeated id"]]


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n\r\n")]
)
def test_mmsd_filters_training_rows_only_and_takes_the_human_label(tmp_path, encoding, end):
    train = [["1", " a  café … ", 1], ["2", "what a joke", 1], ["3", "joker", 0]]
    corpus = read_one(
        releases.mmsd(tmp_path, train, [["4", "irony", 1, 0]], [["5", "b", 0, 1]], encoding, end)
    )
    assert corpus.table["text"].tolist() == ["a café …", "joker", "irony", "b"]
    assert corpus.table.at[0, "raw_text"] == " a  café … "
    assert corpus.labels().tolist() == [1, 0, 0, 1]
    assert reasons(corpus) == {"2": "filtered keyword"}
    assert not corpus.has_images


def test_mmsd2_ids_stay_exact_and_find_their_images(tmp_path):
    exact = 840006160660983809
    releases.mmsd2(tmp_path, [(exact, "a", 1), (None, "b", 0)], [(2, "c", 0)], [(3, "d", None)])
    (tmp_path / "data" / "dataset_image").mkdir()
    releases.picture(0).save(tmp_path / "data" / "dataset_image" / f"{exact}.jpg")
    corpus = read_one(tmp_path)
    assert corpus.table["id"].tolist() == [str(exact)]
    assert reasons(corpus) == {"": "no id", "2": "image missing", "3": "no label"}


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.text(), st.sampled_from([0, 1, None])), max_size=8))
def test_any_text_survives_and_every_row_is_kept_or_in_the_ledger(posts):
    rows = [(10**17 + number, text, label) for number, (text, label) in enumerate([("kept", 1), *posts])]
    with tempfile.TemporaryDirectory() as folder:
        corpus = read_one(releases.mmsd2(Path(folder), rows, [], []))
    kept = [(str(id_), text, label) for id_, text, label in rows if label is not None]
    assert list(corpus.table[["id", "raw_text", "label_sarcasm"]].itertuples(index=False, name=None)) == kept
    assert all(text == text.strip() and "  " not in text for text in corpus.table["text"])
    assert len(corpus.table) + len(corpus.ledger) == len(rows)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("['1', 'a', 7]", "train.txt row 2: the label '7' is none of"),
        ("['1', 'cut sho", "train.txt, row 2 cannot be read"),
        ("['1', 'no label']", "train.txt, row 2 cannot be read"),
        ("[8.4e17, 'a', 1]", "rounded number"),
        ("print('code')", "row 2 cannot be read"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    releases.write(releases.mmsd(tmp_path, [], [], []) / "text" / "train.txt", f"['0', 'fine', 0]\n{line}\n")
    with pytest.raises(DataError, match=message):
        read_datasets(tmp_path)


def test_half_an_emoji_is_marked_and_a_damaged_byte_is_refused(tmp_path):
    releases.mmsd(tmp_path, [["1", "cut \ud83d", 1], ["2", "don’t 😂", 0]] * 100, [], [])
    assert read_one(tmp_path).table["text"].tolist() == ["cut \ufffd", "don’t 😂"]
    path = tmp_path / "text" / "train.txt"
    path.write_bytes(path.read_bytes() + b"['3', 'caf\xe9', 1]")
    with pytest.raises(DataError, match="Save it as UTF-8"):
        read_datasets(tmp_path)


def test_a_folder_with_no_dataset_or_half_of_one_is_an_error(tmp_path):
    with pytest.raises(DataError, match="holds no dataset"):
        read_datasets(tmp_path)
    (releases.mmsd(tmp_path / "any name", releases.tweets(0, 2), [], []) / "text" / "test2.txt").unlink()
    with pytest.raises(DataError, match=r"test2\.txt is missing"):
        read_datasets(tmp_path)
    for name in ("any name", "a copy"):
        releases.mmsd(tmp_path / name, releases.tweets(0, 2), [], [])
    with pytest.raises(DataError, match=r"Both .* hold mmsd"):
        read_datasets(tmp_path)


def test_mmhs150k_turns_votes_into_labels_and_counts_what_a_copy_lacks(tmp_path):
    votes = [[0, 0, 1], [0, 3, 5], [2, 2, 0], [0, 4], [0, 0, 3, 3], [1], [0, 0, 0]]
    posts = {str(10**18 + n): {"tweet_text": f"tweet {n}", "labels": each} for n, each in enumerate(votes)}
    ids = list(posts)
    releases.write(tmp_path / "MMHS150K_GT.json", json.dumps(posts))
    for split, listed in {"train": ["7", "8"], "val": ids[:3], "test": ids[3:6]}.items():
        releases.write(tmp_path / "splits" / f"{split}_ids.txt", "\r\n".join(listed))
    releases.write(tmp_path / "img_txt" / f"{ids[0]}.json", '{"img_text": "a sign"}')
    releases.write(tmp_path / "img_txt" / f"{ids[1]}.json", '{"img_te')

    corpus = read_one(tmp_path)
    assert corpus.labels().tolist() == [0, 1, 1, 1, 1]
    assert corpus.labels("hate_type").tolist() == [0, MISSING, 2, MISSING, 3]
    assert corpus.table["agreement"].tolist() == pytest.approx([2 / 3, 1 / 3, 2 / 3, 1 / 2, 1 / 2])
    assert corpus.table["votes_1"].tolist() == [1, 2, 2, 1, 2]
    assert corpus.table["column_ocr"].tolist() == ["a sign", "", "", "", ""]
    absent = dict.fromkeys("78", "absent from this copy")
    assert reasons(corpus) == absent | {ids[5]: "fewer than two votes", ids[6]: "no split"}
    assert corpus.title == "mmhs150k (trained on its validation rows)"


def test_hasoc_joins_its_languages_and_their_spellings(tmp_path):
    header = "Ids,Sentiment,Sarcasm,Vulgar,Abuse,Target,OCR\n"
    files = {
        "Bodo_train_2025/Bodo_train_data.csv": header
        + 'b1.jpg,Neutral,Sarcastic,Not Vulgar,Abusive,None,"two\nlines"\n'
        + "b1.jpg,Neutral,Sarcastic,Vulgar,Abusive,None,again\n",
        "Hindi_train_2025/Hindi_train_data.csv": header
        + "h1.jpg,Positive,Non-Sarcastic,Non Vulgar,Non-abusive,Gender,NA",
        "Hindi_test_2025/Hindi_test_data_wo_label.csv": "Ids,OCR\nh2.jpg,नमस्ते",
    }
    for name, content in files.items():
        releases.write(tmp_path / name, content)
    assert not read_one(tmp_path).has_images
    for seed, name in enumerate(
        ["Bodo_train_2025/Bodo_train_images/b1.jpg", "Hindi_train_2025/Hindi_train_images/h1.jpg"]
    ):
        (tmp_path / name).parent.mkdir()
        releases.picture(seed).save(tmp_path / name)

    corpus = read_one(tmp_path)
    assert corpus.table[["text", "column_language"]].to_numpy().tolist() == [
        ["two lines", "Bodo"],
        ["NA", "Hindi"],
    ]
    assert [corpus.labels(task).tolist() for task in ("abuse", "vulgar", "target")] == [
        [1, 0],
        [0, 0],
        [0, 1],
    ]
    assert reasons(corpus) == {"b1.jpg": "repeated id", "h2.jpg": "no label"}
    assert corpus.has_images and not corpus.faults
    assert read_dataset(tmp_path, label="Sentiment").labels().tolist() == [1, 2]


def test_hatexplain_takes_the_majority_and_its_divisions(tmp_path):
    corpus = read_one(releases.hatexplain(tmp_path))
    assert corpus.table[["text", "split"]].to_numpy().tolist() == [
        ["post 0", "train"],
        ["post 1", "val"],
        ["post 2", "test"],
    ]
    assert (corpus.labels().tolist(), corpus.labels("category").tolist()) == ([0, 1, 1], [0, MISSING, 2])
    assert corpus.table["votes_1"].tolist() == [1, 2, 3]


def test_the_single_file_benchmarks_and_their_clips(tmp_path):
    utterance = {"utterance": "oh great", "speaker": "A", "show": "S", "sarcasm": True}
    files = {
        "a/test_suite_cases.csv": ",functionality,case_id,test_case,label_gold,target_ident,templ_id\n"
        "0,f_h,1,one ,hateful,x,9\n1,f_h,2,two,non-hateful,,9\n",
        "b/cyberbullying_tweets.csv": "tweet_text,cyberbullying_type\nnull,age\nfine,not_cyberbullying\n",
        "c/data/sarcasm_data.json": json.dumps({"1_1": utterance, "1_2": utterance | {"sarcasm": False}}),
        "d/HateMM_annotation.csv": "video_file_name,label,hate_snippet,target\n"
        "1.mp4,Hate,,x\n2.mp4,Non Hate,,x\n",
        "e/dataset.json": json.dumps([{"text": "mine", "label": "a"}]),
    }
    for name, content in files.items():
        releases.write(tmp_path / name, content)
    for name in ("c/utterances_final/1_2.mp4", "d/hate_videos/1.MP4", "d/non_hate_videos/2.mp4"):
        clips.write(tmp_path / name, 0.2)
    corpora = read_datasets(tmp_path)
    labels = {name: corpus.labels().tolist() for name, corpus in corpora.items()}
    assert labels == {
        "hatecheck": [1, 0],
        "cyberbullying_tweets": [1, 0],
        "mustard": [0],
        "hatemm": [1, 0],
        "e": [0],
    }
    assert corpora["hatecheck"].table["group"].tolist() == ["1", "1"]
    assert reasons(corpora["mustard"]) == {"1_1": "video missing"}
    with pytest.raises(DataError, match="only test rows"):
        make_splits(corpora["hatecheck"])


def write_release(name, directory):
    """Write the annotations of a benchmark, and return its empty media directory and one row's file name."""
    splits = {"train": range(8), "val": range(8, 10), "test": range(10, 12)}
    tweets = [releases.tweets(numbers.start, numbers.stop) for numbers in splits.values()]
    match name:
        case "mmsd":
            path = releases.mmsd(directory, *tweets) / "dataset_image/1.jpg"
        case "mmsd2":
            path = releases.mmsd2(directory, *tweets) / "data/dataset_image/1.jpg"
        case "mmhs150k":
            path = releases.mmhs150k(directory, splits) / "img_resized/1.jpg"
        case "multibully":
            path = releases.multibully(directory, [*map(releases.meme_row, range(12))]) / "bully_data/1.jpg"
        case "harmeme":
            labels = ("not harmful", "very harmful")
            memes = [[(id_, text, [labels[label]]) for id_, text, label in rows] for rows in tweets]
            releases.harmeme(directory, dict(zip(splits, memes, strict=True)))
            path = directory / "memes/defaults/images/1.png"
        case "hasoc":
            path = releases.hasoc(directory, "word") / "Hindi_train_2025/Hindi_train_images/1.jpg"
        case "mustard":
            records = {
                id_: {"utterance": text, "speaker": "A", "show": "S", "sarcasm": bool(label)}
                for id_, text, label in tweets[0]
            }
            releases.write(directory / "data/sarcasm_data.json", json.dumps(records))
            path = directory / "utterances_final/1.mp4"
        case "hatemm":
            content = "video_file_name,label,hate_snippet,target\n1.mp4,Hate,,x\n2.mp4,Non Hate,,x\n"
            releases.write(directory / "HateMM_annotation.csv", content)
            path = directory / "hate_videos/1.mp4"
    shutil.rmtree(path.parent, ignore_errors=True)
    path.parent.mkdir()
    return path.parent, path.name


MEDIA_BENCHMARKS = ["mmsd", "mmsd2", "mmhs150k", "multibully", "harmeme", "hasoc", "mustard", "hatemm"]


@pytest.mark.parametrize("name", MEDIA_BENCHMARKS)
@pytest.mark.parametrize("has_readme", [False, True])
def test_media_directory_without_media_reads_as_an_absent_one_with_a_note(name, has_readme, tmp_path):
    media_directory, _ = write_release(name, tmp_path)
    if has_readme:
        (media_directory / "README.md").write_text("Download the files separately.")
    corpus = read_dataset(tmp_path)
    shutil.rmtree(media_directory)
    assert corpus.table.equals(read_dataset(tmp_path).table)
    assert "directory holds no usable" in " ".join(corpus.notes)


def test_git_lfs_pointers_in_place_of_images_are_reported(tmp_path):
    media_directory, _ = write_release("mmsd2", tmp_path)
    for number in range(12):
        (media_directory / f"{number}.jpg").write_text("version https://git-lfs.github.com/spec/v1")
    report = audit(tmp_path).to_dict()
    assert report["rows"] == 12 and "image unreadable: 12" in " ".join(report["notes"])


@pytest.mark.parametrize("name", MEDIA_BENCHMARKS)
def test_partly_filled_media_directory_drops_the_other_rows_with_a_reason(name, tmp_path):
    media_directory, file_name = write_release(name, tmp_path)
    if file_name.endswith(".mp4"):
        clips.write(media_directory / file_name, 0.2)
    else:
        releases.picture(0).save(media_directory / file_name)
    report = audit(tmp_path).to_dict()
    assert report["rows"] == 1 and report["dropped"].keys() & {"image missing", "video missing"}


def test_benchmark_whose_only_images_are_unlabelled_has_no_usable_row(tmp_path):
    releases.mmsd2(tmp_path, [(1, "a", 1), (2, "b", 0)], [], [(3, "c", None)])
    releases.pictures(tmp_path / "data" / "dataset_image", [3])
    with pytest.raises(DataError, match=r"no usable row.*image missing"):
        read_dataset(tmp_path)


def test_the_real_benchmarks_have_their_known_counts(real_corpora):
    corpora = real_corpora
    bully = corpora["multibully"]
    assert (len(bully.table), bully.labels().sum(), bully.labels("sarcasm").sum()) == (4960, 2527, 1991)
    assert bully.ledger["reason"].value_counts().to_dict() == {
        "image file empty": 53,
        "no label": 10,
        "image missing": 7,
    }
    assert bully.table["image_digest"].nunique() == 4604

    def counts(name):
        by_split = corpora[name].table.assign(label=corpora[name].labels()).groupby("split")["label"]
        return by_split.agg(["size", "sum"]).loc[["train", "val", "test"]].T.to_numpy().tolist()

    assert counts("harmeme") == [[3013, 177, 354], [1064, 61, 124]]
    assert counts("mmsd2") == [[19816, 2410, 2409], [9576, 1042, 1037]]
    assert counts("mmsd")[0] == [19816, 2410, 2409]
    assert counts("mmsd")[1][0] == 8642

    tweets = corpora["mmhs150k"].table
    by_split = tweets.assign(typed=tweets["label_hate_type"] != MISSING).groupby("split")
    assert by_split[["label_hate", "typed"]].sum().to_numpy().tolist() == [[5001, 8411], [2500, 4197]]
    assert corpora["mmhs150k"].ledger["reason"].value_counts().tolist() == [134823, 1]
    sizes = {
        **{"mmhs150k": 14999, "hasoc_meme_2025": 1140, "hatexplain": 3846, "cyberbullying_tweets": 19078},
        **{"hatecheck": 3728, "mustard": 690, "hatemm": 1083, "sarcasm_clips": 130},
    }
    assert {name: len(corpora[name].table) for name in sizes} == sizes
    assert corpora["sarcasm_clips"].table["group"].nunique() == 31
