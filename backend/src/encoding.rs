use std::sync::Arc;

use sparring_games::{Game, PlaneKind, Shape, random};
use sparring_search::Batch;

/// All that a backend knows of a game.
#[derive(Clone)]
pub struct Encoding {
    pub shape: Shape,
    pub plane_kinds: Vec<PlaneKind>,
    sample: Arc<dyn Fn(usize, u64) -> Batch + Send + Sync>,
}

impl Encoding {
    pub fn of<G: Game>(game: &G) -> Self {
        let own = game.clone();
        let sample = Arc::new(move |positions, seed| sample_batch(&own, positions, seed));
        Self { shape: game.shape(), plane_kinds: game.plane_kinds(), sample }
    }

    /// Draws `positions` from all stages of random games, for timing and checking a network.
    pub fn sample_batch(&self, positions: usize, seed: u64) -> Batch {
        (self.sample)(positions, seed)
    }
}

fn sample_batch<G: Game>(game: &G, positions: usize, seed: u64) -> Batch {
    let random = &mut random::stream(seed, "samples", &[]);
    let mut batch = Batch::default();
    for index in 0..positions {
        let mut state = game.start();
        random::play_random_moves(
            game,
            &mut state,
            index * 7 % game.shape().max_plies.min(100),
            random,
        );
        batch.push(game, &state, &game.moves(&state));
    }
    batch
}
