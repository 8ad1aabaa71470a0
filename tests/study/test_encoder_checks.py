import shutil

import pandas as pd
import pytest

from incongruity import Study, run_study
from incongruity.encoders.text import TextConfig
from incongruity.errors import EncoderError
from incongruity.study import notebooks
from incongruity.study.notebook_models import MODEL_PATTERNS
from support import clips, releases, tiny


@pytest.fixture
def broken_encoder(tmp_path, encoders):
    """It has all the files of a model, so only loading it shows the error."""
    directory = shutil.copytree(encoders.text, tmp_path / "broken")
    (directory / "model.safetensors").write_bytes(b"truncated")
    return directory


@pytest.fixture
def table(tmp_path):
    return releases.own_table(tmp_path / "data", 60)


@pytest.mark.parametrize("group", ["dgp_text", "image", "objects"])
def test_evaluate_trains_nothing_if_an_encoder_is_broken(group, table, encoders, broken_encoder, tmp_path):
    study = Study(
        "cpu", table, tmp_path / "out", [*tiny.settings(encoders), f"{group}.name={broken_encoder}"]
    )
    with pytest.raises(EncoderError, match="broken"):
        study.evaluate(["tfidf", "dgp"])
    assert not study.store.exists()


def test_speech_model_is_loaded_before_training(encoders, broken_encoder, tmp_path):
    settings = [*tiny.settings(encoders), f"speech.name={broken_encoder}"]
    table = clips.table(tmp_path / "data")
    rows = pd.read_csv(table, dtype=str)
    rows.loc[:5, "text"] = ""  # only a video with no caption is transcribed
    rows.to_csv(table, index=False)
    study = Study("cpu", table, tmp_path / "out", settings)
    with pytest.raises(EncoderError, match="broken"):
        study.evaluate(["majority", "video"])
    assert not study.store.exists()


@pytest.mark.parametrize("only", [None, ["baselines", "dgp"]])
def test_run_starts_no_notebook_if_an_encoder_is_broken(only, table, encoders, broken_encoder, tmp_path):
    settings = [*tiny.settings(encoders), f"objects.name={broken_encoder}"]
    with pytest.raises(EncoderError, match="broken"):
        run_study("cpu", table, tmp_path / "out", only=only, settings=settings)
    assert not list((tmp_path / "out").iterdir())


def test_finished_model_loads_no_encoder(table, encoders, tmp_path, monkeypatch):
    arguments = ("cpu", table, tmp_path / "out", tiny.settings(encoders))
    Study(*arguments).evaluate(["linear_probe"])
    monkeypatch.setenv("INCONGRUITY_CACHE", str(tmp_path / "empty_cache"))
    monkeypatch.setattr(TextConfig, "load", lambda config: pytest.fail(f"{config.name} was loaded"))
    Study(*arguments).evaluate(["linear_probe"])


def test_every_notebook_that_trains_lists_its_models():
    training = {
        path.stem
        for path in notebooks.select()
        if "study.evaluate(" in (source := path.read_text("utf-8")) or "probing." in source
    }
    assert training == set(MODEL_PATTERNS)
