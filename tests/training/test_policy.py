import numpy as np
import pytest

from incongruity.errors import DataError, SettingError
from incongruity.training.policy import Policy, sureness, threshold_for


@pytest.mark.parametrize(("rate", "posts"), [(0.05, 19), (0.05, 99), (0.2, 49)])
def test_the_false_positive_rate_holds_on_average_and_is_not_undershot(rate, posts):
    rng = np.random.default_rng(0)
    cuts = [threshold_for(rate, rng.random(posts)) for _ in range(4000)]
    assert 1 - np.mean(cuts) == pytest.approx(rate, abs=0.003)  # of uniform scores, this share is flagged


def test_tied_scores_are_not_flagged_and_an_impossible_rate_is_refused():
    tied = np.full(50, 0.3, np.float32)
    assert not (tied >= threshold_for(0.1, tied)).any()
    with pytest.raises(DataError, match="at least 99 held-out negative posts, and there are 50"):
        threshold_for(0.01, tied)
    with pytest.raises(DataError, match="probability of 1"):
        threshold_for(0.1, np.ones(50))


@pytest.mark.parametrize("classes", [2, 4])
def test_review_leaves_the_share_asked_for_and_the_rest_is_more_often_right(classes):
    rng = np.random.default_rng(1)
    scores = rng.dirichlet(np.ones(classes), 6000)
    labels = (rng.random((6000, 1)) > scores.cumsum(1)).sum(1)
    cut, margin = Policy(review=0.3).settle(labels[:3000], scores[:3000])
    left, right = sureness(scores[3000:], cut) < margin, (scores.argmax(1) == labels)[3000:]
    assert left.mean() == pytest.approx(0.3, abs=0.03) and right[~left].mean() > right[left].mean() + 0.1


@pytest.mark.parametrize(
    "asked",
    [
        {"review": 20},
        {"false_positive_rate": 0},
        {"threshold": "high"},
        {"threshold": 0.4, "false_positive_rate": 0.1},
    ],
)
def test_a_policy_that_makes_no_sense_is_refused(asked):
    with pytest.raises(SettingError):
        Policy(**asked)
