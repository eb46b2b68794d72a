"""Sparring's games, players, solver and training data. Bad input raises ValueError."""

from .checkpoints import Checkpoint
from .data import iter_games, read_games
from .games import Game, Outcome, Position
from .players import Analysis, Evaluation, Line, Player, Proof
from .solver import Solution, solve

__all__ = [
    "Analysis",
    "Checkpoint",
    "Evaluation",
    "Game",
    "Line",
    "Outcome",
    "Player",
    "Position",
    "Proof",
    "Solution",
    "iter_games",
    "read_games",
    "solve",
]
