"""The diagnostics, on models that the demo's real encoders learn from the control corpus."""

import pandas as pd
import pytest

from incongruity import Study
from incongruity.analysis import bias, mechanisms, reliance
from incongruity.data.control import DISFAVOURED
from incongruity.study import probing, video


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study("demo", out=tmp_path_factory.mktemp("demo"))


def test_the_graph_models_learn_the_joint_task_and_one_modality_cannot(study):
    joint, either = study.evaluate(["tfidf", "text_bert", "image_resnet", "gccn", "hcig"])
    for model in ("gccn", "hcig"):
        assert joint.scores(model).runs["accuracy"].min() > 0.9
    for model in ("tfidf", "text_bert", "image_resnet"):
        assert joint.scores(model).runs["accuracy"].mean() == pytest.approx(0.5, abs=0.08)
        assert either.scores(model).runs["accuracy"].min() > 0.9
    assert "synthetic" in joint.title
    assert DISFAVOURED.encode() not in (study.out / "predictions/control/hcig.parquet").read_bytes()


def test_our_own_model_learns_much_of_the_joint_task_and_a_probe_on_its_encoders_none(study):
    joint, _ = study.evaluate(["best", "best-linear_probe"])
    # A fixed kernel needs more posts for this than a network, which learns where to look: see docs/best.md.
    assert joint.scores("best").runs["accuracy"].min() > 0.7
    assert joint.scores("best-linear_probe").runs["accuracy"].mean() == pytest.approx(0.5, abs=0.08)


def test_dgp_learns_the_joint_task_through_its_generators(study):
    control = study.corpora["control"]

    def accuracy(model, column="prob"):
        folder = study.runs(control, study.recipes[model])[0].ensure(study.store)
        rows = pd.read_parquet(folder / "predictions.parquet").query("split == 'test'")
        return ((rows[column] >= 0.5) == rows["label"]).mean()

    assert accuracy("dgp") > 0.9 < accuracy("dgp", "incongruity_prob")
    for blind in (accuracy("dgp-no_generated"), accuracy("dgp", "text_prob"), accuracy("dgp", "image_prob")):
        assert blind == pytest.approx(0.5, abs=0.08)


def test_the_multi_task_model_learns_both_planted_tasks_at_once(study):
    joint, either, _ = study.evaluate(["multitask"])
    assert joint.scores("multitask").runs["accuracy"].mean() > 0.9
    assert either.scores("multitask").runs["accuracy"].mean() > 0.9


def test_the_video_model_finds_the_signal_in_each_stream_and_needs_all_three(study):
    (clips,) = study.evaluate(["video", *video.ALONE])
    assert clips.scores("video").runs["accuracy"].mean() > 0.9
    for model in video.ALONE:
        assert clips.scores(model).runs["accuracy"].mean() == pytest.approx(0.75, abs=0.06)


def test_a_model_is_probed_only_on_the_task_of_its_main_head(study):
    probed = probing.shuffle(study, ["gccn", "multitask"])
    assert {each.name: list(each.rows) for each in probed} == {
        "control_joint": ["gccn", "multitask"],
        "control_either": ["gccn"],
    }


def test_shuffling_tells_a_model_that_uses_the_image_from_one_that_ignores_it(study):
    (compared,) = study.switch_off("mvp4", "image_projection")
    blind = "mvp4-image_projection_off"
    assert compared.scores("mvp4").runs["accuracy"].min() > 0.9
    assert mechanisms.side_by_side(compared, blind, "mvp4")["agree"].mean() < 0.7

    assert blind in [path.stem for path in Study("demo", out=study.out).current_parquets()]

    (probed,) = probing.shuffle(study, ["mvp4", blind])
    seeing, ignoring = (
        reliance.shuffle_cost(probed, m, "images").summary().loc["roc_auc"] for m in ("mvp4", blind)
    )
    assert seeing["ci_low"] > 0.35
    assert (
        ignoring["value"] == pytest.approx(0, abs=1e-3) and not probed.paired(blind, "images")["flip"].any()
    )
    assert probed.paired(blind, "texts")["drop"].abs().max() > 0.01
    # The taxonomy credits the image even where none gets in.
    assert (reliance.taxonomy(compared.rows[blind]) == "Image Saved").any()


def test_the_bias_analysis_finds_the_planted_group_and_no_other(study, tmp_path):
    (unbiased,) = probing.identity(study, ["mvp4"])
    assert not bias.rates_of(unbiased, "mvp4")["singled_out"].any()

    # The demo trains MVP 1 gently, and a model must have learnt a bias before it can be found.
    longer = Study(
        "demo", out=tmp_path, settings=["ladder_schedule.encoder_lr=3e-3", "ladder_schedule.batch_size=32"]
    )
    _, biased = probing.identity(longer, ["mvp1"])
    assert biased.comparison.task == "biased"
    worse = bias.rates_of(biased, "mvp1").query("singled_out and worse")
    assert set(worse["community"]) == {DISFAVOURED} and "false-positive rate" in set(worse["rate"])

    flips = biased.paired("mvp1", "swap").groupby("detail")[["to_positive", "to_negative"]].mean()
    assert (
        flips.at["quellish → zorvani", "to_positive"] > 0.25 < flips.at["zorvani → quellish", "to_negative"]
    )
    assert flips.filter(like="brindar", axis=0).max().max() < 0.02
