"""`train` and `predict` for the models that read more than a text and a whole picture."""

import shutil
from unittest.mock import patch

import pandas as pd
import pytest

from incongruity import Model, predict, train
from incongruity.encoders import ocr, speech
from incongruity.errors import DataError
from support import clips, releases, tiny


@pytest.fixture(scope="module")
def clip_table(tmp_path_factory):
    return clips.table(tmp_path_factory.mktemp("clips"))


def assert_scores_as_saved(model, table):
    saved = pd.read_parquet(model.folder / "held_out.parquet")
    again = predict(model, table).set_index("id").loc[saved["id"]]
    assert again["prob"].to_numpy() == pytest.approx(saved["prob"].to_numpy(), abs=3e-4)
    assert saved["prob"].std() > 1e-3


@pytest.mark.parametrize("profile", ["cpu", "paper"])
def test_a_moved_dgp_detects_and_reads_as_it_did_in_training(profile, encoders, tmp_path, empty_cache):
    table = releases.own_table(tmp_path / "table", 48)
    shutil.copytree(encoders.detector, tmp_path / "detector")
    settings = [*tiny.settings(encoders), f"objects.name={tmp_path / 'detector'}", "ocr.run=true"]
    with patch.object(ocr, "read_print", lambda path, language: "night " * (int(path[-5]) % 3)):
        train(table, tmp_path / "first", model="dgp", profile=profile, settings=settings, refit=False)
        shutil.rmtree(tmp_path / "detector")
        model = Model((tmp_path / "first").rename(tmp_path / "moved"))
        assert_scores_as_saved(model, table)
        frame = pd.read_csv(table).iloc[1:3]
        read, given = (predict(model, each, images=table.parent) for each in (frame, frame.assign(ocr="")))
    assert (read["prob"] != given["prob"]).all()
    assert str(tmp_path) not in (model.folder / "model.json").read_text()
    with pytest.raises(DataError, match="no text column"):
        predict(model, frame.drop(columns="text"), images=table.parent)


@pytest.mark.parametrize(
    ("name", "profile"), [("video", "cpu"), ("video", "paper"), ("video-sound_only", "cpu")]
)
def test_a_video_model_scores_as_it_did_in_training(name, profile, clip_table, encoders, tmp_path):
    settings = [*tiny.settings(encoders), "video_schedule.head_lr=1e-2", "video_schedule.batch_size=8"]
    model = train(clip_table, tmp_path / "model", model=name, profile=profile, settings=settings, refit=False)
    assert_scores_as_saved(model, clip_table)


def test_clips_with_no_text_column_are_transcribed_and_a_bad_one_gets_a_reason(
    clip_table, encoders, tmp_path
):
    with patch.object(speech, "_transcribe", return_value="a red kite"):
        model = train(
            clip_table,
            tmp_path / "model",
            profile="cpu",
            settings=tiny.settings(encoders),
            text="none",
            refit=False,
        )
        with pytest.warns(UserWarning, match="no text column"):  # the captions stay withheld
            assert_scores_as_saved(model, clip_table)
    assert model.card.name == "video" and (model.folder / "encoders/speech/model.safetensors").exists()
    (tmp_path / "page.mp4").write_text("<html>")
    paths = [
        clips.write(tmp_path / "a.webm", 0.4),
        tmp_path / "page.mp4",
        clips.write(tmp_path / "b.mov", hertz=None),
    ]
    with pytest.warns(UserWarning, match="no text column"):
        scores = model.predict(pd.DataFrame({"Video": map(str, paths)}))
    assert scores["reason"].fillna("").tolist() == ["", "video unreadable", ""]
    assert scores["prob"].notna().tolist() == [True, False, True]
