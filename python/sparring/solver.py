"""Exact results."""

import json
import os
from dataclasses import dataclass
from typing import Literal

from .games import Position

Result = Literal["win", "draw", "loss", "unknown"]
_MOST_THREADS = 1024


@dataclass(frozen=True)
class Solution:
    """For the mover. `margin` is there if it is known exactly."""

    outcome: Result
    margin: int | None
    line: list[str]
    #: The result after each move, if that was asked for.
    moves: dict[str, Result]
    nodes: int

    @property
    def best_move(self) -> str | None:
        return self.line[0] if self.line else None


def solve(
    position: Position,
    *,
    seconds: float | None = None,
    all_moves: bool = False,
    threads: int | None = None,
) -> Solution:
    """As `sparring solve`, on every core and with the GIL released.

    The outcome is `unknown` after `seconds`. In Crazyhouse, where only mates are found, those
    default to 10.
    """
    if not isinstance(position, Position):
        raise TypeError("solve takes a Position, such as Game('clobber').position(fen)")
    if seconds is not None and not seconds >= 0:
        raise ValueError(f"seconds is 0 or more, not {seconds}")
    if threads is not None and not 1 <= threads <= _MOST_THREADS:
        raise ValueError(f"threads is from 1 to {_MOST_THREADS}, not {threads}")
    threads = threads or len(os.sched_getaffinity(0))
    return Solution(**json.loads(position._native.solve(seconds, all_moves, threads)))
