import csv
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from typer.testing import CliRunner

from incongruity import Model, predict, train
from incongruity.cli import app
from incongruity.errors import DataError, ModelError, SettingError
from incongruity.serving import model as model_module
from incongruity.training.selection import best_threshold
from support import releases, tiny


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return releases.own_table(tmp_path_factory.mktemp("table"))


@pytest.fixture(scope="module")
def probe(table, encoders, tmp_path_factory):
    return train(table, tmp_path_factory.mktemp("probe"), profile="cpu", settings=tiny.settings(encoders))


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.mark.parametrize(
    ("name", "profile"),
    [
        *((name, "cpu") for name in ("majority", "tfidf", "linear_probe", "image_resnet", "gccn")),
        *((name, "cpu") for name in ("best", "best-linear_probe", "best-study_encoders")),
        ("hcig-no_global", "paper"),
        *((name, "cpu") for name in ("mvp1-masked_copies", "mvp2", "mvp4_iwccs-bias_off")),
        *((name, "paper") for name in ("mvp3-lowercase", "mvp4_iwccs")),
    ],
)
def test_a_moved_model_gives_the_scores_that_training_saved(name, profile, table, encoders, tmp_path):
    shutil.copytree(encoders.text, tmp_path / "encoder")
    settings = [
        *tiny.settings(encoders),
        *(f"{part}text.name={tmp_path / 'encoder'}" for part in ("", "ladder_", "best_")),
    ]
    # After a mere two steps, a gated head gives every post nearly the same score.
    settings += [
        "fusion_schedule.batch_size=4",
        "fusion_schedule.accumulate=1",
        "fusion_schedule.head_lr=1e-2",
    ]
    model = train(table, tmp_path / "first", model=name, profile=profile, settings=settings, refit=False)
    shutil.rmtree(tmp_path / "encoder")
    moved = (tmp_path / "first").rename(tmp_path / "moved")

    saved = pd.read_parquet(moved / "held_out.parquet")
    again = predict(moved, table).set_index("id").loc[saved["id"]]
    assert again["prob"].to_numpy() == pytest.approx(saved["prob"].to_numpy(), abs=2e-4)
    assert (again["pred"] == np.where(again["prob"] >= model.card.threshold, "rude", "fine")).all()
    assert name == "majority" or saved["prob"].std() > 1e-3
    assert str(tmp_path) not in (moved / "model.json").read_text()


def test_every_input_row_gets_an_output_row_in_order_whatever_the_chunks(probe, table, tmp_path, monkeypatch):
    (tmp_path / "empty.png").write_bytes(b"")
    (tmp_path / "page.jpg").write_text("<html>")
    whole = (table.parent / "pictures/1.png").read_bytes()
    (tmp_path / "cut.png").write_bytes(whole[:-300])
    (tmp_path / "good.png").write_bytes(whole)
    images = ["gone.png", "empty.png", "good.png", "page.jpg", "cut.png", "good.png", "good.png"]
    ids = ["9", "8", "", "8", "6", "840006160660983809", "4"]
    texts = ["a"] * 5 + ["post  number 1 found a badge ", ""]
    pd.DataFrame({"id": ids, "text": texts, "image": images}).to_csv(tmp_path / "new.csv", index=False)

    expected = probe.predict(tmp_path / "new.csv")
    assert expected["id"].tolist() == ids
    reasons = ["image missing", "image file empty", "", "image unreadable", "image unreadable", "", ""]
    assert expected["reason"].fillna("").tolist() == reasons
    assert expected["prob"].isna().equals(expected["reason"].notna())
    assert expected["pred"].isna().equals(expected["reason"].notna())
    assert expected.at[5, "prob"] == pytest.approx(probe.predict(table).at[1, "prob"], abs=2e-4)

    monkeypatch.setitem(model_module.CHUNK, "image", 2)
    written = probe.write(tmp_path / "new.csv", tmp_path / "scores.parquet")
    assert (written.rows, written.unscored.total()) == (7, 4)
    pd.testing.assert_frame_equal(pd.read_parquet(written.path), expected, atol=2e-4)


def test_embedded_images_score_as_their_files_do(probe, table, monkeypatch):
    rows = pd.read_csv(table, dtype=str).head(5)
    rows["image"] = [{"bytes": (table.parent / name).read_bytes()} for name in rows["image"]]
    expected = probe.predict(table).head(5)
    monkeypatch.setitem(model_module.CHUNK, "image", 2)
    pd.testing.assert_frame_equal(probe.predict(rows), expected, atol=2e-4)


