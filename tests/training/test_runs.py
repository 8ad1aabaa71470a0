import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

from incongruity import Study, fingerprint
from incongruity.data.splits import make_splits
from incongruity.errors import IncongruityError
from incongruity.study.catalogue import catalogue
from incongruity.study.profiles import load_profile
from incongruity.training import runs
from incongruity.training.network import Network
from incongruity.training.runs import Run
from incongruity.training.trainer import Trainer
from support import releases, tiny

CPU = torch.device("cpu")


@pytest.fixture
def make(encoders, small_corpus):
    def run(model="hcig", *settings, corpus=small_corpus, seed=0, task="either", profile="cpu"):
        recipe = catalogue(load_profile(profile, [*tiny.settings(encoders), *settings]))[model]
        return Run(recipe, corpus, task, make_splits(corpus)[seed], CPU)

    return run


def predictions(run, store):
    return pd.read_parquet(run.ensure(store) / "predictions.parquet")


def edited(corpus, rows, **columns):
    table = corpus.table.copy()
    for name, value in columns.items():
        table.loc[rows, name] = value
    return replace(corpus, table=table)


@pytest.mark.parametrize("profile", ["cpu", "paper"])
def test_a_seed_fixes_the_predictions_on_a_cold_or_a_warm_cache(
    make, small_corpus, profile, tmp_path, empty_cache
):
    corpus = replace(small_corpus)  # one that no earlier test has opened states for
    cold, warm = (predictions(make(corpus=corpus, profile=profile), tmp_path / name) for name in "ab")
    pd.testing.assert_frame_equal(cold, warm, check_exact=True)
    assert not cold["prob"].equals(predictions(make(seed=1, profile=profile), tmp_path / "a")["prob"])


def test_a_finished_run_is_skipped(make, tmp_path, monkeypatch):
    folder = make().ensure(tmp_path)
    monkeypatch.setattr(runs, "fit", lambda *_: pytest.fail("trained again"))
    assert make().ensure(tmp_path) == folder


def test_a_changed_row_setting_seed_or_encoder_changes_the_key(make, small_corpus, tmp_path):
    changed = [
        make(),
        make(seed=1),
        make(task="joint"),
        make("hcig-no_graph"),
        make("hcig", "hcig.threshold=0.4"),
        make("hcig", "schedule.head_lr=0.1"),
        make("hcig", "image.grid=2"),
        make("hcig", f"text.name={tiny.save_text(tmp_path, seed=5)}"),
        make(corpus=edited(small_corpus, [0], text="new")),
        make(corpus=edited(small_corpus, [0], image_digest="new")),
        make(corpus=edited(small_corpus, [0], label_either=1 - small_corpus.labels("either")[0])),
    ]
    assert len({run.key for run in changed}) == len(changed)
    assert make("hcig", "gccn.top_k=2", corpus=edited(small_corpus, [0], image="moved")).key == make().key


def test_code_is_keyed_through_its_imports_but_not_its_comments(monkeypatch, tmp_path):
    import incongruity

    monkeypatch.setattr(incongruity, "__path__", [*incongruity.__path__, str(tmp_path)])
    (tmp_path / "outer.py").write_text("from incongruity.inner import value")

    def key(source):
        (tmp_path / "inner.py").write_text(source)
        monkeypatch.setattr(fingerprint, "_SOURCES_AT_START", {})  # as in a new process
        return fingerprint.code_digest("incongruity.outer")

    assert key("value = 1") == key('"""Words."""\nvalue  =  1  # why') != key("value = 2")
    (tmp_path / "inner.py").write_text("value = 3")
    with pytest.raises(IncongruityError, match="edited while Python was running"):
        fingerprint.code_digest("incongruity.outer")


def test_a_run_depends_on_the_code_that_computes_it_and_on_no_other(make, monkeypatch):
    parsed, parse = set(), fingerprint._inspect
    monkeypatch.setattr(fingerprint, "_inspect", lambda module: parsed.add(module) or parse(module))
    assert make().key
    names = {module.removeprefix("incongruity.") for module in parsed}
    assert {"models.hcig", "models.pair_scores", "training.trainer", "encoders.text", "data.images"} <= names
    assert not [name for name in names if name.startswith(("analysis", "report", "study", "models.gccn"))]


