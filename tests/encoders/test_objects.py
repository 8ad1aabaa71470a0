from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
import torch
from PIL import Image

from incongruity.encoders.base import reader
from incongruity.encoders.detector import WHOLE, Detector, DetectorConfig
from incongruity.encoders.objects import ObjectsConfig, Regions, cut_out, pool_boxes
from incongruity.encoders.states import States
from incongruity.training.inputs import cached_states

CPU = torch.device("cpu")


def boxes(*corners):
    return States.from_counts(torch.tensor([[WHOLE[:4], *corners]]), torch.tensor([len(corners)]))


def test_a_pooled_object_is_the_mean_of_what_its_box_covers():
    picture = States.from_counts(torch.tensor([[[9.0], [1], [2], [3], [4]]]), torch.tensor([4]))
    found = boxes((0.5, 0, 1, 0.5), (0, 0, 0.5, 1), (0.25, 0.5, 1, 1), (1, 1, 1, 1))
    assert pool_boxes(picture, found).hidden.flatten().tolist() == pytest.approx([9, 2, 2, 11 / 3, 4])


def test_a_crop_is_the_inside_of_its_box(tmp_path):
    pixels = np.zeros((40, 120, 3), np.uint8)
    pixels[:20, 60:, 0] = 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    whole, corner, point = cut_out([str(tmp_path / "a.png")], boxes((0.55, 0, 1, 0.45), (1, 1, 1, 1)), 16)
    assert whole[..., 0].float().mean() == pytest.approx(64, abs=2) and corner[..., 0].min() > 245
    assert not point.any()


@pytest.mark.parametrize("crops", [False, True])
def test_cached_objects_equal_live_ones_and_the_detector_runs_once(
    crops, encoders, small_corpus, empty_cache
):
    corpus, rows = replace(small_corpus, table=small_corpus.table.iloc[:8]), np.arange(8)
    regions = Regions(encoders.detector, size=64, count=4, crops=crops)
    scores = cached_states(regions.detector, corpus, CPU)[rows].hidden[:, 1:, 4]
    assert (scores.diff() <= 0).all()
    regions = replace(regions, min_score=float(scores[:, 0].median()) + 1e-4)
    config = ObjectsConfig(encoders.image, size=32, regions=regions)
    with patch.object(Detector, "forward", side_effect=AssertionError):
        cached = cached_states(config, corpus, CPU)[rows]
    assert cached.content.sum(1).tolist() == (scores >= regions.min_score).sum(1).tolist()
    assert cached.content.any() and not cached.content.any(1).all()
    with torch.no_grad():
        live = reader(config.load().eval(), corpus.table["image"]).read(rows)
    torch.testing.assert_close(live.hidden[live.present], cached.hidden[cached.present], atol=0.02, rtol=0.01)


def test_the_real_detector_finds_the_person_and_the_tie_in_a_portrait():
    import matplotlib.cbook

    portrait = matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
    detector = DetectorConfig("facebook/detr-resnet-50", size=320).load().eval()
    with torch.no_grad():
        found = detector(*detector.prepare([portrait])).hidden[0]
    person, tie = sorted(found[1:3].tolist())
    assert len(found) == 21 and min(person[4], tie[4]) > 0.9
    assert person[0] < 0.1 and person[2] > 0.9 and 0.4 < tie[0] < tie[2] < 0.7 and tie[1] > 0.6
