"""MVP 4's cross-attention, in which the image asks about the words, and its identity bias."""

from math import sqrt

import torch
from torch import Tensor, nn


class IdentityBias(nn.Module):
    """b = λ m (1 + α (n − n̄)): what is added to the attention logit of each identity token.

    IW has no `alpha`, and only a `centred` bias subtracts n̄, the training rows' mean negativity.
    """

    def __init__(self, alpha: float | None, centred: bool) -> None:
        super().__init__()
        self.strength = nn.Parameter(torch.tensor(1.0))  # λ
        self.alpha = None if alpha is None else nn.Parameter(torch.tensor(float(alpha)))
        self.centred = centred

    def forward(self, identity: Tensor, negativity: Tensor, usual: Tensor) -> Tensor:
        """`identity [B, N]` and `negativity [B]` → `[B, N]`."""
        if self.alpha is None:
            return self.strength * identity
        return self.strength * identity * (1 + self.alpha * (negativity - usual * self.centred))[:, None]


class OneQueryAttention(nn.Module):
    """Multi-head attention with one query a post. It equals `nn.MultiheadAttention`.

    With one query, no token need be projected: the key matrix is applied to the query, and the value
    matrix to the weighted sum. A token then costs `heads` dot products, and not 2 × `width`.
    """

    def __init__(self, width: int, token_width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, nn.Dropout(dropout)
        self.query, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.key, self.value = nn.Linear(token_width, width), nn.Linear(token_width, width)
        for layer in (self.query, self.key, self.value):
            nn.init.xavier_uniform_(layer.weight)
        for layer in (self.query, self.key, self.value, self.out):
            nn.init.zeros_(layer.bias)

    def forward(self, asker: Tensor, tokens: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """`asker [B, width]`, `tokens [B, N, D]` and `bias [B, N]` → `[B, width]`, and weights `[B, N]`.

        The bias is −∞ on padding. The weights are the heads' mean.
        """

        def by_head(tensor: Tensor, dim: int = 0) -> Tensor:
            return tensor.unflatten(dim, (self.heads, -1))

        query = by_head(self.query(asker), 1)
        logits = torch.einsum("bhc,hcd->bhd", query, by_head(self.key.weight)) @ tokens.mT
        logits = logits + (query * by_head(self.key.bias)).sum(2, keepdim=True)
        weights = (logits / sqrt(query.shape[2]) + bias[:, None]).softmax(2)
        kept = self.dropout(weights)
        mixed = torch.einsum("bhd,hcd->bhc", kept @ tokens, by_head(self.value.weight))
        mixed = mixed + kept.sum(2, keepdim=True) * by_head(self.value.bias)
        return self.out(mixed.flatten(1)), weights.mean(1)
