from dataclasses import replace

import numpy as np
import pytest
import torch

from incongruity.data.splits import make_splits
from incongruity.errors import TrainingError
from incongruity.study.catalogue import catalogue
from incongruity.study.profiles import load_profile
from incongruity.training import trainer as trainer_module
from incongruity.training.network import Network
from incongruity.training.trainer import Trainer, rate_factor, shuffled_steps
from support import tiny

ROWS = np.arange(12)


@pytest.fixture
def make(encoders, small_corpus):
    def trainer(model, *settings, profile="cpu"):
        recipe = catalogue(load_profile(profile, [*tiny.settings(encoders), *settings]))[model]
        torch.manual_seed(0)
        network = Network(
            recipe, small_corpus, "either", make_splits(small_corpus)[0].train, torch.device("cpu")
        )
        return Trainer(network, small_corpus.labels("either"), recipe.schedule, model)

    return trainer


def test_the_rate_rises_then_falls_linearly():
    assert [rate_factor(step, 6, 1 / 3) for step in range(6)] == pytest.approx(
        [1 / 3, 2 / 3, 1, 0.75, 0.5, 0.25]
    )


@pytest.mark.parametrize("count", [1, 7, 600])
def test_an_epoch_takes_every_row_once(count):
    rng = np.random.default_rng(0)
    rows = rng.choice(900, 500, replace=False)
    steps = shuffled_steps(rows, rng.integers(80, size=900), count, rng)
    assert sorted(np.concatenate(steps)) == sorted(rows)
    assert len(steps) == -(-500 // count)


def test_accumulated_batches_give_the_gradient_of_one_large_batch(make):
    gradients = []
    for size in (12, 5):
        trainer = make("hcig", f"schedule.batch_size={size}", "hcig.dropout=0", "schedule.feature_dropout=0")
        trainer.step(ROWS)
        gradients.append([weight.grad for weight in trainer.network.parameters()])
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


def test_training_stops_after_patience_and_keeps_the_best_epoch(make, monkeypatch):
    scores, seen = iter([0.5, 0.8, 0.7, 0.8, 0.99]), []

    def scripted(monitor, labels, probabilities):
        seen.append(probabilities)
        return next(scores), 0.0

    monkeypatch.setattr(trainer_module, "validation_score", scripted)
    trainer = make("late_fusion", "schedule.epochs=9", "schedule.patience=2")
    history = trainer.fit(ROWS, ROWS + 12, np.random.default_rng(0))
    assert [epoch["kept"] for epoch in history] == [False, True, False, False]
    assert np.array_equal(trainer.predict(ROWS + 12).probabilities, seen[1])
    assert not np.array_equal(seen[1], seen[3])


def test_a_prediction_belongs_to_its_row_whatever_the_batch(make):
    trainer = make("gccn", "schedule.batch_size=2")
    together = trainer.predict(ROWS[::-1].copy())
    for position, row in enumerate(ROWS[::-1]):
        alone = trainer.predict(np.array([row, row]))
        assert together.probabilities[position] == pytest.approx(alone.probabilities[0], abs=1e-5)
        assert together.diagnostics["contradiction"][position] == pytest.approx(
            alone.diagnostics["contradiction"][0], abs=1e-5
        )


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize("model", ["gccn", "hcig", "image_resnet"])
def test_tuned_encoders_learn_in_each_precision(make, model, precision):
    rates = ["schedule.head_lr=1e-2", "schedule.encoder_lr=1e-3"]
    trainer = make(model, f"schedule.precision={precision}", *rates, profile="paper")
    before = {name: weight.clone() for name, weight in trainer.network.towers.named_parameters()}
    losses = [trainer.step(ROWS) for _ in range(25)]
    assert losses[-1] < 0.6 * losses[0]
    for tower in trainer.network.towers:
        moved = [
            not torch.equal(trainer.network.towers.get_parameter(n), w)
            for n, w in before.items()
            if n.startswith(tower)
        ]
        assert np.mean(moved) > 0.9


def test_a_nan_stops_the_run_with_its_cause(make):
    trainer = make("gccn")
    trainer.network.head.classifier[0].weight.data[0, 0] = torch.nan
    with pytest.raises(TrainingError, match=r"loss is NaN .* step 1: the weight head\.classifier\.0\.weight"):
        trainer.step(ROWS)
    trainer = make("gccn")
    trainer.network.towers["image"].scale[:] = torch.inf
    with pytest.raises(TrainingError, match=r"towers\.image is the first module whose output is not finite"):
        trainer.step(ROWS)
    trainer = make("gccn")
    trainer.network.head.graph.modality.register_hook(lambda gradient: gradient * torch.nan)
    with pytest.raises(TrainingError, match=r"the gradient of head\.graph\.modality"):
        trainer.step(ROWS)


def test_the_paper_profile_takes_real_steps_with_its_pretrained_encoders(small_corpus):
    recipe = catalogue(load_profile("paper"))["hcig"]
    rows = np.concatenate([np.flatnonzero(small_corpus.labels() == label)[:1] for label in (0, 1)])
    torch.manual_seed(0)
    network = Network(recipe, small_corpus, "either", rows, torch.device("cpu"))
    trainer = Trainer(network, small_corpus.labels(), replace(recipe.schedule, batch_size=2))
    losses = [trainer.step(rows) for _ in range(5)]
    assert losses[-1] < 0.7 * losses[0]
    for tower in network.towers.values():
        assert sum(weight.numel() for weight in tower.parameters()) > 85e6
        assert all(weight.grad is not None for weight in tower.parameters())
        assert all(weight.grad.any() for weight in tower.parameters() if weight.ndim > 1)
