"""Files that commit ec32b55 stored open whole and give the same scores. See generate_format_1.py."""

import gzip
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from incongruity import Model, audit, train, verify
from incongruity.errors import ModelError

FIXTURES = Path(__file__).parent / "format_1"
MODEL_NAMES = sorted(path.name for path in (FIXTURES / "models").iterdir())
# Frozen encoders' outputs are rounded to float16, so another processor's last bit can move a score by 1e-4.
PROBABILITY_TOLERANCE = 5e-4


@pytest.fixture(autouse=True)
def _use_float32(monkeypatch):
    monkeypatch.setenv("INCONGRUITY_FLOAT32", "1")


def copy_model(name, output_directory):
    directory = shutil.copytree(FIXTURES / "models" / name, output_directory / name)
    for archive in directory.glob("*.gz"):
        archive.with_suffix("").write_bytes(gzip.decompress(archive.read_bytes()))
        archive.unlink()
    return directory


def read_model_json(directory):
    return json.loads((directory / "model.json").read_bytes())


def list_object_paths(value, prefix=()):
    """Return the key path of each JSON object, except those whose keys are data and not field names."""
    if not isinstance(value, dict) or prefix in [("columns",), ("files",), ("further",)]:
        return []
    return [prefix, *(path for key in value for path in list_object_paths(value[key], (*prefix, key)))]


def test_fixtures_cover_every_family_of_format_1():
    assert {read_model_json(FIXTURES / "models" / name)["family"] for name in MODEL_NAMES} == {
        *("majority", "tfidf", "probe", "pooled", "gccn", "hcig"),
        *("fusion", "dgp", "multitask", "video", "stack", "wide_probe"),
    }


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_saved_model_gives_its_released_predictions(name, tmp_path):
    table = FIXTURES / "inputs" / ("videos.csv" if name == "video" else "posts.csv")
    Model(copy_model(name, tmp_path)).write(table, tmp_path / "predictions.csv")
    expected = pd.read_csv(FIXTURES / "expected" / f"{name}.predictions.csv")
    assert name == "majority" or expected["prob"].std() > 20 * PROBABILITY_TOLERANCE
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "predictions.csv"), expected, rtol=0, atol=PROBABILITY_TOLERANCE
    )


@pytest.mark.parametrize("name", ["tfidf", "stack_multiclass", "multitask", "video"])
def test_saved_model_gives_its_released_held_out_scores(name, tmp_path):
    expected = pd.read_csv(FIXTURES / "expected" / f"{name}.scores.csv", index_col=0)
    scores = Model(copy_model(name, tmp_path)).scores()
    pd.testing.assert_frame_equal(scores[expected.columns], expected, check_dtype=False, atol=1e-7)


def test_stored_study_verifies():
    result = verify(FIXTURES / "study")
    assert result.faults == []
    assert result.checked[0].startswith("4 parquets") and len(result.checked) == 5


def test_audit_json_keeps_its_keys_and_counts():
    expected = json.loads((FIXTURES / "audit.json").read_bytes())
    report = audit(FIXTURES / "inputs" / "audited.csv").to_dict()
    assert report.keys() >= expected.keys()
    for key in ("format", "dataset", "task", "positive", "rows", "dropped", "splits", "labels"):
        assert report[key] == expected[key]
    for section in ("shortcuts", "findings"):
        keys_by_kind = {entry["kind"]: entry.keys() for entry in report[section]}
        for entry in expected[section]:
            assert keys_by_kind[entry["kind"]] >= entry.keys()


@pytest.mark.parametrize("name", ["fusion", "dgp", "video", "stack_review", "majority"])
def test_unknown_key_is_refused_by_name_at_every_level(name, tmp_path):
    directory = copy_model(name, tmp_path)
    for path in list_object_paths(read_model_json(directory)):
        parent = content = read_model_json(FIXTURES / "models" / name)
        for key in path:
            parent = parent[key]
        parent["surplus"] = 1
        (directory / "model.json").write_text(json.dumps(content))
        with pytest.raises(ModelError, match=f"does not know: '{'.'.join([*path, 'surplus'])}'\\."):
            Model(directory)


@pytest.mark.parametrize("key", ["threshold", "max_tokens", "rank", "gated", "fall"])
def test_renamed_key_is_refused_by_name(key, tmp_path):
    path = copy_model("fusion", tmp_path) / "model.json"
    path.write_text(path.read_text().replace(f'"{key}":', '"renamed":', 1))
    with pytest.raises(ModelError, match=r"does not know: .*renamed'"):
        Model(path.parent)


def test_new_model_has_a_format_that_readers_of_format_1_refuse(tmp_path):
    train(FIXTURES / "inputs" / "audited.csv", tmp_path / "model", model="majority")
    assert read_model_json(tmp_path / "model")["format"] == 2
