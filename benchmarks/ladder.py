#!/usr/bin/env python3
"""Rates checkpoints of several ages against an engine at several node limits, and draws the curve.

benchmarks/ladder.py 900=old.safetensors 8000=new.safetensors --engine fairy-stockfish --out a.svg

Each checkpoint follows the number of self-play games that it has learned from, which means the
same on any hardware. Other flags go to `sparring rate`, which remembers its games, so the same
command resumes.
"""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure
from program import sparring

Elo = dict[str, float]
ELO_KEYS = ("elo", "elo_low", "elo_high")


def games_and_checkpoint(text: str) -> tuple[int, str]:
    games, checkpoint = text.split("=", 1)
    return int(games), checkpoint


def draw(curve: dict[int, Elo], ladder: dict[int, Elo], sims: int) -> Figure:
    """`curve` has the checkpoints by their games, and `ladder` the engine by its nodes."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for nodes, rung in ladder.items():
        axes.axhline(rung["elo"], color="grey", linestyle=":")
        place = axes.get_yaxis_transform()
        axes.text(1.01, rung["elo"], f"Engine, {nodes:,} nodes", transform=place, va="center")
    elo, low, high = ([point[key] for point in curve.values()] for key in ELO_KEYS)
    games = list(curve)
    axes.plot(games, elo, marker="o")
    axes.vlines(games, low, high)
    axes.set(xlim=0, xlabel="Games of self-play", title=f"At {sims} simulations a move")
    axes.set_ylabel("Elo against the best checkpoint")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoints", nargs="+", type=games_and_checkpoint, metavar="GAMES=FILE")
    parser.add_argument("--engine", required=True, help="the command of a UCI engine")
    parser.add_argument("--nodes", type=int, nargs="+", default=[1000, 4000, 16000])
    parser.add_argument("--sims", type=int, default=100)
    parser.add_argument("--out", type=Path, required=True, help="the picture, as SVG or PNG")
    arguments, more = parser.parse_known_args()
    sims = arguments.sims
    networks = {games: f"{file},sims={sims}" for games, file in sorted(arguments.checkpoints)}
    engines = {nodes: f"uci:{arguments.engine},nodes={nodes}" for nodes in arguments.nodes}
    # In `rate` each player first meets the one before it, so neighbours should be near equals.
    result = sparring("rate", *engines.values(), *reversed(networks.values()), *more)
    rated = {player["player"]: player["against_best"] for player in result["players"]}
    rated[result["best"]] = dict.fromkeys(ELO_KEYS, 0)
    if unrated := [name for name, elo in rated.items() if elo is None]:
        raise SystemExit(f"{unrated[0]} has no rating against the best; raise --games")
    curve = {games: rated[name] for games, name in networks.items()}
    ladder = {nodes: rated[name] for nodes, name in engines.items()}
    print(json.dumps({"games": curve, "nodes": ladder}))
    draw(curve, ladder, sims).savefig(arguments.out)


if __name__ == "__main__":
    main()