def test_the_commands_keep_the_users_columns_and_words_and_write_no_formula(tmp_path):
    classes = ("=calm()", "+rude", "@odd")
    table = releases.own_table(tmp_path, 90, classes, images=False)
    table.write_text(table.read_text().replace("id,text", "id,tweet"))
    trained = invoke("train", table, "--text", "tweet", "--profile", "demo", "--out", tmp_path / "model")
    assert trained.exit_code == 0 and "macro_f1" in trained.stdout
    releases.write(tmp_path / "new.csv", "id;Tweet\n=1+1;a kite\n-5;a badge\n-A1;a river\n")
    assert (
        invoke("predict", tmp_path / "model", tmp_path / "new.csv", "--out", tmp_path / "s.csv").exit_code
        == 0
    )

    rows = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    assert [(row["id"], row["pred"]) for row in rows] == [
        ("'=1+1", "'=calm()"),
        ("-5", "'+rude"),
        ("'-A1", "'@odd"),
    ]
    assert rows[1]["prob"] == rows[1]["prob_+rude"]
    refused = invoke("predict", tmp_path / "model", tmp_path / "new.csv", "--out", tmp_path / "new.csv")
    assert refused.exit_code == 1 and (tmp_path / "new.csv").read_text().startswith("id;Tweet")


def test_a_benchmark_is_scored_whole_and_number_labels_stay_numbers(tmp_path):
    model = train(
        releases.own_table(tmp_path, classes=(0, 1), images=False), tmp_path / "model", model="tfidf"
    )
    data = releases.mmsd(
        tmp_path / "mmsd", [["3", "a joke badge", 0]], [["2", "a kite", 0]], [["1", "a badge", 0]]
    )
    assert model.predict(data)[["id", "pred"]].to_numpy().tolist() == [["3", 1], ["2", 0], ["1", 1]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="label"), "no label column. Name the right one with --label"),
        (lambda t: t.assign(label="fine"), "only one class, 'fine'"),
        (lambda t: t.assign(label=["odd"] * 3 + t["label"][3:].tolist()), "the class 'odd' has 3 distinct"),
        (
            lambda t: t.assign(id=["x7", "x7", *t["id"][2:]]),
            "the id 'x7' is repeated, in .* row 1 and .* row 2",
        ),
    ],
)
def test_train_names_what_stops_it(table, tmp_path, change, message):
    rows = change(pd.read_csv(table, dtype=str).drop(columns="image"))
    with pytest.raises(DataError, match=message):
        train(rows, tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_model_says_which_input_it_lacks(probe, table, tmp_path):
    with pytest.raises(DataError, match="no image column, and the model reads images"):
        probe.predict(pd.DataFrame({"text": ["a"]}))
    with pytest.raises(DataError, match="has no images, which the model hcig reads"):
        train(table, tmp_path, model="hcig", image="none")


def test_scores_keep_a_shuffled_frames_index_and_outlive_their_folder(table, tmp_path):
    rows = pd.read_csv(table, dtype=str).drop(columns="image")
    model = train(rows, tmp_path, model="tfidf")
    train(rows, tmp_path, model="tfidf", positive="fine", overwrite=True)
    shuffled = rows.sample(frac=0.8, random_state=0)
    assert (shuffled.assign(pred=model.predict(shuffled)["pred"])["pred"] == shuffled["label"]).all()


def test_a_model_remembers_its_tables_code_page_and_says_so(tmp_path):
    table = releases.own_table(tmp_path, images=False)
    releases.write(table, table.read_text().replace("kite", "змей").replace("badge", "значок"), "cp1251")
    model = train(table, tmp_path / "model", profile="demo", encoding="windows-1251")
    with pytest.warns(UserWarning, match="read as cp1251"):
        assert model.predict(table)["pred"].tolist() == ["fine", "rude"] * 50


def test_the_threshold_travels_with_the_model(table, tmp_path):
    model = train(table, tmp_path, model="majority", threshold=0.9)
    assert set(Model(tmp_path).predict(table)["pred"]) == {"fine"}
    assert model.scores().at["recall", "value"] == 0
    chosen = train(table, tmp_path, model="tfidf", threshold="val", overwrite=True)
    assert chosen.card.threshold != 0.5 and chosen.scores().at["accuracy", "value"] == 1


def test_the_default_model_reads_whichever_of_text_and_images_there_is(table, encoders, tmp_path):
    # Named as they were for the linear probe, which was once the default.
    settings = [f"text.name={encoders.text}", f"image.name={encoders.resnet}", "image.size=32"]
    for absent, reads in (("text", ["image"]), ("image", ["text"])):
        model = train(table, tmp_path / absent, settings=settings, **{absent: "none"})
        assert (model.card.name, model.recipe.reads) == ("best", reads)
        assert (model.card.pooled_text or model.card.pooled_image).name in ("roberta", "resnet")
        assert model.predict(table)["prob"].between(0, 1).all()


def test_no_held_out_label_and_no_other_label_of_a_scored_post_reaches_the_default_model(encoders, tmp_path):
    rows = pd.read_csv(releases.own_table(tmp_path, images=False), dtype=str)
    rows = rows.assign(split=["train"] * 60 + ["val"] * 20 + ["test"] * 20, again=rows["label"])
    turned = rows.copy()
    turned.loc[60:, ["label", "again"]] = rows.loc[60:, ["label", "again"]][::-1].to_numpy()
    options = {"settings": tiny.settings(encoders), "label": ["label", "again"], "refit": False}
    one, other = (
        train(each, tmp_path / str(k), **options).predict(rows[["text"]])
        for k, each in enumerate((rows, turned))
    )
    assert one["prob"].tolist() == other["prob"].tolist()


def test_a_false_positive_rate_and_a_review_share_travel_with_the_model(encoders, tmp_path):
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=3000)
    cues = rng.random((3000, 8)) < 0.4 + 0.2 * label[:, None]
    texts = [
        f"{' '.join(f'w{k}x' for k in np.flatnonzero(each))} {row}"
        for row, each in zip(rng.permutation(3000), cues, strict=True)
    ]
    rows = pd.DataFrame({"text": texts, "label": label})
    rows[:1000].to_csv(tmp_path / "posts.csv", index=False)
    asked = [
        "--false-positive-rate=0.1",
        "--review=0.25",
        *(f"--set={each}" for each in tiny.settings(encoders)),
    ]
    done = invoke("train", tmp_path / "posts.csv", "--out", tmp_path / "model", *asked)
    assert done.exit_code == 0 and "negative test rows" in done.stdout and "for review" in done.stdout

    model = Model(tmp_path / "model")
    new = model.predict(rows[1000:])
    assert (new["prob"] >= model.card.threshold)[label[1000:] == 0].mean() == pytest.approx(0.1, abs=0.04)
    assert new["review"].mean() == pytest.approx(0.25, abs=0.06)
    assert new["pred"].isna().equals(new["review"]) and new["prob"].notna().all()
    assert predict(model, rows[1000:], tmp_path / "scores.csv").review == new["review"].sum()


