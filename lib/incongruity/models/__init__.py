"""Models: heads on encoder outputs, and the classical baselines."""

from incongruity.models.gatv2 import DenseGATv2

__all__ = ["DenseGATv2"]
