"""`run_all.sh --publish` in a copy of the repository, on invented data in the releases' layouts.

It is the `paper` profile, with tiny tuned encoders of the real classes.
"""

import os
import re
import shutil
import subprocess
import sys
from itertools import product
from urllib.parse import unquote

import nbformat
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from incongruity import run_study, verify
from incongruity.report.style import interval
from incongruity.study import pairing
from incongruity.study.catalogue import SPACING_PROBES, catalogue
from incongruity.study.ladder import IW_FAMILY, STAGES
from incongruity.study.multitask import BASES
from incongruity.study.paths import CHECKOUT
from incongruity.study.profiles import load_profile
from support import clips, releases, tiny

FIRST_COLUMNS = ["dataset", "task", "model", "seed", "fold", "split", "id", "group", "label", "pred", "prob"]


def copy_repository(root):
    for name in ("lib", "notebooks/src"):
        shutil.copytree(CHECKOUT / name, root / name)
    for name in ("run_all.sh", "pyproject.toml"):
        shutil.copy(CHECKOUT / name, root)
    spaced = [[id_, text + " " * label, label] for id_, text, label in releases.tweets(0, 80)]
    spaced[0][1], spaced[1][1] = "", "A "
    releases.mmsd(root / "data/raw/tweets", spaced[:56], spaced[56:68], spaced[68:])


