"""Calls `sparring` for the benchmarks."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

PROGRAM = os.environ.get("SPARRING", str(Path(__file__).resolve().parent.parent / "run"))


def sparring(*arguments: object) -> Any:
    """The command's JSON result. If it fails, so does the benchmark, with its message."""
    done = subprocess.run([PROGRAM, *map(str, arguments), "--json"], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr.strip())
    return json.loads(done.stdout)
