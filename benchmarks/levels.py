#!/usr/bin/env python3
"""Plays each level against the one below, and prints its score."""

import argparse
import json

from program import sparring


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("player", help="a checkpoint, such as pretrained:crazyhouse")
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--levels", type=int, nargs="+", default=range(2, 11))
    arguments, more = parser.parse_known_args()
    for level in arguments.levels:
        players = [f"{arguments.player},level={number}" for number in (level, level - 1)]
        result = sparring("match", *players, "--games", arguments.games, *more)
        figures = {name: round(result[name], 3) for name in ("games", "score", "elo")}
        print(json.dumps({"level": level, **figures}), flush=True)


if __name__ == "__main__":
    main()
