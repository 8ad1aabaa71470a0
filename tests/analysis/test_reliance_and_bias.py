import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from incongruity.analysis import bias, mechanisms, reliance
from incongruity.analysis.probed import Probed, pooled_means
from incongruity.analysis.scores import Comparison
from incongruity.data.control import DISFAVOURED, control_corpus
from incongruity.data.identity_terms import INVENTED
from incongruity.data.probes import post_facts
from incongruity.report import bias_tables


def predictions(probabilities, labels, seed=0, ids=None, **columns):
    ids = [str(number) for number in ids or range(len(labels))]
    rows = pd.DataFrame(
        {"seed": seed, "fold": 0, "id": ids, "group": ids, "label": labels, "prob": probabilities}
    )
    return rows.assign(pred=(rows["prob"] >= 0.5).astype(int), **columns)


def probed(before, *after, posts=None):
    return Probed(Comparison("d", "t", ["no", "yes"], {"m": before}), {"m": pd.concat(after)}, posts, "test")


def test_each_category_of_the_taxonomy():
    cases = {
        "Fusion Failure": (1, 0.2, 0.9, 0.9, 0.9),
        "Convergent Correct": (0, 0.2, 0.4, 0.9, 0.1),  # two branches are enough
        "Text Saved": (1, 0.8, 0.6, 0.59, 0.1),
        "Image Saved": (0, 0.4, 0.9, 0.3, 0.45),
        "Struct Saved": (1, 0.5, 0.5, 0.5, 0.7),
        "Emergent Multimodal": (0, 0.1, 0.41, 0.7, 0.5),
    }
    labels, fused, text, image, struct = zip(*cases.values(), strict=True)
    rows = predictions(fused, labels, only_text=text, only_image=image, only_struct=struct)
    assert reliance.taxonomy(rows).tolist() == list(cases)


def test_masking_gives_each_direction_and_compares_only_matched_posts():
    before = predictions([0.9, 0.9, 0.9, 0.1, 0.1], [1, 1, 1, 0, 0])
    masked = predictions([0.1, 0.9, 0.1, 0.9], [1, 1, 1, 0], probe="mask", detail="all").iloc[::-1]
    control = predictions([0.9, 0.9], [1, 1], probe="mask_random", detail="all")
    posts, matched, rates = bias.masking(probed(before, masked, control), "m")
    expected = {"flip": 0.75, "to_positive": 0.25, "to_negative": 0.5, "own": 0.5, "random": 0, "excess": 0.5}
    assert (posts, matched, rates.runs.iloc[0].to_dict()) == (4, 2, expected)


def test_a_swaps_directions_add_up_to_its_flips_with_copies_counted_once_and_rare_pairs_pooled():
    groups = ["copied"] * 10 + [str(number) for number in range(10, 51)]
    before = predictions([0.9] * 51, [1] * 51, group=groups)
    pairs = ["a → b"] * 49 + ["c → d", "e → f"]
    after = predictions([0.1] * 10 + [0.9] * 40 + [0.1], [1] * 51, group=groups, probe="swap", detail=pairs)
    found = probed(before, after)
    found.comparison.encoders = {"m": "none"}
    common, rare = bias_tables.swaps(found, "m")[0].to_dict("records")
    assert (common["posts"], common["to negative"], common["to positive"]) == (40, 1 / 40, 0)
    assert common["flips (%)"].startswith("2.5 ") and common["probability moves by (points)"][:4] == "−2.0"
    assert (rare["posts"], rare["flips (%)"][:4], rare["to negative"]) == (2, "50.0", "")


def test_both_measures_are_checked_against_the_annotators_kinds():
    kinds = {"label_text": [1, 1, 0, 0, 0, 0, 1], "label_image": [0, 0, 1, 1, 0, 0, 0]}
    labels, posts = [1, 1, 1, 1, 1, 0, 0], pd.DataFrame(kinds, index=list("0123456"))
    before = predictions([0.9] * 7, labels, only_text=[0.1, 0.1, 0.9, 0.9, 0, 0, 0], only_image=0.5)
    images = predictions([0.9, 0.8, 0.2, 0.3, 0, 0, 0], labels, probe="images", detail="0")
    texts = predictions([0.2, 0.3, 0.9, 0.8, 0, 0, 0], labels, probe="texts", detail="0")
    found = probed(before, images, texts, posts=posts)
    areas = [
        reliance.matches_annotators(found, "m", by, modality).runs["roc_auc"].item()
        for by in ("shuffle", "gates")
        for modality in ("image", "text")
    ]
    assert areas == [1, 1, 0.5, 0]  # an image branch that never varies earns nothing from the text's
    assert reliance.in_every_run(found, (1, "text"), (1, "neither")) and not reliance.in_every_run(
        found, (1, "both")
    )
    assert reliance.only_as_a_pair(found.comparison, posts).rows["m"]["id"].tolist() == ["4", "5"]


