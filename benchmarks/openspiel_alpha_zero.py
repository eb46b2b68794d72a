#!/usr/bin/env python3
"""Sparring against OpenSpiel's own AlphaZero, after equal time on the same cores.

Both train on OpenSpiel's rules, one after the other. Then they play at equal simulations, from
openings of two random moves, each with both colours. As it comes, OpenSpiel evaluates without
compiling and hardly finishes a round of learning, so its inference is compiled here. Needs
Sparring's Python package, and `pip install open_spiel jax flax chex optax orbax-checkpoint psutil`.
"""

import argparse
import functools
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
import psutil
import pyspiel
import sparring
from open_spiel.python.algorithms import mcts
from open_spiel.python.algorithms.alpha_zero import evaluator, model_linen, utils

OPENING_PLIES = 2
#: The example's defaults are for tic-tac-toe with no limit of time. This network is smaller, and
#: the buffer too, so that ten minutes of a CPU make some rounds of learning. No core rates it.
PEER_FLAGS = {
    "nn_width": 32,
    "nn_depth": 3,
    "replay_buffer_size": 4096,
    "temperature_drop": 10,
    "evaluators": 0,
    "max_steps": 0,
    "checkpoint_freq": 1,
}


@functools.cache
def compiled(apply: Any) -> Any:
    def predict(variables: Any, observation: Any, legal: Any) -> Any:
        logits, value = apply(variables, observation, training=False, mutable=False)
        return value, jax.nn.softmax(logits, where=legal)

    return jax.jit(predict)


def inference(model: Any, observation: Any, legal: Any) -> tuple[float, list[float]]:
    state = model._state
    variables = {"params": state.params, "batch_stats": state.batch_stats}
    value, policy = compiled(state.apply_fn)(variables, np.float32(observation), np.bool_(legal))
    return value.item(), np.asarray(policy).tolist()


# Its actors are spawned, and so import this file and get the same change.
model_linen.Model.inference = inference


def train_peer(game: str, folder: Path, seconds: float) -> None:
    flags = PEER_FLAGS | {"game": game, "path": folder, "actors": os.cpu_count()}
    command = [sys.executable, __file__, "peer"]
    command += [f"--{name}={value}" for name, value in flags.items()]
    peer = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        # Its clock starts once JAX has loaded and the first network is written.
        while peer.poll() is None and not (folder / "checkpoint-0").exists():
            time.sleep(0.2)
        time.sleep(seconds if peer.poll() is None else 0)
        if peer.poll() is not None:
            sys.exit(f"OpenSpiel's AlphaZero ended early; its logs are in {folder}")
    finally:
        for process in [*peer.children(recursive=True), peer] if peer.poll() is None else []:
            process.kill()


def load_peer(game: Any, folder: Path, simulations: int) -> tuple[Any, int]:
    """Returns its bot, and the rounds of learning behind that."""
    config = json.loads((folder / "config.json").read_text())
    sizes = ["nn_model", "observation_shape", "output_size", "nn_width", "nn_depth"]
    arguments = [config[name] for name in [*sizes, "weight_decay", "learning_rate"]]
    model = utils.api_selector(config["nn_api_version"]).Model.build_model(*arguments, str(folder))
    numbers = [path.name.removeprefix("checkpoint-") for path in folder.glob("checkpoint-*")]
    rounds = max(int(number) for number in numbers if number.isdigit())
    model.load_checkpoint(rounds)
    network = evaluator.AlphaZeroEvaluator(game, model)
    puct = mcts.SearchNode.puct_value
    return mcts.MCTSBot(
        game, config["uct_c"], simulations, network, child_selection_fn=puct
    ), rounds


def play(game: Any, run: sparring.Run, peer: Any, index: int, simulations: int) -> float:
    """Returns Sparring's result: 1, 0 or -1."""
    chance = random.Random(index // 2)
    own_side = index % 2
    state = game.new_initial_state()
    while not state.is_terminal():
        if state.move_number() < OPENING_PLIES:
            state.apply_action(chance.choice(state.legal_actions()))
        elif state.current_player() == own_side:
            state.apply_action(run.best_action(state.history(), sims=simulations))
        else:
            state.apply_action(peer.step(state))
    return float(state.returns()[own_side])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path, help="for both runs; one that is there is not repeated")
    parser.add_argument("--game", default="connect_four")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--simulations", type=int, default=100)
    parser.add_argument("--games", type=int, default=100)
    arguments = parser.parse_args()
    own_folder = arguments.dir.absolute() / "sparring"
    peer_folder = arguments.dir.absolute() / "openspiel"
    rules = sparring.from_openspiel(arguments.game)
    if not peer_folder.exists():
        train_peer(arguments.game, peer_folder, arguments.seconds)
    if not own_folder.exists():
        sparring.train(rules, own_folder, seconds=arguments.seconds, seed=1)

    game = pyspiel.load_game(arguments.game)
    run = sparring.Run(own_folder, rules)
    peer, rounds = load_peer(game, peer_folder, arguments.simulations)
    results = [play(game, run, peer, n, arguments.simulations) for n in range(arguments.games)]
    wins, draws, losses = (results.count(result) for result in (1, 0, -1))
    score = (wins + draws / 2) / len(results)
    summary = {"wins": wins, "draws": draws, "losses": losses, "score": score}
    print(json.dumps(summary | {"games": run.status()["games"], "peer_rounds": rounds}))


if __name__ == "__main__" and sys.argv[1:2] == ["peer"]:
    from absl import app
    from open_spiel.python.examples import alpha_zero

    app.run(alpha_zero.main, sys.argv[1:])
elif __name__ == "__main__":
    main()
