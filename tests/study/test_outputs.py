"""A study moves only its own stale results, and deletes only the reports that are derived from them."""

import json
import shutil

import pandas as pd
import pytest

from incongruity import Study, run_study, verify
from incongruity.data.lexicon import Lexicon
from incongruity.errors import SettingError
from incongruity.study import probing, publish, run
from incongruity.study.paths import DIAGNOSTIC_REPORTS, REPORTS
from support import studies

MODELS = ["majority", "tfidf"]
EXTERNAL_ROWS = pd.DataFrame({"id": ["1"], "prob": [0.5]})


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return studies.finished(tmp_path_factory.mktemp("finished"))[0]


@pytest.fixture
def study(original, tmp_path):
    directory = shutil.copytree(original.out, tmp_path / "study")
    return Study("cpu", original.data, directory, options=original.options)


@pytest.fixture
def probed_study(study):
    study.lexicon = Lexicon(
        "invented", ((study.corpora["posts"].table.at[0, "text"].split()[0].lower(), "a"),)
    )
    probing.identity(study, MODELS)
    return study


def run_without_notebooks(study, monkeypatch, execute=lambda: None):
    monkeypatch.setattr(run, "_execute", lambda *arguments: execute() or {})
    run_study("cpu", study.data, study.out, only=["data"], **study.options)


def make_stale(study, model):
    """Train `model` with other code, as its key then shows."""
    for model_run in study.runs(study.corpora["posts"], study.recipes[model]):
        vars(model_run)["key"] = f"{model_run.key}-changed"


def write_reports(study):
    for name in (*REPORTS, *DIAGNOSTIC_REPORTS):
        if not (path := study.out / "reports" / name).exists():
            path.parent.mkdir(exist_ok=True)
            path.write_text("dataset,model,training_seconds,posts_per_second\n")


def add_external_files(study):
    predictions = study.out / "predictions"
    EXTERNAL_ROWS.to_parquet(predictions / "posts/mine.parquet")
    shutil.copy(predictions / "posts/tfidf.parquet", predictions / "posts/tfidf-backup.parquet")
    shutil.copytree(
        predictions / "posts", predictions / "backup", ignore=lambda _, names: set(names) - {"tfidf.parquet"}
    )
    (predictions / "posts/empty.parquet").touch()
    (predictions / "posts/partitioned.parquet").mkdir()
    (study.out / "probes/mine").mkdir(parents=True)
    EXTERNAL_ROWS.to_parquet(study.out / "probes/mine/notes.parquet")
    return [
        "predictions/backup/tfidf.parquet",
        *(f"predictions/posts/{name}.parquet" for name in ("empty", "mine", "partitioned", "tfidf-backup")),
        "probes/mine/notes.parquet",
    ]


def test_external_parquets_stay_when_a_result_is_stale(study):
    names = add_external_files(study)
    make_stale(study, "tfidf")
    assert [path.stem for path in study.current_parquets()] == ["majority"]
    assert all((study.out / name).exists() for name in names)


def test_run_and_verify_name_the_external_parquets(study, monkeypatch, capsys):
    names = add_external_files(study)
    run_without_notebooks(study, monkeypatch)
    assert capsys.readouterr().out.count("Not scored") == len(names)
    manifest = json.loads((study.out / "manifest.json").read_bytes())
    assert (manifest["external_parquets"], len(manifest["parquets"])) == (names, len(MODELS))
    result = verify(study.out)
    assert (result.faults, result.skipped) == ([], names)


def test_verify_skips_an_external_parquet_added_after_the_run(study):
    EXTERNAL_ROWS.to_parquet(study.parquet("posts", "mine"))
    result = verify(study.out)
    assert not result.faults and "skipped   predictions/posts/mine.parquet" in str(result)


