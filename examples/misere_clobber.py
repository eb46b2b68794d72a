#!/usr/bin/env python3
"""Misère Clobber as a Python class: the player who cannot move wins."""

from collections.abc import Callable

import numpy as np
import sparring
from numpy.typing import NDArray

FILES = 5
RANKS = 4
#: An action is 4 times the square that a stone leaves, plus the index of its step here.
STEPS = [FILES, 1, -FILES, -1]
#: Each square holds 1 for the mover's stone, -1 for the other side's, or 0. The ply follows.
State = tuple[tuple[int, ...], int]


def ends(action: int) -> tuple[int, int]:
    return action // 4, action // 4 + STEPS[action % 4]


def stays_on_the_board(action: int) -> bool:
    origin, target = ends(action)
    is_straight = origin // FILES == target // FILES or origin % FILES == target % FILES
    return 0 <= target < FILES * RANKS and is_straight


MOVES = [
    (action, *ends(action)) for action in range(4 * FILES * RANKS) if stays_on_the_board(action)
]


class MisereClobber:
    actions = 4 * FILES * RANKS
    symmetries = "all"

    def start(self) -> State:
        return tuple(1 if square % 2 else -1 for square in range(FILES * RANKS)), 0

    def legal_moves(self, state: State) -> list[int]:
        board, _ = state
        return [action for action, origin, target in MOVES if board[origin] > 0 > board[target]]

    def play(self, state: State, move: int) -> State:
        board, ply = state
        origin, target = ends(move)
        after = [-stone for stone in board]
        after[origin] = 0
        after[target] = -1
        return tuple(after), ply + 1

    def outcome(self, state: State) -> int | None:
        _, ply = state
        return None if self.legal_moves(state) else -1 if ply % 2 else 1

    def planes(self, state: State) -> NDArray[np.bool_]:
        board = np.reshape(state[0], (RANKS, FILES))
        return np.array([board > 0, board < 0])

    def turn(self, move: int, image: Callable[[int], int]) -> int:
        origin, target = map(image, ends(move))
        return 4 * origin + STEPS.index(target - origin)

    def move_name(self, state: State, move: int) -> str:
        return "".join(f"{'abcde'[square % FILES]}{square // FILES + 1}" for square in ends(move))


if __name__ == "__main__":
    run = sparring.train(MisereClobber, seconds=60)
    print(sparring.match(run, "mcts"))
