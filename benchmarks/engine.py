#!/usr/bin/env python3
"""Exports a run as an engine, and measures its speed or, in Crazyhouse, its clock and memory."""

import argparse
import csv
import json
import random
import subprocess
import tempfile
import time
from pathlib import Path

import chess.engine
import chess.variant
from program import sparring

BASE_SECONDS, INCREMENT_SECONDS = 2.0, 0.05
POSITIONS = 60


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


def memory_growth(program: str, hash_megabytes: int, nodes: int) -> dict[str, float]:
    with chess.engine.SimpleEngine.popen_uci(program) as engine:
        status = Path(f"/proc/{engine.transport.get_pid()}/status")

        def resident_megabytes() -> float:
            return int(status.read_text().split("VmRSS:")[1].split()[0]) / 1024

        engine.configure({"Hash": hash_megabytes})
        engine.play(chess.variant.CrazyhouseBoard(), chess.engine.Limit(nodes=200))
        before = peak = resident_megabytes()
        limit = chess.engine.Limit(nodes=nodes)
        with engine.analysis(chess.variant.CrazyhouseBoard(), limit) as analysis:
            for _ in analysis:
                peak = max(peak, resident_megabytes())
            return {"nodes": analysis.info["nodes"], "megabytes_grown": peak - before}


def evaluations_per_second(program: str, fens: list[str], threads: int) -> float:
    """Of the network alone: what the cache or the solver answers does not count."""
    with subprocess.Popen(
        [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as engine:
        assert engine.stdin and engine.stdout
        print(f"debug on\nsetoption name Threads value {threads}", file=engine.stdin)
        evaluations = milliseconds = 0
        for fen in fens:
            print(f"position fen {fen}\ngo movetime 250", file=engine.stdin, flush=True)
            words = next(line for line in engine.stdout if "evaluations" in line).split()
            evaluations += int(words[words.index("evaluations") + 1])
            milliseconds += int(words[words.index("time") + 1])
    return 1000 * evaluations / milliseconds


def libtorch_evaluations_per_second(run: Path) -> float:
    """Of one bare f32 thread."""
    flags = ["--config", run / "config.toml", "--set", "run.precision=f32", "--device", "cpu"]
    bench = sparring("bench", sparring("status", run)["game"], *flags, "--threads=1", "--time=5s")
    if not bench["libtorch"]:
        raise SystemExit("this compares with libtorch; run it through scripts/with-libtorch")
    return float(bench["raw_evals_per_second"])


def speeds(program: str, run: Path) -> dict[str, float]:
    """The engine's nodes a second in the start position, before and after libtorch's."""

    def nodes_per_second() -> int:
        said = subprocess.check_output([program], input="go movetime 3000\n", text=True)
        return int(said.split(" nps ")[-1].split()[0])

    before, libtorch = nodes_per_second(), libtorch_evaluations_per_second(run)
    engine = (before + nodes_per_second()) / 2
    return {"nodes_per_second": engine, "libtorch": libtorch, "ratio": engine / libtorch}


def speeds_in(positions: Path, program: str, run: Path) -> dict[str, float]:
    """The engine's evaluations a second on one thread and on two, before and after libtorch's."""
    with positions.open() as table:
        fens = [row["fen"] for row in csv.DictReader(table, delimiter="\t")]
    fens = fens[:: max(1, len(fens) // POSITIONS)]
    before = [evaluations_per_second(program, fens, threads) for threads in (1, 2)]
    libtorch = libtorch_evaluations_per_second(run)
    one, two = ((before[n - 1] + evaluations_per_second(program, fens, n)) / 2 for n in (1, 2))
    return {"evals_per_second": one, "of_libtorch": one / libtorch, "two_threads": two / one}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("parts", nargs="+", choices=["speed", "clock", "memory"])
    parser.add_argument("--positions", type=Path, help="for speed: a table with a fen column")
    parser.add_argument("--games", type=int, default=100, help="under the clock")
    parser.add_argument("--hash", type=int, default=16, help="megabytes")
    parser.add_argument("--nodes", type=int, default=1_000_000, help="of one long search")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sparring("export", arguments.run, "--format", "engine", "--out", f"{folder}/engine")
        program = f"{folder}/engine/sparring-engine"
        figures = {"milliseconds_to_uciok": milliseconds_to_uciok(program)}
        if "speed" in arguments.parts:
            figures |= speeds(program, arguments.run)
            if arguments.positions:
                figures |= speeds_in(arguments.positions, program, arguments.run)
        if "clock" in arguments.parts:
            figures["least_seconds_left"] = least_time_left(program, arguments.games)
        if "memory" in arguments.parts:
            figures |= memory_growth(program, arguments.hash, arguments.nodes)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
