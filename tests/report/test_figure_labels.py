from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from incongruity.analysis.scores import Comparison
from incongruity.report import mechanism_figures, score_figures
from incongruity.report.style import shorten_names


def draw_confusion(class_count, name_length):
    classes = [f"{index} $x^$ <b>".ljust(name_length, "n") for index in range(class_count)]
    codes = np.arange(10 * class_count) % class_count
    comparison = Comparison("posts", "label", classes)
    comparison.rows["tfidf"] = pd.DataFrame({"label": codes, "pred": codes, "seed": 0})
    return score_figures.confusion(comparison, ["tfidf"] * 3)


@pytest.mark.parametrize(("class_count", "name_length"), [(2, 20), (5, 200), (25, 20)])
def test_confusion_labels_do_not_overlap(class_count, name_length):
    figure = draw_confusion(class_count, name_length)
    figure.draw_without_rendering()
    for labels in (figure.axes[0].get_xticklabels(), figure.axes[0].get_yticklabels()):
        boxes = [label.get_window_extent() for label in labels]
        assert len(boxes) == class_count and not any(a.overlaps(b) for a, b in pairwise(boxes))


def test_legend_names_every_class():
    comparison = Comparison("posts", "label", ["_other", "present", "absent"])
    comparison.rows["gccn"] = pd.DataFrame({"label": [0, 1] * 5, "fold": 0, "seed": 0, "score": range(10)})
    legend = mechanism_figures.score_by_label(comparison, "gccn", "score").axes[0].get_legend()
    assert [text.get_text() for text in legend.texts] == comparison.classes


def test_shortened_names_stay_distinct():
    assert len(set(shorten_names(["a" * 50 + middle + "z" * 50 for middle in "12"]))) == 2
