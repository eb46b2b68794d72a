"""Calls Sparring's commands, with a game in Python where one is given."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from . import _conformance, _core
from ._rules import Rules
from ._workers import Workers
from .own_games import OwnGame

#: A game that takes more seconds than this for a position, times the threads, gets worker
#: processes. Below it, talking to them would cost more than waiting for the GIL does.
SLOW = 100e-6


class Session:
    """A game in Python that has been checked, with the cache of its answers."""

    def __init__(self, game: OwnGame | type[OwnGame]) -> None:
        self.rules = Rules(game() if isinstance(game, type) else game)
        self.native = _core.OwnGame(self.rules)
        self._seconds = _conformance.check(self.rules, self.native.symmetry_images())
        self._has_workers = False

    @contextlib.contextmanager
    def running(self, threads: int | None, processes: bool | None = None) -> Iterator[None]:
        """Has worker processes answer meanwhile, if they are wanted or else if the game is slow."""
        threads = threads or os.cpu_count() or 1
        if processes is None:
            processes = threads > 1 and self._seconds * threads > SLOW
        if not processes or self._has_workers:
            yield
            return
        workers = Workers(self.rules, threads)
        self._has_workers = True
        self.native.set_workers(workers)
        try:
            yield
        finally:
            self.native.set_workers(None)
            self._has_workers = False
            workers.close()


class Display:
    """Shows a command's messages. In a terminal or a notebook, each row replaces the last."""

    def __init__(self, progress: bool, on_metrics: Callable[[dict[str, Any]], object] | None):
        self._progress = progress
        self._on_metrics = on_metrics
        self._is_terminal = sys.stderr.isatty()
        self._overwrites = self._is_terminal or "ipykernel" in sys.modules
        #: The length of the row that the cursor stands behind.
        self._shown = 0

    def __call__(self, text: str, metrics: str | None) -> None:
        if self._progress and metrics and self._overwrites:
            if self._is_terminal:
                text = text[: shutil.get_terminal_size().columns - 1]
            print(f"\r{text:{self._shown}}", end="", file=sys.stderr, flush=True)
            self._shown = len(text)
        elif self._progress or text.startswith("warning:"):
            self.end_line()
            print(text, file=sys.stderr)
        if metrics and self._on_metrics:
            row = json.loads(metrics)
            self._on_metrics({name: value for name, value in row.items() if value is not None})

    def end_line(self) -> None:
        if self._shown:
            print(file=sys.stderr)
        self._shown = 0


def call(
    command: str,
    arguments: Sequence[str],
    flags: Mapping[str, object],
    session: Session | None,
    display: Display | None = None,
) -> dict[str, Any]:
    """Returns what the command prints with `--json`. A flag is left out if its value is None."""
    words = ["sparring", command]
    for name, given in flags.items():
        values = given if isinstance(given, list) else [given]
        words += [f"--{name}={value}" for value in values if value is not None]
    display = display or Display(False, None)
    try:
        result = _core.call(
            [*words, "--", *arguments], session.native if session else None, display
        )
    finally:
        display.end_line()
    return dict(json.loads(result))