def run_all(root, *arguments):
    environment = os.environ | {"PYTHON": sys.executable}
    return subprocess.run([root / "run_all.sh", *arguments], env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def published(tmp_path_factory, encoders):
    root = tmp_path_factory.mktemp("repository")
    copy_repository(root)
    releases.pictures(root / "data/raw/tweets/dataset_image", set(range(80)) - {2})
    parts = {"train": range(100, 132), "val": range(132, 142), "test": range(142, 162)}
    releases.mmhs150k(root / "data/raw/hate", parts)
    releases.hasoc(root / "data/raw/memes", "नमस्ते")
    releases.pictures(root / "data/raw/memes/Hindi_train_2025/Hindi_train_images", range(80))
    releases.for_hatefusion(root / "data/raw")
    clips.table(root / "data/raw/filmed")
    (root / "data/raw/holiday photos").mkdir()
    releases.hatexplain(root / "data/raw/lexicon")
    settings = [f"--set={setting}" for setting in tiny.settings(encoders)]
    done = run_all(root, "--profile", "paper", "--publish", "--show-posts", *settings)
    assert done.returncode == 0, done.stderr[-3000:]
    assert "not read   holiday photos" in done.stdout and "audit only hatexplain" in done.stdout
    return root


def test_each_source_runs_on_its_own_release(published):
    found = {
        folder.name: {path.stem for path in folder.iterdir()}
        for folder in published.glob("outputs/published/predictions/*")
    }
    known = set(catalogue(load_profile("paper")))

    def family(*stems):
        return {name for name in known if name.startswith(stems)}

    def transfers(source):
        return {f"{model}-{how}_from_{source}" for model in ("gccn", "hcig") for how in ("direct", "tuned")}

    text = {"best", "best-linear_probe", "majority", "tfidf", "text_bert"}
    paired = text | family("best") | {"image_resnet", "late_fusion", "linear_probe", "gccn", "hcig", "dgp"}
    ladder = {*STAGES, *IW_FAMILY, *(f"{name}-bias_off" for name in IW_FAMILY), "mvp4_iwccs-no_bias"}
    ablations = family("gccn", "hcig", "dgp")
    assert found["mmsd"] == paired | ladder | ablations | {*SPACING_PROBES} | transfers("mmhs150k_hate")
    assert found["mmhs150k"] == paired | family("mvp") | {"gccn-contradiction_off"} | transfers(
        "mmsd_sarcasm"
    )
    assert found["hasoc_meme_2025"] > paired | ladder | {*BASES, "multitask-single_task"}
    assert found["filmed"] == text | family("video") | {"video-from_a", "video-from_b"}
    assert "filmed has no images" in (published / "notebooks/05_baselines.ipynb").read_text()
    ledger = pd.read_parquet(published / "outputs/published/ledgers/mmsd.parquet")
    assert ledger[["id", "reason"]].to_numpy().tolist() == [["2", "image missing"]]


def test_results_are_the_means_of_the_parquets_runs(published):
    rows = pd.read_parquet(published / "outputs/published/predictions/mmsd/hcig.parquet")
    assert list(rows.columns[:11]) == FIRST_COLUMNS
    runs = [run for _, run in rows.query("split == 'test'").groupby("seed")]
    results = pd.read_csv(published / "reports/results.csv").set_index(["task", "model", "metric"])
    for metric, score in {
        "roc_auc": lambda run: roc_auc_score(run["label"], run["prob"]),
        "macro_f1": lambda run: f1_score(run["label"], run["prob"] >= 0.5, average="macro"),
    }.items():
        reported = results.loc["sarcasm", "hcig", metric]
        assert (reported["value"], reported["runs"]) == (pytest.approx(sum(map(score, runs)) / 3), 3)


def test_the_probes_and_the_reports_are_published_with_working_links(published):
    probes = published / "outputs/published/probes"
    assert {path.name for path in probes.iterdir()} == {
        "shuffle",
        "identity",
        "lowercase",
        "hatecheck",
        "posts",
    }
    swaps = pd.read_parquet(probes / "identity/mmhs150k/mvp4_iwccs.parquet").query("probe == 'swap'")
    assert "muslim → jew" in set(swaps["detail"]) and "text" not in swaps
    assert (published / "outputs/published/predictions/cyberbullying_tweets/warm_start.parquet").exists()
    reports = sorted(published.glob("reports/diagnostics/*.md"))
    assert [path.stem for path in reports] == [
        "bias_off",
        "case_audit",
        "gate_collapse",
        "variant_comparison",
    ]
    for path in reports:
        text = path.read_text(encoding="utf-8")
        links = re.findall(r"\]\((\.\.[^)]+)\)", text)
        assert "| mvp4" in text and links and all((path.parent / link).exists() for link in links)


def test_the_published_study_verifies_and_its_reports_follow_its_data(published):
    assert not verify(published).faults and not verify(published / "outputs/paper").faults
    pages = {path.name: path.read_text(encoding="utf-8") for path in published.glob("reports/*.md")}
    assert set(pages) == {"data.md", "modelling.md", "analysis.md", "lexicon.md", "verdicts.md"}
    pages["notebook"] = (published / "notebooks/17_verdicts.ipynb").read_text(encoding="utf-8")
    for name, text in pages.items():
        links = [unquote(link) for link in re.findall(r"\]\(([^)]+)\)", text)]
        assert all((published / "reports" / link).exists() for link in links)
        assert any(link.endswith(".png") for link in links) == (name not in ("verdicts.md", "notebook"))
    assert "mmsd (12 test posts)" in pages["verdicts.md"] and "filmed" in pages["data.md"]
    costs = pd.read_csv(published / "reports/costs.csv").set_index(["dataset", "model"])
    assert (costs["posts_per_second"] > 0).all() and ("filmed", "video") in costs.index
    assert costs["training_seconds"]["mmsd", "mvp4"] > costs["training_seconds"]["mmsd", "mvp2"]
    manifest = (published / "outputs/published/manifest.json").read_text(encoding="utf-8")
    assert '"name": "siglip"' in manifest and str(published.parent) not in manifest
    assert (published / "outputs/paper/explorer-with-posts.html").exists()
    assert [path.name for path in published.glob("reports/**/*.html")] == ["explorer.html"]


def test_published_notebooks_show_figures_and_no_post_or_path(published):
    for source in sorted(published.glob("notebooks/src/*.py")):
        notebook = nbformat.read(pairing.twin(source), as_version=4)
        assert pairing.cells_digest(notebook) == pairing.cells_digest(pairing.read_source(source))
        text = nbformat.writes(notebook)
        assert "post number" not in text and str(published.parent) not in text
        assert ("image/png" in text) == (source.stem != "01_data")
    assert (published / "reports/figures/09_hcig/mmsd_sarcasm_level_weights.png").exists()


def test_the_whole_study_runs_on_a_table_of_three_classes_in_the_users_words(tmp_path, encoders):
    classes = ("calm", "$a_{b$ <b>", "=rude")
    table = releases.own_table(tmp_path / "mine", 48, classes)
    rows = pd.read_csv(table, dtype=str).rename(columns={"text": "Caption", "label": "Tone / mood"})
    rows.assign(split=["train"] * 30 + ["val"] * 9 + ["test"] * 9).to_csv(table, index=False)
    settings = [f"--set={setting}" for setting in tiny.settings(encoders)]
    options = ["--text", "caption", "--label", "Tone / mood", "--out", tmp_path / "out"]
    done = run_all(CHECKOUT, "--data", table, "--profile", "cpu", *options, *settings)
    assert done.returncode == 0, done.stderr[-3000:]
    results = pd.read_csv(tmp_path / "out/reports/results.csv").set_index(["task", "model", "metric"])
    assert results.at[("tone_mood", "tfidf", "macro_f1"), "value"] == 1
    assert results.at[("tone_mood", "hcig", "roc_auc"), "runs"] == 3
    assert (tmp_path / "out/figures/09_hcig/posts_tone_mood_curves.png").exists()


def test_reliance_is_checked_against_multibullys_labels_of_each_modality(tmp_path, encoders):
    rows = [releases.meme_row(number) for number in range(120)]
    for number, row in enumerate(rows):
        row[3], row[4] = (row[2] if number % 3 == side else "Nonbully" for side in (0, 1))
    data = releases.multibully(tmp_path / "memes", rows)
    out = run_study(
        "cpu", data, tmp_path / "out", only=["modality_reliance"], settings=tiny.settings(encoders)
    )
    notebook = (out / "notebooks/15_modality_reliance.ipynb").read_text(encoding="utf-8")
    assert "agrees with the annotators" in notebook and "positive only as a pair, against" in notebook


def test_a_failing_notebook_stops_the_run_and_nothing_is_published(tmp_path):
    copy_repository(tmp_path)
    (tmp_path / "notebooks/src/00_broken.py").write_text(
        '# %% tags=["parameters"]\nprofile = None\ndata = None\nout = None\nsettings = []\n'
        "options = {}\n\n# %%\n1 / 0\n"
    )
    done = run_all(tmp_path, "--publish")
    assert done.returncode == 1 and "00_broken failed in cell 2" in done.stderr
    assert "01_data ..." not in done.stdout and not (tmp_path / "reports").exists()


def test_the_readmes_table_is_the_published_one():
    results = pd.read_csv(CHECKOUT / "reports/results.csv").query("task in ('bully', 'harmful')")
    results = results.set_index(["dataset", "model", "metric"])
    rows = re.findall(r"(?m)^\| `(\w+)` \| (.+) \|$", (CHECKOUT / "README.md").read_text(encoding="utf-8"))
    assert len(rows) >= 5
    for model, cells in rows:
        keys = product(("multibully", "harmeme"), [model], ("roc_auc", "macro_f1"))
        assert cells.split(" | ") == [interval(results.loc[key]) for key in keys]
