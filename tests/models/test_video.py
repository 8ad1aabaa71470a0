import pytest
import torch
from torch import nn
from torch.nn.functional import cosine_similarity, cross_entropy

from incongruity.encoders.states import States
from incongruity.models.head import Shapes
from incongruity.models.video import BiLSTM
from incongruity.study.profiles import load_profile
from incongruity.study.video import recipes

RECIPES = {
    each.name: each for each in recipes(load_profile("cpu", ["video.width=8", "video.consistency=0.5"]))
}
STEPS, LABELS = [6, 1, 3], torch.tensor([[0], [1], [1]])


def build(name):
    torch.manual_seed(0)
    recipe = RECIPES[name]
    widths = {"text": recipe.text and 6, "image": recipe.image and 5, "sound": 4 if recipe.sound else None}
    inputs = {
        key: width and States.from_counts(torch.randn(3, 9, width, requires_grad=True), torch.tensor(STEPS))
        for key, width in widths.items()
    }
    return recipe.model.build(Shapes.of(widths, 2, ())).eval(), inputs


def test_the_bilstm_on_padded_steps_equals_torchs_on_each_clip_alone():
    ours, theirs = BiLSTM(4, 3), nn.LSTM(4, 3, bidirectional=True)
    reverse = {f"{name}_reverse": weight for name, weight in ours.backward.state_dict().items()}
    theirs.load_state_dict(ours.onward.state_dict() | reverse)
    sound = States.from_counts(torch.randn(3, 9, 4), torch.tensor(STEPS))
    alone = [
        theirs(steps[1 : count + 1])[0].mean(0) for steps, count in zip(sound.hidden, STEPS, strict=True)
    ]
    torch.testing.assert_close(ours(sound), torch.stack(alone))


@pytest.mark.parametrize(
    ("name", "attends", "weight"),
    [
        ("video", 1, 0.5),
        ("video-no_attention", 0, 0.5),
        ("video-no_consistency", 1, 0),
        ("video-early_fusion", 0, 0),
    ],
)
def test_fusion_and_loss_equal_the_equations(name, attends, weight):
    model, inputs = build(name)
    v = model.streams["frames"](inputs["image"].summary)
    a = model.streams["sound"](model.listener(inputs["sound"]))
    t = model.streams["caption"](torch.cat([inputs["text"].summary, inputs["text"].mean], dim=1))
    shares = (
        torch.cat([model.attention(f) for f in (v, a, t)], 1).softmax(1) if attends else torch.ones(3, 3) / 3
    )
    logits = model.classifier(torch.cat([3 * shares[:, [m]] * f for m, f in enumerate((v, a, t))], dim=1))
    apart = sum(1 - cosine_similarity(*pair) for pair in ((v, a), (v, t), (a, t))).mean() / 3
    output = model(**inputs)
    torch.testing.assert_close(output.logits, logits)
    torch.testing.assert_close(
        model.loss(output, LABELS), cross_entropy(logits, LABELS[:, 0]) + weight * apart
    )


@pytest.mark.parametrize("name", RECIPES)
def test_every_weight_and_stream_gets_a_gradient_and_padding_none(name):
    model, inputs = build(name)
    model.loss(model(**inputs), LABELS).backward()
    assert all(weight.grad.any() for weight in model.parameters())
    for states in filter(None, inputs.values()):
        assert states.hidden.grad.any() and not states.hidden.grad[~states.present].any()
