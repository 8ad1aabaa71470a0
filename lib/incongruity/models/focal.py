"""HateFusion's class-weighted focal loss."""

import numpy as np
import torch
from torch import Tensor


def class_weights(labels: np.ndarray, classes: int) -> Tensor:
    """Of two classes, 1 and negatives / positives; of more, N / (classes × count). -1 is no label."""
    counts = torch.from_numpy(np.bincount(labels[labels >= 0], minlength=classes)).clamp(min=1)
    return counts[0] / counts if classes == 2 else int((labels >= 0).sum()) / (classes * counts)


def focal_loss(logits: Tensor, labels: Tensor, weights: Tensor, gamma: float) -> Tensor:
    """The mean of w (1 − p)^γ (−log p) over the rows that have a label, and 0 if none has."""
    known, labels = labels >= 0, labels.clamp(min=0)
    log_true = logits.log_softmax(1).gather(1, labels[:, None]).squeeze(1)
    # The floor keeps the gradient finite for a γ under 1.
    each = weights[labels] * (-log_true.expm1()).clamp(min=1e-12) ** gamma * -log_true
    return (each * known).sum() / known.sum().clamp(min=1)
