"""A run's games as NumPy arrays, with a row for each position that has targets."""

import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core

Arrays = dict[str, NDArray[Any]]


def read_games(run: str | os.PathLike[str], *, last: int | None = None) -> Arrays:
    """The games that a run has kept, or its `last` ones; or those of a file from `import`.

    The arrays are those of `sparring games --out FILE.npz`.
    """
    return _read(_open(run, last), sys.maxsize)


def iter_games(
    run: str | os.PathLike[str], *, last: int | None = None, positions: int = 4096
) -> Iterator[Arrays]:
    """As `read_games`, in constant memory: whole games, about so many `positions` at a time."""
    if positions < 1:
        raise ValueError(f"positions is 1 or more, not {positions}")
    games = _open(run, last)
    while len((arrays := _read(games, positions))["ply"]):
        yield arrays


def _open(run: str | os.PathLike[str], last: int | None) -> _core.Games:
    if last is not None and last < 1:
        raise ValueError(f"last is 1 or more, not {last}")
    return _core.Games(os.fspath(run), last)


def _read(games: _core.Games, positions: int) -> Arrays:
    return {
        name: np.frombuffer(rows, dtype).reshape(-1, *shape)
        for name, dtype, shape, rows in games.read(positions)
    }
