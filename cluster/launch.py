#!/usr/bin/env python3
"""Keeps `sparring worker` running on a Ray cluster until the learner ends the run.

Store credentials come from each node's own environment; they never pass through Ray.
"""

import argparse
import ctypes
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

BUILT = Path(__file__).resolve().parent.parent / "target/release/sparring"
BAD_INPUT, MISSING_LIBRARY = 2, 127
RESTART_SECONDS, FAREWELL_SECONDS = 2, 15
PR_SET_PDEATHSIG = 1


def run_worker(command: list[str]) -> str | None:
    """A Ray task. Returns why trying again is pointless, or None when the run has ended."""

    def die_with_the_task() -> None:
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)

    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, preexec_fn=die_with_the_task)
    except (FileNotFoundError, PermissionError) as error:
        return f"{os.uname().nodename} cannot start {command[0]} ({error.strerror}); see --program"
    if done.returncode in (BAD_INPUT, MISSING_LIBRARY):
        return f"a worker on {os.uname().nodename} cannot work; its message is above"
    if done.returncode or json.loads(done.stdout)["interrupted"]:
        time.sleep(RESTART_SECONDS)
        raise ChildProcessError(f"the worker ended with status {done.returncode}")
    return None


def keep_ray_at_home(scratch: Path) -> dict[str, str]:
    """The environment in which a new Ray node binds to loopback and contacts nobody."""
    # Without this file, Ray asks the cloud metadata address where it is, even with statistics off.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "HOME": str(scratch),
        "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE", str(Path.home() / ".local")),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }


def plan(
    nodes: list[dict[str, float]], cpus: int | None, gpus: float | None
) -> tuple[int, float, int]:
    """A worker's CPUs and GPUs, and how many fit. By default it gets one GPU, or else one node."""
    if gpus is None:
        gpus = 1 if any(node.get("GPU") for node in nodes) else 0
    usable = [node for node in nodes if node.get("CPU") and node.get("GPU", 0) >= gpus]
    places = [int(node["GPU"]) * int(1 / gpus) if gpus else 1 for node in usable]
    shares = [int(node["CPU"] // count) for node, count in zip(usable, places, strict=True)]
    cpus = cpus or max(min(shares, default=1), 1)
    by_cpu = [int(node["CPU"] // cpus) for node in usable]
    return cpus, gpus, sum(map(min, by_cpu, places)) if gpus else sum(by_cpu)


def launch(ray: Any, arguments: argparse.Namespace) -> str | None:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    cpus, gpus, fitting = plan(nodes, arguments.cpus, arguments.gpus)
    workers = arguments.workers or fitting
    if not workers:
        return f"no node has {cpus} CPUs and {gpus:g} GPUs; give --workers to wait for one"
    print(f"starting {workers} workers with {cpus} CPUs and {gpus:g} GPUs each", file=sys.stderr)
    task = ray.remote(
        num_cpus=cpus,
        num_gpus=gpus,
        max_retries=-1,
        retry_exceptions=[ChildProcessError],
        scheduling_strategy="SPREAD",
    )(run_worker)
    # Ray shows each task its own GPUs alone, so `cuda` is a different one for each.
    command = [arguments.program, "worker", "--json", f"--store={arguments.store}"]
    command += [f"--threads={cpus}", f"--device={'cuda' if gpus else 'cpu'}"]
    running = [
        task.remote([*command, f"--name=ray{index}", f"--seed={arguments.seed + index}"])
        for index in range(workers)
    ]
    while running:
        (finished,), running = ray.wait(running)
        if problem := ray.get(finished):
            print(f"warning: {problem}; {len(running)} workers are left", file=sys.stderr)
            continue
        # One that is restarted after the run's end never hears of it, so the first decides.
        if running:
            ray.wait(running, num_returns=len(running), timeout=FAREWELL_SECONDS)
        return None
    return "no worker could work"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", required=True, help="as given to the learner")
    parser.add_argument("--address", help="of a running Ray cluster [default: start a local one]")
    parser.add_argument("--workers", type=int, help="[default: as many as fit]")
    parser.add_argument("--cpus", type=int, help="for each [default: a GPU's share, or a node]")
    parser.add_argument(
        "--gpus", type=float, help="for each, up to 1 [default: 1 if there are any]"
    )
    parser.add_argument("--seed", type=int, default=secrets.randbits(48), help="of the first")
    parser.add_argument(
        "--program",
        default=shutil.which("sparring") or str(BUILT),
        help="where every node has the binary [default: %(default)s]",
    )
    arguments = parser.parse_args()
    for name, least in (("workers", 1), ("cpus", 1), ("gpus", 0), ("seed", 0)):
        if (value := getattr(arguments, name)) is not None and not value >= least:
            parser.error(f"--{name} is at least {least}")
    if (arguments.gpus or 0) > 1:
        parser.error("--gpus is at most 1: each GPU gets a worker of its own")
    if "://" not in arguments.store:
        arguments.store = os.path.abspath(arguments.store)
    elif "@" in arguments.store:
        parser.error("--store must not hold credentials; set them in each node's environment")
    if os.sep in arguments.program:
        arguments.program = os.path.abspath(arguments.program)
    return arguments


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        if not arguments.address:
            os.environ.update(keep_ray_at_home(Path(scratch)))
        # Ray reads its environment on import.
        try:
            import ray
        except ImportError:
            print("error: Ray is missing; run `pip install ray`", file=sys.stderr)
            return 1
        try:
            ray.init(address=arguments.address or "local", include_dashboard=False)
            problem = launch(ray, arguments)
        except KeyboardInterrupt:
            return 0
        except ConnectionError as error:
            problem = f"cannot reach Ray at {arguments.address}: {error}"
        finally:
            # Ray ends the tasks of a driver that has left, and their workers die with them.
            ray.shutdown()
    if problem:
        print(f"error: {problem}", file=sys.stderr)
    return BAD_INPUT if problem else 0


if __name__ == "__main__":
    sys.exit(main())
