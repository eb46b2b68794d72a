"""Answers the trainer's questions about a game in Python.

The trainer knows a position by its path: the actions that lead to it, two bytes each.
"""

from __future__ import annotations

import operator
import random
import re
import sys
from array import array
from typing import Any

import numpy as np

from .own_games import OwnGame

#: The mover, the result for the first player, the legal actions and the planes.
Facts = tuple[int, int | None, list[int], bytes]

#: Between this many states and twice as many are kept, for playing on from.
STATES_KEPT = 20_000
SYMMETRY_COUNTS = {None: 1, "left-right": 2, "all": 8}
REQUIRED = ["actions", "start", "legal_moves", "play", "outcome", "planes"]


def actions_of(path: bytes) -> list[int]:
    return array("H", path).tolist()


def extended(path: bytes, action: int) -> bytes:
    return path + action.to_bytes(2, sys.byteorder)


class Rules:
    def __init__(self, game: OwnGame) -> None:
        self.game = game
        class_name = re.sub("(?<=[a-z0-9])(?=[A-Z])", "-", type(game).__name__).lower()
        self.name: str = getattr(game, "name", class_name)
        if not re.fullmatch(r"[A-Za-z][\w.-]*(:[\w.=+-]+)?", self.name):
            raise ValueError(f"a game's name is one word, such as 'my-game', not {self.name!r}")
        if missing := [member for member in REQUIRED if not hasattr(game, member)]:
            raise self.error(f"the class lacks {', '.join(missing)}")
        self.actions = self._count("actions", game.actions)
        self.max_plies = self._count("max_plies", getattr(game, "max_plies", 500))
        symmetries = getattr(game, "symmetries", None)
        if symmetries not in list(SYMMETRY_COUNTS):
            raise self.error(f"symmetries is 'left-right', 'all' or None, not {symmetries!r}")
        self.symmetry_count = SYMMETRY_COUNTS[symmetries]

        self._mover = getattr(game, "mover", None)
        self._start = game.start()
        self._recent: dict[bytes, Any] = {}
        self._older: dict[bytes, Any] = {}
        self._own_shape = np.shape(game.planes(self._start))
        match self._own_shape:
            case (features,) if features:
                self.shape = (features, 1, 1)
            case (planes, ranks, files) if planes and ranks and files:
                self.shape = (planes, ranks, files)
            case other:
                raise self.error(f"planes gives the shape {other}, not planes by ranks by files")

    def error(self, problem: str, path: bytes | None = None) -> ValueError:
        place = "" if path is None else f", after the actions {actions_of(path)}"
        return ValueError(f"{self.name}{place}: {problem}")

    def _count(self, name: str, value: object) -> int:
        if not isinstance(value, int | np.integer) or not 1 <= value < 1 << 16:
            raise self.error(f"{name} is a whole number from 1 to 65535, not {value!r}")
        return int(value)

    def state(self, path: bytes) -> Any:
        """Plays on from the longest beginning of `path` whose state has been kept."""
        recent = self._recent
        known = path
        while known and known not in recent and known not in self._older:
            known = known[:-2]
        state = recent[known] if known in recent else self._older.get(known, self._start)
        recent[known] = state
        for end in range(len(known) + 2, len(path) + 1, 2):
            state = self.game.play(state, int.from_bytes(path[end - 2 : end], sys.byteorder))
            recent[path[:end]] = state
        if len(recent) > STATES_KEPT:
            self._older = recent
            self._recent = {}
        return state

    def describe(self, path: bytes) -> Facts:
        game = self.game
        state = self.state(path)
        result = game.outcome(state)
        if result is not None:
            if isinstance(result, bool | np.bool_) or result not in (1, 0, -1):
                raise self.error(f"outcome gives {result!r}, not 1, 0, -1 or None", path)
            return len(path) // 2 % 2, int(result), [], self._planes(state, path)
        mover = self._mover(state) if self._mover else len(path) // 2 % 2
        if mover not in (0, 1):
            raise self.error(f"mover gives {mover!r}, not 0 or 1", path)
        legal = sorted(map(operator.index, game.legal_moves(state)))
        if not legal:
            raise self.error("there is no legal move and no outcome; a pass is an action too", path)
        if legal[0] < 0 or legal[-1] >= self.actions or len(set(legal)) < len(legal):
            raise self.error(f"the moves {legal} are not distinct and below {self.actions}", path)
        return int(mover), None, legal, self._planes(state, path)

    def _planes(self, state: Any, path: bytes) -> bytes:
        planes = np.asarray(self.game.planes(state))
        if planes.shape != self._own_shape:
            raise self.error(f"planes has the shape {planes.shape}, not {self._own_shape}", path)
        if planes.itemsize == 1 and planes.dtype.kind in "bu":
            return planes.tobytes()
        as_bytes = planes.astype(np.uint8)
        if (as_bytes != planes).any():
            raise self.error("planes must hold whole numbers from 0 to 255", path)
        return as_bytes.tobytes()

    def rollout(self, path: bytes, seed: int) -> int:
        """Plays random moves to the end, and returns the result for the first player."""
        game = self.game
        state = self.state(path)
        choose = random.Random(seed).choice
        for _ in range(self.max_plies):
            if (result := game.outcome(state)) is not None:
                return int(result)
            state = game.play(state, choose(game.legal_moves(state)))
        return 0

    def move_name(self, path: bytes, action: int) -> str | None:
        name = getattr(self.game, "move_name", None)
        return str(name(self.state(path), action)) if name else None

    def turn(self, action: int, images: list[int]) -> int:
        """The image of an action under a symmetry, which takes each square to its `images`.

        Without the game's own `turn`, an action is its square.
        """
        if turn := getattr(self.game, "turn", None):
            turned = operator.index(turn(action, images.__getitem__))
        else:
            turned = images[action] if action < len(images) else action
        if not 0 <= turned < self.actions:
            raise self.error(f"a symmetry turns the action {action} into {turned}, which is none")
        return turned