@pytest.mark.parametrize("seed", range(3))
def test_no_threshold_has_a_better_macro_f1_than_the_chosen_one(seed):
    rng = np.random.default_rng(seed)
    labels = (rng.random(60) < 0.3).astype(int)
    scores = np.round(0.2 * labels + 0.6 * rng.random(60), 1)
    best = max(f1_score(labels, scores >= cut, average="macro") for cut in scores)
    assert f1_score(labels, scores >= best_threshold(labels, scores), average="macro") == pytest.approx(best)


def test_train_never_replaces_what_it_was_not_told_to(probe, table):
    with pytest.raises(SettingError, match="--overwrite"):
        train(table, probe.folder)
    with pytest.raises(SettingError, match="holds other files"):
        train(table, table.parent, overwrite=True)


def test_weights_that_do_not_fit_are_refused(table, encoders, tmp_path):
    for name in ("first", "second"):
        settings = [*tiny.settings(encoders), f"schedule.head_lr={len(name)}e-4"]
        train(table, tmp_path / name, model="text_bert", profile="cpu", settings=settings)
    card = json.loads((tmp_path / "first/model.json").read_text())

    def refuses(message, **changes):
        (tmp_path / "first/model.json").write_text(json.dumps(card | changes))
        with pytest.raises(ModelError, match=message):
            predict(tmp_path / "first", table)

    refuses("do not fit the settings", settings=card["settings"] | {"width": 8})
    refuses("do not fit the settings", classes=["a", "b", "c"])
    refuses("newer release", format=3)
    refuses("damaged", family="os.system")
    shutil.copy(tmp_path / "second/weights.safetensors", tmp_path / "first")
    refuses("weights.safetensors is not the file that was saved")
    (tmp_path / "first/encoders/text/model.safetensors").unlink()
    refuses("encoders/text/model.safetensors is missing")


def test_texts_with_nothing_in_common_are_refused_by_name(tmp_path):
    table = pd.DataFrame({"text": [chr(0x4E00 + n) for n in range(60)], "label": [0, 1] * 30})
    with pytest.raises(DataError, match="No two training texts"):
        train(table, tmp_path / "model", model="tfidf")
