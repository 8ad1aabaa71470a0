"""The multi-task model: masked labels, oversampling, its encoder's language, and the submission file."""

from collections import Counter
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn.functional import cross_entropy
from typer.testing import CliRunner

from incongruity import Study, predict, train
from incongruity.analysis.tasks import mean_over_tasks
from incongruity.cli import app
from incongruity.encoders.coverage import coverage
from incongruity.encoders.text import TextConfig
from incongruity.errors import DataError, SettingError
from incongruity.models.head import Output, Shapes
from incongruity.models.multitask import MultitaskConfig
from incongruity.study.profiles import MINILM
from incongruity.training.oversampling import oversampled
from incongruity.training.trainer import Trainer
from support import releases, tiny


def test_a_missing_label_adds_no_loss_and_no_gradient():
    head = MultitaskConfig(width=4).build(Shapes(3, None, 2, (3, 2)))
    logits = [torch.randn(2, classes, requires_grad=True) for classes in (2, 3, 2)]
    loss = head.loss(Output(logits[0], {}, tuple(logits[1:])), torch.tensor([[1, -1, -1], [-1, 2, -1]]))
    known = cross_entropy(logits[0][0], torch.tensor(1)) + cross_entropy(logits[1][1], torch.tensor(2))
    torch.testing.assert_close(loss, known / 6)
    loss.backward()
    assert [each.grad.any(1).tolist() for each in logits] == [[True, False], [False, True], [False, False]]


@pytest.mark.parametrize("seed", range(5))
def test_oversampling_levels_the_joint_label_and_keeps_every_row(seed):
    rng = np.random.default_rng(seed)
    labels, rows = rng.choice([-1, 0, 1], (200, 3), p=[0.1, 0.7, 0.2]), rng.permutation(200)[:120]
    pool = oversampled(rows, labels[rows], rng)
    before, after = (Counter(map(tuple, labels[each])) for each in (rows, pool))
    assert set(pool) == set(rows) and after == dict.fromkeys(before, max(before.values()))


@pytest.fixture
def partial(tmp_path):
    """Rows 100 to 139 lack the main label, and the first 20 of them copy a labelled post."""
    numbers = np.arange(140)
    frame = pd.DataFrame(
        {"id": numbers, "text": [releases.caption(n % 100 if n < 120 else n) for n in numbers]}
    )
    frame["label"] = np.where(numbers < 100, (numbers % 4 == 0).astype(int).astype(str), "")
    frame["mood"] = np.where(numbers % 7, np.array(["calm", "glad", "sad"])[numbers % 3], "")
    frame.to_csv(tmp_path / "posts.csv", index=False)
    return tmp_path / "posts.csv"


def test_training_sees_partly_labelled_rows_and_no_held_out_one(partial, encoders, tmp_path):
    study = Study("cpu", partial, tmp_path / "out", tiny.settings(encoders), {"label": ["label", "mood"]})
    run = study.runs(study.corpora["posts"], study.recipes["multitask-text_only"])[0]
    with patch.object(Trainer, "step", autospec=True, return_value=0.0) as step:
        run.ensure(study.store)
    seen, table = np.concatenate([call.args[1] for call in step.call_args_list]), run.corpus.table
    held = table["text"].iloc[np.concatenate([run.split.val, run.split.test])]
    assert not table["text"].iloc[seen].isin(held).any()
    assert len(seen) > len(run.split.train) and set(seen) == set(run.split.train)
    added = {int(each) for each in table["id"].iloc[run.split.train]} - set(range(100))
    assert added == {
        n for n in range(100, 140) if n % 7 and releases.caption(n - 100 * (n < 120)) not in set(held)
    }
    assert len(set(range(100, 120)) - added) > 3


