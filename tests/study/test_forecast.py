import re
import shutil
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from incongruity import Study
from incongruity.cli import app
from incongruity.errors import SettingError
from incongruity.study.disk import needed
from support import releases, tiny


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return releases.own_table(tmp_path_factory.mktemp("table"), 300)


def written(folder, *patterns):
    return sum(path.stat().st_size for pattern in patterns for path in folder.rglob(pattern))


@pytest.mark.parametrize(
    ("profile", "models"), [("cpu", ["linear_probe", "mvp1", "mvp2", "mvp4"]), ("paper", ["late_fusion"])]
)
def test_the_disk_foretold_is_the_disk_taken(profile, models, table, encoders, empty_cache, tmp_path):
    study = Study(profile, table, tmp_path / "out", tiny.settings(encoders))
    foretold = needed(study.unfinished(models), study.out)
    study.evaluate(models)
    assert foretold[empty_cache] == pytest.approx(written(empty_cache, "states.npy"), rel=0.1)
    assert foretold[study.out] == pytest.approx(written(study.out, "*.safetensors", "*.parquet"), rel=0.35)
    assert not any(needed(study.unfinished(models), study.out).values())

    other = Study(profile, table, tmp_path / "other", tiny.settings(encoders))
    assert needed(other.unfinished(models), other.out)[empty_cache] <= 0.1 * foretold[empty_cache]


def test_too_little_disk_stops_the_work_before_it_starts(table, encoders, empty_cache, tmp_path, monkeypatch):
    study = Study("cpu", table, tmp_path / "out", tiny.settings(encoders))
    sizes = needed(study.unfinished(["hcig"]), study.out)
    # Either alone would fit, and the two share a disk.
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=max(sizes.values()) + 1))
    with pytest.raises(SettingError, match="These runs need about"):
        study.evaluate(["hcig"])
    assert not study.out.exists() and not (empty_cache / "encoders").exists()


def test_a_dry_run_counts_every_run_and_leaves_nothing(table, encoders, empty_cache, tmp_path):
    settings = [*tiny.settings(encoders), "schedule.epochs=100000"]
    arguments = ["run", "--dry-run", "--profile=cpu", f"--data={table}", f"--out={tmp_path / 'out'}"]
    result = CliRunner().invoke(app, [*arguments, *(f"--set={each}" for each in settings)])
    assert result.exit_code == 0, result.output
    study = Study("cpu", table, tmp_path / "out", settings)
    runs = sum(len(study.runs(study.corpora["posts"], recipe)) for recipe in study.recipes.values())
    assert f"runs       {runs}\n" in result.output and re.search(r"training [\d,.]+ h", result.output)
    assert not study.out.exists() and not (empty_cache / "encoders").exists()