def test_external_parquet_with_a_models_name_is_not_overwritten(study):
    EXTERNAL_ROWS.to_parquet(study.parquet("posts", "tfidf"))
    with pytest.raises(SettingError, match=r"tfidf\.parquet, and did not compute"):
        study.evaluate(MODELS)
    pd.testing.assert_frame_equal(pd.read_parquet(study.parquet("posts", "tfidf")), EXTERNAL_ROWS)


def test_archive_keeps_every_superseded_version(study):
    for _ in range(3):
        make_stale(study, "tfidf")
        study.evaluate(["tfidf"])
    assert len({path.read_bytes() for path in study.out.glob("superseded/posts/tfidf*.parquet")}) == 3


def test_probing_one_model_keeps_the_other_models_files(probed_study):
    probing.identity(probed_study, ["tfidf"])
    assert sorted(path.stem for path in probed_study.out.glob("probes/identity/posts/*")) == MODELS


def test_stale_model_removes_only_its_derived_files(probed_study):
    write_reports(probed_study)
    make_stale(probed_study, "tfidf")
    probed_study.current_parquets()
    probes, reports = probed_study.out / "probes", probed_study.out / "reports"
    assert sorted(probes.rglob("*.parquet")) == [
        probes / "identity/posts/majority.parquet",
        probes / "posts/posts.parquet",
    ]
    assert {path.relative_to(reports).as_posix() for path in reports.rglob("*.*")} == {
        "data.md",
        "lexicon.md",
        *DIAGNOSTIC_REPORTS,
    }


def test_identity_probes_of_another_lexicon_are_stale(probed_study):
    probed_study.lexicon = Lexicon("invented", (("other", "a"),))
    probed_study.current_parquets()
    assert not list(probed_study.out.glob("probes/**/*.parquet"))


def test_only_keeps_the_reports_of_an_unchanged_study(study, monkeypatch):
    write_reports(study)
    run_without_notebooks(study, monkeypatch)
    assert all((study.out / "reports" / name).exists() for name in REPORTS)


def test_only_deletes_the_reports_that_lack_a_new_result(study, monkeypatch):
    write_reports(study)
    run_without_notebooks(study, monkeypatch, lambda: probing.identity(study, ["tfidf"]) and None)
    assert not (study.out / "reports/analysis.md").exists() and not verify(study.out).faults


def test_interrupted_run_of_an_unchanged_study_still_verifies(study, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_without_notebooks(study, monkeypatch, interrupt)
    assert not verify(study.out).faults


def test_publish_neither_copies_nor_deletes_external_files(study, monkeypatch, tmp_path):
    add_external_files(study)
    write_reports(study)
    run_without_notebooks(study, monkeypatch)
    repository = tmp_path / "repository"
    publish.publish(study, [], repository)
    EXTERNAL_ROWS.to_parquet(repository / "outputs/published/predictions/posts/theirs.parquet")
    publish.publish(study, [], repository)
    result = verify(repository)
    assert (result.faults, result.skipped) == ([], ["predictions/posts/theirs.parquet"])


@pytest.mark.parametrize(
    "pattern",
    [
        "predictions/posts/tfidf.parquet",
        "probes/identity/posts/tfidf.parquet",
        "probes/posts/posts.parquet",
        "runs/posts/tfidf/*/run.json",
        "runs/posts/tfidf/*/predictions.parquet",
        "runs/posts/tfidf/rescored/*",
    ],
)
def test_truncated_study_file_is_recomputed(probed_study, pattern):
    results = [
        probed_study.parquet("posts", "tfidf"),
        probed_study.out / "probes/identity/posts/tfidf.parquet",
    ]
    expected = [pd.read_parquet(path) for path in results]
    path = min(probed_study.out.glob(pattern))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    if pattern.startswith("runs"):  # or they would not be read
        for result in results:
            result.unlink()
    probing.identity(probed_study, ["tfidf"])
    for result, rows in zip(results, expected, strict=True):
        pd.testing.assert_frame_equal(pd.read_parquet(result), rows)
