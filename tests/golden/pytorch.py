"""Prints pytorch.json: the losses and optimiser steps as PyTorch computes them.

Needs torch 2.9 or later. The tests read only the JSON.
"""

import functools
import json
import math

import torch
from torch import Tensor
from torch.nn import functional

UNTRIED, PADDING, NO_UTILITY = -1.0, -2.0, -32.768
# The trainable tensors of one bottleneck block of four channels, in the order of storage.
TRUNK = [(2, 4), (2, 18), (2, 18), (2, 18), (2, 18), (4, 2)]
MATRICES = [*TRUNK, (4, 9), (1, 4), (1, 4), (8, 8), (4, 8)]
VECTORS = 2 * (2 + 8 + 4 + 4) + 1 + 1 + 8 + 4


def wave(count: int, phase: float) -> Tensor:
    return torch.tensor([math.sin(at * at * 0.37 + phase) for at in range(count)])


def listed(*tensors: Tensor) -> list[float]:
    return [float(f"{x:.7g}") for tensor in tensors for x in tensor.flatten().tolist()]


def loss() -> dict[str, list[float]]:
    actions = torch.tensor([[4, 0, 2, 5], [1, 3, 0, 0], [5, 2, 1, 0], [0, 1, 2, 3]])
    policy = torch.tensor(
        [
            [0.5, UNTRIED, 0.2, UNTRIED],
            [0.25, 0.75, PADDING, PADDING],
            [0.0, 0.0, UNTRIED, PADDING],
            [UNTRIED, 0.0, 1.0, UNTRIED],
        ]
    )
    utilities = wave(16, 0.1).view(4, 4).masked_fill(policy < 0, NO_UTILITY)
    value = torch.tensor(
        [[0.6, 0.1, 0.3, 0.2], [1, 0, 0, 1.5], [0, 0, 1, -2], [0.2, 0.5, 0.3, -0.1]]
    )
    heads = [(3 * wave(4 * n, n + i)).view(4, n) for i, n in enumerate([6, 6, 6, 4])]
    logits, move_values, soft_logits, values = (head.requires_grad_() for head in heads)

    def cross_entropy(head: Tensor, row: int, temperature: float) -> Tensor:
        tried, untried = policy[row] >= 0, policy[row] == UNTRIED
        classes, shares = head[row, actions[row, tried]], policy[row, tried]
        if untried.any():
            merged = head[row, actions[row, untried]].logsumexp(0, keepdim=True)
            classes, shares = (
                torch.cat([classes, merged]),
                torch.cat([shares, 1 - shares.sum()[None]]),
            )
        return functional.cross_entropy(classes, (shares.log() / temperature).softmax(0))

    policy_loss = soft_policy_loss = move_value_loss = torch.zeros(())
    for row in range(4):
        tried = policy[row] >= 0
        policy_loss = policy_loss + cross_entropy(logits, row, 1) / 4
        soft_policy_loss = soft_policy_loss + cross_entropy(soft_logits, row, 4) / 4
        predicted = move_values[row, actions[row, tried]]
        errors = functional.huber_loss(predicted, utilities[row, tried], "mean", 2.0)
        move_value_loss = move_value_loss + 8 * errors / 4
    value_loss = functional.cross_entropy(values[:, :3], value[:, :3])
    margin_loss = functional.huber_loss(values[:, 3], value[:, 3], delta=0.5)
    total = policy_loss + 0.7 * (value_loss + 2 * margin_loss) + 0.3 * move_value_loss
    total = total + soft_policy_loss
    return {
        "actions": listed(actions),
        "policy": listed(policy),
        "utilities": listed(utilities),
        "value": listed(value),
        "policy_head": listed(logits),
        "move_value_head": listed(move_values),
        "soft_policy_head": listed(soft_logits),
        "value_head": listed(values),
        "losses": listed(policy_loss, value_loss, margin_loss, move_value_loss),
        "gradients": listed(*torch.autograd.grad(total, heads)),
    }


class ScaledMuon(torch.optim.Muon):
    """PyTorch's Muon, whose gradient is the Nesterov momentum over Adam's denominator."""

    def __init__(self, matrices: list[Tensor]) -> None:
        super().__init__(matrices, weight_decay=0.5, momentum=0, adjust_lr_fn="match_rms_adamw")
        self.matrices = matrices
        self.moments = torch.optim.Adam(matrices, lr=0, betas=(0.9, 0.99))
        self.register_step_pre_hook(lambda *_: self.scale_gradients())

    def scale_gradients(self) -> None:
        self.moments.step()
        for matrix in self.matrices:
            state = self.moments.state[matrix]
            squares = state["exp_avg_sq"] / (1 - 0.99 ** state["step"])
            matrix.grad = (0.9 * state["exp_avg"] + 0.1 * matrix.grad) / (squares.sqrt() + 1e-8)


def steps(*, muon: bool) -> list[list[float]]:
    """How far the weights are from their start after each of two steps."""
    shapes = [*MATRICES, (VECTORS,)]
    sizes = [math.prod(shape) for shape in shapes]

    def split(flat: Tensor) -> list[Tensor]:
        return [p.view(shape).clone() for p, shape in zip(flat.split(sizes), shapes, strict=True)]

    start = wave(sum(sizes), 0.5)
    *matrices, vectors = weights = [part.requires_grad_() for part in split(start)]
    adam = functools.partial(torch.optim.AdamW, betas=(0.9, 0.99))
    optimisers = [
        ScaledMuon(matrices) if muon else adam(matrices, weight_decay=0.5),
        adam([vectors], weight_decay=0.0),
    ]
    changes = []
    for step in range(2):
        for weight, gradient in zip(weights, split(wave(sum(sizes), step + 1)), strict=True):
            weight.grad = gradient
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = 0.9 * (step + 1) / 30 / math.sqrt(1 + step / 4)
            optimiser.step()
        changes.append(listed(torch.cat([weight.flatten() for weight in weights]) - start))
    return changes


if __name__ == "__main__":
    # PyTorch's Muon always rounds to bf16, which would hide small differences.
    torch.Tensor.bfloat16, torch.bfloat16 = torch.Tensor.clone, torch.float32
    golden = {"loss": loss(), "adamw": steps(muon=False), "muon": steps(muon=True)}
    print(json.dumps({"torch": torch.__version__, **golden}))
