//! Games between checkpoints at equal thinking time, on the CPU, where an export will play.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rand::Rng;
use rayon::ThreadPool;
use sparring_arena::rating::Venue;
use sparring_arena::{Limit, Network, Player, PlayerSpec, Source, Spsa, Tally};
use sparring_checkpoints::Checkpoint;
use sparring_games::random::{self, Random};
use sparring_search::{Parameters, Stop};

/// The time of a move is chosen so that about this many games fit into a match, or into a tuning.
const MATCH_GAMES: u64 = 400;
const TUNING_GAMES: u64 = 2000;
const SHORTEST_MOVE: Duration = Duration::from_millis(3);

pub struct Duels<'a> {
    pub venue: Box<dyn Venue>,
    /// The usual length of a game.
    pub plies: f64,
    pub pool: Arc<ThreadPool>,
    pub stop: Stop<'a>,
}

pub struct Duel {
    /// The result for the first player.
    pub tally: Tally,
    pub move_time: Duration,
}

impl Duels<'_> {
    /// Plays a match for this `time`. Each `purpose` has openings of its own.
    pub fn compare(&self, pair: [&Checkpoint; 2], time: Duration, purpose: &str) -> Result<Duel> {
        let began = Instant::now();
        let move_time = self.move_time(time, MATCH_GAMES);
        let [first, second] = pair.map(|checkpoint| player(checkpoint, move_time));
        let seed = random::stream(0, purpose, &[]).random();
        let is_over = || began.elapsed() >= time || (self.stop)();
        let tally =
            self.venue.play([&first, &second], u32::MAX.into(), seed, &self.pool, &is_over)?;
        Ok(Duel { tally, move_time })
    }

    /// Returns the search parameters that suit `checkpoint`, and the games that it took to find them.
    pub fn tune(&self, checkpoint: &Checkpoint, time: Duration) -> Result<(Parameters, u64)> {
        let began = Instant::now();
        let player = player(checkpoint, self.move_time(time, TUNING_GAMES));
        let is_over = || began.elapsed() >= time || (self.stop)();
        let random: &mut Random = &mut random::stream(0, "tuning", &[]);
        let mut spsa = Spsa::new(checkpoint.search, TUNING_GAMES);
        let mut games = 0;
        while !is_over() {
            let [first, second] =
                spsa.rivals(random).map(|parameters| Player { parameters, ..player.clone() });
            // With several games for each thread, few threads wait for the round's longest game.
            let round = 4 * self.pool.current_num_threads() as u64;
            let tally =
                self.venue.play([&first, &second], round, random.random(), &self.pool, &is_over)?;
            if tally.games() == round {
                spsa.learn(tally.wins as f64 - tally.losses as f64);
                games += round;
            }
        }
        Ok((spsa.result(), games))
    }

    fn move_time(&self, time: Duration, games: u64) -> Duration {
        let moves_per_thread = games as f64 * self.plies / self.pool.current_num_threads() as f64;
        let milliseconds = 1000.0 * time.as_secs_f64() / moves_per_thread;
        Duration::from_millis(milliseconds.round() as u64).max(SHORTEST_MOVE)
    }
}

fn player(checkpoint: &Checkpoint, move_time: Duration) -> Player {
    let spec = PlayerSpec::new("the network", Source::Network(String::new()));
    Player::of_network(Network::of_checkpoint(checkpoint), &spec, Limit::MoveTime(move_time), None)
}
