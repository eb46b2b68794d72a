//! The moves of a proof beyond the tree, where the solver found them.

use sparring_games::solver::{self, Attempt, Prove};
use sparring_games::{Game, Side};

use crate::solver::SLICE;
use crate::{Line, Search};

/// The budget of [`Game::solve`] with which a proof is found again.
const BUDGET: u32 = 100_000;
/// This many of the loser's moves are compared to find the longest defence.
const DEFENCES_TRIED: usize = 4;

impl<G: Game> Search<G> {
    /// Takes a line that is proved to win on to the end of the game, as far as the solver finds the way
    /// again within a few milliseconds.
    pub fn complete(&self, line: &mut Line<G::Move>) {
        let Some(winner) = line.proof.and_then(|proof| proof.winner) else { return };
        let game = &self.game;
        let mut state = self.position.clone();
        line.moves.iter().for_each(|&choice| game.play(&mut state, choice));
        let mut overall = Attempt::new(&self.solver.table, 2 * SLICE);
        while game.ending(&state).is_none() && line.moves.len() < game.shape().max_plies {
            let moves = if game.prover().finds_only_short_wins() {
                self.solution(&state, winner)
            } else {
                self.proved_move(&state, winner, &mut overall).into_iter().collect()
            };
            if moves.is_empty() {
                return;
            }
            moves.iter().for_each(|&choice| game.play(&mut state, choice));
            line.moves.extend(moves);
        }
    }

    /// Returns any move for the loser. The winner's move is looked up in the table, or else searched for.
    fn proved_move(
        &self,
        state: &G::State,
        winner: Side,
        overall: &mut Attempt<'_>,
    ) -> Option<G::Move> {
        let game = &self.game;
        let most = overall.most_nodes;
        let mut moves = game.moves(state);
        if game.mover(state) != winner {
            return moves.pop();
        }
        [1, most].into_iter().find_map(|per_move| {
            moves.iter().copied().find(|&choice| {
                let next = game.after(state, choice);
                let ended = game.ending(&next).map(|outcome| outcome.winner);
                let mut attempt =
                    Attempt::new(overall.table, per_move.min(most.saturating_sub(overall.nodes)));
                let is_affordable = attempt.most_nodes > 0 && overall.table.bytes() > 0;
                let mut proved =
                    || is_affordable.then(|| solver::prove(game, &next, &mut attempt)).flatten();
                let found = ended.or_else(|| proved().map(|proof| proof.winner));
                overall.nodes += attempt.nodes;
                found == Some(Some(winner))
            })
        })
    }

    fn solution(&self, state: &G::State, winner: Side) -> Vec<G::Move> {
        let game = &self.game;
        let direct = game.prover().winning_line(state, BUDGET);
        if !direct.is_empty() || game.mover(state) == winner {
            return direct;
        }
        // The solver starts from the winner's move, or from a check.
        let defences = game.moves(state).into_iter().take(DEFENCES_TRIED);
        let lines = defences
            .map(|choice| (choice, game.prover().winning_line(&game.after(state, choice), BUDGET)));
        let longest = lines.filter(|(_, rest)| !rest.is_empty()).max_by_key(|(_, rest)| rest.len());
        longest.map(|(choice, rest)| [vec![choice], rest].concat()).unwrap_or_default()
    }
}
