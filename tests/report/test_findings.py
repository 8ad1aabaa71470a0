import numpy as np
import pandas as pd

from incongruity.analysis.bootstrap import Estimate
from incongruity.analysis.scores import Comparison
from incongruity.report import findings
from incongruity.report.page import plain


def model(skill, seed=0):
    label, ids = np.arange(300) % 2, np.arange(300).astype(str)
    noise = np.random.default_rng(seed).normal(size=150).repeat(2)  # the same in both classes
    prob = 0.5 + 0.1 * (skill * (2 * label - 1) + noise)
    columns = {"seed": 0, "fold": 0, "id": ids, "group": ids, "label": label}
    return pd.DataFrame(
        columns | {"pred": (prob >= 0.5).astype(int), "prob": prob, "up": prob, "down": -prob}
    )


ROWS = {"m": model(0.5), "m-better": model(2), "m-worse": model(0), "m-same": model(0.5, seed=1)}
COMPARISON = Comparison("invented", "task", ["no", "yes"], ROWS)


def test_a_sentence_follows_the_direction_of_its_interval():
    assert "ahead in ROC-AUC, +" in findings.against(COMPARISON, "m-better", "m")
    assert "behind in ROC-AUC, −" in findings.against(COMPARISON, "m-worse", "m")
    assert "no clear difference in ROC-AUC" in findings.against(COMPARISON, "m-same", "m")
    assert "is higher for the class 'yes'" in findings.score_by_label(COMPARISON, "m", "up")
    assert "is lower for the class 'yes'" in findings.score_by_label(COMPARISON, "m", "down")
    assert "does not clearly separate" in findings.score_by_label(COMPARISON, "m-worse", "up")


def test_ablations_and_leaders_are_sorted_by_the_evidence():
    better, worse, same = findings.ablation_effects(COMPARISON, "m")
    assert "m-better raises ROC-AUC" in better and "in one run" in better
    assert "m-worse lowers ROC-AUC" in worse and "in one run" in worse
    assert "m-same does not clearly change" in same
    assert "m-better has the highest ROC-AUC" in findings.leader(COMPARISON)
    tied = Comparison("invented", "task", ["no", "yes"], {name: ROWS[name] for name in ("m", "m-same")})
    assert "is not clearly ahead of" in findings.leader(tied)


def test_runs_that_disagree_are_not_averaged_into_a_direction():
    rows = pd.concat([model(2), model(2).assign(seed=1), model(-0.5).assign(seed=2)])
    sentence = findings.score_by_label(Comparison("invented", "task", ["no", "yes"], {"m": rows}), "m", "up")
    assert "in some runs and lower in others" in sentence


def test_a_name_never_becomes_markup():
    assert plain("<b>a|b</b>\n[x](y) _z_ text_bert") == r"\<b\>a\|b\</b\> \[x\](y) \_z\_ text_bert"


def test_a_change_says_how_many_runs_agree_with_its_sign():
    runs = pd.DataFrame({"roc_auc": [-0.03, -0.02, 0.02]})
    assert findings.change(Estimate(runs, runs), "roc_auc").endswith("lower in 2 of 3 runs")
