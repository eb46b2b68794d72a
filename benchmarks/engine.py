#!/usr/bin/env python3
"""Holds an exported Crazyhouse engine to its limits: start-up time, the clock, and `Hash`."""

import argparse
import json
import random
import subprocess
import time
from pathlib import Path

import chess.engine
import chess.variant

BASE_SECONDS, INCREMENT_SECONDS = 2.0, 0.05


def milliseconds_to_uciok(program: str) -> float:
    start = time.perf_counter()
    subprocess.run([program], input=b"uci\n", stdout=subprocess.DEVNULL, check=True)
    return 1000 * (time.perf_counter() - start)


def least_time_left(program: str, games: int) -> float:
    """Plays a random mover. python-chess raises an error at an illegal move."""
    least = BASE_SECONDS
    with chess.engine.SimpleEngine.popen_uci(program) as engine:
        for game in range(games):
            board, left = chess.variant.CrazyhouseBoard(), BASE_SECONDS
            while not board.is_game_over() and not board.is_repetition():
                if board.turn == bool(game % 2):
                    board.push(random.choice(list(board.legal_moves)))
                    continue
                limit = chess.engine.Limit(white_clock=left, black_clock=left)
                limit.white_inc = limit.black_inc = INCREMENT_SECONDS
                start = time.perf_counter()
                board.push(engine.play(board, limit, game=game).move or chess.Move.null())
                left -= time.perf_counter() - start
                least = min(least, left)
                left += INCREMENT_SECONDS
    return least


def memory_growth(program: str, hash_megabytes: int, seconds: float) -> dict[str, float]:
    with chess.engine.SimpleEngine.popen_uci(program) as engine:
        status = Path(f"/proc/{engine.transport.get_pid()}/status")

        def resident_megabytes() -> float:
            return int(status.read_text().split("VmRSS:")[1].split()[0]) / 1024

        engine.configure({"Hash": hash_megabytes})
        engine.play(chess.variant.CrazyhouseBoard(), chess.engine.Limit(nodes=200))
        before = peak = resident_megabytes()
        limit = chess.engine.Limit(time=seconds)
        with engine.analysis(chess.variant.CrazyhouseBoard(), limit) as analysis:
            for _ in analysis:
                peak = max(peak, resident_megabytes())
            return {"nodes": analysis.info["nodes"], "megabytes_grown": peak - before}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--games", type=int, default=100)
    parser.add_argument("--hash", type=int, default=16, help="megabytes")
    parser.add_argument("--seconds", type=float, default=60, help="of one long search")
    arguments = parser.parse_args()
    figures = {
        "milliseconds_to_uciok": milliseconds_to_uciok(arguments.program),
        "least_seconds_left": least_time_left(arguments.program, arguments.games),
        **memory_growth(arguments.program, arguments.hash, arguments.seconds),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
