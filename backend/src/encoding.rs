use std::sync::Arc;

use sparring_games::{Game, Packing, Shape, random};
use sparring_search::Batch;

/// All that a backend knows of a game.
#[derive(Clone)]
pub struct Encoding {
    pub shape: Shape,
    pub packing: Arc<Packing>,
    sample: Arc<dyn Fn(Batch, usize, u64) -> Batch + Send + Sync>,
}

impl Encoding {
    pub fn of<G: Game>(game: &G) -> Self {
        let own = game.clone();
        let sample =
            Arc::new(move |batch, positions, seed| add_samples(&own, batch, positions, seed));
        let packing = Arc::new(Packing::new(game.shape(), &game.plane_kinds()));
        Self { shape: game.shape(), packing, sample }
    }

    /// Draws `positions` from all stages of random games, for timing and checking a network.
    pub fn sample_batch(&self, positions: usize, seed: u64) -> Batch {
        (self.sample)(Batch::default(), positions, seed)
    }

    /// Draws the positions of [`Self::sample_batch`], and has the game pack them as it does in self-play.
    pub fn packed_sample_batch(&self, positions: usize, seed: u64) -> Batch {
        let mut batch = Batch::default();
        batch.pack(&self.packing);
        (self.sample)(batch, positions, seed)
    }
}

fn add_samples<G: Game>(game: &G, mut batch: Batch, positions: usize, seed: u64) -> Batch {
    let random = &mut random::stream(seed, "samples", &[]);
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
