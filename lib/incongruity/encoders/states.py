"""What an encoder hands to a model."""

from typing import NamedTuple

import torch
from torch import Tensor


class States(NamedTuple):
    """A batch of encoded sequences, padded on the right.

    `hidden [B, N, D]` starts with the class token. `content [B, N]` marks the words or patches:
    not the class token, a text's end token, or padding (equation 3 of the HCIG paper).
    """

    hidden: Tensor
    content: Tensor

    @classmethod
    def from_counts(cls, hidden: Tensor, counts: Tensor) -> States:
        """`counts [B]` positions of content follow each class token."""
        position = torch.arange(hidden.shape[1], device=hidden.device)
        return cls(hidden, (position > 0) & (position <= counts[:, None]))

    def to(self, device: torch.device) -> States:
        return States(self.hidden.to(device), self.content.to(device))

    @property
    def present(self) -> Tensor:
        """The class token and the content, `[B, N]`."""
        return self.content | (torch.arange(self.content.shape[1], device=self.content.device) == 0)

    @property
    def summary(self) -> Tensor:
        """The class token, `[B, D]`."""
        return self.hidden[:, 0]

    @property
    def mean(self) -> Tensor:
        """The mean word or patch, `[B, D]`; zero for an empty text."""
        weights = self.content / self.content.sum(1, keepdim=True).clamp(min=1)
        return (weights[:, None].to(self.hidden.dtype) @ self.hidden).squeeze(1)
