"""`best`, our own model: a few ridge regressions on frozen encoders, joined by a logistic regression.

- One expert reads n-grams, which need no encoder to know the language.
- One reads the text's vector and one the image's. Each scores a post by the training posts that are like it.
- One reads the pair, and so can learn a label that only text and picture together give away.
- The fullest of these also predicts the table's other labels. They are targets, and never inputs.
- The logistic regression is fitted on scores that each expert gave to posts that it had not seen. So it
  learns how far to trust each on this table, and its probabilities are calibrated.

Nothing in it is set for a dataset, and it draws the same numbers under every seed.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import PositiveInt
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from incongruity.models.classical import ProbeConfig
from incongruity.models.experts import CHUNK, Arrays, fit_kernel, fit_ngrams, kernel, score_ngrams

FOLDS = 5
STRENGTHS = (0.01, 0.1, 1.0, 10.0)
NEVER = -1e30  # the logit of a class that training did not have


@dataclass(frozen=True)
class StackConfig:
    """A post is compared with at most `landmarks` training posts."""

    landmarks: PositiveInt = 8192
    ngrams: bool = True
    pair: bool = True
    other_labels: bool = True


@dataclass(frozen=True)
class WideProbeConfig(ProbeConfig):
    """The linear probe, on both vectors of each encoder. It shows what the stack adds to its encoders."""

    def inputs(self, texts: pd.Series, pooled: Mapping[str, Mapping[str, np.ndarray]]) -> np.ndarray:
        return np.hstack([each[kind] for each in pooled.values() for kind in ("summary", "mean")])


class Inputs(NamedTuple):
    """`views` has a vector for each post from the "text" encoder, the "image" encoder, or both."""

    texts: np.ndarray
    views: Mapping[str, np.ndarray]

    def take(self, rows: np.ndarray | slice) -> Inputs:
        return Inputs(self.texts[rows], {name: view[rows] for name, view in self.views.items()})


class Stack:
    """A fitted model. `arrays` are all that it has learnt."""

    def __init__(self, config: StackConfig, arrays: Mapping[str, np.ndarray]) -> None:
        self.config, self.arrays = config, dict(arrays)

    def __call__(self, inputs: Inputs) -> np.ndarray:
        """Probabilities `[posts, classes]`."""
        parts = [inputs.take(slice(start, start + CHUNK)) for start in range(0, len(inputs.texts), CHUNK)]
        return _decide(self.arrays, np.vstack([np.hstack(self._scores(part)) for part in parts]))

    @property
    def parameters(self) -> int:
        learnt = (array for name, array in self.arrays.items() if name.endswith((".weight", ".bias")))
        return int(sum(map(np.count_nonzero, learnt)))  # most hashed n-grams never occur

    def _scores(self, inputs: Inputs) -> list[np.ndarray]:
        arrays, views = self.arrays, _unit(self.arrays, inputs.views)
        scores = [score_ngrams(arrays, inputs.texts.tolist())] if "ngrams.weight" in arrays else []
        return scores + [
            kernel([views[each] for each in reads], [arrays[f"{each}.landmarks"] for each in reads])
            @ arrays[f"{name}.weight"]
            for name, reads in _experts(self.config, views).items()
        ]


def fit_stack(
    config: StackConfig, inputs: Inputs, labels: np.ndarray, classes: int, groups: np.ndarray
) -> tuple[Stack, np.ndarray]:
    """The model, and each post's probabilities from experts and a judge that were fitted without its group.

    `labels [posts, tasks]` has the main task first, and -1 where another task's is missing.
    """
    rng, arrays = np.random.default_rng(0), Arrays()
    codes, distinct = pd.factorize(groups, sort=True)
    folds = rng.permutation(len(distinct))[codes] % FOLDS
    for name, view in inputs.views.items():
        variance = view.var(0)
        # The floor keeps a channel that is silent in training from being blown up when it fires later.
        scale = 1 / np.sqrt(variance + 1e-2 * variance.mean() + 1e-8)
        arrays |= {f"{name}.mean": view.mean(0), f"{name}.scale": scale}
    views, chosen = _unit(arrays, inputs.views), rng.permutation(len(labels))[: config.landmarks]
    arrays |= {f"{name}.landmarks": view[chosen] for name, view in views.items()}

    main, *others = map(_targets, labels.T)
    scores = []
    if config.ngrams and "text" in views:
        learnt, unseen = fit_ngrams(inputs.texts.tolist(), main, folds)
        arrays |= learnt
        scores.append(unseen)
    experts = _experts(config, views)
    for name, reads in experts.items():
        targets = np.hstack([main, *others]) if name == list(experts)[-1] else main
        landmarks = [arrays[f"{each}.landmarks"] for each in reads]
        arrays[f"{name}.weight"], unseen = fit_kernel(
            [views[each] for each in reads], landmarks, targets, folds
        )
        scores.append(unseen)
    judge, probabilities = _fit_judge(np.hstack(scores), labels[:, 0], classes, folds)
    return Stack(config, arrays | judge), probabilities


def _experts(config: StackConfig, views: Collection[str]) -> dict[str, Sequence[str]]:
    """The kernel experts, each with the views that it reads."""
    alone: dict[str, Sequence[str]] = {name: [name] for name in ("text", "image") if name in views}
    return alone | ({"pair": list(alone)} if config.pair and len(alone) > 1 else {})


def _unit(arrays: Mapping[str, np.ndarray], views: Mapping[str, np.ndarray]) -> Arrays:
    return {
        name: normalize((view - arrays[f"{name}.mean"]) * arrays[f"{name}.scale"], copy=False)
        for name, view in views.items()
    }


def _targets(labels: np.ndarray) -> np.ndarray:
    """A centred column for each class, or for the second of two. A missing label pulls neither way."""
    known = labels >= 0
    present = np.unique(labels[known])
    members = (labels[:, None] == present[len(present) <= 2 :]).astype(np.float32)
    return (members - members.sum(0) / max(int(known.sum()), 1)) * known[:, None]


def _fit_judge(
    scores: np.ndarray, labels: np.ndarray, classes: int, folds: np.ndarray
) -> tuple[Arrays, np.ndarray]:
    """With the strength whose out-of-fold probabilities have the least log loss, and those probabilities."""
    spread = scores.std(0) + 1e-2 * scores.std() + 1e-6

    def fit(rows: np.ndarray, strength: float) -> Arrays:
        weight, bias = np.zeros((scores.shape[1], classes)), np.full(classes, NEVER)
        present = np.unique(labels[rows])
        bias[present] = 0
        if len(present) > 1:
            model = LogisticRegression(C=strength, max_iter=1000).fit(scores[rows] / spread, labels[rows])
            own = present[-len(model.coef_) :]  # of two classes, only the second has a row
            weight[:, own], bias[own] = (model.coef_ / spread).T, model.intercept_
        return {"judge.weight": weight, "judge.bias": bias}

    unseen = np.zeros((len(STRENGTHS), len(labels), classes), np.float32)
    for probabilities, strength in zip(unseen, STRENGTHS, strict=True):
        for fold in np.unique(folds):
            probabilities[folds == fold] = _decide(fit(folds != fold, strength), scores[folds == fold])
    chosen = int(np.log(unseen[:, np.arange(len(labels)), labels] + 1e-6).sum(1).argmax())
    return fit(np.arange(len(labels)), STRENGTHS[chosen]), unseen[chosen]


def _decide(arrays: Mapping[str, np.ndarray], scores: np.ndarray) -> np.ndarray:
    return softmax(scores @ arrays["judge.weight"] + arrays["judge.bias"], axis=1).astype(np.float32)
