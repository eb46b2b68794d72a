#!/usr/bin/env python3
"""Self-play positions a second: Sparring beside OpenSpiel's MCTS with a PyTorch network.

Both get a network of the same shape, the same simulations a move and the same cores. OpenSpiel
asks for one evaluation at a time, so its best set-up is many games in threads whose requests are
gathered into batches, in one process for each core. Its plain set-up is timed too, and the
better one counts. Needs `pip install open-spiel torch`.
"""

import argparse
import json
import multiprocessing
import subprocess
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyspiel
import torch
from open_spiel.python.algorithms import mcts
from torch.nn import functional

RUN = Path(__file__).resolve().parent.parent / "run"
CACHE_ENTRIES = 1 << 16
Answer = tuple[float, list[tuple[int, float]]]


@dataclass(frozen=True)
class Setup:
    game: str
    blocks: int
    channels: int
    simulations: int
    bf16: bool
    games_at_once: int
    seconds: float


def load_game(name: str) -> Any:
    if name == "crazyhouse":
        return pyspiel.load_game("crazyhouse")
    files, ranks = name.split(":")[1].split("x")
    return pyspiel.load_game("clobber", {"rows": int(ranks), "columns": int(files)})


class Network:
    """Sparring's layers with batch norm folded in, and random weights."""

    def __init__(self, setup: Setup, game: Any) -> None:
        self.shape = game.observation_tensor_shape()
        self.kind = torch.bfloat16 if setup.bf16 else torch.float32
        width, squares = setup.channels, self.shape[1] * self.shape[2]
        self.stem = self.layer(width, self.shape[0], 3, 3)
        self.blocks = [
            (
                self.layer(width, width, 3, 3),
                self.layer(width, 2 * width) if block % 2 else None,
                self.layer(width, width, 3, 3),
            )
            for block in range(setup.blocks)
        ]
        self.policy = self.layer(-(-game.num_distinct_actions() // squares), width, 1, 1)
        self.hidden, self.value = self.layer(2 * width, 2 * width), self.layer(1, 2 * width)

    def layer(self, *shape: int) -> tuple[Any, Any]:
        weight = torch.randn(shape) / np.sqrt(np.prod(shape[1:]))
        if len(shape) == 4:
            weight = weight.contiguous(memory_format=torch.channels_last)
        return weight.to(self.kind), torch.zeros(shape[0], dtype=self.kind)

    def __call__(self, observations: list[Any]) -> tuple[Any, Any]:
        def pooled(x: Any) -> Any:
            maximum = functional.adaptive_max_pool2d(x, 1).flatten(1)
            return torch.cat([x.mean((2, 3)), maximum], 1)

        x = torch.from_numpy(np.array(observations, np.float32)).view(-1, *self.shape)
        x = x.to(self.kind, memory_format=torch.channels_last)
        x = functional.conv2d(x, *self.stem, padding=1).relu_()
        for first, pool, second in self.blocks:
            inner = functional.conv2d(x, *first, padding=1)
            if pool:
                inner += functional.linear(pooled(x), *pool)[:, :, None, None]
            x = functional.conv2d(inner.relu_(), *second, padding=1).add_(x).relu_()
        hidden = functional.linear(pooled(x), *self.hidden).relu_()
        value = functional.linear(hidden, *self.value).tanh_()
        return functional.conv2d(x, *self.policy).flatten(1).float().numpy(), value.float().numpy()


class BatchingEvaluator:
    """An OpenSpiel evaluator: a thread waits here until every game has a request."""

    def __init__(self, network: Network, games: int) -> None:
        self.network = network
        self.requests: dict[int, Any] = {}
        self.results: dict[int, Any] = {}
        self.barrier = threading.Barrier(games, action=self.run_batch)
        self.cache: OrderedDict[bytes, Answer] = OrderedDict()

    def run_batch(self) -> None:
        torch.set_num_threads(1)
        outputs = zip(*self.network(list(self.requests.values())), strict=True)
        self.results = dict(zip(self.requests, outputs, strict=True))

    def answer(self, state: Any) -> Answer:
        observation = np.array(state.observation_tensor(), np.float32)
        key = observation.tobytes()
        if key not in self.cache:
            self.requests[threading.get_ident()] = observation
            self.barrier.wait()
            logits, value = self.results[threading.get_ident()]
            legal = state.legal_actions()
            weights = np.exp(logits[legal] - logits[legal].max())
            prior = list(zip(legal, (weights / weights.sum()).tolist(), strict=True))
            self.cache[key] = float(value[0]), prior
            if len(self.cache) > CACHE_ENTRIES:
                self.cache.popitem(last=False)
        return self.cache[key]

    def evaluate(self, state: Any) -> Any:
        value, _ = self.answer(state)
        return np.array([value, -value])

    def prior(self, state: Any) -> list[tuple[int, float]]:
        return self.answer(state)[1]


def positions_per_second(setup: Setup) -> float:
    """Of one process."""
    game = load_game(setup.game)
    evaluator = BatchingEvaluator(Network(setup, game), setup.games_at_once)
    moves: list[float] = []

    def play() -> None:
        bot = mcts.MCTSBot(
            game,
            uct_c=1.5,
            max_simulations=setup.simulations,
            evaluator=evaluator,
            child_selection_fn=mcts.SearchNode.puct_value,
            dirichlet_noise=(0.25, 0.3),
        )
        random = np.random.default_rng()
        try:
            while True:
                state = game.new_initial_state()
                for _ in range(random.integers(13)):
                    if not state.is_terminal():
                        state.apply_action(random.choice(state.legal_actions()))
                while not state.is_terminal():
                    state.apply_action(bot.step(state))
                    moves.append(time.perf_counter())
        except threading.BrokenBarrierError:
            return

    threads = [threading.Thread(target=play) for _ in range(setup.games_at_once)]
    start = time.perf_counter()
    for thread in threads:
        thread.start()
    time.sleep(setup.seconds)
    evaluator.barrier.abort()
    for thread in threads:
        thread.join()
    return len(moves) / (moves[-1] - start) if moves else 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", help="clobber, clobber:FILESxRANKS or crazyhouse")
    parser.add_argument("--seconds", type=float, default=10, help="for each set-up")
    arguments = parser.parse_args()
    # With libtorch, bench names the precision in which PyTorch is fastest here.
    command = [str(RUN.parent / "scripts/with-libtorch"), str(RUN)]
    command += ["bench", arguments.game, "--device", "cpu", "--json"]
    command += ["--time", f"{2 * arguments.seconds}s"]
    ours = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    peer = {}
    with multiprocessing.get_context("spawn").Pool(ours["threads"]) as pool:
        for games_at_once in (1, 32):
            shape = ours["game"], ours["blocks"], ours["channels"], ours["simulations"]
            setup = Setup(*shape, ours["precision"] == "bf16", games_at_once, arguments.seconds)
            peer[games_at_once] = sum(pool.map(positions_per_second, [setup] * ours["threads"]))
    ratio = ours["positions_per_second"] / max(peer.values())
    print(json.dumps({"sparring": ours, "openspiel_by_games_at_once": peer, "ratio": ratio}))


if __name__ == "__main__":
    main()
