"""A trained network with Sparring's search, on the CPU's vector units."""

import json
import os
from dataclasses import dataclass
from typing import Any, Literal

from . import _core
from .games import Game, Position


@dataclass(frozen=True)
class Proof:
    """An exact result, for the mover. If it is not `exact`, the margin is a lower bound."""

    result: Literal["win", "draw", "loss"]
    margin: int
    exact: bool
    plies: int


@dataclass(frozen=True)
class Line:
    """One move and the play that is expected after it. An unvisited move has no chances."""

    move: str
    san: str
    visits: int
    policy: float
    win: float | None
    draw: float | None
    loss: float | None
    margin: float | None
    proof: Proof | None
    line: list[str]


@dataclass(frozen=True)
class Analysis:
    """The result of a search, for the mover. `moves` has the best first."""

    fen: str
    best_move: str
    win: float
    draw: float
    loss: float
    margin: float
    proof: Proof | None
    moves: list[Line]


@dataclass(frozen=True)
class Evaluation:
    """The bare network's answer, for the mover."""

    policy: dict[str, float]
    win: float
    draw: float
    loss: float
    margin: float


class Player:
    """From a run's folder, `RUN:best`, a checkpoint, an `.onnx` or `pretrained:GAME`.

    All but an export play their rules on any board. Threads may share one player.
    """

    def __init__(self, checkpoint: str | os.PathLike[str]) -> None:
        self._source = os.fspath(checkpoint)
        self._native = _core.Player(self._source)
        self.game = Game(self._native.game())

    def analyse(self, position: Position | str | None = None, **options: float) -> Analysis:
        """Searches a position, a FEN or the start, with the GIL released.

        The options are a player's on the command line: `sims` (800), `movetime` in milliseconds,
        `threads`, `cpuct` and so on.
        """
        assignments = [f"{key}={value}" for key, value in options.items()]
        return analysis_of(json.loads(self._native.analyse(self._position(position), assignments)))

    def evaluate(self, position: Position | str | None = None) -> Evaluation:
        return Evaluation(**json.loads(self._native.evaluate(self._position(position))))

    def _position(self, position: Position | str | None) -> _core.Position:
        if not isinstance(position, Position):
            position = Position(self.game.name, position)
        return position._native

    def __reduce__(self) -> tuple[Any, ...]:
        return Player, (self._source,)

    def __repr__(self) -> str:
        return f"Player({self._source!r})"


def analysis_of(result: dict[str, Any]) -> Analysis:
    """Takes what `sparring analyse --json` prints."""
    lines = [Line(**_with_proof(line)) for line in result["moves"]]
    return Analysis(**_with_proof(result | {"moves": lines}))


def _with_proof(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"proof": fields["proof"] and Proof(**fields["proof"])}
