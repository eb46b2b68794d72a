"""Processes that answer for a slow game, so that its speed is not that of one interpreter."""

from __future__ import annotations

import functools
import os
import pickle
import queue
import signal
import subprocess
import sys
import traceback
from typing import Any

import cloudpickle

from ._rules import Rules

#: These methods of the rules take nearly all of their time. Neither returns text.
REMOTE = ["describe", "rollout"]
#: The worker's arguments are the caller's module search path, so that it finds the same modules.
PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; import sparring._workers as w; w.serve()"


class Workers:
    """Each question goes to a worker that is free. The asking thread waits without the GIL."""

    def __init__(self, rules: Rules, count: int) -> None:
        self._rules = rules
        # Unlike pickle, cloudpickle also carries a class from a notebook or a script.
        game = cloudpickle.dumps(rules.game)
        command = [sys.executable, "-c", PROGRAM, *sys.path]
        self._processes = [
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            for _ in range(count)
        ]
        self._free: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()
        for process in self._processes:
            _send(process.stdin, game)
            self._free.put(process)

    def __getattr__(self, name: str) -> Any:
        """The workers stand in for the rules, and leave the quick questions to them."""
        return functools.partial(self._ask, name) if name in REMOTE else getattr(self._rules, name)

    def _ask(self, method: str, *arguments: object) -> Any:
        """Calls one of the `REMOTE` methods of a worker's rules."""
        process = self._free.get()
        try:
            _send(process.stdin, (method, arguments))
            answer = pickle.load(process.stdout)  # type: ignore[arg-type]
        except (EOFError, BrokenPipeError):
            answer = f"it ended with the status {process.wait()}"
        finally:
            self._free.put(process)
        if isinstance(answer, str):
            # Asked here, the game raises the same exception with a traceback that can be debugged.
            getattr(Rules(self._rules.game), method)(*arguments)
            raise RuntimeError(f"{self._rules.name} failed in a worker process: {answer}")
        return answer

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.communicate()


def _send(pipe: Any, message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    """Answers the questions on standard input until it is closed."""
    # Ctrl-C reaches the whole process group, and the run needs its workers until it has stopped.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    # What the game prints must not get between the answers.
    os.dup2(2, 1)
    rules = Rules(pickle.loads(pickle.load(sys.stdin.buffer)))
    while True:
        try:
            method, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            _send(answers, getattr(rules, method)(*arguments))
        except Exception:
            _send(answers, traceback.format_exc())
