"""DGP, the model of dual generative processes (Ma et al., IJCAI 2024, section 3).

Three "modalities" each classify a post: its text, its objects, and the incongruity between what is
encoded and what is generated of each. `multiplicative.py` combines them.

Our copy of the paper has lost its equations, so **every formula here is reconstructed from its prose**:

1. Text: ReLU convolutions of widths 1, 2 and 3, each at its maximum over the text, then a linear layer.
2. Objects: one transformer layer (self-attention, feed-forward, a norm after each), and their mean.
3. Generated image: an LSTM over the objects, best first, each joined to the mean word.
4. Generated text: a decoder layer whose queries are the words, over another self-attention of the objects.
5. Incongruity: the paper says only "similarity". We take the product of each generated state with its
   encoded one, whose sum is their inner product, and their cosine, and average both over the positions.

Our other choices:

- Both encoders' states are projected to `width`. Each classifier is an MLP.
- The whole picture is always the first object, so a picture in which nothing is detected still has one.
  Likewise the class token is the first word.
- As in the paper, no loss asks the generated states to resemble the encoded ones.
- `no_text` and `no_image` remove that modality's own branch. The generators still read both.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, nll_loss, pad

from incongruity.encoders.states import States
from incongruity.errors import SettingError
from incongruity.models.head import Head, HeadConfig, Output, Shapes, mlp
from incongruity.models.multiplicative import class_losses

Modality = Literal["text", "image"]
WINDOWS = (1, 2, 3)


@dataclass(frozen=True)
class DGPConfig(HeadConfig):
    """`branches` have a classifier of their own, and `generated` are the modalities that are generated."""

    heads: PositiveInt = 8
    delta: Annotated[float, Field(ge=0)] = 0.8
    multiplicative: bool = True
    branches: tuple[Modality, ...] = ("text", "image")
    generated: tuple[Modality, ...] = ("text", "image")

    def build(self, shapes: Shapes) -> DGP:
        if self.width % self.heads:
            raise SettingError(f"dgp.width, {self.width}, should be a multiple of dgp.heads, {self.heads}.")
        return DGP(self, shapes)


class Phrases(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Conv1d(width, width, window) for window in WINDOWS)
        self.merge = nn.Linear(len(WINDOWS) * width, width)

    def forward(self, words: Tensor, present: Tensor) -> Tensor:
        """`[B, N, D]` → `[B, D]`. A window starts at each word, and reads zeros past the last."""
        channels = (words * present[..., None]).transpose(1, 2)
        peaks = [
            (convolve(pad(channels, (0, window - 1))).relu() * present[:, None]).amax(2)
            for window, convolve in zip(WINDOWS, self.convolutions, strict=True)
        ]
        return self.merge(torch.cat(peaks, dim=1))


class DGP(Head):
    def __init__(self, config: DGPConfig, shapes: Shapes) -> None:
        super().__init__()
        assert shapes.text and shapes.image
        self.config, width = config, config.width
        layer = {"nhead": config.heads, "dim_feedforward": 2 * width, "dropout": config.dropout}
        layer |= {"d_model": width, "batch_first": True}
        self.words, self.objects = nn.Linear(shapes.text, width), nn.Linear(shapes.image, width)
        if "text" in config.branches:
            self.phrases = Phrases(width)
        if "image" in config.branches:
            self.relations = nn.TransformerEncoderLayer(**layer)  # type: ignore[arg-type]
        if "image" in config.generated:
            self.image_generator = nn.LSTM(2 * width, width, batch_first=True)
        if "text" in config.generated:
            self.memory = nn.TransformerEncoderLayer(**layer)  # type: ignore[arg-type]
            self.text_generator = nn.TransformerDecoderLayer(**layer)  # type: ignore[arg-type]
        inputs: dict[str, int] = dict.fromkeys(config.branches, width)
        if config.generated:
            inputs["incongruity"] = len(config.generated) * (width + 1)
        self.classifiers = nn.ModuleDict(
            {name: mlp(size, width, shapes.classes, config.dropout) for name, size in inputs.items()}
        )

    def forward(self, text: States | None, image: States | None) -> Output:
        assert text is not None and image is not None
        words, objects = self.words(text.hidden), self.objects(image.hidden)
        said, seen, config = text.present, image.present, self.config
        features, diagnostics, compared = {}, {"objects": image.content.sum(1).float()}, {}
        if "text" in config.branches:
            features["text"] = self.phrases(words, said)
        if "image" in config.branches:
            features["image"] = _mean(self.relations(objects, src_key_padding_mask=~seen), seen)
        if "text" in config.generated:
            memory = self.memory(objects, src_key_padding_mask=~seen)
            masks = {"tgt_key_padding_mask": ~said, "memory_key_padding_mask": ~seen}
            compared["text"] = _similarity(self.text_generator(words, memory, **masks), words, said)
        if "image" in config.generated:
            paired = torch.cat([_mean(words, said)[:, None].expand_as(objects), objects], dim=2)
            compared["image"] = _similarity(self.image_generator(paired)[0], objects, seen)
        if compared:
            features["incongruity"] = torch.cat(list(compared.values()), dim=1)
        diagnostics |= {f"{name}_similarity": values[:, -1] for name, values in compared.items()}

        logits = torch.stack([self.classifiers[name](each) for name, each in features.items()], dim=1)
        log_p = logits.float().log_softmax(2)
        for name, p in zip(features, log_p.exp().unbind(1), strict=True):
            classes = {"": 1} if p.shape[1] == 2 else {f"_{code}": code for code in range(p.shape[1])}
            diagnostics |= {f"{name}_prob{suffix}": p[:, code] for suffix, code in classes.items()}
        # The largest logit is the smallest loss; or in the ablation, the largest sum of probabilities.
        combined = -class_losses(log_p, config.delta) if config.multiplicative else log_p.logsumexp(1)
        return Output(combined, diagnostics, parts=log_p)

    def loss(self, output: Output, labels: Tensor) -> Tensor:
        """The true class's multiplicative loss, or in the ablation the sum of the cross-entropies."""
        assert output.parts is not None
        return nll_loss(output.logits if self.config.multiplicative else output.parts.sum(1), labels[:, 0])


def _mean(values: Tensor, present: Tensor) -> Tensor:
    return (values * present[..., None]).sum(1) / present.sum(1, keepdim=True)


def _similarity(generated: Tensor, encoded: Tensor, present: Tensor) -> Tensor:
    """`[B, D + 1]`: the mean product, and the mean cosine."""
    cosine = cosine_similarity(generated, encoded, dim=2)[..., None]
    return _mean(torch.cat([generated * encoded, cosine], dim=2), present)
