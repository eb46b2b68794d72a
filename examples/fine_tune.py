#!/usr/bin/env python3
"""Loads a checkpoint into PyTorch, fine-tunes it on a run's games, and writes it back.

examples/fine_tune.py runs/clobber runs/clobber tuned.safetensors
sparring match tuned.safetensors runs/clobber
"""

import argparse
from typing import Any

import numpy as np
import sparring
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

NORM_EPSILON = 1e-5


class Network:
    """Sparring's forward pass, over a checkpoint's tensors.

    Batch norm keeps its running statistics, which suits a short fine-tuning.
    """

    def __init__(self, checkpoint: sparring.Checkpoint) -> None:
        self.layout = checkpoint.network
        self.tensors = {
            name: torch.tensor(array, requires_grad=not name.endswith((".mean", ".variance")))
            for name, array in checkpoint.tensors.items()
        }

    def __call__(self, planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The policy's logits, the logits of win, draw and loss, and the margin in its unit."""
        trunk = self.conv("stem", planes)
        for index in range(self.layout["blocks"]):
            name, is_pooled = f"block{index}", index % 2 == 1
            if self.layout["block"] == "bottleneck":
                inner = self.conv(f"{name}.reduce", trunk)
                inner = self.residual(f"{name}.inner1", inner, is_pooled)
                inner = self.residual(f"{name}.inner2", inner, False)
                trunk = self.conv(f"{name}.expand", inner, trunk)
            else:
                trunk = self.residual(name, trunk, is_pooled)
        hidden = (
            self.conv("policy.hidden", trunk) if self.layout["policy_head"] == "conv" else trunk
        )
        policy = self.linear("policy", hidden.permute(0, 2, 3, 1)).flatten(1)
        value = self.linear("value.output", F.relu(self.linear("value.hidden", pool(trunk))))
        return policy, value[:, :3], value[:, 3]

    def residual(self, name: str, board: Tensor, is_pooled: bool) -> Tensor:
        bias = self.linear(f"{name}.pool", pool(board))[:, :, None, None] if is_pooled else 0
        return self.conv(f"{name}.conv2", self.conv(f"{name}.conv1", board, bias), board)

    def conv(self, name: str, board: Tensor, skip: Tensor | int = 0) -> Tensor:
        weight = self.tensors[f"{name}.weight"].permute(0, 3, 1, 2)
        norm = [self.tensors[f"{name}.{part}"] for part in ("mean", "variance", "scale", "bias")]
        convolved = F.conv2d(board, weight, padding="same")
        return F.relu(F.batch_norm(convolved, *norm, eps=NORM_EPSILON) + skip)

    def linear(self, name: str, inputs: Tensor) -> Tensor:
        weight = self.tensors[f"{name}.weight"].flatten(1)
        return F.linear(inputs, weight, self.tensors[f"{name}.bias"])


def pool(board: Tensor) -> Tensor:
    return torch.cat([board.mean((2, 3)), board.amax((2, 3))], 1)


def largest_difference(network: Network, player: sparring.Player, fens: list[str]) -> float:
    """Between the probabilities of PyTorch and of Sparring's own kernels."""
    differences = []
    for position in map(player.game.position, fens):
        with torch.no_grad():
            policy, wdl, _ = network(torch.tensor(position.planes()).float()[None])
        legal = policy[0, [position.action(move) for move in position.moves]]
        ours = torch.cat([legal.softmax(0), wdl[0].softmax(0)]).numpy()
        seen = player.evaluate(position)
        theirs = [*(seen.policy[move] for move in position.moves), seen.win, seen.draw, seen.loss]
        differences.append(np.abs(ours - theirs).max())
    return float(max(differences))


def loss(
    network: Network, arrays: dict[str, NDArray[Any]], rows: NDArray[Any], game: sparring.Game
) -> Tensor:
    batch = {name: torch.tensor(array[rows]) for name, array in arrays.items() if name != "fen"}
    policy, wdl, margin = network(batch["planes"].float())
    policy = policy.masked_fill(~batch["legal"], -1e4)
    policy_losses = F.cross_entropy(policy, batch["policy"], reduction="none")
    total = (policy_losses * batch["has_policy"]).mean() + F.cross_entropy(wdl, batch["value"])
    if game.margin_unit > 0:
        total = total + F.huber_loss(margin, batch["margin"] / game.margin_unit)
    return total


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkpoint", help="a run, RUN:best, a file or pretrained:GAME")
    parser.add_argument("run", help="the run whose games are learned from")
    parser.add_argument("out", help="the checkpoint file to write")
    parser.add_argument("--games", type=int, default=1000, help="how many of the newest")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--learning-rate", type=float, default=1e-4)
    arguments = parser.parse_args()

    checkpoint = sparring.Checkpoint.read(arguments.checkpoint)
    network, player = Network(checkpoint), sparring.Player(arguments.checkpoint)
    arrays = sparring.read_games(arguments.run, last=arguments.games)
    random, count = np.random.default_rng(0), len(arrays["fen"])
    sample = random.integers(count, size=arguments.batch)
    fens, game = list(arrays["fen"][sample[:16]]), player.game.position(arrays["fen"][0]).game
    print(f"PyTorch differs from Sparring by {largest_difference(network, player, fens):.1e}")

    trained = [tensor for tensor in network.tensors.values() if tensor.requires_grad]
    optimiser = torch.optim.Adam(trained, arguments.learning_rate)
    before = loss(network, arrays, sample, game).item()
    for _ in range(arguments.steps):
        optimiser.zero_grad()
        loss(network, arrays, random.integers(count, size=arguments.batch), game).backward()
        optimiser.step()
    print(f"The loss went from {before:.4f} to {loss(network, arrays, sample, game).item():.4f}")

    checkpoint.tensors = {name: tensor.detach().numpy() for name, tensor in network.tensors.items()}
    checkpoint.write(arguments.out)
    difference = largest_difference(network, sparring.Player(arguments.out), fens)
    print(f"Wrote {arguments.out}, which differs from PyTorch by {difference:.1e}")


if __name__ == "__main__":
    main()
