from dataclasses import replace
from math import log

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import layer_norm

from incongruity.encoders.cues import Cues
from incongruity.encoders.states import States
from incongruity.errors import SettingError
from incongruity.models.focal import class_weights, focal_loss
from incongruity.models.fusion import FusionConfig
from incongruity.models.head import Shapes

SHAPES = Shapes(text=10, image=6, classes=2, extra=(3,), cues=4)
MVP4 = FusionConfig(width=8, hidden=6, struct_width=5, heads=2, gated=True)
VARIANTS = {
    "mvp3": replace(MVP4, gated=False),
    "mvp4": MVP4,
    "iw": replace(MVP4, identity="plain"),
    "iwcc": replace(MVP4, identity="conditioned"),
    "iwccs": replace(MVP4, identity="conditioned", alpha=0.5, centred=True, branch_norm=True),
}
WORDS = torch.tensor([5, 0, 2, 3])
LABELS = torch.tensor([[1, 2], [0, -1], [1, 0], [0, 1]])


def batch(length=6):
    torch.manual_seed(1)
    hidden = torch.cat([torch.randn(4, 6, 10), 50 * torch.ones(4, length - 6, 10)], dim=1)
    text = States.from_counts(hidden, WORDS)
    identity = text.content & (torch.arange(length) % 2 == 1)
    image = States.from_counts(torch.randn(4, 1, 6), torch.zeros(4))
    return text, image, Cues(torch.randn(4, 4), identity, torch.rand(4), torch.tensor(0.17))


def build(name):
    torch.manual_seed(0)
    model = VARIANTS[name].build(SHAPES).eval()
    for weight in model.parameters():  # no bias of 0 or scale of 1 may hide a slip
        weight.data += 0.2 * torch.randn_like(weight)
    return model


def literally(model, text, image, cues, row):
    """One post, with no padding, through torch's own attention."""
    config, own, length = model.config, model.attention, WORDS[row] + 1
    attention = nn.MultiheadAttention(8, 2, kdim=10, vdim=10).eval()
    parts = {"q": own.query, "k": own.key, "v": own.value}
    attention.load_state_dict(
        {f"{name}_proj_weight": layer.weight for name, layer in parts.items()}
        | {"in_proj_bias": torch.cat([layer.bias for layer in parts.values()])}
        | {"out_proj.weight": own.out.weight, "out_proj.bias": own.out.bias}
    )
    words, mask, n = text.hidden[row, :length], cues.identity[row, :length].float(), cues.negativity[row]
    bias = torch.zeros(length)
    if config.identity != "none":
        term = model.identity_bias
        context = (
            1 + term.alpha * (n - 0.17 if config.centred else n) if config.identity == "conditioned" else 1
        )
        bias = term.strength * mask * context
    v = model.image_projection(image.hidden[row])
    attended, weights = attention(v, words, words, attn_mask=bias[None])
    branches = [words[0], model.attention_norm(v + attended)[0], model.struct[0](cues.features[row]).relu()]
    seen = branches
    if config.branch_norm:
        seen = [
            layer_norm(b, b.shape, m.weight, m.bias) for b, m in zip(branches, model.gate_norms, strict=True)
        ]
    gates = model.gate(torch.cat(seen)).softmax(0)
    projected = [project(branch) for project, branch in zip(model.projections, branches, strict=True)]
    fused = sum(gate * part for gate, part in zip(gates, projected, strict=True))
    return {
        "prob": model.classifiers[0](fused).sigmoid()[0],
        "second": model.classifiers[1](fused)[2],
        "gate_image": gates[1],
        "gate_entropy": -(gates * gates.log()).sum(),
        "only_struct": model.classifiers[0](projected[2]).sigmoid()[0],
        "identity_attention": weights[0] @ mask,
        "identity_share": mask.mean(),
    }


@pytest.mark.parametrize("name", ["mvp4", "iw", "iwcc", "iwccs"])
@pytest.mark.parametrize("length", [6, 11])
def test_the_gated_stages_equal_their_equations_however_they_are_padded(name, length):
    model, inputs = build(name), batch(length)
    output = model(*inputs)
    found = {"prob": output.logits.softmax(1)[:, 1], "second": output.extra[0][:, 2], **output.diagnostics}
    for row in range(4):
        for key, expected in literally(model, *inputs, row).items():
            torch.testing.assert_close(found[key][row], expected, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("name", VARIANTS)
def test_every_trained_part_gets_a_gradient_and_the_inherited_one_none(name):
    model = build(name)
    model.loss(model(*batch()), LABELS).backward()
    silent = {key for key, w in model.named_parameters() if w.grad is None or w.grad.abs().max() < 1e-7}
    # A key's bias shifts all logits alike, so a softmax cannot see it.
    assert silent - {"attention.key.bias"} == {"image_projection.weight", "image_projection.bias"}


def test_the_class_weights_are_the_sources():
    assert class_weights(np.repeat([0, 1], [105_344, 29_476]), 2).tolist() == pytest.approx(
        [1, 3.5739], abs=1e-4
    )
    kinds = np.repeat([-1, 0, 1, 2, 3, 4, 5], [9319, 105_344, 9505, 2790, 3087, 130, 4645])
    assert class_weights(kinds, 6).tolist() == pytest.approx(
        [0.1986, 2.2006, 7.4971, 6.7758, 160.9, 4.5031], rel=3e-4
    )


def test_the_focal_loss_of_worked_rows_is_divided_by_those_with_a_label():
    logits, weights = torch.tensor([[0.2, 0.8], [0.5, 0.5], [0.9, 0.1]]).log(), torch.tensor([1.0, 3.0])
    expected = (3 * 0.2**2 * -log(0.8) + 0.1**2 * -log(0.9)) / 2
    assert focal_loss(logits, torch.tensor([1, -1, 0]), weights, 2).item() == pytest.approx(expected)
    assert focal_loss(logits, torch.full((3,), -1), weights, 2) == 0


def test_the_loss_is_07_l1_plus_03_l2_minus_005_entropy():
    model = build("mvp4")
    model.weigh_classes(np.array([[0, 0], [0, 1], [0, 1], [1, 2]]))
    output = model(*batch())
    first = focal_loss(output.logits, LABELS[:, 0], torch.tensor([1.0, 3.0]), 2)
    second = focal_loss(output.extra[0], LABELS[:, 1], torch.tensor([4, 2, 4]) / 3, 2)
    expected = 0.7 * first + 0.3 * second - 0.05 * output.diagnostics["gate_entropy"].mean()
    torch.testing.assert_close(model.loss(output, LABELS), expected)


def test_switching_the_bias_off_equals_a_lambda_of_zero_and_spares_posts_with_no_term():
    model, zeroed = build("iwccs"), build("iwccs")
    before = model(*batch()).logits
    model.switch_off("identity_bias")
    zeroed.identity_bias.strength.data.zero_()
    after = model(*batch()).logits
    assert torch.equal(after, zeroed(*batch()).logits)
    assert (after != before).any(1).tolist() == [True, False, True, True]
    with pytest.raises(SettingError, match="Did you mean 'identity_bias'"):
        model.switch_off("identity_bais")


def test_the_variants_start_from_the_same_other_weights():
    states = []
    for name in ("mvp4", "iwccs"):
        torch.manual_seed(0)
        states.append(VARIANTS[name].build(SHAPES).state_dict())
    assert all(torch.equal(weight, states[1][key]) for key, weight in states[0].items())
