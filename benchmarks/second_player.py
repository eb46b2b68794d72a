#!/usr/bin/env python3
"""Plays 5x6 Clobber as Black, who wins with perfect play, against every first move in turn.

benchmarks/second_player.py pretrained:clobber,sims=800 uci:fairy-stockfish,movetime=1000
"""

import argparse
import itertools
import json
import tempfile
from pathlib import Path

from program import sparring


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("black")
    parser.add_argument("white")
    parser.add_argument("--games", type=int, default=100)
    arguments = parser.parse_args()
    start = sparring("analyse", "mcts,sims=1", "--game", "clobber")
    first_moves = sorted(line["move"] for line in start["moves"])
    played, lost = [], []
    with tempfile.TemporaryDirectory() as folder:
        opening, record = Path(folder, "opening.pgn"), Path(folder, "game.pgn")
        for move in itertools.islice(itertools.cycle(first_moves), arguments.games):
            opening.write_text(f'[Variant "clobber"]\n\n1. {move} *\n')
            record.write_text("")
            # The first game of a match gives White to its first player.
            flags = ["--game=clobber", "--games=1", f"--openings={opening}", f"--pgn={record}"]
            result = sparring("match", arguments.white, arguments.black, *flags)
            played.append(" ".join(record.read_text().split("\n\n")[1].split()))
            if result["forfeits"]:
                raise SystemExit(f"a player forfeited: {result['forfeits']}")
            if not result["losses"]:
                lost.append(played[-1])
    counts = {"games": len(played), "distinct": len(set(played)), "wins": len(played) - len(lost)}
    print(json.dumps(counts | {"lost": lost}))


if __name__ == "__main__":
    main()
