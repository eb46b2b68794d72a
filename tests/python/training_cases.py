"""Training from Python. test_package.py runs these in an environment that has the package."""

import json
import os
import signal
import subprocess
import sys
import threading
import traceback
from pathlib import Path

import numpy as np
import pytest
import sparring
from king_of_the_hill import KingOfTheHill
from misere_clobber import MisereClobber

TINY = {
    "network.blocks": 1,
    "network.channels": 16,
    "training.batch": 32,
    "run.batch": 8,
    "selfplay.simulations": 4,
    "growth.board": False,
}


class Nim:
    """Take one to three of ten stones; whoever takes the last wins. It has no board."""

    actions = 3

    def start(self):
        return 10, 0

    def legal_moves(self, state):
        return range(min(3, state[0]))

    def play(self, state, move):
        return state[0] - move - 1, 1 - state[1]

    def outcome(self, state):
        return None if state[0] else [-1, 1][state[1]]

    def planes(self, state):
        return np.arange(11) == state[0]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(game, folder="run", **options):
    return sparring.train(game, folder, **{"seed": 1, "threads": 2, "settings": TINY} | options)


def test_a_built_in_game_is_trained_measured_and_exported():
    rows = []
    run = train("clobber:4x4", games=30, on_metrics=rows.append)
    assert rows[-1]["games"] == run.status()["games"] == 30
    assert train("clobber:4x4", games=40).status()["games"] == 40
    result = sparring.match(run, "random", games=20)
    assert result.wins + result.draws + result.losses == 20 and result.score > 0.5
    assert "random" in [rating.player for rating in sparring.rate(run, games=8)]
    assert sparring.Player(sparring.export(run, "run.onnx")).game.name == "clobber:4x4"
    with pytest.raises(ValueError, match="network.blocks"):
        train("clobber:4x4", "other", settings={"network.blocks": 0})


def test_a_game_without_a_board_is_learned_by_the_bare_policy():
    run = train(Nim, games=1500)
    # The winning move leaves a multiple of four.
    for taken, best in [([], 1), ([0], 0), ([2], 2), ([2, 0], 1), ([2, 1], 0)]:
        assert run.best_action(taken, sims=0) == best, taken
    assert sparring.match("mcts,sims=100", "random", game=Nim, games=40).score > 0.65
    assert sparring.export(run, "nim.onnx").exists()


def test_a_run_names_no_code_so_its_game_must_be_given():
    train(Nim, games=5)
    with pytest.raises(ValueError, match="must be given"):
        sparring.match("run", "random")
    assert sparring.match("run", "random", game=Nim, games=2).games == 2
    with pytest.raises(ValueError, match="misere-clobber"):
        sparring.match("run", "random", game=MisereClobber)


def test_worker_processes_train_the_same_network():
    runs = [train(MisereClobber, str(used), games=20, processes=used) for used in (False, True)]
    first, second = (Path(run.status()["checkpoint"]).read_bytes() for run in runs)
    assert first == second
    assert runs[0].analyse(["b1a1"], sims=8).moves[0].san[0] in "abcde"


@pytest.mark.parametrize("processes", [False, True])
def test_an_exception_in_the_game_comes_out_after_the_run_is_saved(processes, tmp_path):
    marker = tmp_path / "fail"

    class Failing(MisereClobber):
        def legal_moves(self, state):
            if marker.exists():
                raise ZeroDivisionError("my own fault")
            return super().legal_moves(state)

    def fail_once_it_has_games(row):
        if row["games"]:
            marker.touch()

    with pytest.raises(ZeroDivisionError, match="my own fault") as caught:
        train(Failing, processes=processes, on_metrics=fail_once_it_has_games)
    assert traceback.extract_tb(caught.tb)[-1].name == "legal_moves"
    games = sparring.Run("run").status()["games"]
    marker.unlink()
    assert games > 0 and train(Failing, games=games + 1).status()["games"] == games + 1


def test_ctrl_c_saves_and_the_gil_is_free_meanwhile():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    has_games = threading.Event()

    def interrupt():
        has_games.wait()
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        train("clobber:4x4", on_metrics=lambda row: row["games"] and has_games.set())
    assert sparring.Run("run").status()["games"] > 0


def in_place(self, state, move):
    state[:] = Nim.play(self, state, move)
    return state


@pytest.mark.parametrize(
    ("base", "members", "cause"),
    [
        (object, {}, "lacks actions, start"),
        (Nim, {"name": "Clobber"}, "own games has that name"),
        (Nim, {"name": "../nim"}, "one word"),
        (Nim, {"actions": 2}, "not distinct and below 2"),
        (Nim, {"actions": 2000}, "move planes"),
        (Nim, {"outcome": lambda self, state: None}, "no legal move and no outcome"),
        (Nim, {"outcome": lambda self, state: state[0] == 0}, "outcome gives False"),
        (Nim, {"planes": lambda self, state: [state[0] / 20]}, "whole numbers"),
        (Nim, {"planes": lambda self, state: [1] * (state[0] + 1)}, "planes has the shape"),
        (Nim, {"start": lambda self: [10, 0], "play": in_place}, "changed the state"),
        (MisereClobber, {"turn": lambda self, move, image: move}, "mirrored game differs"),
    ],
)
def test_a_broken_contract_is_refused_before_anything_is_written(base, members, cause):
    with pytest.raises(ValueError, match=cause):
        train(type("Broken", (base,), members), games=1)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    "make",
    [
        lambda: sparring.from_openspiel("connect_four"),
        lambda: sparring.from_openspiel("othello"),
        lambda: sparring.from_openspiel("hex(board_size=5)"),
        lambda: sparring.from_openspiel("mancala"),
        lambda: type("Brief", (KingOfTheHill,), {"max_plies": 30}),
    ],
)
def test_other_peoples_rules_train(make):
    assert train(make(), games=3).status()["games"] == 3


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("backgammon", "it has chance"),
        ("phantom_ttt", "hidden information"),
        ("matrix_rps", "do not take turns"),
        ("catch", "1 players"),
        ("no_such_game", "has no game"),
    ],
)
def test_openspiels_other_games_are_refused(name, cause):
    with pytest.raises(ValueError, match=cause):
        sparring.from_openspiel(name)


def test_the_command_takes_a_class():
    def command(*words):
        program = Path(sys.executable).with_name("sparring")
        return subprocess.run([program, *words], capture_output=True, text=True)

    assert json.loads(command("perft", "clobber", "--depth=1", "--json").stdout)["nodes"] == 49
    train(MisereClobber, games=3)
    assert command("train", "--dir", "run").returncode == 2
    named = ["--class", "misere_clobber:MisereClobber"]
    resumed = command(*named, "train", "--dir", "run", "--games", "5", "--json")
    assert json.loads(resumed.stdout)["games"] == 5, resumed.stderr
