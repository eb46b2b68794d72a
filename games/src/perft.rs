use crate::Game;

/// Counts the sequences of `depth` legal moves from `state`.
pub fn perft<G: Game>(game: &G, state: &G::State, depth: usize) -> u64 {
    count(game, state, &mut vec![Vec::new(); depth])
}

fn count<G: Game>(game: &G, state: &G::State, lists: &mut [Vec<G::Move>]) -> u64 {
    let Some((moves, deeper)) = lists.split_first_mut() else { return 1 };
    game.legal_moves(state, moves);
    if deeper.is_empty() {
        return moves.len() as u64;
    }
    moves.iter().map(|&choice| count(game, &game.after(state, choice), deeper)).sum()
}
