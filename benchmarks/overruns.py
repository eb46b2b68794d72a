#!/usr/bin/env python3
"""Searches for positions in which an exported engine overruns a limit or `stop`.

Time is the processor time of the engine's searching thread, so a busy machine does not count.
"""

import argparse
import itertools
import json
import random
import subprocess
import tempfile
import time
from pathlib import Path

import chess
import chess.variant
from program import sparring

GAMES = [
    f"{rules}:{board}"
    for rules in ("clobber", "cannibal", "san-jego", "san-jego-oppose")
    for board in ("5x6", "10x10", "19x19")
] + ["crazyhouse"]
MOST_MILLISECONDS = 30


def stones(game: str, chance: random.Random) -> str:
    """A block of stones on an empty board: chequered or not, and from sparse to full."""
    files, ranks = map(int, game.split(":")[1].split("x"))
    width, height = (
        chance.randint(2, chance.choice([min(side, 7), side])) for side in (files, ranks)
    )
    density, order = chance.choice([0.4, 0.6, 0.8, 1]), chance.choice([0.5, 1])
    tallest = chance.choice([1, 500 // (width * height)]) if "jego" in game else 1

    def square(file: int, rank: int) -> str:
        if file >= width or rank >= height or chance.random() > density:
            return ""
        tower = chance.randint(1, tallest)
        return "Pp"[(file + rank + (chance.random() > order)) % 2] + f"({tower})" * (tower > 1)

    def row(rank: int) -> str:
        runs = itertools.groupby((square(file, rank) for file in range(files)), bool)
        return "".join("".join(run) if full else str(len(list(run))) for full, run in runs)

    return "/".join(map(row, range(ranks))) + " w"


def pockets(chance: random.Random) -> str:
    """Two kings, with the other pieces on the board or, more often, in hand."""
    while True:
        board, in_hand = chess.variant.CrazyhouseBoard(None), chance.choice([0.3, 0.7, 0.9, 1])
        squares, whites = chance.sample(chess.SQUARES, 32), chance.choice([0.5, 0.5, 0.9])
        for square, letter in zip(squares, "Kk" + 2 * "qrrbbnnpppppppp", strict=True):
            is_king = letter in "Kk"
            is_white = not is_king and chance.random() < whites
            piece = chess.Piece.from_symbol(letter.upper() if is_white else letter)
            if not is_king and chance.random() < in_hand:
                board.pockets[piece.color].add(piece.piece_type)
            else:
                board.set_piece_at(square, piece)
        board.turn = chance.random() < 0.5
        if board.is_valid():
            return board.fen()


def overrun(engine: "subprocess.Popen[str]", fen: str, milliseconds: int, stops: bool) -> float:
    assert engine.stdin and engine.stdout

    def used() -> float:
        return int(Path(f"/proc/{engine.pid}/schedstat").read_text().split()[0]) / 1e6

    print(f"ucinewgame\nposition fen {fen}\nisready", file=engine.stdin, flush=True)
    next(line for line in engine.stdout if line.startswith("readyok"))
    allowed = used() + milliseconds
    print("go infinite" if stops else f"go movetime {milliseconds}", file=engine.stdin, flush=True)
    if stops:
        time.sleep(milliseconds / 1000)
        print("stop", file=engine.stdin, flush=True)
        allowed = used()
    next(line for line in engine.stdout if line.startswith("bestmove"))
    # The kernel brings the count up to date when the thread goes to sleep.
    time.sleep(0.002)
    return used() - allowed


def slowest(game: str, positions: int, seed: int) -> tuple[float, str]:
    chance, rules = random.Random(f"{seed} {game}"), game.split(":")[0]
    with tempfile.TemporaryDirectory() as folder:
        start = ["--from", f"pretrained:{rules}", "--games", 0]
        sparring("train", game, "--dir", f"{folder}/run", *start)
        sparring("export", f"{folder}/run", "--format", "engine", "--out", f"{folder}/engine")
        program, pipe = f"{folder}/engine/sparring-engine", subprocess.PIPE
        with subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True) as engine:
            print("setoption name Move Overhead value 0", file=engine.stdin, flush=True)
            found = []
            for _ in range(positions):
                fen = pockets(chance) if game == "crazyhouse" else stones(game, chance)
                limit = chance.choice([1, 10, 40, 150]), chance.random() < 0.5
                found.append((overrun(engine, fen, *limit), f"{fen} {limit}"))
            print("quit", file=engine.stdin, flush=True)
    return max(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=GAMES)
    parser.add_argument("--positions", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    worst = 0.0
    for game in arguments.games:
        milliseconds, case = slowest(game, arguments.positions, arguments.seed)
        print(
            json.dumps({"game": game, "overrun_ms": round(milliseconds, 1), "case": case}),
            flush=True,
        )
        worst = max(worst, milliseconds)
    raise SystemExit(worst > MOST_MILLISECONDS)


if __name__ == "__main__":
    main()