@pytest.mark.parametrize("model", ["tfidf", "linear_probe", "gccn"])
def test_nothing_that_is_fitted_depends_on_a_test_row(make, small_corpus, model, tmp_path):
    split, table = make_splits(small_corpus)[0], small_corpus.table
    other = {name: table.at[split.train[0], name] for name in ("image", "image_digest")}
    flipped = 1 - small_corpus.labels("either")[split.test]
    scrambled = edited(small_corpus, split.test, text="river market river", label_either=flipped, **other)
    first, second = (
        predictions(make(model, "schedule.epochs=3", corpus=corpus), tmp_path).query("split == 'val'")
        for corpus in (small_corpus, scrambled)
    )
    pd.testing.assert_frame_equal(first, second, atol=1e-6)


def test_the_checkpoint_gives_the_saved_predictions(make, small_corpus, tmp_path):
    run = make()
    network = Network(run.recipe, small_corpus, "joint", run.split.val, CPU)
    network.load_state_dict(load_file(run.ensure(tmp_path) / "weights.safetensors"))
    scored = Trainer(network, small_corpus.labels(), run.recipe.schedule).predict(run.split.test)
    saved = predictions(run, tmp_path).query("split == 'test'")
    assert saved["id"].tolist() == small_corpus.table["id"][run.split.test].tolist()
    assert saved["prob"].to_numpy() == pytest.approx(scored.probabilities[:, 1], abs=1e-5)
    assert saved.filter(like="weight_").sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-5)
    assert not saved["cross_edge_share"].equals(saved["cross_edge_share_initial"])


def test_a_task_with_more_classes_has_a_probability_for_each(make, small_corpus, tmp_path):
    corpus = edited(small_corpus, small_corpus.table["text"].str.contains(" red "), label_either=2)
    corpus = replace(corpus, tasks=corpus.tasks | {"either": ("day", "night", "red")})
    rows = predictions(make("tfidf", corpus=corpus), tmp_path)
    assert (rows[["prob_day", "prob_night", "prob_red"]].to_numpy().argmax(1) == rows["pred"]).all()
    assert (rows["pred"] == rows["label"]).mean() > 0.9


KILLED_WHILE_SAVING = """
import os, signal, sys
from incongruity import Study
from incongruity.training import runs
saves, save = [], runs.save_file
def save_then_die(*args, **kwargs):
    save(*args, **kwargs)
    saves.append(1)
    if len(saves) == 2:
        os.kill(os.getpid(), signal.SIGKILL)
runs.save_file = save_then_die
Study("cpu", *sys.argv[1:3], sys.argv[3:]).evaluate(["text_bert"])
"""


def test_after_a_kill_only_the_unfinished_runs_are_trained_and_the_result_is_the_same(
    encoders, tmp_path, monkeypatch
):
    data = releases.mmsd(
        tmp_path / "data", releases.tweets(0, 40), releases.tweets(40, 50), releases.tweets(50, 60)
    )
    settings = tiny.settings(encoders)
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, data, tmp_path / "killed", *settings])
    assert killed.returncode == -signal.SIGKILL
    assert list(tmp_path.glob("killed/runs/mmsd/text_bert/.*.partial/*/predictions.parquet"))

    seeds, fit = [], runs.fit
    monkeypatch.setattr(runs, "fit", lambda *args: seeds.append(args[3].seed) or fit(*args))
    resumed, whole = (
        Study("cpu", data, tmp_path / out, settings).evaluate(["text_bert"]) for out in ("killed", "whole")
    )
    assert seeds == [1, 2, 0, 1, 2]
    assert np.array_equal(resumed[0].rows["text_bert"]["prob"], whole[0].rows["text_bert"]["prob"])
    assert not list(tmp_path.rglob("*.partial"))
