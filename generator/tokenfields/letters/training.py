"""Trains the letter model, and keeps snapshots of its narrow head on the way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.letters.network import Network
from tokenfields.progress import bar

_SNAPSHOTS = 20


@dataclass(frozen=True)
class TrainingRecipe:
    """Training is AdamW on random windows. The rate warms up for 5% of the steps, then falls to zero."""

    steps: int = 12_000
    windows: int = 48
    length: int = 64
    rate: float = 8e-3
    weight_decay: float = 0.1
    dropout: float = 0.1
    #: This penalises the narrow head's mean squared scale. Longer rows crowd its states into one spot.
    scale_penalty: float = 0.002
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The narrow head after `step` steps, with its loss on the held-out text and its states there."""

    step: int
    bits: float
    gain: Floats
    rows: Floats
    states: Floats


def train(
    letters: int, text: Ints, primer: Ints, held_out: Sequence[Ints], recipe: TrainingRecipe
) -> tuple[dict[str, Floats], list[Checkpoint]]:
    """Return the final weights by name, and checkpoints from before the last step, densest early on."""
    torch.manual_seed(recipe.seed)
    network = Network(letters, recipe.dropout)
    optimiser = _optimiser(network, recipe)
    rising = max(1, recipe.steps // 20)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser,
        lambda step: min((step + 1) / rising, (recipe.steps - step) / max(1, recipe.steps - rising)),
    )
    kept_at = {0, *np.geomspace(min(10, recipe.steps), recipe.steps, _SNAPSHOTS - 1).round().astype(int)}
    ids, window = torch.as_tensor(text), torch.arange(recipe.length + 1)
    checkpoints = []
    with bar("Training", recipe.steps) as show:
        for step in range(recipe.steps):
            if step in kept_at:
                checkpoints.append(_checkpoint(network, step, primer, held_out))
            batch = ids[torch.randint(len(ids) - recipe.length, (recipe.windows, 1)) + window]
            memory = network(batch[:, :-1])
            loss = _loss(network.narrow(memory), batch[:, 1:]) + _loss(network.wide(memory), batch[:, 1:])
            loss += recipe.scale_penalty * network.narrow.mean_squared_scale()
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            show(step + 1)
    return {name: _array(value) for name, value in network.state_dict().items()}, checkpoints


def _optimiser(network: Network, recipe: TrainingRecipe) -> torch.optim.Optimizer:
    """Build AdamW. The rows get no decay, which would pull the mean row back and hide Adam's effect on it."""
    groups: dict[float, list[Tensor]] = {}
    for name, value in network.named_parameters():
        decays = value.ndim == 2 and ".rows." not in name
        groups.setdefault(recipe.weight_decay if decays else 0.0, []).append(value)
    return torch.optim.AdamW(
        [{"params": values, "weight_decay": decay} for decay, values in groups.items()], recipe.rate
    )


def _loss(logits: Tensor, following: Tensor) -> Tensor:
    return cross_entropy(logits.flatten(end_dim=-2), following.flatten())


@torch.no_grad()
def _checkpoint(network: Network, step: int, primer: Ints, held_out: Sequence[Ints]) -> Checkpoint:
    network.eval()
    texts = [torch.as_tensor(ids) for ids in held_out]
    memory = torch.cat(
        [network(torch.cat([torch.as_tensor(primer), ids[:-1]]))[len(primer) :] for ids in texts]
    )
    network.train()
    head = network.narrow
    bits = float(_loss(head(memory), torch.cat([ids[1:] for ids in texts]))) / math.log(2)
    return Checkpoint(
        step, bits, _array(head.norm.weight), _array(head.rows.weight), _array(head.states(memory))
    )


def _array(value: Tensor) -> Floats:
    return value.detach().numpy().astype(np.float64)
