#![allow(clippy::unwrap_used)]

mod behaviour;
mod mctx;
mod memory;
mod parallel;
mod parameters;
mod proofs;
#[path = "../../../tests/reference_data.rs"]
#[allow(dead_code)]
mod reference_data;
mod solver;

use sparring_games::{Game, random};
use sparring_search::{Batcher, Evaluator, Plan, Search, SelectionRule};

const GUMBEL: SelectionRule = SelectionRule::Gumbel { width: 16, scale: 0.1 };

fn searched<G: Game>(
    game: &G,
    state: G::State,
    plan: Plan,
    evaluator: &mut dyn Evaluator,
) -> Search<G> {
    let mut search = Search::new(game, state);
    search.begin(plan, random::stream(0, "test", &[]));
    Batcher::new(game, 1 << 16).finish(&mut search, evaluator).unwrap();
    search
}
