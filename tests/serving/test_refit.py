"""Cross-validation, the final fit, and the threshold of `train`."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from incongruity import train
from incongruity.cli import app
from incongruity.training import deployment
from incongruity.training.out_of_fold import assign_stratified_folds
from incongruity.training.selection import best_threshold
from support import tiny
from support.generated import generate_labelled_posts


def read_test_rows(model):
    return pd.read_parquet(model.folder / "held_out.parquet").query("split == 'test'")


@pytest.fixture
def neural_training_ids(monkeypatch):
    """The ids of the training rows and of the model selection rows, for each fit of a network."""
    calls, fit = [], deployment.fit

    def record_fit(recipe, corpus, task, split, *arguments):
        calls.append([set(corpus.table["id"].iloc[indices]) for indices in (split.train, split.steer)])
        return fit(recipe, corpus, task, split, *arguments)

    monkeypatch.setattr(deployment, "fit", record_fit)
    return calls


@pytest.mark.parametrize("name", ["tfidf", "best"])
def test_random_labels_score_at_chance_although_the_refit_memorizes_every_row(name, encoders, tmp_path):
    posts = generate_labelled_posts(200, signal=0)
    model = train(posts, tmp_path, model=name, settings=tiny.settings(encoders))
    assert sorted(read_test_rows(model)["id"]) == sorted(posts["id"])
    assert model.scores().at["roc_auc", "ci_low"] < 0.5 < model.scores().at["roc_auc", "ci_high"]
    assert "refitted on 200 rows" in model.format_report()


@pytest.mark.parametrize("name", ["tfidf", "best"])
def test_the_refit_learns_a_word_that_only_the_first_test_fold_has(name, encoders, tmp_path):
    posts, options = (
        generate_labelled_posts(200, signal=0.3),
        {"model": name, "settings": tiny.settings(encoders)},
    )
    test_ids = read_test_rows(train(posts, tmp_path / "split", refit=False, **options))["id"]
    posts.loc[posts["id"].isin(test_ids) & (posts["label"] == 1), "text"] += " zzzz zzzz"
    new_posts = pd.DataFrame({"text": ["zzzz", "yyyy"]})
    gains = {
        refit: -train(posts, tmp_path / str(refit), refit=refit, **options)
        .predict(new_posts)["prob"]
        .diff()[1]
        for refit in (False, True)
    }
    assert gains[True] > abs(gains[False]) + 0.05


@pytest.mark.parametrize("name", ["tfidf", "best"])
def test_no_official_test_row_or_copy_of_one_reaches_the_refit(name, encoders, tmp_path):
    posts = generate_labelled_posts(200, signal=0.3).assign(
        split=np.repeat(["train", "val", "test"], [120, 40, 40])
    )
    posts.loc[[0, 120], "text"] = posts["text"][[160, 161]].to_numpy()
    flipped = posts.copy()
    flipped.loc[[0, 120, *range(160, 200)], "label"] ^= 1
    models = [
        train(table, tmp_path / str(index), model=name, settings=tiny.settings(encoders))
        for index, table in enumerate((posts, flipped))
    ]
    assert models[0].predict(posts).equals(models[1].predict(posts))
    assert "refitted on 158 rows" in models[0].format_report()


def test_a_validation_split_that_served_as_the_test_split_joins_the_refit(tmp_path):
    posts = generate_labelled_posts(200).assign(split=np.repeat(["train", "val"], [150, 50]))
    assert "refitted on 200 rows" in train(posts, tmp_path, model="tfidf").format_report()


def test_a_network_is_refitted_on_all_rows_but_its_validation_rows(encoders, neural_training_ids, tmp_path):
    posts = generate_labelled_posts(100)
    model = train(posts, tmp_path, model="text_bert", profile="cpu", settings=tiny.settings(encoders))
    (scored_train, scored_validation), (final_train, final_validation) = neural_training_ids
    assert not set(read_test_rows(model)["id"]) & (scored_train | scored_validation)
    assert final_validation == scored_validation
    assert final_train == set(posts["id"]) - final_validation


def test_a_network_with_three_official_splits_is_fitted_once(encoders, neural_training_ids, tmp_path):
    posts = generate_labelled_posts(100).assign(split=np.repeat(["train", "val", "test"], [60, 20, 20]))
    model = train(posts, tmp_path, model="text_bert", profile="cpu", settings=tiny.settings(encoders))
    assert len(neural_training_ids) == 1
    assert "is the one that was scored" in model.format_report()


def test_a_large_table_is_scored_on_one_fold(tmp_path, monkeypatch):
    monkeypatch.setattr(deployment, "MAX_CROSS_VALIDATED_ROWS", 199)
    model = train(generate_labelled_posts(200), tmp_path, model="tfidf")
    assert len(read_test_rows(model)) == 40 and "refitted on 200 rows" in model.format_report()


def test_the_command_skips_the_refit_and_keeps_a_fixed_threshold_on_request(tmp_path):
    generate_labelled_posts(200).to_csv(tmp_path / "posts.csv", index=False)
    arguments = ["train", f"{tmp_path}/posts.csv", f"--out={tmp_path}/model", "--model=tfidf"]
    result = CliRunner().invoke(app, [*arguments, "--no-refit", "--threshold=0.5"])
    assert "Scores on 40 test rows" in result.stdout
    assert "is the one that was scored. Its threshold is 0.5." in result.stdout


def test_a_folds_test_labels_do_not_move_its_threshold(tmp_path):
    posts = generate_labelled_posts(200, signal=0.2).assign(split=np.repeat(["train", "test"], [150, 50]))
    flipped = posts.assign(label=posts["label"] ^ (posts["split"] == "test"))
    first, second = (
        read_test_rows(train(table, tmp_path / str(index), model="tfidf"))
        for index, table in enumerate((posts, flipped))
    )
    assert first["pred"].tolist() == second["pred"].tolist()


@pytest.mark.parametrize("name", ["tfidf", "best"])
def test_a_rare_class_is_flagged_at_the_default_threshold(name, encoders, tmp_path):
    posts, new_posts = (
        generate_labelled_posts(1000, signal=0.4, positive_share=0.02, seed=seed) for seed in (0, 1)
    )
    model = train(posts, tmp_path, model=name, settings=tiny.settings(encoders))
    predictions = model.predict(new_posts)["pred"]
    assert model.card.threshold < 0.5
    assert predictions[new_posts["label"] == 1].mean() > 0.1 > predictions[new_posts["label"] == 0].mean()


def test_the_threshold_finds_a_positive_where_flagging_none_has_the_best_macro_f1():
    labels, scores = np.zeros(1000, int), np.linspace(1, 0, 1000)
    labels[[300, 600]] = 1
    assert scores[301] < best_threshold(labels, scores) < scores[300]


def test_the_class_prior_gets_no_threshold_from_the_noise_between_folds(tmp_path):
    assert (
        train(generate_labelled_posts(203, positive_share=0.3), tmp_path, model="majority").card.threshold
        == 0.5
    )


def test_a_false_positive_rate_holds_on_new_posts_after_the_refit(tmp_path):
    negatives = generate_labelled_posts(2000, signal=0.1, positive_share=0, seed=100)
    options = {"model": "tfidf", "false_positive_rate": 0.1}
    rates = [
        train(generate_labelled_posts(300, 0.1, seed=seed), tmp_path / str(seed), **options).predict(
            negatives
        )["pred"]
        for seed in range(5)
    ]
    assert 0.05 < np.mean(rates) < 0.115


def test_a_leak_is_reported_beside_the_scores(tmp_path):
    posts = generate_labelled_posts(300)
    model = train(posts.assign(outlet=posts["label"].map({0: "a", 1: "b"})), tmp_path, model="tfidf")
    assert "Possible leak: The column 'outlet'" in model.format_report()
    with pytest.warns(UserWarning, match="Possible leak: The column 'outlet'"):
        model.scores()


def test_a_clean_table_has_no_leak_in_its_report(tmp_path):
    assert "leak" not in train(generate_labelled_posts(300), tmp_path, model="tfidf").format_report()


@pytest.mark.parametrize("seed", range(5))
def test_stratified_folds_keep_groups_whole_and_spread_a_rare_class(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(150, size=300)
    labels = np.isin(groups, np.unique(groups)[:10]).astype(int)
    rows = pd.DataFrame({"group": groups, "label": labels, "fold": assign_stratified_folds(labels, groups)})
    assert rows.groupby("group")["fold"].nunique().max() == 1
    assert rows.query("label == 1").groupby("fold")["group"].nunique().tolist() == [2] * 5
