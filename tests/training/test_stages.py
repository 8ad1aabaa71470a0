"""The ladder: what each stage trains, takes from the one before, and refuses."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import torch

from incongruity.data.identity_terms import INVENTED
from incongruity.data.splits import make_splits
from incongruity.encoders import lora
from incongruity.errors import SettingError
from incongruity.models.head import Shapes
from incongruity.study.catalogue import catalogue
from incongruity.study.profiles import load_profile
from incongruity.training.network import Network, part_of
from incongruity.training.rescoring import rescore
from incongruity.training.runs import Run
from incongruity.training.trainer import Trainer, rate_factor
from support import tiny

CPU = torch.device("cpu")


@pytest.fixture
def staged(encoders, small_corpus):
    """Runs on the control corpus, with a second task that a third of the posts lack."""
    table = small_corpus.table
    target = np.where(table.index % 3, table["label_either"] + table["label_joint"], -1)
    tasks = small_corpus.tasks | {"target": ("a", "b", "c")}
    corpus = replace(small_corpus, table=table.assign(label_target=target), tasks=tasks)

    def run(name, *settings, profile="cpu", corpus=corpus):
        recipes = catalogue(load_profile(profile, [*tiny.settings(encoders), *settings]), INVENTED)

        def chain(recipe):
            return recipe and Run(recipe, corpus, "either", make_splits(corpus)[0], CPU, chain(recipe.start))

        return chain(recipes[name])

    return run


def predictions(run, store):
    return pd.read_parquet(run.ensure(store) / "predictions.parquet")


def test_trainable_parameters_at_the_papers_sizes_are_the_sources(encoders):
    from transformers import CLIPConfig, CLIPModel, RobertaConfig, RobertaModel

    def empty_model(name):
        with torch.device("meta"):
            return (
                CLIPModel(CLIPConfig(vision_config={"patch_size": 16}))
                if name == encoders.clip
                else RobertaModel(RobertaConfig())
            )

    names = [f"ladder_text.name={encoders.text}", f"ladder_image.name={encoders.clip}"]
    recipes = catalogue(load_profile("paper", names))
    expected = {
        **{"warm_start": 589_824 + 769 * 6, "mvp1": 1_180_417, "mvp2": 1_772_551, "mvp3": 805_447},
        **{"mvp4": 2_837_802, "mvp4_iw": 2_837_803, "mvp4_iwcc": 2_837_804, "mvp4_iwccs": 2_840_940},
    }
    found = {}
    with (
        patch("incongruity.encoders.text.load_model", empty_model),
        patch("incongruity.encoders.image.load_model", empty_model),
        patch("incongruity.encoders.image.ImageEncoder.measure_width"),
        patch("incongruity.encoders.lora.Adapted._narrow"),  # which also runs the network
    ):
        for name in expected:
            recipe = recipes[name]
            classes = (6 if name == "warm_start" else 2, (6,) * bool(recipe.extra_tasks))
            head = recipe.model.build(Shapes(768, recipe.image and 512, *classes, recipe.cues and 9))
            parts = [head, *(config.load() for config in recipe.encoders.values() if config.tuned)]
            found[name] = sum(w.numel() for part in parts for w in part.parameters() if w.requires_grad)
    assert found == expected


@pytest.mark.parametrize("profile", ["cpu", "paper"])
def test_each_stage_trains_its_own_part_and_keeps_the_rest_as_it_came(profile, staged, tmp_path):
    first, second, *later = (
        staged(name, profile=profile).weights(tmp_path) for name in ("mvp1", "mvp2", "mvp3", "mvp4_iwccs")
    )
    for weights, tower in ((first, "text"), (second, "image")):
        adapter = part_of(weights, f"towers.{tower}.adapter")
        assert adapter and all(weight.any() for weight in adapter.values())  # B starts at zero
    for part, source in (("towers.text", first), ("towers.image", second), ("head.image_projection", second)):
        for weights in (second, *later):
            torch.testing.assert_close(part_of(weights, part), part_of(source, part), atol=0, rtol=0)


def test_one_pass_of_each_encoder_serves_every_frozen_stage_and_epoch(
    staged, tmp_path, empty_cache, monkeypatch
):
    settings = "fusion_schedule.epochs=3"
    staged("mvp2", settings).ensure(tmp_path)
    passes, upper = [], lora.Adapted.upper
    monkeypatch.setattr(
        lora.Adapted, "upper", lambda self, lower: passes.append(len(lower.hidden)) or upper(self, lower)
    )
    run = staged("mvp3", settings)
    run.ensure(tmp_path)
    assert sum(passes) == run.corpus.table["image_digest"].nunique()  # MVP 2 has made the text's pass
    passes.clear()
    for name in ("mvp4", "mvp4_iw", "mvp4_iwccs-bias_off"):
        staged(name, settings).ensure(tmp_path)
    assert not passes


def test_a_change_to_an_early_stage_gives_every_later_one_a_new_run(staged):
    for name in ("mvp2", "mvp4_iwccs-bias_off"):
        assert staged(name).key != staged(name, "ladder_schedule.encoder_lr=1e-5").key
    assert staged("mvp1").key == staged("mvp1", "fusion_schedule.head_lr=1e-5").key


def test_no_stage_learns_anything_from_a_test_row(staged, tmp_path):
    run = staged("mvp4_iwccs")
    table = run.corpus.table.copy()
    table.loc[run.split.test, "text"] += " AWFUL!!! #bad damn"
    table.loc[run.split.test, ["label_either", "label_target"]] = [[row % 2, 0] for row in run.split.test]
    other = staged("mvp4_iwccs", corpus=replace(run.corpus, table=table))
    assert other.key != run.key
    torch.testing.assert_close(other.weights(tmp_path), run.weights(tmp_path), equal_nan=True)


def test_the_second_head_has_a_row_for_each_post_with_that_label(staged, tmp_path):
    run = staged("mvp2")
    rows = predictions(run, tmp_path).query("task == 'target'")
    held = run.corpus.table.iloc[np.concatenate([run.split.val, run.split.test])].query("label_target >= 0")
    assert rows[["id", "label"]].to_numpy().tolist() == held[["id", "label_target"]].to_numpy().tolist()
    assert rows[["prob_a", "prob_b", "prob_c"]].sum(axis=1).to_numpy() == pytest.approx(1)


@pytest.mark.parametrize(
    ("part", "field", "value"),
    [("text", "lowercase", True), ("text", "max_tokens", 9), ("image", "size", 48)],
)
def test_a_frozen_stage_refuses_other_preprocessing_than_it_was_trained_on(part, field, value, staged):
    recipe = staged("mvp4").recipe
    with pytest.raises(
        SettingError, match=f"{part} encoder of mvp2 with {field}={value}, and it was trained"
    ):
        replace(recipe, **{part: replace(getattr(recipe, part), **{field: value})})
    with pytest.raises(SettingError, match="mvp1 has none"):
        replace(recipe, start=recipe.start.start)


@pytest.mark.parametrize("name", ["tfidf", "linear_probe", "gccn", "mvp1", "mvp2", "mvp4_iwccs-bias_off"])
def test_rescoring_unchanged_posts_gives_the_runs_own_predictions(name, staged, tmp_path):
    run = staged(name)
    saved = predictions(run, tmp_path).query("split == 'test' and task == 'either'")["prob"].to_numpy()
    again = rescore(run, tmp_path, run.corpus.table.iloc[run.split.test[::-1]])
    assert again[::-1, 1] == pytest.approx(saved, abs=1e-4) and saved.std() > 1e-3


def test_with_no_identity_term_lambda_moves_by_weight_decay_alone(staged, tmp_path):
    run = staged("mvp4_iwcc", "fusion_schedule.weight_decay=5", "fusion_schedule.epochs=2")
    ends = []
    for lexicon in (replace(INVENTED, terms=(("nobody", "None"),)), INVENTED):
        recipe = replace(run.recipe, cues=replace(run.recipe.cues, lexicon=lexicon))
        network = Network(recipe, run.corpus, "either", run.split.train, CPU, run.start.weights(tmp_path))
        labels = run.corpus.table[["label_either", "label_target"]].to_numpy()
        history = Trainer(network, labels, recipe.schedule).fit(
            run.split.train, run.split.steer, np.random.default_rng(0)
        )
        ends.append(history[-1])
    assert ends[0]["lambda"] == pytest.approx(ends[0]["decay_alone"], abs=1e-6) and ends[0]["lambda"] < 0.99
    assert ends[1]["lambda"] != pytest.approx(ends[1]["decay_alone"], abs=1e-5)


def test_the_sources_schedule_decays_a_scalar_as_its_figures_show():
    schedule = load_profile("paper").fusion_schedule
    rates = np.array([rate_factor(step, 10_530, schedule.warmup, schedule.fall) for step in range(10_530)])
    by_epoch = (1 - schedule.head_lr * schedule.weight_decay * rates).reshape(5, -1).prod(1)
    assert by_epoch[1:] == pytest.approx([0.9818, 0.9877, 0.9947, 0.9992], abs=1e-4)