def test_a_single_task_model_gets_the_same_labels_and_a_sparse_task_is_left_out(partial, encoders, tmp_path):
    pd.read_csv(partial, dtype=str).assign(rare=["yes"] + ["no"] * 139).to_csv(partial, index=False)
    options = {"label": ["label", "mood", "rare"]}
    study = Study("cpu", partial, tmp_path / "out", tiny.settings(encoders), options)
    shared, alone = (
        study.runs(study.corpora["posts"], study.recipes[f"multitask-text_only{variant}"])
        for variant in ("", "_single_task")
    )
    assert shared[0].recipe.extra_tasks == ("label", "mood") and len(alone) == 10
    ids = [
        set(r.corpus.table.iloc[r.split.train].query("label_mood >= 0")["id"]) for r in (shared[0], alone[5])
    ]
    assert ids[0] == ids[1]


def test_the_mean_over_tasks_resamples_posts_and_not_labels(partial, encoders, tmp_path):
    study = Study("cpu", partial, tmp_path / "out", tiny.settings(encoders), {"label": ["label", "mood"]})
    main, mood = study.evaluate([model := "multitask-text_only"])
    both = mean_over_tasks([main, mood], model).runs
    pd.testing.assert_frame_equal(both, (main.scores(model).runs + mood.scores(model).runs) / 2)
    pd.testing.assert_frame_equal(
        mean_over_tasks([main, main], model).resamples, main.scores(model).resamples
    )


def test_coverage_counts_unknown_words_apart_from_emoji_and_sees_stripped_signs():
    assert coverage(TextConfig(MINILM.name), ("a red kite", "")) == (0, 0, 0)
    assert coverage(MINILM, ("a red kite 🪁",)) == (0.25, 0, 0)
    assert coverage(MINILM, ("a red kite ગુજરાત",)) == pytest.approx((0.25, 0.25, 6 / 14))
    assert coverage(MINILM, ("कुल",)) == pytest.approx((0, 0, 1 / 3))


def test_a_hasoc_model_reads_its_language_and_writes_the_submission_file(encoders, tmp_path):
    data = releases.hasoc(tmp_path / "hasoc", "ગુજરાત")
    settings = [*tiny.settings(encoders), f"baseline_text.name={MINILM.name}"]
    model = train(data, tmp_path / "model", model="multitask", profile="cpu", settings=settings, refit=False)
    assert (model.card.name, model.card.text.name) == ("multitask-text_only", "roberta")
    assert list(model.card.tasks) == ["abuse", "sarcasm", "vulgar", "sentiment"]  # these files have no target

    scores, saved = predict(model, data).set_index("id"), pd.read_parquet(model.folder / "held_out.parquet")
    sentiment = saved.query("task == 'sentiment'").set_index("id")["prob_neutral"]
    assert scores["sentiment_prob_neutral"][sentiment.index].tolist() == pytest.approx(
        sentiment.tolist(), abs=2e-4
    )

    for source in (data, data / "Hindi_test_2025/Hindi_test_data_wo_label.csv"):
        arguments = ["predict", model.folder, source, "--out", tmp_path / "run.csv", "--format", "hasoc"]
        assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 0
        written = pd.read_csv(tmp_path / "run.csv")
        assert list(written) == ["Ids", "Sentiment", "Sarcasm", "Vulgar", "Abuse"]
        assert written["Ids"].tolist() == [f"new{number}.jpg" for number in range(20)]
        ours = scores.loc[written["Ids"]]
        assert written["Sentiment"].tolist() == ours["sentiment_pred"].str.title().tolist()
        for column, name, no, yes in (
            ("Abuse", "prob", "Non-abusive", "Abusive"),
            ("Sarcasm", "sarcasm_prob", "Non-Sarcastic", "Sarcastic"),
            ("Vulgar", "vulgar_prob", "Non Vulgar", "Vulgar"),
        ):
            assert written[column].tolist() == np.where(ours[name] >= 0.5, yes, no).tolist()

    with pytest.raises(SettingError, match="no head for sentiment, sarcasm, vulgar"):
        predict(train(data, tmp_path / "one", profile="cpu"), data, tmp_path / "other.csv", format="hasoc")


def test_oversampling_that_would_not_end_is_refused():
    labels = np.concatenate([np.zeros(4000, int), np.arange(4000)])[:, None]
    with pytest.raises(DataError, match="4,000 combinations of labels would make an epoch of 16,004,000"):
        oversampled(np.arange(8000), labels, np.random.default_rng(0))
