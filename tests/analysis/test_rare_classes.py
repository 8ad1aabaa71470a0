import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import beta, norm

from incongruity.analysis.scores import Comparison


def summarize_scores(labels, logits, fold_count=1, seeds=(0,)):
    indices = np.arange(len(labels))
    run = {"fold": indices % fold_count, "group": indices, "label": labels, "prob": expit(logits)}
    rows = pd.concat(pd.DataFrame(run).assign(seed=seed, pred=(logits > 0).astype(int)) for seed in seeds)
    return Comparison("posts", "label", ["no", "yes"], {"model": rows}).scores("model").summary()


def test_a_model_that_flags_nothing_has_no_macro_f1_interval_up_to_one():
    macro_f1 = summarize_scores(np.repeat([1, 0], [3, 797]), np.full(800, -5.0)).loc["macro_f1"]
    assert macro_f1["ci_low"] <= macro_f1["value"] == pytest.approx(0.499, abs=1e-3)
    assert macro_f1["ci_high"] < 0.9


@pytest.mark.parametrize("seeds", [(0,), (0, 1, 2)])
@pytest.mark.parametrize("found_count", [1, 3])
def test_the_recall_interval_is_the_jeffreys_interval(found_count, seeds):
    logits = np.where(np.arange(200) < found_count, 5.0, -5.0)
    recall = summarize_scores(np.repeat([1, 0], [4, 196]), logits, seeds=seeds).loc["recall"]
    expected = beta(found_count + 0.5, 4 - found_count + 0.5).ppf([0.025, 0.975])
    assert recall[["ci_low", "ci_high"]].tolist() == pytest.approx(expected, abs=0.04)


def test_four_perfectly_ranked_positives_do_not_prove_a_perfect_model():
    labels = np.repeat([1, 0], [4, 196])
    roc_auc = summarize_scores(labels, 10.0 * labels - 5).loc["roc_auc"]
    assert roc_auc["ci_low"] < 0.7 and roc_auc["value"] == roc_auc["ci_high"] == 1


@pytest.mark.parametrize(("positive_count", "fold_count"), [(4, 1), (20, 5)])
def test_the_roc_auc_interval_covers_the_true_value(positive_count, fold_count):
    rng, separation = np.random.default_rng(0), 2.5
    labels = np.repeat([1, 0], [positive_count, 80])
    intervals = pd.DataFrame(
        summarize_scores(labels, rng.normal(separation * labels), fold_count).loc["roc_auc"]
        for _ in range(60)
    )
    true_value = norm.cdf(separation / np.sqrt(2))
    assert ((intervals["ci_low"] <= true_value) & (true_value <= intervals["ci_high"])).mean() >= 0.9


def summarize_multiclass_scores(labels, probabilities):
    classes = [f"c{code}" for code in range(probabilities.shape[1])]
    rows = pd.DataFrame(probabilities, columns=[f"prob_{name}" for name in classes]).assign(
        seed=0, fold=0, group=np.arange(len(labels)), label=labels, pred=probabilities.argmax(1)
    )
    return Comparison("posts", "label", classes, {"model": rows}).scores("model").summary()


def test_a_constant_model_of_many_classes_gets_no_credit_from_the_prior():
    scores = summarize_multiclass_scores(np.arange(360) % 20, np.full((360, 20), 0.05))
    assert scores.loc[["precision", "macro_f1"], "ci_high"].max() < 0.01
    assert scores.at["roc_auc", "ci_low"] < 0.5 < scores.at["roc_auc", "ci_high"]


@pytest.mark.parametrize(("class_count", "accuracy"), [(10, 0.1), (20, 0.9)])
def test_the_accuracy_interval_of_many_classes_covers_the_true_value(class_count, accuracy):
    rng, labels, covered = np.random.default_rng(0), np.arange(60) % class_count, []
    for _ in range(30):
        errors = rng.integers(1, class_count, 60) * (rng.random(60) > accuracy)
        scores = summarize_multiclass_scores(labels, np.eye(class_count)[(labels + errors) % class_count])
        covered.append(scores.at["accuracy", "ci_low"] < accuracy < scores.at["accuracy", "ci_high"])
    assert np.mean(covered) >= 0.85
