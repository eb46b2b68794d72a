//! The moves of a proof beyond the tree, where the solver found them.

use sparring_games::solver::Prover;
use sparring_games::{Game, Side};

use crate::solver::SLICE;
use crate::{Line, Search};

/// The budget of [`Game::solve`] with which a proof is found again.
const BUDGET: u32 = 100_000;
/// Of a loser that has many moves, so many are compared for the longest defence.
const DEFENCES_TRIED: usize = 4;

impl<G: Game> Search<G> {
    /// Takes a line that is proved to win on to the end of the game, as far as the solver finds the way
    /// again within a few milliseconds.
    #[doc(hidden)]
    pub fn complete(&self, line: &mut Line<G::Move>) {
        let Some(winner) = line.proof.and_then(|proof| proof.winner) else { return };
        let (game, mut state) = (&self.game, self.position.clone());
        line.moves.iter().for_each(|&choice| game.play(&mut state, choice));
        let mut prover = Prover::new(&self.solver.table, 2 * SLICE);
        while game.ending(&state).is_none() && line.moves.len() < game.shape().max_plies {
            let moves = match game.proof_size(&state) {
                Some(_) => self.proved_move(&state, winner, &mut prover).into_iter().collect(),
                None => self.solution(&state, winner),
            };
            if moves.is_empty() {
                return;
            }
            moves.iter().for_each(|&choice| game.play(&mut state, choice));
            line.moves.extend(moves);
        }
    }

    /// The loser's moves are all alike. The winner's is in the table, or else is searched for.
    fn proved_move(
        &self,
        state: &G::State,
        winner: Side,
        prover: &mut Prover<'_>,
    ) -> Option<G::Move> {
        let (game, most) = (&self.game, prover.most_nodes);
        let mut moves = game.moves(state);
        if game.mover(state) != winner {
            return moves.pop();
        }
        [1, most].into_iter().find_map(|each| {
            moves.iter().copied().find(|&choice| {
                let next = game.after(state, choice);
                let ended = game.ending(&next).map(|outcome| outcome.winner);
                let mut attempt =
                    Prover::new(prover.table, each.min(most.saturating_sub(prover.nodes)));
                let is_affordable = attempt.most_nodes > 0 && prover.table.bytes() > 0;
                let mut proved =
                    || is_affordable.then(|| game.prove(&next, &mut attempt)).flatten();
                let found = ended.or_else(|| proved().map(|proof| proof.winner));
                prover.nodes += attempt.nodes;
                found == Some(Some(winner))
            })
        })
    }

    fn solution(&self, state: &G::State, winner: Side) -> Vec<G::Move> {
        let game = &self.game;
        let direct = game.solution_line(state, BUDGET);
        if !direct.is_empty() || game.mover(state) == winner {
            return direct;
        }
        // The solver starts from the winner's move, or from a check.
        let defences = game.moves(state).into_iter().take(DEFENCES_TRIED);
        let lines =
            defences.map(|choice| (choice, game.solution_line(&game.after(state, choice), BUDGET)));
        let longest = lines.filter(|(_, rest)| !rest.is_empty()).max_by_key(|(_, rest)| rest.len());
        longest.map(|(choice, rest)| [vec![choice], rest].concat()).unwrap_or_default()
    }
}
