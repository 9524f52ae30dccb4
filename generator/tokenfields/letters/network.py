"""The letter model in torch, for training. `model.py` is the same network in NumPy."""

import torch
from torch import Tensor, nn

EMBEDDING = 24
MEMORY = 224
HIDDEN = 96
WIDE = 32


class OutputHead(nn.Module):
    """An MLP from the GRU's memory to d numbers, a LayerNorm with only a gain, and rows with no bias."""

    def __init__(self, letters: int, dimension: int, gain: float) -> None:
        super().__init__()
        self.hidden = nn.Linear(MEMORY, HIDDEN)
        self.project = nn.Linear(HIDDEN, dimension)
        self.norm = nn.LayerNorm(dimension, eps=0.0, bias=False)
        self.rows = nn.Linear(dimension, letters, bias=False)
        with torch.no_grad():
            self.norm.weight.fill_(gain)
            # The rows start equally long about a mean row of zero, so every letter has a field. Whatever
            # sinks into the hull or drifts later, training did it.
            rows = self.rows.weight
            rows -= rows.mean(dim=1, keepdim=True)
            for _ in range(50):
                rows *= 0.5 / rows.norm(dim=1, keepdim=True)
                rows -= rows.mean(dim=0)

    def mean_squared_scale(self) -> Tensor:
        """Average the gauge-fixed points' squared lengths, which do not depend on the mean row."""
        points = self.rows.weight * self.norm.weight
        points = points - points.mean(dim=1, keepdim=True)
        return (points - points.mean(dim=0)).square().sum(dim=1).mean()

    def states(self, memory: Tensor) -> Tensor:
        """The hidden states, from before the norm."""
        states: Tensor = self.project(self.hidden(memory).relu())
        return states

    def forward(self, memory: Tensor) -> Tensor:
        logits: Tensor = self.rows(self.norm(self.states(memory)))
        return logits


class Network(nn.Module):
    def __init__(self, letters: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.embedding = nn.Embedding(letters, EMBEDDING)
        self.gru = nn.GRU(EMBEDDING, MEMORY, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.narrow = OutputHead(letters, 4, gain=3.0)
        self.wide = OutputHead(letters, WIDE, gain=1.0)

    def forward(self, ids: Tensor) -> Tensor:
        """Return the GRU's memory after each letter, which both heads read."""
        memory: Tensor = self.dropout(self.gru(self.embedding(ids))[0])
        return memory
