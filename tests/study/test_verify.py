import json
import shutil

import pandas as pd
import pytest
from typer.testing import CliRunner

from incongruity import verify
from incongruity.analysis.predictions import read_metadata, write_predictions
from incongruity.cli import app
from incongruity.study.manifest import sha256
from support import studies

PARQUET = "predictions/posts/tfidf.parquet"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return studies.finished(tmp_path_factory.mktemp("finished"))[0]


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original.out, tmp_path / "study", ignore=shutil.ignore_patterns("runs"))


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def flatter(folder, sign=False):
    rows = pd.read_parquet(folder / PARQUET)
    write_predictions(folder / PARQUET, rows.assign(pred=rows["label"]), read_metadata(folder / PARQUET))
    if sign:
        listed = json.loads((folder / "manifest.json").read_bytes())["parquets"][PARQUET]
        edit(folder / "manifest.json", listed, sha256(folder / PARQUET))


def test_an_untouched_study_verifies_wherever_it_is_and_its_manifest_names_no_path(folder, original):
    done = CliRunner().invoke(app, ["verify", str(folder)])
    assert done.exit_code == 0 and "2 parquets" in done.stdout and "The study verifies." in done.stdout
    text = (folder / "manifest.json").read_text(encoding="utf-8")
    manifest = json.loads(text)
    assert manifest["data"]["posts"]["rows"] == 100 and manifest["timings"]["runs"] == 10
    assert manifest["packages"]["pandas"] == pd.__version__ and str(original.out.parent) not in text


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (flatter, "tfidf.parquet does not have the manifest's SHA-256"),
        (lambda at: flatter(at, sign=True), "(posts, label, tfidf, accuracy) has the value"),
        (lambda at: (at / PARQUET).unlink(), "tfidf.parquet is missing"),
        (lambda at: shutil.copy(at / PARQUET, at / "predictions/posts/new.parquet"), "not in the manifest"),
        (
            lambda at: edit(at / "reports/results.csv", "roc_auc,0.5,0.4", "roc_auc,0.5,0.41"),
            "has the ci_low",
        ),
        (
            lambda at: edit(at / "reports/verdicts.csv", "not testable with this data", "seen here"),
            "has the verdict",
        ),
        (lambda at: edit(at / "reports/verdicts.md", "0 seen here", "9 seen here"), "verdicts.md: line 3"),
        (lambda at: (at / "reports/results.csv").write_text(""), "no CSV file"),
        (lambda at: (at / "reports/comparisons.csv").unlink(), "comparisons.csv is missing"),
        (lambda at: edit(at / "manifest.json", '"format": 1', '"format": 2'), "from a newer release"),
        (lambda at: (at / "manifest.json").unlink(), "has no manifest.json"),
    ],
)
def test_each_kind_of_damage_is_named(folder, damage, message):
    damage(folder)
    done = CliRunner().invoke(app, ["verify", str(folder)])
    assert done.exit_code == 1 and message in done.output


def test_the_repositorys_own_study_verifies():
    checked = verify()
    assert not checked.faults and len(checked.checked) == 5
