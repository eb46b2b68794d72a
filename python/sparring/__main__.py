"""The `sparring` command. `--class MODULE:CLASS` in front of the rest names a game in Python."""

import contextlib
import pkgutil
import signal
import sys

from . import _core
from ._session import Session
from .openspiel import from_openspiel

#: These commands ask about enough positions to be worth worker processes.
BUSY_COMMANDS = {"train", "worker", "finish", "sweep", "match", "rate", "bench"}


def _open(name: str) -> Session:
    if name.startswith("openspiel:"):
        return Session(from_openspiel(name.removeprefix("openspiel:")))
    # As with `python -m`, the user's module may lie in the working directory.
    sys.path.insert(0, "")
    return Session(pkgutil.resolve_name(name))


def main() -> int:
    words = sys.argv[1:]
    session = None
    if words[:1] == ["--class"] and len(words) > 1:
        try:
            session = _open(words[1])
        except (ValueError, ModuleNotFoundError) as error:
            print(f"error: --class {words[1]}: {error}", file=sys.stderr)
            return 2
        words = words[2:]
    # The commands have their own way with Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    is_busy = not BUSY_COMMANDS.isdisjoint(words[:2])
    with session.running(None) if session and is_busy else contextlib.nullcontext():
        return _core.main(["sparring", *words], session.native if session else None)


if __name__ == "__main__":
    sys.exit(main())
