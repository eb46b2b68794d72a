"""Trains, measures and plays games by self-play. Bad input raises ValueError."""

from .checkpoints import Checkpoint
from .data import iter_games, read_games
from .games import Game, Outcome, Position
from .openspiel import from_openspiel
from .own_games import OwnGame
from .players import Analysis, Evaluation, Line, Player, Proof
from .runs import MatchResult, Rating, Run, export, match, rate, train
from .solver import Solution, solve

__all__ = [
    "Analysis",
    "Checkpoint",
    "Evaluation",
    "Game",
    "Line",
    "MatchResult",
    "Outcome",
    "OwnGame",
    "Player",
    "Position",
    "Proof",
    "Rating",
    "Run",
    "Solution",
    "export",
    "from_openspiel",
    "iter_games",
    "match",
    "rate",
    "read_games",
    "solve",
    "train",
]
