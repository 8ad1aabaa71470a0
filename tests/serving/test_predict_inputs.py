"""Inputs that `predict` must not score silently, and output directories that `train` must check first."""

import pandas as pd
import pytest
from typer.testing import CliRunner

from incongruity import predict, train
from incongruity.cli import app
from incongruity.errors import DataError, IncongruityError, SettingError
from incongruity.serving.output_directory import reserve_output_directory
from incongruity.training.deployment import DeploymentFitter
from support import releases, tiny
from support.generated import generate_labelled_posts


@pytest.fixture(scope="module")
def text_model(tmp_path_factory):
    return train(generate_labelled_posts(100), tmp_path_factory.mktemp("model"), model="tfidf", refit=False)


def test_a_text_column_that_is_empty_in_every_row_is_refused_by_name(text_model, tmp_path):
    pd.DataFrame({"text": [" "] * 20, "body": "a post"}).to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(DataError, match="text column 'text' of new is empty in every row"):
        predict(text_model, tmp_path / "new.csv", tmp_path / "scores.csv")
    assert not (tmp_path / "scores.csv").exists()


def test_empty_texts_before_a_filled_one_are_scored(text_model):
    assert text_model.predict(pd.DataFrame({"text": [""] * 20 + ["a post"]}))["prob"].notna().all()


def test_splits_option_adds_a_file_to_the_predictions(text_model, tmp_path):
    (directory := tmp_path / "posts").mkdir()
    for stem in ("train", "holdout"):
        pd.DataFrame({"text": ["a post"]}).to_csv(directory / f"{stem}.csv", index=False)
    arguments = [
        text_model.folder,
        directory,
        "--out",
        tmp_path / "scores.csv",
        "--splits",
        "holdout.csv=test",
    ]
    assert CliRunner().invoke(app, ["predict", *map(str, arguments)]).exit_code == 0
    assert len(pd.read_csv(tmp_path / "scores.csv")) == 2


def test_a_single_empty_text_is_scored_with_a_warning(text_model):
    with pytest.warns(UserWarning, match="empty in every row"):
        assert text_model.predict(pd.DataFrame({"text": [""]}))["prob"].notna().all()


def test_images_are_scored_without_text_on_request(encoders, tmp_path):
    table = releases.own_table(tmp_path)
    model = train(table, tmp_path / "model", settings=tiny.settings(encoders), refit=False)
    pd.read_csv(table).assign(text="").to_csv(table, index=False)
    with pytest.raises(DataError, match="--text none to score the images alone"):
        model.predict(table)
    assert model.predict(table, text="none")["prob"].nunique() > 50


def test_truncated_texts_are_counted(encoders, tmp_path):
    options = {"model": "text_bert", "profile": "cpu", "settings": tiny.settings(encoders), "refit": False}
    model = train(generate_labelled_posts(100), tmp_path, **options)
    with pytest.warns(UserWarning, match=r"truncated at the model's 80 tokens: 2\."):
        model.predict(pd.DataFrame({"text": ["a kite " * 100, "a kite", "a badge " * 100]}))


def test_an_unwritable_output_directory_is_refused_before_any_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(DeploymentFitter, "fit_split", lambda *_: pytest.fail("training started"))
    (tmp_path / "file").write_text("")
    with pytest.raises(IncongruityError, match="file/model"):
        train(generate_labelled_posts(100), tmp_path / "file" / "model", model="tfidf")


def test_a_second_train_on_the_same_output_directory_is_refused(tmp_path):
    with (
        reserve_output_directory(tmp_path / "model", overwrite=True),
        pytest.raises(SettingError, match="Another train is writing"),
    ):
        train(generate_labelled_posts(100), tmp_path / "model", model="tfidf", overwrite=True)
