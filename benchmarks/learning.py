#!/usr/bin/env python3
"""Trains named settings for equal time over several seeds, and tabulates what each has learned.

    benchmarks/learning.py clobber default plain wide:network.channels=48 --puzzles solved.tsv

Elo is against the run of the first setting with the same seed. Runs are kept in `--dir`, so a
second call trains only what is new.
"""

import argparse
import functools
import json
import math
import os
import statistics
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from program import sparring

# Of both players in a match.
SIMS = 32
# Student's t for a 95% interval, by the number of seeds from two up.
STUDENT_T = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26)
PRESETS = {
    "default": [],
    # AlphaZero on the same network and input planes.
    "plain": [
        "selfplay.search=puct",
        "selfplay.simulations=100",
        "selfplay.random_plies=0",
        "training.td_lambda=1",
        "selfplay.solver_budget=0",
        "selfplay.proved_share=1",
        "training.batch=512",
        "training.value_weight=1",
        "training.move_value_weight=0",
        "training.soft_policy_weight=0",
        "training.muon=false",
        "training.learning_rate=0.003",
        "training.ema_steps=1",
        "training.symmetries=false",
    ],
}


@dataclass(frozen=True)
class Setting:
    name: str
    assignments: list[str]

    @staticmethod
    def parse(text: str) -> "Setting":
        name, _, listed = text.partition(":")
        if not listed and name not in PRESETS:
            raise argparse.ArgumentTypeError(f"'{text}' is not default, plain or NAME:KEY=VALUE,…")
        return Setting(name, PRESETS.get(name, []) + (listed.split(",") if listed else []))


@dataclass(frozen=True)
class Experiment:
    game: str
    seconds: float
    threads: int
    folder: Path

    def run(self, setting: Setting, seed: int) -> Path:
        game = self.game.replace(":", "-")
        return self.folder / f"{game}-{self.seconds:g}s-{self.threads}t-{setting.name}-{seed}"

    def train(self, setting: Setting, seed: int) -> None:
        run = self.run(setting, seed)
        done = sparring("status", run)["seconds"] if (run / "checkpoints").exists() else 0
        if done < 0.98 * self.seconds:
            assignments = ["run.rating_share=0", f"run.save_seconds={min(self.seconds / 20, 30)}"]
            flags = [f"--set={assignment}" for assignment in assignments + setting.assignments]
            flags += [f"--time={self.seconds - done}s", f"--threads={self.threads}"]
            sparring("train", self.game, "--dir", run, "--seed", seed, *flags)


@functools.cache
def score(player: Path, simulations: int, puzzles: str) -> float:
    result = sparring("puzzles", f"{player},sims={simulations}", puzzles)
    return float(100 * result["correct"] / result["positions"])


def seconds_to_reach(run: Path, target: float, simulations: int, puzzles: str) -> float:
    """When a checkpoint first scored that much, rounded up to the next line of metrics."""
    lines = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    for checkpoint in sorted((run / "checkpoints").glob("step-*")):
        if score(checkpoint, simulations, puzzles) >= target:
            step = int(checkpoint.stem.removeprefix("step-"))
            return float(next(line["seconds"] for line in lines if line["steps"] >= step))
    return math.inf


def mean_with_interval(values: list[float], digits: int) -> str:
    mean = f"{statistics.fmean(values):.{digits}f}"
    if len(values) < 2 or not all(map(math.isfinite, values)):
        return mean
    student_t = STUDENT_T[min(len(values) - 2, len(STUDENT_T) - 1)]
    return f"{mean} ± {student_t * statistics.stdev(values) / math.sqrt(len(values)):.{digits}f}"


def elo(runs: list[Path], first: list[Path], games: int) -> str:
    """With one seed the interval is the match's; with more it also covers the seeds' spread."""
    matches = [
        sparring("match", f"{run},sims={SIMS}", f"{other},sims={SIMS}", "--games", games)
        for run, other in zip(runs, first, strict=True)
    ]
    if len(matches) == 1:
        return "{elo:.0f} ({elo_low:.0f} to {elo_high:.0f})".format(**matches[0])
    return mean_with_interval([match["elo"] for match in matches], 0)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("game")
    parser.add_argument("settings", nargs="+", type=Setting.parse, metavar="NAME[:KEY=VALUE,…]")
    parser.add_argument("--seconds", type=float, default=600, help="of training for each run")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2, help="for each run")
    parser.add_argument("--games", type=int, default=400, help="in each match; 0 for no Elo")
    parser.add_argument("--puzzles", help="a file of solved positions")
    parser.add_argument("--sims", type=int, nargs="+", default=[0, 200], help="for the puzzles")
    parser.add_argument("--race", action="store_true", help="time each to the first one's scores")
    parser.add_argument("--dir", type=Path, default=Path("runs/learning"))
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    settings, puzzles = arguments.settings, arguments.puzzles
    experiment = Experiment(arguments.game, arguments.seconds, arguments.threads, arguments.dir)
    seeds = range(1, arguments.seeds + 1)
    with ThreadPoolExecutor(max(len(os.sched_getaffinity(0)) // arguments.threads, 1)) as pool:
        for job in [pool.submit(experiment.train, s, seed) for seed in seeds for s in settings]:
            job.result()

    first = [experiment.run(settings[0], seed) for seed in seeds]
    levels = arguments.sims if puzzles else []
    columns = ["Setting", "Positions"]
    for simulations in levels:
        columns.append(f"% at sims={simulations}")
        columns += [f"Seconds to {settings[0].name}'s"] if arguments.race else []
    columns += ["Elo"] if arguments.games else []
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for setting in settings:
        runs = [experiment.run(setting, seed) for seed in seeds]
        positions = [sparring("status", run)["positions"] for run in runs]
        row = [setting.name, f"{statistics.fmean(positions):,.0f}"]
        for simulations in levels:
            row.append(mean_with_interval([score(run, simulations, puzzles) for run in runs], 1))
            if arguments.race and runs == first:
                row.append("")
            elif arguments.race:
                target = statistics.fmean(score(run, simulations, puzzles) for run in first)
                times = [seconds_to_reach(run, target, simulations, puzzles) for run in runs]
                row.append(mean_with_interval(times, 0))
        if arguments.games:
            row.append("0" if runs == first else elo(runs, first, arguments.games))
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
