//! Results that the rules or the game's solver give, without a network.

use sparring_games::{Game, Solution};

/// The result of a position that is over, or that the game's solver solves.
pub fn known<G: Game>(
    game: &G,
    state: &G::State,
    legal: &[G::Move],
    budget: u32,
) -> Option<Solution> {
    match game.outcome(state, legal) {
        Some(outcome) => Some(Solution { outcome, plies: 0 }),
        None => game.solve(state, legal, budget),
    }
}

/// The result of a position in which every move leads to a known one. `scratch` is overwritten.
pub fn known_after_any_move<G: Game>(
    game: &G,
    state: &G::State,
    legal: &[G::Move],
    budget: u32,
    scratch: &mut Vec<G::Move>,
) -> Option<Solution> {
    let mover = game.mover(state);
    let preference = |result: &Solution| {
        let score = result.outcome.score(mover);
        (score, if score > 0 { -i32::from(result.plies) } else { result.plies.into() })
    };
    let mut best = None;
    for &choice in legal {
        let next = game.after(state, choice);
        game.legal_moves(&next, scratch);
        best =
            best.into_iter().chain([known(game, &next, scratch, budget)?]).max_by_key(preference);
    }
    best.map(|result| Solution { plies: result.plies + 1, ..result })
}