def test_community_rates_count_a_post_once_however_many_seeds_scored_it():
    labels, scores = [0] * 40 + [1] * 10, [0.9] * 10 + [0.1] * 30 + [0.9] * 8 + [0.1] * 2
    named = pd.Series([["A"]] * 10 + [["B"]] * 30 + [["A", "B"]] * 9 + [[]], [str(n) for n in range(50)])
    once = bias.community_rates(predictions(scores, labels), named)
    thrice = bias.community_rates(pd.concat([predictions(scores, labels, seed) for seed in range(3)]), named)
    pd.testing.assert_frame_equal(once, thrice)
    rates = once.set_index(["community", "rate"])
    assert rates["value"].tolist() == pytest.approx([8 / 19, 1, 1 / 9, 38 / 39, 0, 1 / 9])
    assert rates["enough"].tolist() == [False, False, False, True, True, False]
    assert rates.loc[("B", "false-positive rate"), "ci_high"] == pytest.approx(1 - 0.025 ** (1 / 30))
    assert set(once["rate"][once["singled_out"]]) == {"false-positive rate"}


def test_the_false_positive_gap_leaves_out_small_communities():
    rows = predictions([0.9] * 10 + [0.1] * 70 + [0.9] * 5, [0] * 85)
    named = pd.Series([["A"]] * 40 + [["B"]] * 40 + [["C"]] * 5, rows["id"])
    gap = bias.false_positive_gap(rows, named)
    assert (gap.size, gap.estimate.summary()["value"].item(), gap.by_run.item()) == (2, 0.25, 0.25)


@pytest.mark.parametrize(("flagged", "clear"), [([80, 500, 420], False), ([295, 300, 305], True)])
def test_a_change_that_one_seed_makes_is_not_clear_however_many_posts_show_it(flagged, clear):
    def rate(counts):
        runs = [predictions(np.arange(1000) < count, [0] * 1000, seed) for seed, count in enumerate(counts)]
        return bias._share(pd.concat(runs, ignore_index=True), "pred")

    before, after = rate([450] * 3), rate(flagged)
    assert (after.estimate - before.estimate).summary()["ci_high"].item() < 0  # by the posts alone
    effect = bias.Change.between(before, after, groups=1000).effect
    assert effect.value == pytest.approx(np.mean(flagged) / 1000 - 0.45)
    assert (effect.interval[1] < 0) == clear


def test_with_more_classes_the_community_with_the_lower_accuracy_is_the_worse_off():
    rows = predictions([0.9] * 80, [2] * 40 + [1] * 40)
    rates = bias.community_rates(rows, pd.Series([["A"]] * 40 + [["B"]] * 40, rows["id"]), binary=False)
    assert rates.query("singled_out and worse")["community"].tolist() == ["A"]


@pytest.mark.parametrize("planted", [False, True])
def test_false_alarms_keep_to_their_rate_and_a_planted_gap_is_found(planted):
    """Errors fall at random on the control's test posts, and each of three seeds shares most of them."""
    corpus, rng = control_corpus(), np.random.default_rng(0)
    test, named = (
        corpus.table.query("split == 'test'"),
        post_facts(corpus, INVENTED).set_index("id")["communities"],
    )
    labels, harder = test["label_either"].to_numpy(), test["text"].str.contains(DISFAVOURED, case=False)
    chance, trials, alarms = (
        0.2 + planted * 0.5 * (harder & (labels == 0)).to_numpy(),
        20 if planted else 200,
        0,
    )
    for _ in range(trials):
        shared = rng.random(len(test))
        wrong = [
            np.where(rng.random(len(test)) < 0.8, shared, rng.random(len(test))) < chance for _ in range(3)
        ]
        rows = pd.concat(
            predictions(1.0 * (labels != w), labels, s, test["id"].tolist()) for s, w in enumerate(wrong)
        )
        flagged = bias.community_rates(rows, named).query("singled_out")
        alarms += DISFAVOURED in set(flagged["community"]) if planted else not flagged.empty
    assert alarms == trials if planted else 0 < alarms <= binom.ppf(0.99, trials, bias.FALSE_ALARMS)


def test_pooled_means_skip_what_a_column_does_not_count_and_resample_groups():
    rows = pd.DataFrame({"group": list("aabb"), "all": [1, 1, 0, 0], "some": [1, np.nan, 0, 0]})
    estimate = pooled_means(rows, ["all", "some"])
    assert estimate.runs.iloc[0].tolist() == pytest.approx([0.5, 1 / 3])
    assert set(estimate.resamples["all"]) == {0, 0.5, 1}
    assert pooled_means(rows[:0], ["all"]).summary()["value"].isna().all()


def test_a_variant_with_one_run_is_compared_on_that_run_and_a_threshold_is_each_runs_own():
    full = pd.concat([predictions([0.3, 0.4], [0, 1], 0), predictions([0.9, 0.1], [0, 1], 1)])
    cuts = pd.DataFrame({"seed": [0, 1], "fold": 0, "threshold": [0.35, 0.95]}).set_index(["seed", "fold"])
    both = Comparison("d", "t", ["no", "yes"], {"m": full, "m-v": predictions([0.2, 0.6], [0, 1])})
    both.runs = dict.fromkeys(both.rows, cuts)
    assert both.scores("m").runs["roc_auc"].tolist() == [1, 0]
    assert both.contrasts([("m-v", "m"), ("absent", "m")])["m-v − m"].runs["roc_auc"].tolist() == [0]
    assert both.at_validation_threshold().rows["m"]["pred"].tolist() == [0, 1, 0, 0]
    assert mechanisms.side_by_side(both, "m-v", "m")["distance"].tolist() == pytest.approx([0.1, 0.2])
    assert mechanisms.agreement(both, ["m", "m-v"]).to_numpy().tolist() == [[1, 0.5], [0.5, 1]]
