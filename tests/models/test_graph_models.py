import pytest
import torch

from incongruity.encoders.states import States
from incongruity.models.gccn import top_k_mean
from incongruity.models.hcig import pool_phrases
from incongruity.models.head import Shapes
from incongruity.study.catalogue import catalogue
from incongruity.study.profiles import load_profile
from support import equations

RECIPES = catalogue(load_profile("paper", [f"{part}.width=8" for part in ("gccn", "hcig", "pooled", "dgp")]))
# Those with cues are in test_fusion, and those that read clips in test_video.
NEURAL = [name for name, r in RECIPES.items() if r.schedule and not r.cues and r.family != "video"]
GRAPHS = [name for name in RECIPES if name.startswith(("gccn", "hcig"))]


def build(name, text_width=6):
    torch.manual_seed(0)
    recipe = RECIPES[name]
    model = recipe.model.build(Shapes(recipe.text and text_width, recipe.image and 5, 2)).eval()
    with torch.no_grad():
        for weight in model.parameters():  # or zero biases would hide a misplaced one
            weight += 0.1 * torch.randn_like(weight)
    return model


def batch(name, counts, text_width=6):
    """Padding and end tokens hold noise, as a live encoder's do."""
    text = States.from_counts(torch.randn(len(counts), max(counts) + 1, text_width), torch.tensor(counts))
    image = States.from_counts(torch.randn(len(counts), 5, 5), torch.full((len(counts),), 4))
    return RECIPES[name].text and text, RECIPES[name].image and image


@pytest.mark.parametrize(("counts", "text_width"), [([7, 0, 1, 3, 2], 6), ([4, 1], 8), ([0, 0], 6)])
@pytest.mark.parametrize("name", GRAPHS)
def test_a_batch_equals_the_literal_equations_post_by_post(name, counts, text_width):
    model = build(name, text_width)
    text, image = batch(name, counts, text_width)
    output = model(text, image)
    literal = getattr(equations, name[:4])
    total = 0
    for post, count in enumerate(counts):
        start, *words = text.hidden[post, : count + 1]
        logits, found = literal(model, RECIPES[name].model, start, words, image and image.hidden[post])
        torch.testing.assert_close(output.logits[post], logits, atol=1e-5, rtol=1e-4)
        saved = {key: values[post] for key, values in output.diagnostics.items()}
        torch.testing.assert_close(saved, found, atol=1e-5, rtol=1e-4)
        total = total + logits[1]
    ours, theirs = (
        torch.autograd.grad(value, list(model.parameters()), allow_unused=True, materialize_grads=True)
        for value in (output.logits[:, 1].sum(), total)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", NEURAL)
def test_padding_changes_nothing(name):
    model, counts = build(name), [5, 0, 1]
    text, image = batch(name, counts)
    padded = text and States.from_counts(
        torch.cat([text.hidden, 9 * torch.randn(3, 4, 6)], 1), torch.tensor(counts)
    )
    torch.testing.assert_close(model(padded, image), model(text, image), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("name", NEURAL)
def test_every_weight_and_both_modalities_get_a_gradient(name):
    model = build(name)
    text, image = batch(name, [7, 0, 1, 9, 12, 8])
    inputs = [states.hidden.requires_grad_() for states in (text, image) if states]
    model.loss(model(text, image), torch.tensor([[0, 1, 0, 1, 1, 0]]).T).backward()
    for label, tensor in [*model.named_parameters(), *enumerate(inputs)]:
        assert tensor.grad is not None and tensor.grad.isfinite().all() and tensor.grad.any(), label


@pytest.mark.parametrize("name", ["gccn", "hcig"])
def test_forced_edges_cross_where_the_threshold_allows_none(name):
    apart = torch.eye(8)
    text = States.from_counts(apart[0].expand(2, 4, 8), torch.tensor([3, 0]))
    image = States.from_counts(apart[1, :5].expand(2, 5, 5), torch.tensor([4, 4]))
    shares = []
    for variant in (name, f"{name}-forced_edges"):
        model = build(variant, text_width=8)
        model.space.image.weight.data = 10 * apart[:, :5]
        shares.append(
            model(text._replace(hidden=10 * text.hidden), image).diagnostics["cross_edge_share"].tolist()
        )
    # GCCN: 3 words × 3 × 2 crossing, 6 among words, 20 among 5 image nodes.
    # HCIG: those 18, 6, and 12 among 4 patches; then 6 crossing from one phrase, and 12 again.
    assert shares == [[0, 0], [pytest.approx(18 / 44 if name == "gccn" else 24 / 54), 0]]


def test_top_k_counts_only_valid_pairs():
    scores = torch.tensor([[9.0, 9.0], [0.2, 0.8], [0.4, 0.6]]).expand(3, 3, 2)
    valid = torch.tensor([[False, True, True], [False, True, False], [False, False, False]])
    assert top_k_mean(scores, valid, k=3).tolist() == pytest.approx([0.6, 0.5, 0])


def test_phrases_are_means_of_three_words_after_the_class_token():
    phrases = pool_phrases(States.from_counts(torch.arange(8.0).view(1, 8, 1), torch.tensor([5])), 3)
    assert phrases.hidden[phrases.content].flatten().tolist() == pytest.approx([2, 4.5])
