"""What a game in Python must provide. docs/adding-a-game.md has the optional members."""

from collections.abc import Sequence
from typing import Any, Protocol

from numpy.typing import ArrayLike


class OwnGame(Protocol):
    """A game for two players, without chance or hidden information. Its states are of any type."""

    @property
    def actions(self) -> int:
        """A move is a number from 0 up to this one, which is not included."""

    def start(self) -> Any: ...

    def legal_moves(self, state: Any, /) -> Sequence[int]:
        """Lists the moves in an unfinished game, of which there is at least one."""

    def play(self, state: Any, move: int, /) -> Any:
        """Returns the state after a legal move, and leaves the given one as it is."""

    def outcome(self, state: Any, /) -> float | None:
        """Returns 1 if the first player has won, -1 if the second, 0 for a draw, and else None."""

    def planes(self, state: Any, /) -> ArrayLike:
        """Returns the network's input: planes by ranks by files, or a flat list without a board.

        Its entries are whole numbers from 0 to 255, and had better be small.
        """
