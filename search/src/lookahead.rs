//! Results that need no network.

use sparring_games::{Foresight, Game};

/// The result of a position that is over, or that the game can foresee.
pub fn known<G: Game>(
    game: &G,
    state: &G::State,
    legal: &[G::Move],
    simulations: u32,
) -> Option<Foresight> {
    match game.outcome(state, legal) {
        Some(outcome) => Some(Foresight { outcome, plies: 0 }),
        None => game.foresee(state, legal, simulations),
    }
}

/// The result of a position in which every move leads to a known one. `scratch` is overwritten.
pub fn known_after_any_move<G: Game>(
    game: &G,
    state: &G::State,
    legal: &[G::Move],
    simulations: u32,
    scratch: &mut Vec<G::Move>,
) -> Option<Foresight> {
    let mover = game.mover(state);
    let preference = |result: &Foresight| {
        let score = result.outcome.score(mover);
        (score, if score > 0 { -i32::from(result.plies) } else { result.plies.into() })
    };
    let mut best = None;
    for &choice in legal {
        let next = game.after(state, choice);
        game.legal_moves(&next, scratch);
        best = best
            .into_iter()
            .chain([known(game, &next, scratch, simulations)?])
            .max_by_key(preference);
    }
    best.map(|result| Foresight { plies: result.plies + 1, ..result })
}
