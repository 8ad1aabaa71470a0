from dataclasses import replace

import pytest
import torch
from torch.nn.functional import cosine_similarity

from incongruity.encoders.states import States
from incongruity.models.dgp import DGPConfig
from incongruity.models.head import Shapes
from incongruity.models.multiplicative import class_losses, modality_weights
from incongruity.study.dgp import ABLATIONS


def binary(*positive):
    p = torch.tensor(positive)
    return torch.stack([1 - p, p], dim=1)[None].log()


def test_the_multiplicative_loss_on_worked_numbers():
    log_p = binary(0.9, 0.76, 0.67)
    assert modality_weights(log_p, 0.8)[0, :, 1].tolist() == pytest.approx([0.3627, 0.2555, 0.2249], abs=1e-4)
    assert class_losses(log_p, 0.8)[0].tolist() == pytest.approx([3.8759, 0.1984], abs=1e-4)
    torch.testing.assert_close(class_losses(log_p, 0), -log_p.sum(1))


def test_no_gradient_passes_through_the_weights_and_certainty_stays_finite():
    log_p = torch.tensor([[[-200.0, 0.0], [-0.7, -0.7], [0.0, -200.0]]], requires_grad=True)
    losses = class_losses(log_p, 0.8)
    losses.sum().backward()
    assert losses.isfinite().all()
    torch.testing.assert_close(log_p.grad, -modality_weights(log_p, 0.8))


def literal(model, text, image):
    """One post, with no padding and no mask: each classifier's probabilities."""
    words, objects, features, compared = model.words(text), model.objects(image), {}, []
    if "text" in model.config.branches:
        peaks = []
        for size, layer in zip((1, 2, 3), model.phrases.convolutions, strict=True):
            padded = torch.cat([words, torch.zeros(size - 1, words.shape[1])])
            windows = [
                (layer.weight * padded[at : at + size].T).sum((1, 2)) + layer.bias for at in range(len(words))
            ]
            peaks.append(torch.stack(windows).relu().amax(0))
        features["text"] = model.phrases.merge(torch.cat(peaks))
    if "image" in model.config.branches:
        features["image"] = model.relations(objects).mean(0)
    if "text" in model.config.generated:
        compared.append((model.text_generator(words, model.memory(objects)), words))
    if "image" in model.config.generated:
        steps = torch.stack([torch.cat([words.mean(0), each]) for each in objects])
        compared.append((model.image_generator(steps)[0], objects))
    if compared:
        features["incongruity"] = torch.cat(
            [part for a, b in compared for part in ((a * b).mean(0), cosine_similarity(a, b).mean()[None])]
        )
    return {name: model.classifiers[name](values).softmax(0) for name, values in features.items()}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("change", [{}, *ABLATIONS.values()], ids=["dgp", *ABLATIONS])
def test_a_padded_batch_equals_the_equations_post_by_post(change, classes):
    torch.manual_seed(0)
    config = replace(DGPConfig(width=8, heads=2), **change)
    model, counts, labels = config.build(Shapes(6, 5, classes)).eval(), [(5, 0), (0, 3), (1, 1)], [0, 1, 1]
    text, image = (
        States.from_counts(3 * torch.randn(3, 7, width), column)
        for width, column in zip((6, 5), torch.tensor(counts).T, strict=True)
    )
    output, total = model(text, image), 0
    for post, (words, objects) in enumerate(counts):
        p = literal(model, text.hidden[post, : words + 1], image.hidden[post, : objects + 1])
        q = {i: torch.stack([1 - p[j] for j in p if j != i]).prod(0) ** (0.8 / (len(p) - 1)) for i in p}
        losses = -sum((q[i] if config.multiplicative else 1) * p[i].log() for i in p)
        expected = (-losses).softmax(0) if config.multiplicative else sum(p.values()) / 3
        torch.testing.assert_close(output.logits[post].softmax(0), expected)
        for name, values in p.items():
            torch.testing.assert_close(
                output.diagnostics[f"{name}_prob{'_1' * (classes > 2)}"][post], values[1]
            )
        total += losses[labels[post]] / 3
    torch.testing.assert_close(model.loss(output, torch.tensor([labels]).T), total)
    assert output.diagnostics["objects"].tolist() == [0, 3, 1]
