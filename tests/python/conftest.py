"""These tests hold the built programs against other people's: run them through ./check."""

import functools
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("SPARRING_BUILD", Path(__file__).parents[2] / "target/release"))
GAMES = ["clobber", "cannibal:4x5", "san-jego", "san-jego-oppose:4x4", "crazyhouse", "connect-four"]
# SPARRING_LONG=1 runs the comparisons at full length, which takes several minutes more.
LONG = bool(os.environ.get("SPARRING_LONG"))


def output(program, *arguments):
    command = [BUILD / program, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def sparring(*arguments):
    return json.loads(output("sparring", *arguments, "--json"))


def need(found, name):
    if not found:
        assert not os.environ.get("SPARRING_TEST_ALL"), f"{name} is missing"
        pytest.skip(f"{name} is not installed")
    return found


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A briefly trained run of a game."""

    @functools.cache
    def train(game):
        run = tmp_path_factory.mktemp("run")
        settings = ["network.blocks=2", "network.channels=16", "training.batch=32", "run.batch=8"]
        flags = [flag for setting in settings for flag in ("--set", setting)]
        sparring("train", game, "--dir", run, "--games", 20, "--seed", 1, *flags)
        return run

    return train


@pytest.fixture(scope="session")
def fairy():
    program = shutil.which("fairy-stockfish") or shutil.which("/usr/games/fairy-stockfish")
    return need(program, "Fairy-Stockfish")
