"""OpenSpiel's games, as games in Python."""

from __future__ import annotations

import random
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: Self-play stops a game here, though some could in theory last for thousands of plies.
MAX_PLIES = 500
#: The ranges of the planes are found in this many random games.
SAMPLED_GAMES = 8
#: A plane that holds fractions is multiplied by this, since the network takes whole numbers.
FRACTION_STEPS = 16


def from_openspiel(name: str) -> OpenSpielGame:
    """Takes a name such as `hex` or `go(board_size=9)`. It needs `pip install open_spiel`."""
    return OpenSpielGame(name)


class OpenSpielGame:
    def __init__(self, name: str) -> None:
        self._own_name = name
        game = _load(name)
        self._game = game
        self.actions: int = game.num_distinct_actions()
        self.max_plies: int = min(game.max_game_length(), MAX_PLIES)
        rules, _, parameters = name.partition("(")
        variant = "+".join(sorted(re.findall(r"[\w.=-]+", parameters)))
        self.name = f"openspiel-{rules}" + (f":{variant}" if variant else "")

        from open_spiel.python.observation import make_observation

        self._observation = make_observation(game)
        self._tensor = _as_planes(self._observation.tensor.reshape(game.observation_tensor_shape()))
        self._offset, self._factor = self._find_scale()

    def start(self) -> Any:
        return self._game.new_initial_state()

    def mover(self, state: Any) -> int:
        return int(state.current_player())

    def legal_moves(self, state: Any) -> Any:
        return state.legal_actions()

    def play(self, state: Any, move: int) -> Any:
        return state.child(move)

    def outcome(self, state: Any) -> int | None:
        if not state.is_terminal():
            return None
        first, second = state.returns()
        return int(first > second) - int(first < second)

    def planes(self, state: Any) -> NDArray[np.uint8]:
        tensor = self._observe(state)
        if self._factor is not None:
            tensor = np.rint((tensor - self._offset) * self._factor).clip(0, 255)
        return tensor.astype(np.uint8)

    def move_name(self, state: Any, move: int) -> str:
        return str(state.action_to_string(move))

    def _observe(self, state: Any) -> NDArray[np.float32]:
        """The array is overwritten by the next call."""
        # A finished game has a negative number for its mover.
        self._observation.set_from(state, max(state.current_player(), 0))
        return self._tensor

    def _find_scale(self) -> tuple[Any, Any]:
        """Each plane's offset and factor, or None for both if all hold whole numbers from 0."""
        chance = random.Random(0)
        samples = []
        for _ in range(SAMPLED_GAMES):
            state = self.start()
            while not state.is_terminal() and state.move_number() < self.max_plies:
                samples.append(self._observe(state).copy())
                state.apply_action(chance.choice(state.legal_actions()))
        seen = np.stack(samples, axis=1).reshape(len(self._tensor), -1)
        offset = np.floor(seen.min(axis=1)).clip(max=0)
        factor = np.where((seen % 1).any(axis=1), FRACTION_STEPS, 1)
        if not offset.any() and (factor == 1).all():
            return None, None
        by_plane = (-1,) + (1,) * (self._tensor.ndim - 1)
        return offset.reshape(by_plane), factor.reshape(by_plane)

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenSpielGame, (self._own_name,)

    def __repr__(self) -> str:
        return f"from_openspiel({self._own_name!r})"


def _as_planes(tensor: NDArray[np.float32]) -> NDArray[np.float32]:
    """A view of an observation as planes of a board, or else as a flat list."""
    is_board = tensor.ndim == 3 and max(tensor.shape[1:]) <= 19
    return tensor if is_board else tensor.reshape(-1)


def _load(name: str) -> Any:
    """Loads a game, and refuses one that self-play with a perfect model cannot learn."""
    import pyspiel

    rules = name.partition("(")[0]
    if rules not in pyspiel.registered_names():
        raise ValueError(f"OpenSpiel has no game '{rules}'; pyspiel.registered_names() lists them")
    try:
        game = pyspiel.load_game(name)
    except pyspiel.SpielError as error:
        raise ValueError(f"OpenSpiel cannot load '{name}': {error}") from None
    kind = game.get_type()
    Type = pyspiel.GameType
    faults = {
        f"it has {game.num_players()} players": game.num_players() != 2,
        "its players do not take turns": kind.dynamics != Type.Dynamics.SEQUENTIAL,
        "it has chance": kind.chance_mode != Type.ChanceMode.DETERMINISTIC,
        "it has hidden information": kind.information != Type.Information.PERFECT_INFORMATION,
        "it is not zero-sum": kind.utility
        not in (Type.Utility.ZERO_SUM, Type.Utility.CONSTANT_SUM),
        "it has no observation tensor": not kind.provides_observation_tensor,
    }
    if reasons := [reason for reason, applies in faults.items() if applies]:
        raise ValueError(f"Sparring cannot train OpenSpiel's {name}: {', and '.join(reasons)}")
    # Planes from the mover's side teach both colours at once.
    if "egocentric_obs_tensor" in kind.parameter_specification and "egocentric" not in name:
        game = pyspiel.load_game(rules, game.get_parameters() | {"egocentric_obs_tensor": True})
    return game
