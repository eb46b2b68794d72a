"""Asks an exported Clobber network for its move: python clobber_onnx.py FILE.onnx FEN."""

import re
import sys

import numpy as np
import numpy.typing as npt
import onnxruntime

Square = tuple[int, int]  # (rank, file), from 0
STEPS = [(1, 0), (0, 1), (-1, 0), (0, -1)]  # the move planes: up, right, down, left


def read_fen(fen: str) -> tuple[dict[Square, bool], Square]:
    """Whether each stone is the mover's, and the board's ranks and files."""
    board, side = fen.split()[:2]
    rows = re.sub(r"\d+", lambda gap: "." * int(gap[0]), board).split("/")[::-1]
    stones = {
        (rank, file): (letter == "P") == (side == "w")
        for rank, row in enumerate(rows)
        for file, letter in enumerate(row)
        if letter != "."
    }
    return stones, (len(rows), len(rows[0]))


def neighbours(square: Square) -> list[Square]:
    return [(square[0] + up, square[1] + right) for up, right in STEPS]


def group_of(square: Square, stones: dict[Square, bool]) -> list[Square]:
    group = [square]
    for member in group:
        group += [near for near in neighbours(member) if near in stones and near not in group]
    return group


def planes(fen: str) -> npt.NDArray[np.float32]:
    stones, size = read_fen(fen)
    result = np.zeros((8, *size), np.float32)
    result[0] = 1
    for square, own in stones.items():
        group = group_of(square, stones)
        if all(stones[member] == own for member in group):
            continue  # a group of one colour is dead, and is left out
        touching = any(stones.get(near) == (not own) for near in neighbours(square))
        sizes = [len(group) % 2, len(group) == 2, len(group) <= 5]
        result[1:, *square] = [own, not own, own and touching, touching and not own, *sizes]
    return result


def best_move(network: str, fen: str) -> tuple[str, float]:
    """The policy's first choice, and the mover's chance of winning."""
    session = onnxruntime.InferenceSession(network)
    policy, wdl = session.run(["policy", "wdl"], {"planes": planes(fen)[np.newaxis]})
    stones, size = read_fen(fen)
    logits = policy.reshape(*size, len(STEPS))
    _, *move = max(
        (logits[*square, plane], square, target)
        for square, own in stones.items()
        for plane, target in enumerate(neighbours(square))
        if own and stones.get(target) is False
    )
    return "".join(f"{chr(ord('a') + file)}{rank + 1}" for rank, file in move), float(wdl[0, 0])


if __name__ == "__main__":
    move, chance = best_move(sys.argv[1], sys.argv[2])
    print(f"{move} wins {chance:.0%}")
