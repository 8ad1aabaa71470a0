from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2, ttest_1samp

from incongruity.analysis.bootstrap import Estimate
from incongruity.analysis.calibration import calibration_error
from incongruity.analysis.claims import SOURCES, Claim, Source
from incongruity.analysis.contrasts import contrasts_table, pairs
from incongruity.analysis.measures import ROC_AUC
from incongruity.analysis.paired import Effect, holm, mcnemar
from incongruity.analysis.scores import Comparison
from incongruity.analysis.verdicts import verdicts_table
from incongruity.study import notebooks
from incongruity.study.catalogue import catalogue
from incongruity.study.profiles import load_profile


def estimate(runs, error, by="seed"):
    index = pd.MultiIndex.from_tuples(
        [(k, 0) if by == "seed" else (0, k) for k in range(len(runs))], names=["seed", "fold"]
    )
    resamples = np.mean(runs) + error * np.array([-1, 0, 1])
    return Estimate(pd.DataFrame({"x": runs}, index), pd.DataFrame({"x": resamples}))


def comparison(posts, dataset="mmsd", caveat="", **skills):
    """Models that share most of their noise. A skill is how far apart one holds the two classes."""
    rng = np.random.default_rng(0)
    label, noise = np.arange(posts) % 2, rng.normal(size=posts)
    rows = {}
    for name, skill in {"majority": 0, **skills}.items():
        prob = 1 / (1 + np.exp(-(noise + skill * (label - 0.5) + 0.3 * rng.normal(size=posts))))
        keys = {"seed": 0, "fold": 0, "id": np.arange(posts), "group": np.arange(posts), "label": label}
        rows[name.replace("__", "-")] = pd.DataFrame(
            {**keys, "prob": prob, "pred": (prob >= 0.5).astype(int)}
        )
    rows = {name: pd.concat([each, each.assign(seed=1)]) for name, each in rows.items()}
    runs = dict.fromkeys(rows, pd.DataFrame({"parameters": [0, 0]}))
    return Comparison(
        dataset, "t", ["no", "yes"], rows, dict.fromkeys(rows, "none"), runs=runs, caveat=caveat
    )


def judge(claims, *comparisons, profile="cpu"):
    return verdicts_table(comparisons, None, profile, [Source("s", "", "theirs", "09_hcig", tuple(claims))])


def test_with_no_doubt_about_the_posts_it_is_the_t_test_over_runs():
    runs = [0.01, 0.03, 0.026]
    effect, reference = Effect.of(estimate(runs, 0), "x", 10**9), ttest_1samp(runs, 0)
    assert effect.p_beyond(0) == pytest.approx(reference.pvalue)
    assert effect.interval == pytest.approx(tuple(reference.confidence_interval()))
    assert effect.p_above(effect.interval[0]) == pytest.approx(0.05) == effect.p_below(effect.interval[1])


def test_seeds_add_their_variance_to_the_posts_and_folds_hold_it_already():
    runs = [-0.04 * 3**0.5, 0, 0.04 * 3**0.5]
    assert Effect.of(estimate(runs, 0.03), "x", 10**9).error == pytest.approx(0.05)
    assert Effect.of(estimate(runs, 0.03, "fold"), "x", 10**9).error == pytest.approx(0.04)
    assert Effect.of(estimate(runs, 0.06, "fold"), "x", 10**9).error == pytest.approx(0.06)


@pytest.mark.parametrize("luck", [0, 1, 5])
@pytest.mark.parametrize(("by", "runs"), [("seed", 3), ("fold", 5)])
def test_false_alarms_stay_near_their_rate_however_large_the_luck_of_training(by, runs, luck):
    rng = np.random.default_rng(luck)

    def alarm():
        posts = rng.normal() if by == "seed" else runs**0.5 * rng.normal(size=runs)
        return Effect.of(estimate(posts + luck * rng.normal(size=runs), 1, by), "x", 10**9).p_beyond(0) < 0.05

    assert 0.003 < np.mean([alarm() for _ in range(500)]) < 0.09


def test_mcnemar_is_the_textbooks_and_copies_and_seeds_add_no_evidence():
    rows = pd.DataFrame({"seed": 0, "fold": 0, "id": range(40), "group": range(40), "label": 1})
    model, reference = rows.assign(pred=rows["id"] >= 5), rows.assign(pred=~rows["id"].between(5, 19))
    assert mcnemar(model, reference) == pytest.approx(chi2.sf((15 - 5) ** 2 / 20, 1))
    many = [
        pd.concat([each, each.assign(seed=1), each.assign(id=each["id"] + 40)]) for each in (model, reference)
    ]
    assert mcnemar(*many) == pytest.approx(mcnemar(model, reference)) and mcnemar(model, model) == 1


def test_holm_on_worked_numbers():
    adjusted = holm(pd.Series([0.01, np.nan, 0.04, 0.03, 0.005]))
    assert adjusted.tolist() == pytest.approx([0.03, np.nan, 0.06, 0.06, 0.02], nan_ok=True)


