"""The short-video model (Mazhar et al., PLoS One 21(2), 2026, section 3).

Our copy of the paper has lost its equations and its table of settings, so **every formula here is
reconstructed from its prose**, and every size and the weight λ are ours:

1. f_frames is the mean ResNet output of the frames, f_sound the mean output of a BiLSTM over the mel
   spectrogram, and f_caption BERT's class token. Each is projected to `width`, as a cosine needs,
   and normalised, or the two pretrained streams would drown the BiLSTM before it has learnt anything.
2. A small network scores each f, and a softmax over the streams gives their attention a.
3. The a · f are concatenated, and pass through a dense ReLU layer with dropout to the classes.
4. The loss is the cross-entropy plus λ times the mean of 1 − cos(f_i, f_j) over the pairs of streams.

Our other choices:

- The attention is multiplied by the number of streams, so that even attention is plain concatenation.
- As in our baselines, a frozen BERT also gives its mean word, since nothing has taught its class token.
- A clip with no sound track has the spectrogram of silence.
"""

from dataclasses import dataclass
from itertools import combinations

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from incongruity.encoders.states import States
from incongruity.models.head import Head, HeadConfig, Output, Shapes


@dataclass(frozen=True)
class VideoConfig(HeadConfig):
    """`consistency` is λ."""

    attention: bool = True
    consistency: NonNegativeFloat = 0.1
    with_mean: bool = False

    def build(self, shapes: Shapes) -> VideoModel:
        return VideoModel(self, shapes)


class BiLSTM(nn.Module):
    """Two LSTMs over padded steps: on a CPU, several times as fast as one over packed steps, and equal."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.onward, self.backward = (nn.LSTM(inputs, hidden, batch_first=True) for _ in range(2))

    def forward(self, sound: States) -> Tensor:
        """The mean output, `[B, 2 × hidden]`."""
        steps, valid = sound.hidden[:, 1:], sound.content[:, 1:]
        lengths = valid.sum(1, keepdim=True)
        mirrored = (lengths - 1 - torch.arange(steps.shape[1], device=steps.device)).clamp(min=0)
        backward = self.backward(steps.take_along_dim(mirrored[..., None], 1))[0]
        return (torch.cat([self.onward(steps)[0], backward], dim=2) * valid[..., None]).sum(1) / lengths


class VideoModel(Head):
    def __init__(self, config: VideoConfig, shapes: Shapes) -> None:
        super().__init__()
        self.config, width, half = config, config.width, (config.width + 1) // 2
        self.listener = BiLSTM(shapes.sound, half) if shapes.sound else None
        inputs = {
            "frames": shapes.image,
            "sound": shapes.sound and 2 * half,
            "caption": shapes.text and shapes.text * (1 + config.with_mean),
        }
        self.streams = nn.ModuleDict(
            {
                name: nn.Sequential(nn.Linear(size, width), nn.LayerNorm(width))
                for name, size in inputs.items()
                if size
            }
        )
        self.attention = None
        if config.attention and len(self.streams) > 1:
            self.attention = nn.Sequential(nn.Linear(width, half), nn.Tanh(), nn.Linear(half, 1, bias=False))
        self.classifier = nn.Sequential(
            *(nn.Linear(len(self.streams) * width, width), nn.ReLU(), nn.Dropout(config.dropout)),
            nn.Linear(width, shapes.classes),
        )

    def forward(self, text: States | None, image: States | None, sound: States | None = None) -> Output:
        inputs = {}
        if image is not None:
            inputs["frames"] = image.summary
        if self.listener is not None:
            inputs["sound"] = self.listener(sound)
        if text is not None:
            inputs["caption"] = torch.cat([text.summary, *[text.mean] * self.config.with_mean], dim=1)
        streams = torch.stack([self.streams[name](values) for name, values in inputs.items()], dim=1)

        diagnostics = {}
        if cosines := [cosine_similarity(*pair) for pair in combinations(streams.unbind(1), 2)]:
            diagnostics["consistency"] = torch.stack(cosines).mean(0)
        if self.attention is not None:
            attention = self.attention(streams).softmax(1)
            diagnostics |= {f"attention_{name}": attention[:, at, 0] for at, name in enumerate(inputs)}
            streams = streams * attention * len(inputs)
        return Output(self.classifier(streams.flatten(1)), diagnostics)

    def loss(self, output: Output, labels: Tensor) -> Tensor:
        loss = super().loss(output, labels)
        if "consistency" in output.diagnostics:
            loss = loss + self.config.consistency * (1 - output.diagnostics["consistency"].mean())
        return loss
