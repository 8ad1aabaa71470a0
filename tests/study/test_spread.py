import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
import torch
from typer.testing import CliRunner

from incongruity import Study
from incongruity.cli import app
from incongruity.errors import SettingError, TrainingError
from incongruity.storage import locked
from incongruity.storage.locks import get_lock_path
from incongruity.study.spread.executors import as_variables, choose
from incongruity.study.spread.jobs import waves
from incongruity.study.spread.local import Workers
from incongruity.study.spread.slurm import Slurm
from support import cluster, releases, tiny


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = releases.own_table(tmp_path_factory.mktemp("data"), 60)
    rows = pd.read_csv(path, dtype=str)
    rows.assign(split=["train"] * 40 + ["val"] * 10 + ["test"] * 10).to_csv(path, index=False)
    return path


@pytest.fixture
def make(table, encoders, tmp_path):
    def study(name, executor=None):
        made = Study("cpu", table, tmp_path / name, tiny.settings(encoders), {"positive": ["rude"]})
        made.executor = executor
        return made

    before = torch.get_num_threads()
    torch.set_num_threads(1)  # as in each worker, since the count can change a sum's last bit
    yield study
    torch.set_num_threads(before)


@pytest.fixture(scope="module")
def slurm_conf(tmp_path_factory):
    if not cluster.can_start():
        pytest.skip("it takes root, slurmctld, slurmd and munge to start a Slurm")
    with cluster.running(tmp_path_factory.mktemp("slurm")) as conf:
        yield conf


def runs_of(study, model):
    return study.runs(study.corpora["posts"], study.recipes[model])


def assert_as_if_local(study, local, model):
    assert all(run.folder(study.store).exists() for run in runs_of(study, model))
    for each in (study, local):
        each.evaluate([model])
    frames = (pd.read_parquet(each.parquet("posts", model)) for each in (study, local))
    pd.testing.assert_frame_equal(*frames, check_exact=True)


def test_each_run_is_one_job_after_what_it_starts_from_and_a_finished_one_is_none(make):
    study = make("study")
    models = [runs_of(study, name) for name in ("mvp4", "mvp2", "tfidf")]
    passes, *stages = waves(models, study.store)
    assert sorted(job.title for job in passes) == ["encoding with clip", "encoding with roberta"]
    named = [sorted(job.title.split()[2] for job in wave) for wave in stages]
    assert named[0] == ["mvp1"] * 3 + ["tfidf"] and named[1] == ["mvp2"] * 3 and named[-1] == ["mvp4"] * 3
    study.evaluate(["tfidf"])
    assert waves([runs_of(study, "tfidf")], study.store) == []


def test_workers_predict_as_one_process_does_and_encode_each_post_once(make, empty_cache):
    study = make("spread", Workers(2))
    study.prepare(["mvp2", "late_fusion"])
    for folder in (empty_cache / "encoders").glob("[!.]*"):
        assert len(list(folder.glob("shard-*"))) == 1
    assert not list(study.out.glob("jobs/*"))
    for model in ("mvp2", "late_fusion"):
        assert_as_if_local(study, make("local"), model)


def test_a_failed_job_is_named_and_loses_only_its_own_run(make):
    study = make("spread", Workers(2))
    first, *others = runs_of(study, "text_bert")
    get_lock_path(first.folder(study.store)).mkdir(parents=True)  # so that no process can open it
    with pytest.raises(TrainingError, match=r"1 of 4 jobs failed:\n.* text_bert seed 0 fold 0: IsADirectory"):
        study.evaluate(["text_bert"])
    assert [run.folder(study.store).exists() for run in (first, *others)] == [False, True, True]


def test_a_worker_that_crashes_is_not_said_to_lack_memory(make, monkeypatch, tmp_path):
    crashing = tmp_path / "python"
    crashing.write_text("#!/bin/sh\nulimit -c 0\nread job\nkill -ABRT $$\n")
    crashing.chmod(0o755)
    monkeypatch.setattr("sys.executable", str(crashing))
    with pytest.raises(TrainingError, match=r"majority seed 0 fold 0: its process crashed \(SIGABRT\)"):
        make("spread", Workers(2)).prepare(["majority"])


def test_a_worker_whose_data_differs_trains_nothing(make, table):
    study, before = make("spread", Workers(2)), table.read_text()
    assert runs_of(study, "majority")[0].key
    table.write_text(before.replace("kite", "flag"))
    try:
        with pytest.raises(TrainingError, match="not those of the command that started it"):
            study.evaluate(["majority"])
    finally:
        table.write_text(before)
    assert not study.store.exists()


@pytest.mark.parametrize(("allowed", "given"), [(None, ["0", "1", "0"]), ("5,2", ["5", "2", "5"])])
def test_each_gpu_that_the_user_allows_gets_a_worker(allowed, given, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(os, "environ", {"CUDA_VISIBLE_DEVICES": allowed} if allowed else {})
    assert choose(as_variables()) == Workers(2)
    assert [Workers(3).environment(slot)["CUDA_VISIBLE_DEVICES"] for slot in range(3)] == given


@pytest.mark.parametrize(
    ("threads", "gigabytes", "workers"), [(2, 24, 2), (64, 512, 4), (8, 12, 1), (1, 64, 1)]
)
def test_a_whole_study_takes_the_workers_that_a_processor_has_room_for(
    threads, gigabytes, workers, monkeypatch
):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=gigabytes * 2**30))
    assert choose(as_variables(), whole=True) == (Workers(workers) if workers > 1 else None)
    assert choose(as_variables()) is None and choose(as_variables(1), whole=True) is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--workers 0", "from 1 to 256"),
        ("--workers 2 --slurm time=5", "Choose one"),
        ("--slurm time=4:00:00", "whole number of minutes"),
        ("--slurm =gpu", "should look like partition=gpu"),
        ("--slurm array=1-4", "cannot set array"),
    ],
)
def test_a_bad_place_to_run_is_refused_before_any_work(arguments, message, tmp_path):
    result = CliRunner().invoke(app, ["run", "--out", str(tmp_path / "out"), *arguments.split()])
    assert result.exit_code == 1 and message in result.output and not (tmp_path / "out").exists()


def test_on_slurm_a_killed_job_loses_only_its_own_run_and_the_rest_predict_as_if_local(
    make, slurm_conf, monkeypatch
):
    monkeypatch.setenv("SLURM_CONF", slurm_conf)
    with pytest.raises(SettingError, match=r"(?s)Slurm refused the jobs.*invalid partition"):
        make("refused", Slurm(["partition=absent"])).evaluate(["majority"])

    study = make("spread", Slurm(["partition=work"]))
    first, *others = runs_of(study, "text_bert")

    def first_of_array():
        listed = subprocess.check_output(["squeue", "--noheader", "--states=R", "--format=%i"], text=True)
        return re.search(r"\d+_0\b", listed)

    with ThreadPoolExecutor() as pool, locked(first.folder(study.store)):
        spreading = pool.submit(study.prepare, ["text_bert"])
        job = cluster.wait_for(first_of_array)[0]
        subprocess.run(["scancel", "--signal=KILL", "--full", job], check=True)
        with pytest.raises(TrainingError, match=r"1 of 4 jobs failed:\n.* seed 0 fold 0: it was stopped"):
            spreading.result()
    assert [run.folder(study.store).exists() for run in (first, *others)] == [False, True, True]
    study.prepare(["text_bert"])
    assert_as_if_local(study, make("local"), "text_bert")
