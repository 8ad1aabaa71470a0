import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from incongruity.analysis.bootstrap import bootstrap
from incongruity.analysis.metrics import METRICS, weighted_metrics
from incongruity.analysis.scores import Comparison
from incongruity.errors import DataError


def by_scikit_learn(labels, preds, probabilities):
    binary = probabilities.shape[1] == 2
    options = {"average": "binary" if binary else "macro", "zero_division": 0}
    scored = [1] if binary else range(probabilities.shape[1])
    return {
        "accuracy": sk.accuracy_score(labels, preds),
        "precision": sk.precision_score(labels, preds, **options),
        "recall": sk.recall_score(labels, preds, **options),
        "f1": sk.f1_score(labels, preds, **options),
        "macro_f1": sk.f1_score(labels, preds, average="macro"),
        "roc_auc": np.mean([sk.roc_auc_score(labels == k, probabilities[:, k]) for k in scored]),
        "pr_auc": np.mean([sk.average_precision_score(labels == k, probabilities[:, k]) for k in scored]),
        "mcc": sk.matthews_corrcoef(labels, preds),
        "kappa": sk.cohen_kappa_score(labels, preds),
    }


@pytest.mark.parametrize("seed", range(12))
def test_a_weighting_equals_scikit_learn_on_repeated_rows(seed):
    rng, classes = np.random.default_rng(seed), 2 + seed % 2
    labels = rng.integers(classes, size=60)
    probabilities = (rng.random((60, classes)) + 0.3 * np.eye(classes)[labels]).round(seed % 3)  # with ties
    if seed < 2:
        probabilities[:] = probabilities[0]  # the majority baseline
    preds, weights = probabilities.argmax(1), rng.poisson(1, (3, 60))
    for got, repeats in zip(
        weighted_metrics(labels, preds, probabilities, weights.astype(float)), weights, strict=True
    ):
        rows = np.repeat(np.arange(60), repeats)
        assert dict(zip(METRICS, got, strict=True)) == pytest.approx(
            by_scikit_learn(labels[rows], preds[rows], probabilities[rows])
        )


def predictions(seed, rows=400, accuracy=0.7):
    rng = np.random.default_rng(seed)
    label = np.arange(rows) % 2
    pred = np.where(rng.random(rows) < accuracy, label, 1 - label)
    ids = np.arange(rows).astype(str)
    return pd.DataFrame(
        {"seed": 0, "fold": 0, "id": ids, "group": ids, "label": label, "pred": pred, "prob": pred * 1.0}
    )


def comparison(**models):
    return Comparison("invented", "task", ["no", "yes"], models)


def accuracy(rows):
    return comparison(model=rows).scores("model").summary().loc["accuracy"]


def test_the_interval_has_the_binomial_width_and_neither_copies_nor_seeds_narrow_it():
    rows = predictions(0)
    alone = accuracy(rows)
    expected = 2 * 1.96 * np.sqrt(alone["value"] * (1 - alone["value"]) / len(rows))
    assert alone["ci_high"] - alone["ci_low"] == pytest.approx(expected, rel=0.1)
    copies = accuracy(pd.concat([rows, rows.assign(id=rows["id"] + "copy")]))
    seeds = accuracy(pd.concat([rows.assign(seed=seed) for seed in range(3)]))
    assert copies.tolist() == pytest.approx(alone.tolist())
    assert seeds.tolist() == pytest.approx([*alone.iloc[:3], 3])


def test_the_value_is_the_mean_of_the_runs_and_not_of_their_pooled_rows():
    right, wrong = predictions(0, 300, accuracy=1), predictions(0, 100, accuracy=0)
    assert accuracy(pd.concat([right, wrong.assign(fold=1, group="b" + wrong["group"])]))["value"] == 0.5


def test_differences_are_paired_whatever_the_row_order_and_need_the_same_rows():
    rows = predictions(0)
    models = comparison(a=rows, b=rows.sample(frac=1, random_state=0), fewer=rows[1:])
    assert models.difference("a", "b").summary()[["value", "ci_low", "ci_high"]].abs().max().max() < 1e-12
    with pytest.raises(DataError, match="different rows"):
        models.difference("a", "fewer")


def test_a_diagnostic_is_averaged_within_each_class():
    rows = predictions(0).assign(score=lambda frame: 3.0 * frame["label"] + 1)
    means = [
        comparison(m=rows).means("m", ["score"], label).summary().at["score", "value"]
        for label in (0, 1, None)
    ]
    assert means == [1, 4, 2.5]


def test_a_cached_interval_is_the_computed_one_and_follows_each_row(empty_cache):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"seed": np.repeat([0, 1], 1000), "fold": 0, "group": np.tile(np.arange(1000), 2)})
    rows = rows.assign(
        label=rng.integers(2, size=2000), pred=rng.integers(2, size=2000), prob=rng.random(2000)
    )
    changes = {"pred": 1 - rows["pred"][0], "label": 1 - rows["label"][0], "prob": 2.0, "group": 5, "seed": 1}
    for column, value in [("fold", 0), ("fold", 0), *changes.items()]:
        changed = rows.copy()
        changed.loc[0, column] = value
        comparison = Comparison("d", "t", ["no", "yes"], {"m": changed})
        found, expected = comparison.scores("m"), bootstrap(changed, comparison.metrics, list(METRICS))
        pd.testing.assert_frame_equal(found.runs, expected.runs)
        pd.testing.assert_frame_equal(found.resamples, expected.resamples)
    assert len(list(empty_cache.glob("intervals/*.npz"))) == 1 + len(changes)
