//! The speed of play: one search on one core, as the engine runs it under a clock.

use std::time::{Duration, Instant};

use anyhow::Result;
use sparring_games::{Game, random};
use sparring_network::Folded;
use sparring_records::Record;
use sparring_search::{Batcher, Parameters, Search, SearchThreads};
use sparring_simd::{Quantisation, SimdNetwork};

/// The time for a move, which sets the solver's budget.
const MOVE_TIME: Duration = Duration::from_millis(250);
const POSITIONS: usize = 16;

/// Network evaluations a second, in the positions halfway through some `games`.
pub fn measure<G: Game>(
    game: &G,
    network: &Folded,
    games: &[Record],
    time: Duration,
) -> Result<f64> {
    let network = SimdNetwork::new(network, game.shape(), Quantisation::fastest());
    let threads = SearchThreads::new(1, || Ok(Box::new(network.clone())))?;
    let mut batcher = Batcher::new(game, 16 << 20);
    let began = Instant::now();
    for record in games.iter().take(POSITIONS) {
        let replayed = record.replay(game)?;
        let mut position = replayed.start;
        let start = Instant::now();
        replayed.moves[..replayed.moves.len() / 2]
            .iter()
            .for_each(|&m| game.play(&mut position, m));
        let mut search = Search::new(game, position);
        search.begin(Parameters::PLAY.plan(u32::MAX, MOVE_TIME), random::stream(0, "", &[]));
        while !threads.deepen(&mut batcher, &mut search)?
            && start.elapsed() < time / POSITIONS as u32
        {}
    }
    Ok(batcher.counts.evaluations as f64 / began.elapsed().as_secs_f64())
}
