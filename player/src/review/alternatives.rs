//! Which moves solve a puzzle that was made of a mistake.

use anyhow::Result;
use sparring_games::{Game, GameLine, Side};

use super::{Analyse, NEGLIGIBLE, Reviewer, THRESHOLDS, Worth};

/// Returns those of the `candidates` that are as good as the `best` move at the end of `line`. Each is
/// searched as deeply as a review with so many `simulations` would.
pub fn as_good_as<G: Game>(
    game: &G,
    line: &GameLine<G>,
    best: G::Move,
    candidates: &[G::Move],
    simulations: u32,
    analyse: Analyse<'_, G>,
) -> Result<Vec<G::Move>> {
    let side = game.mover(&line.position(game));
    let mut reviewer = Reviewer::new(game, line.clone(), simulations)?;
    let mut worth_of = |choice| {
        let mut longer = line.clone();
        longer.moves.push(choice);
        reviewer.exact.forget_failures();
        reviewer.assess(longer, analyse).map(|(worth, _)| worth)
    };
    let standard = worth_of(best)?;
    let mut found = Vec::new();
    for &choice in candidates {
        if choice == best || is_as_good(worth_of(choice)?, standard, side) {
            found.push(choice);
        }
    }
    Ok(found)
}

/// A move must not be an inaccuracy. Where either result is proved, it may lose next to nothing.
fn is_as_good(worth: Worth, standard: Worth, side: Side) -> bool {
    let is_decisive = standard.is_won_by(side) || worth.is_won_by(!side);
    let allowed = if is_decisive { NEGLIGIBLE } else { THRESHOLDS[0] };
    standard.score(side) - worth.score(side) < allowed
}
