"""Training, measuring and exporting, as the commands of the same names do it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, TypeVar

from ._session import Display, Session, call
from .games import Game
from .own_games import OwnGame
from .players import Analysis, analysis_of

#: The name of one of Sparring's games, or a game in Python as a class or an instance.
AnyGame = str | Game | OwnGame | type[OwnGame]
Result = TypeVar("Result")


class Run:
    """A run's folder. One of a game in Python needs that `game`, since no file names any code."""

    def __init__(self, dir: str | os.PathLike[str], game: AnyGame | None = None) -> None:
        self.dir = Path(dir).absolute()
        self._session = _session_of(game)

    def status(self) -> dict[str, Any]:
        """What `sparring status --json` prints."""
        return call("status", [str(self.dir)], {}, self._session)

    def player(self, **options: float) -> Entrant:
        """The run with a player's options, such as `sims=0`, for `match` or `rate`."""
        listed = "".join(f",{key}={value}" for key, value in options.items())
        return Entrant(f"{self.dir}{listed}", self._session)

    def analyse(self, moves: Sequence[int | str] = (), **options: float) -> Analysis:
        """Searches the position after these moves from the start. A number is an action."""
        flags = {"moves": [move if isinstance(move, str) else f"m{move}" for move in moves]}
        result = call("analyse", [self.player(**options).text], flags, self._session)
        if result["best_move"] is None:
            raise ValueError("the game is over")
        return analysis_of(result)

    def best_action(self, moves: Sequence[int | str] = (), **options: float) -> int:
        """The move that `analyse` finds best, in a game in Python."""
        return int(self.analyse(moves, **options).best_move.removeprefix("m"))

    def __fspath__(self) -> str:
        return str(self.dir)

    def __repr__(self) -> str:
        return f"Run({str(self.dir)!r})"


@dataclass(frozen=True)
class Entrant:
    """A player as the command line writes it, with its game if that is in Python."""

    text: str
    session: Session | None


#: A run, or a player as the command line writes it, such as "random" or "runs/go,sims=50".
AnyPlayer = Run | Entrant | str | os.PathLike[str]


@dataclass(frozen=True)
class MatchResult:
    """For the first player. `score` is from 0 to 1, and the Elo has its 95% interval."""

    games: int
    wins: int
    draws: int
    losses: int
    score: float
    elo: float
    elo_low: float
    elo_high: float


@dataclass(frozen=True)
class Rating:
    """`random` has 0 Elo."""

    player: str
    games: int
    elo: float
    elo_low: float
    elo_high: float


def train(
    game: AnyGame,
    dir: str | os.PathLike[str] | None = None,
    *,
    seconds: float | None = None,
    games: int | None = None,
    seed: int | None = None,
    settings: Mapping[str, object] | None = None,
    start_from: str | os.PathLike[str] | None = None,
    device: str | None = None,
    threads: int | None = None,
    processes: bool | None = None,
    progress: bool = True,
    on_metrics: Callable[[dict[str, Any]], object] | None = None,
) -> Run:
    """Trains or resumes a run, for `seconds`, until it has `games`, or until Ctrl-C.

    `settings` has dotted keys, such as `{"network.channels": 64}`. `on_metrics` gets each row of
    the metrics. Ctrl-C, or an exception there or in the game, is raised once the run is saved.
    `processes` says whether a game in Python runs in worker processes; by default a slow one does.
    """
    session = _session_of(game)
    flags = {
        "dir": dir and os.fspath(dir),
        "time": seconds and f"{seconds}s",
        "games": games,
        "seed": seed,
        "set": [f"{key}={_as_toml(value)}" for key, value in (settings or {}).items()],
        "from": start_from and os.fspath(start_from),
        "device": device,
        "threads": threads,
    }
    name = session.rules.name if session else str(_name_of(game))
    with _running(session, threads, processes):
        status = call("train", [name], flags, session, Display(progress, on_metrics))
    run = Run(Path(status["checkpoint"]).parents[1])
    run._session = session
    return run


def match(
    first: AnyPlayer,
    second: AnyPlayer,
    *,
    games: int = 100,
    game: AnyGame | None = None,
    openings: str | os.PathLike[str] | None = None,
    seed: int = 0,
    device: str | None = None,
    threads: int | None = None,
) -> MatchResult:
    """Plays each opening with both colours. A network searches 200 simulations by default."""
    flags = {"games": games, "openings": openings, "seed": seed, "device": device}
    return _typed(MatchResult, _meet("match", [first, second], game, threads, flags))


def rate(
    *players: AnyPlayer,
    games: int = 200,
    game: AnyGame | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> list[Rating]:
    """Puts the players on one Elo scale, the best first. A run stands for all its checkpoints."""
    result = _meet("rate", players, game, threads, {"games": games, "device": device})
    return [_typed(Rating, player) for player in result["players"]]


def export(
    checkpoint: Run | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    format: Literal["onnx", "nnue"] = "onnx",
    game: AnyGame | None = None,
    seconds: float | None = None,
) -> Path:
    """Writes the network for another program. `seconds` is the time for distilling an NNUE."""
    session = _session_of(game) or _entrant(checkpoint).session
    time = seconds and f"{seconds}s"
    flags = {"format": format, "out": os.fspath(out), "game": _name_of(game), "time": time}
    return Path(call("export", [os.fspath(checkpoint)], flags, session, Display(True, None))["out"])


def _meet(
    command: str,
    players: Sequence[AnyPlayer],
    game: AnyGame | None,
    threads: int | None,
    flags: Mapping[str, object],
) -> dict[str, Any]:
    entrants = [_entrant(player) for player in players]
    sessions = [_session_of(game), *(entrant.session for entrant in entrants)]
    session = next(filter(None, sessions), None)
    name = session.rules.name if session else _name_of(game)
    texts = [entrant.text for entrant in entrants]
    with _running(session, threads, None):
        return call(command, texts, {**flags, "game": name, "threads": threads}, session)


def _running(
    session: Session | None, threads: int | None, processes: bool | None
) -> contextlib.AbstractContextManager[None]:
    return session.running(threads, processes) if session else contextlib.nullcontext()


def _entrant(player: AnyPlayer) -> Entrant:
    if isinstance(player, Run):
        return player.player()
    return player if isinstance(player, Entrant) else Entrant(os.fspath(player), None)


def _session_of(game: AnyGame | None) -> Session | None:
    return None if game is None or isinstance(game, str | Game) else Session(game)


def _name_of(game: AnyGame | None) -> str | None:
    """The name of one of Sparring's own games."""
    return game.name if isinstance(game, Game) else game if isinstance(game, str) else None


def _as_toml(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _typed(kind: type[Result], result: Mapping[str, Any]) -> Result:
    return kind(**{field.name: result[field.name] for field in fields(kind)})  # type: ignore[arg-type]
