//! Solved positions from random play, to score players on.

use sparring_games::solver::{self, Attempt, Prove, Table};
use sparring_games::{Game, Proof, random};

use crate::solver::score;

/// A position is tried once its own proof is expected to take at most so many nodes.
const LARGEST_PROOF: u64 = 1 << 12;
/// The node budget for all of a position's moves together.
const MOST_NODES: u64 = 1 << 17;

#[derive(Clone, Debug)]
pub struct SolvedPosition<G: Game> {
    pub state: G::State,
    /// The moves played from the start.
    pub ply: usize,
    /// The moves with the best result: by margin where the solver proves one, and else by winner.
    pub best_moves: Vec<G::Move>,
    /// The proof of the position after a best move.
    pub proof: Proof,
}

/// The first position of random game number `index` in which every move is solved quickly, and some
/// move is wrong. It depends on `seed` and `index` alone.
pub fn random_position<G: Game>(game: &G, seed: u64, index: u64) -> Option<SolvedPosition<G>> {
    let mut state = game.start();
    let mut table = Table::checked();
    table.reserve(MOST_NODES, usize::MAX);
    let random = &mut random::stream(seed, "puzzle", &[index]);
    let played = random::play_random_moves(game, &mut game.start(), game.shape().max_plies, random);
    for (choice, ply) in played.into_iter().zip(1..) {
        game.play(&mut state, choice);
        if game.prover().proof_size(&state)? <= LARGEST_PROOF
            && let Some((best_moves, proof)) = best_moves(game, &state, &table)
        {
            return Some(SolvedPosition { state, ply, best_moves, proof });
        }
    }
    None
}

fn best_moves<G: Game>(game: &G, state: &G::State, table: &Table) -> Option<(Vec<G::Move>, Proof)> {
    let mover = game.mover(state);
    let moves = game.moves(state);
    let attempt = &mut Attempt::new(table, MOST_NODES);
    // A proof that uses up the budget may have been cut short before its margin.
    let mut prove = |&choice: &G::Move| {
        solver::prove(game, &game.after(state, choice), attempt)
            .filter(|_| attempt.nodes < MOST_NODES)
    };
    let proofs: Vec<Proof> = moves.iter().map(&mut prove).collect::<Option<_>>()?;
    let best = *proofs.iter().max_by_key(|&&proof| score(proof, mover))?;
    let is_best = |(_, proof): &(&G::Move, Proof)| score(*proof, mover) == score(best, mover);
    let best_moves: Vec<_> =
        moves.iter().zip(proofs).filter(is_best).map(|(&choice, _)| choice).collect();
    (best_moves.len() < moves.len()).then_some((best_moves, best))
}
