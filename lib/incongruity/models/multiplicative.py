"""The multiplicative combination of modalities (Liu, Li, Xu and Natarajan 2018), which DGP cites.

For M modalities, of which modality i gives class k the probability p_i^k:

    q_i^k = (product over j ≠ i of (1 − p_j^k)) ^ (δ / (M − 1))
    l^k   = − sum over i of q_i^k · log p_i^k

Training lowers l of the true class, and the prediction is the class with the smallest l. So a modality is
excused wherever another is already right. As in Liu's own code, no gradient passes through q.
"""

from torch import Tensor

SMALLEST = 1e-7  # of 1 − p, so that a certain modality leaves the logarithm finite


def modality_weights(log_p: Tensor, delta: float) -> Tensor:
    """q, from `log_p [B, M, classes]`, in the same shape."""
    doubt = (-log_p.detach().expm1()).clamp(min=SMALLEST).log()
    return ((doubt.sum(1, keepdim=True) - doubt) * delta / (log_p.shape[1] - 1)).exp()


def class_losses(log_p: Tensor, delta: float) -> Tensor:
    """l, `[B, classes]`."""
    return -(modality_weights(log_p, delta) * log_p).sum(1)
