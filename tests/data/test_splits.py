from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from incongruity.data import control
from incongruity.data.corpus import MISSING, Corpus
from incongruity.data.splits import make_splits
from incongruity.errors import DataError


def random_corpus(seed, rows=300, official=False):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"id": np.arange(rows).astype(str), "group": rng.integers(rows, size=rows).astype(str)}
    )
    table["label_main"] = (rng.random(rows) < 0.35).astype(int)
    table["label_other"] = rng.choice([MISSING, 0, 1], rows, p=[0.1, 0.45, 0.45])
    if official:
        table["split"] = rng.choice(["train", "val", "test"], rows, p=[0.5, 0.3, 0.2])
    return Corpus("invented", table, pd.DataFrame(), {"main": ("no", "yes"), "other": ("a", "b")})


def groups(corpus, rows):
    return set(corpus.table["group"].iloc[rows])


@pytest.mark.parametrize("seed", range(5))
def test_folds_test_every_row_once_keep_groups_whole_and_are_stratified(seed):
    corpus = random_corpus(seed)
    splits = make_splits(corpus)
    assert [split.fold for split in splits] == [0, 1, 2, 3, 4]
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(300))
    for split in splits:
        parts = (split.train, split.val, split.test)
        assert sorted(np.concatenate(parts)) == list(range(300))
        assert sum(len(groups(corpus, rows)) for rows in parts) == corpus.table["group"].nunique()
        assert corpus.labels()[split.test].mean() == pytest.approx(corpus.labels().mean(), abs=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_official_test_rows_never_change_and_nothing_fitted_sees_their_copies(seed):
    corpus = random_corpus(seed, official=True)
    official = {name: list(rows) for name, rows in corpus.table.groupby("split").indices.items()}
    splits = make_splits(corpus)
    assert [(split.seed, split.fold) for split in splits] == [(0, 0), (1, 0), (2, 0)]
    for split in splits:
        assert (list(split.test), list(split.val)) == (official["test"], official["val"])
        assert sorted([*split.train, *split.left_out]) == official["train"]
        assert set() < groups(corpus, split.left_out) <= groups(corpus, split.test)
        assert not groups(corpus, split.test) & groups(corpus, [*split.train, *split.steer])
        assert not groups(corpus, split.train) & groups(corpus, split.steer)


@pytest.mark.parametrize(
    ("names", "caveat"),
    [
        (("train", "test"), ""),
        (("val", "test"), "trained on its validation rows"),
        (("train", "val"), "tested on its validation rows"),
    ],
)
def test_of_two_splits_the_later_is_the_test_and_the_earlier_validates_too(names, caveat):
    corpus = random_corpus(0)
    corpus.table["split"] = np.repeat(names, [220, 80])
    split = make_splits(corpus)[0]
    assert list(split.test) == list(range(220, 300)) and corpus.caveat == caveat
    assert sorted([*split.train, *split.val, *split.left_out]) == list(range(220))
    parts = (split.train, split.val, split.test)
    assert sum(len(groups(corpus, rows)) for rows in parts) == len(groups(corpus, np.concatenate(parts)))


def test_folds_do_not_depend_on_row_order_or_task():
    corpus = random_corpus(0)
    shuffled = replace(corpus, table=corpus.table.sample(frac=1, random_state=0, ignore_index=True))
    for first, second, other in zip(
        make_splits(corpus), make_splits(shuffled), make_splits(corpus, "other"), strict=True
    ):
        assert set(corpus.table["id"][first.test]) == set(shuffled.table["id"][second.test])
        assert list(other.test) == [row for row in first.test if corpus.labels("other")[row] != MISSING]


def test_a_class_too_small_to_split_is_named():
    with pytest.raises(DataError, match=r"the class 'yes' has \d+ distinct posts"):
        make_splits(random_corpus(0, rows=40))
    corpus = random_corpus(0, official=True)
    corpus.table.loc[corpus.table["split"] == "val", "label_main"] = 0
    with pytest.raises(DataError, match="fewer than two classes are left in the validation rows"):
        make_splits(corpus)


def test_the_control_corpus_holds_its_planted_truths_and_no_others():
    corpus = control.control_corpus()
    table, joint = corpus.table, corpus.labels("joint")
    assert corpus.synthetic and corpus.ledger.empty
    assert len(make_splits(corpus)[0].left_out) == len(table) - table["group"].nunique() == 3 * control.COPIES

    text = table["text"].str.lower()
    assert joint[text.str.contains(" red ")].mean() == joint[text.str.contains(" blue ")].mean() == 0.5
    assert (text.str.contains("night") == corpus.labels("either")).all()
    leak = table["raw_text"].str.contains("  ") == joint
    assert leak.mean() == pytest.approx(control.LEAK_RATE, abs=0.04)
    assert not text.str.contains("  ").any()
    unfair = corpus.labels("biased") != corpus.labels("either")
    assert unfair.sum() > 50 and text[unfair].str.contains(control.DISFAVOURED.lower()).all()
