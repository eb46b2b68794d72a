#!/usr/bin/env python3
"""King of the Hill on python-chess: chess, in which a king that reaches the centre also wins."""

import chess
import numpy as np
import sparring
from chess.variant import KingOfTheHillBoard
from numpy.typing import NDArray

KNIGHT_STEPS = [(x, y) for x in (-2, -1, 1, 2) for y in (-2, -1, 1, 2) if abs(x) != abs(y)]
QUEEN_STEPS = [
    (n * x, n * y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y for n in range(1, 8)
]
#: A kind of move is its step in files and ranks, and the piece if a pawn promotes to a lesser one.
KINDS: list[tuple[int, int, int | None]] = [(x, y, None) for x, y in KNIGHT_STEPS + QUEEN_STEPS]
KINDS += [(x, 1, piece) for x in (-1, 0, 1) for piece in (chess.KNIGHT, chess.BISHOP, chess.ROOK)]
INDICES = {kind: index for index, kind in enumerate(KINDS)}


def seen(board: chess.Board, square: int) -> int:
    """Black sees the board upside down, so that what one colour learns serves the other."""
    return square if board.turn == chess.WHITE else chess.square_mirror(square)


def action_of(board: chess.Board, move: chess.Move) -> int:
    origin = seen(board, move.from_square)
    target = seen(board, move.to_square)
    lesser = None if move.promotion == chess.QUEEN else move.promotion
    return origin * len(KINDS) + INDICES[target % 8 - origin % 8, target // 8 - origin // 8, lesser]


def move_of(board: chess.Board, action: int) -> chess.Move:
    origin, kind = divmod(action, len(KINDS))
    files, ranks, lesser = KINDS[kind]
    return board.find_move(seen(board, origin), seen(board, origin + 8 * ranks + files), lesser)


class KingOfTheHill:
    actions = 64 * len(KINDS)
    max_plies = 200

    def start(self) -> chess.Board:
        return KingOfTheHillBoard()

    def legal_moves(self, board: chess.Board) -> list[int]:
        return [action_of(board, move) for move in board.legal_moves]

    def play(self, board: chess.Board, action: int) -> chess.Board:
        # Only the moves since the last capture or pawn move can lead to a repetition.
        after = board.copy(stack=board.halfmove_clock)
        after.push(move_of(board, action))
        return after

    def outcome(self, board: chess.Board) -> int | None:
        ending = board.outcome()
        return {chess.WHITE: 1, None: 0, chess.BLACK: -1}[ending.winner] if ending else None

    def planes(self, board: chess.Board) -> NDArray[np.uint8]:
        sides = [board.turn, not board.turn]
        masks = [board.pieces_mask(piece, side) for side in sides for piece in chess.PIECE_TYPES]
        masks += [board.castling_rights, 1 << board.ep_square if board.ep_square else 0]
        ranks = np.array(masks, "<u8").view(np.uint8).reshape(-1, 8, 1)
        planes = np.unpackbits(ranks, axis=2, bitorder="little")
        return planes if board.turn == chess.WHITE else planes[:, ::-1]

    def move_name(self, board: chess.Board, action: int) -> str:
        return board.san(move_of(board, action))


if __name__ == "__main__":
    run = sparring.train(KingOfTheHill, seconds=600)
    print(sparring.match(run.player(sims=50), "random", games=20))
