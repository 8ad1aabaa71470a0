"""Training on one task or domain, and testing on another."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch

from incongruity import Study
from incongruity.training.rescoring import rescore
from support import clips, releases, tiny


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """MultiBully and HarMeme. Ten of HarMeme's training rows copy a picture or a text of MultiBully."""
    folder = tmp_path_factory.mktemp("data")
    rows = [releases.meme_row(number) for number in range(64)]
    for number, row in enumerate(rows):
        row[7] = ("No", "Yes")[number // 2 % 2]
    releases.multibully(folder / "a", rows)
    splits = {
        split: [(f"h{n}", releases.caption(n), [("not harmful", "very harmful")[n % 2]]) for n in numbers]
        for split, numbers in {
            "val": range(100, 110),
            "test": range(110, 120),
            "train": range(59, 90),
        }.items()
    }
    images = releases.harmeme(folder / "b", splits) / "memes/defaults/images"
    for number in range(100, 110):
        releases.picture(5000 + number).save(images / f"h{number}.png")
    for number in range(5):
        releases.picture(20 + number, size=128).save(images / f"h{70 + number}.png")
    return folder


@pytest.fixture(scope="module")
def study(data, encoders, tmp_path_factory):
    return Study("cpu", data, tmp_path_factory.mktemp("out"), tiny.settings(encoders))


def test_no_source_has_seen_a_post_that_its_target_is_tested_on(study):
    pairs = [(each.source.tag, each.target.tag) for each in study.directions]
    assert set(pairs) == {
        pair[::way]
        for pair in [("multibully_sarcasm", "multibully_bully"), ("harmeme_harmful", "multibully_bully")]
        for way in (1, -1)
    }
    assert not any(each.is_papers for each in study.directions)
    left_out = {}
    for each in study.directions:
        recipe = study.recipes[each.name("hcig", "tuned")]
        for run in (run for run in study.runs(each.target.corpus, recipe) if run.task == each.target.task):
            source = run.start
            assert (source.corpus, source.task) == (each.source.corpus, each.source.task)
            seen = source.corpus.table["text"].iloc[np.concatenate([source.split.train, source.split.steer])]
            assert not seen.isin(run.corpus.table["text"].iloc[run.split.test]).any()
            left_out[source.corpus.name] = set(source.corpus.table["id"][each.shared])
    assert left_out["harmeme"] == {f"h{number}" for number in (*range(59, 64), *range(70, 75))}


def test_direct_transfer_is_the_source_itself_and_fine_tuning_starts_from_all_of_it(study, data, encoders):
    harmeme, name = study.corpora["harmeme"], "gccn-{}_from_multibully_bully"
    direct = study.runs(harmeme, study.recipes[name.format("direct")])[0]
    saved = pd.read_parquet(direct.ensure(study.store) / "predictions.parquet").query("split == 'test'")
    answers = rescore(direct.start, study.store, harmeme.table.iloc[direct.split.test].assign(label_bully=0))
    assert saved["prob"].to_numpy() == pytest.approx(answers[:, 1], abs=1e-5)

    tuned = study.runs(harmeme, study.recipes[name.format("tuned")])[0]
    before, after = tuned.start.weights(study.store), tuned.weights(study.store)
    torch.testing.assert_close(after, before, atol=1e-3, rtol=0)  # one small step from the source
    assert not torch.equal(after["head.classifier.3.weight"], before["head.classifier.3.weight"])
    assert name.format("tuned") not in study.ablations("gccn")


def test_with_mmsds_images_it_is_the_papers_test(data, encoders, tmp_path):
    shutil.copytree(data / "a", tmp_path / "data/a")
    tweets = releases.tweets(200, 240)
    images = releases.mmsd(tmp_path / "data/c", tweets[:20], tweets[20:30], tweets[30:]) / "dataset_image"
    images.mkdir()
    for id_, *_ in tweets:
        releases.picture(int(id_)).save(images / f"{id_}.jpg")
    study = Study("paper", tmp_path / "data", tmp_path / "out", tiny.settings(encoders))
    assert [(each.source.tag, each.is_papers) for each in study.directions] == [
        ("multibully_bully", True),
        ("mmsd_sarcasm", True),
    ]
    (scored,) = study.evaluate(["gccn-tuned_from_mmsd_sarcasm"])
    assert scored.name == "multibully_bully" and len(scored.scores("gccn-tuned_from_mmsd_sarcasm").runs) == 5


def test_a_one_platform_model_learns_from_it_alone_and_no_episode_is_on_both_sides(encoders, tmp_path):
    study = Study("cpu", clips.table(tmp_path), tmp_path / "out", tiny.settings(encoders))
    corpus = study.corpora["clips"]
    assert study.one_domain["clips"] == ["video-from_a", "video-from_b"]
    for run, usual in zip(
        study.runs(corpus, study.recipes["video-from_b"]), study.splits(corpus), strict=True
    ):
        seen, test = (corpus.table.iloc[at] for at in ([*run.split.train, *run.split.steer], run.split.test))
        assert set(seen["column_platform"]) == {"B"} and np.array_equal(run.split.test, usual.test)
        assert {int(id_[1:]) // 4 for id_ in seen["id"]}.isdisjoint(int(id_[1:]) // 4 for id_ in test["id"])