@pytest.mark.parametrize(
    ("posts", "skill", "gain", "same"),
    [
        (6000, 1.3, "seen here", "not seen here"),
        (6000, 1.0, "not seen here", "seen here"),
        (100, 1.0, "inconclusive", "inconclusive"),
    ],
)
def test_a_planted_effect_its_absence_and_too_little_data_are_told_apart(posts, skill, gain, same):
    claims = [Claim("", test, "a a-b", ROC_AUC, None, "mmsd") for test in ("gain", "same")]
    scored = comparison(posts, a=skill, a__b=1.0)
    assert judge(claims, scored)["verdict"].tolist() == [gain, same]
    outcome = {
        "seen here": "lower",
        "not seen here": "no effect within 1 point",
        "inconclusive": "too little data",
    }
    assert contrasts_table([scored]).query("metric == 'roc_auc'")["outcome"].tolist() == [outcome[gain]]


def test_one_run_or_a_few_posts_without_a_disagreement_decide_nothing():
    claim, scored = Claim("", "same", "a a-b", ROC_AUC, None, "mmsd"), comparison(6000, a=1, a__b=1)
    once = replace(scored, rows={name: rows[rows["seed"] == 0] for name, rows in scored.rows.items()})
    few = comparison(60, a=3)
    few.rows["a-b"], few.encoders["a-b"] = few.rows["a"], "none"
    assert [judge([claim], each).at[0, "verdict"] for each in (once, few)] == ["inconclusive"] * 2


def test_a_model_that_falls_to_chance_fails_a_claim_of_gain_and_meets_one_of_no_gain():
    claims = [Claim("", test, "a b", ROC_AUC, None, "mmsd") for test in ("gain", "at_most")]
    assert judge(claims, comparison(2000, a=0, b=1))["verdict"].tolist() == ["not seen here", "seen here"]


def test_a_larger_family_needs_stronger_evidence():
    claim, scored = Claim("", "gain", "a a-b", ROC_AUC, None, "mmsd"), comparison(600, a=1.15, a__b=1.0)
    alone, among = (judge([claim] * count, scored).at[0, "p_for"] for count in (1, 3))
    assert 0 < alone < 1 / 3 and among == pytest.approx(3 * alone)


def test_what_cannot_test_a_claim_gives_no_verdict():
    gain, score = (
        Claim("", "gain", "a a-b", ROC_AUC, 5, "mmsd"),
        Claim("", "reaches", "a", ROC_AUC, 95, "mmsd"),
    )
    good = comparison(2000, a=1, a__b=1)
    cases = {
        "no such model on real data": judge([gain], replace(good, caveat="synthetic")),
        "not clearly better than chance": judge([gain], comparison(2000, a=0, a__b=0)),
        "no such model on mmsd": judge([score], replace(good, dataset="mine"), profile="paper"),
        "needs the source's encoders": judge([score], good),
    }
    for why, table in cases.items():
        assert table.at[0, "verdict"] == "not testable with this data" and why in table.at[0, "why"]
    assert judge([score], good, profile="paper").at[0, "verdict"] == "not seen here"


def test_the_sources_own_dataset_is_preferred_and_a_users_table_serves_without_it():
    claim = Claim("", "gain", "a a-b", ROC_AUC, None, "mmsd")
    mine, theirs = comparison(900, "mine", a=2, a__b=1), comparison(300, a=1, a__b=1)
    assert [judge([claim], *each).at[0, "dataset"] for each in ([mine, theirs], [mine])] == ["mmsd", "mine"]


def test_every_claim_names_models_and_a_notebook_that_exist_and_no_margin_passes_its_gain():
    known, pages = catalogue(load_profile("cpu")), [path.stem for path in notebooks.select()]
    for source in SOURCES:
        for claim in source.claims:
            names = claim.models if isinstance(claim.models, str) else " ".join(claim.models)
            assert all(name in known for name in names.split() if "*" not in name)
            assert (claim.notebook or source.notebook) in pages
            assert claim.test != "gain" or 0 < claim.limits[1] <= (claim.published or 1)


def test_each_variant_is_set_against_its_own_model():
    names = [
        "best",
        "best__linear_probe",
        "multitask__text_only",
        "multitask__text_only_english",
        "late_fusion",
    ]
    assert {pair[1:] for pair in pairs(comparison(4, **dict.fromkeys(names, 1)))} == {
        *(
            ("best", other)
            for other in ("best-linear_probe", "late_fusion", "majority", "multitask-text_only")
        ),
        ("multitask-text_only_english", "multitask-text_only"),
    }


def test_the_calibration_error_on_worked_numbers():
    scored = comparison(200, a=1)
    scored.rows["a"]["prob"] = np.repeat([0.5, 0.9], 200)  # half of each are positive
    assert calibration_error(scored, "a") == pytest.approx(0.2)
