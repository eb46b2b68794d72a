"""The rules."""

from __future__ import annotations

import json
import random
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core

Side = Literal["white", "black"]


@dataclass(frozen=True)
class Outcome:
    """How a game ended. A draw has no winner."""

    winner: Side | None
    margin: int


class Game:
    """A game as the command line names it, such as `clobber:10x10` or `crazyhouse`."""

    def __init__(self, name: str) -> None:
        facts = json.loads(_core.describe_game(name))
        self.name: str = facts["name"]
        self.files: int = facts["files"]
        self.ranks: int = facts["ranks"]
        #: The names of the network's input planes.
        self.planes: list[str] = facts["planes"]
        #: The length of the network's policy.
        self.actions: int = facts["actions"]
        #: The margin that the network calls 1; 0 in a game without margins.
        self.margin_unit: float = facts["margin_unit"]

    def start(self) -> Position:
        return Position(self.name)

    def position(self, fen: str) -> Position:
        """The FEN also gives the board's size."""
        return Position(self.name, fen)

    def random_start(self, seed: int | None = None) -> Position:
        """A random layout with equal colours, in the games that have those."""
        return self.position(
            _fen(_core.Position(self.name, None, random.Random(seed).getrandbits(64)))
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"Game({self.name!r})"

    def _repr_svg_(self) -> str:
        return self.start()._repr_svg_()


class Position:
    """A position, which never changes. It knows the moves that led to it, so repetitions count."""

    def __init__(self, game: str, fen: str | None = None, moves: tuple[str, ...] = ()) -> None:
        native = _core.Position(game, fen, None)
        for move in moves:
            native = native.play(move)
        self._set(native, (game, fen, tuple(moves)))

    def _set(self, native: _core.Position, origin: tuple[str, str | None, tuple[str, ...]]) -> None:
        self._native, self._origin = native, origin
        facts = json.loads(native.describe())
        self._game: str = facts["game"]
        self.fen: str = facts["fen"]
        self.mover: Side = facts["mover"]
        #: The legal moves, as UCI writes them. A finished game has none.
        self.moves: list[str] = facts["moves"]
        self.outcome: Outcome | None = facts["outcome"] and Outcome(**facts["outcome"])

    @property
    def game(self) -> Game:
        return Game(self._game)

    def play(self, move: str) -> Position:
        """The position after a move, in UCI or SAN."""
        game, fen, moves = self._origin
        after = Position.__new__(Position)
        after._set(self._native.play(move), (game, fen, (*moves, move)))
        return after

    def san(self, move: str) -> str:
        return self._native.read_move(move)[0]

    def action(self, move: str) -> int:
        """The move's index in the network's policy."""
        return self._native.read_move(move)[1]

    def planes(self) -> NDArray[np.uint8]:
        """The network's input, as planes, ranks, files."""
        game = self.game
        planes = np.frombuffer(bytearray(self._native.planes()), np.uint8)
        return planes.reshape(-1, game.ranks, game.files)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Position) and (self._game, self.fen) == (other._game, other.fen)

    def __hash__(self) -> int:
        return hash((self._game, self.fen))

    def __reduce__(self) -> tuple[Any, ...]:
        return Position, self._origin

    def __str__(self) -> str:
        return self._native.text()

    def __repr__(self) -> str:
        return f"Position({self._game!r}, {self.fen!r})"

    def _repr_svg_(self) -> str:
        return self._native.svg()


def _fen(native: _core.Position) -> str:
    return str(json.loads(native.describe())["fen"])
