import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from incongruity.models import experts
from incongruity.models.stack import Inputs, StackConfig, fit_stack
from support.generated import generate_labelled_posts


def posts(rng, count, width=6):
    views = {name: rng.normal(size=(count, width)).astype(np.float32) for name in ("text", "image")}
    return Inputs(np.array([""] * count, dtype=object), views)


def fit(inputs, labels, groups=None, classes=2, **settings):
    labels = np.asarray(labels, dtype=int).reshape(len(labels), -1)
    groups = np.arange(len(labels)) if groups is None else groups
    return fit_stack(StackConfig(**settings), inputs, labels, classes, groups)


@pytest.mark.parametrize("chunk", [7, 4096])
def test_the_kernel_expert_is_kernel_ridge_refitted_without_each_fold(chunk, monkeypatch):
    monkeypatch.setattr(experts, "PENALTIES", (0.5,))
    monkeypatch.setattr(experts, "CHUNK", chunk)
    rng = np.random.default_rng(0)
    views = [normalize(view) for view in posts(rng, 60, width=20).views.values()]
    targets, folds = rng.normal(size=(60, 2)).astype(np.float32), rng.integers(5, size=60)
    weights, unseen = experts.fit_kernel(views, views, targets, folds)

    # For unit vectors, the product of the two views' kernels is this Gaussian on their concatenation.
    joined, reference = np.hstack(views), KernelRidge(alpha=0.5, kernel="rbf", gamma=experts.SHARPNESS / 4)
    whole = reference.fit(joined, targets).predict(joined)
    assert experts.kernel(views, views) @ weights == pytest.approx(whole, abs=5e-3)
    for fold in range(5):
        alone = reference.fit(joined[folds != fold], targets[folds != fold]).predict(joined[folds == fold])
        assert unseen[folds == fold] == pytest.approx(alone, abs=5e-3)


@pytest.mark.parametrize(
    ("pair", "landmarks", "area"), [(True, 8192, 0.95), (True, 200, 0.95), (False, 8192, 0.5)]
)
def test_a_label_that_needs_both_views_is_found_by_the_pair_expert_alone(pair, landmarks, area):
    inputs = posts(np.random.default_rng(0), 1600, width=3)
    labels = (inputs.views["text"][:, 0] > 0) ^ (inputs.views["image"][:, 0] > 0)
    stack, _ = fit(inputs.take(slice(800)), labels[:800], pair=pair, landmarks=landmarks)
    found = roc_auc_score(labels[800:], stack(inputs.take(slice(800, None)))[:, 1])
    assert found == pytest.approx(area, abs=0.06)
    assert len(stack.arrays["text.landmarks"]) == min(landmarks, 800)


def test_the_probabilities_are_near_the_true_ones():
    rng = np.random.default_rng(1)
    inputs = posts(rng, 3000)
    truth = 1 / (1 + np.exp(1 - 1.5 * inputs.views["image"][:, 0]))
    stack, unseen = fit(inputs.take(slice(1500)), (rng.random(3000) < truth)[:1500], landmarks=300)
    for said, true in ((stack(inputs.take(slice(1500, None))), truth[1500:]), (unseen, truth[:1500])):
        bins = np.digitize(said[:, 1], [0.1, 0.3, 0.5])
        for each in range(4):
            assert said[bins == each, 1].mean() == pytest.approx(true[bins == each].mean(), abs=0.06)


def test_copies_do_not_make_it_sure_of_noise():
    rng = np.random.default_rng(2)
    groups = np.repeat(np.arange(150), 4)
    inputs, labels = posts(rng, 150, width=40).take(groups), rng.integers(2, size=150)[groups]
    assert roc_auc_score(labels, fit(inputs, labels, groups)[1][:, 1]) < 0.65
    assert roc_auc_score(labels, fit(inputs, labels)[1][:, 1]) > 0.95  # what ignoring the groups would claim


def test_n_grams_read_a_script_that_the_encoder_cannot_and_keep_no_word():
    labels = np.arange(90) % 3
    texts = np.array(
        [f"{('पतंग', 'बिल्ला', 'नदी')[label]} {row}" for row, label in enumerate(labels)], dtype=object
    )
    inputs = Inputs(texts, {"text": np.zeros((90, 4), np.float32)})
    stack, _ = fit(inputs.take(slice(60)), labels[:60], classes=4)
    scores = stack(inputs.take(slice(60, None)))
    assert scores.argmax(1).tolist() == labels[60:].tolist() and not scores[:, 3].any()
    assert not any("पतंग".encode() in array.tobytes() for array in stack.arrays.values())


def test_another_label_helps_as_a_target_even_where_it_is_partly_missing():
    rng = np.random.default_rng(3)
    inputs = posts(rng, 2400, width=30)
    clean = inputs.views["text"].sum(1) > 0
    labels = np.column_stack([clean ^ (rng.random(2400) < 0.3), np.where(rng.random(2400) < 0.2, -1, clean)])
    alone, helped = (fit(inputs.take(slice(400)), each[:400])[0] for each in (labels[:, 0], labels))
    areas = [
        roc_auc_score(clean[400:], each(inputs.take(slice(400, None)))[:, 1]) for each in (alone, helped)
    ]
    assert areas[1] > areas[0] + 0.05


@pytest.mark.parametrize("other", [-1, 0])
def test_a_class_of_one_post_and_a_useless_other_label_are_borne(other):
    inputs = posts(np.random.default_rng(4), 12)
    stack, unseen = fit(inputs, np.column_stack([np.arange(12) == 0, np.full(12, other)]))
    assert stack(inputs).sum(1) == pytest.approx(1) and unseen.sum(1) == pytest.approx(1)


def test_out_of_fold_ngram_scores_have_the_spread_of_new_posts_scores():
    texts = generate_labelled_posts(2150, signal=0)["text"].tolist()
    targets = np.random.default_rng(0).choice(np.float32([-0.5, 0.5]), (150, 1))
    arrays, out_of_fold = experts.fit_ngrams(texts[:150], targets, np.arange(150) % 5)
    assert experts.score_ngrams(arrays, texts[150:]).std() == pytest.approx(out_of_fold.std(), rel=0.15)
