use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rand::Rng;
use sparring_backend::Report;
use sparring_cluster::{Accounts, Progress};
use sparring_games::random;
use sparring_network::Weights;
use sparring_records::Record;
use sparring_search::Stop;
use sparring_selfplay::{GameBatch, Pace, Played, SelfPlayConfig, Starts, Unfinished};

use crate::event::Tell;
use crate::{Compute, Environment};

pub trait GameSource {
    /// The next finished games. There may be none, after a moment's wait or when stopped.
    fn next_games(&mut self, request: &mut Request<'_>) -> Result<Delivery>;

    /// This is called between any two actions of training, however long no games are wanted.
    fn keep_in_touch(&mut self, _request: &mut Request<'_>) -> Result<()> {
        Ok(())
    }

    /// Stops using the devices until games are next wanted. Play then resumes with `setup`, and the network
    /// may have another architecture.
    fn pause(&mut self, setup: &SelfPlay) -> Result<()>;

    /// Has `write` save what this source holds, while play goes on.
    fn save(&mut self, write: &mut dyn FnMut(Held) -> Result<()>) -> Result<()>;

    /// This is called after the last save.
    fn close(&mut self, _request: &mut Request<'_>) {}

    /// What the run has had from workers, if it has any.
    fn accounts(&self) -> Option<&Accounts> {
        None
    }

    /// The backend's report on the network that is playing.
    fn report(&self) -> Report {
        Report::default()
    }
}

/// What a source is told by whoever takes its games.
pub struct Request<'a> {
    pub progress: Progress,
    /// Gives the weights of `progress.step`, which may take a copy from the device.
    pub weights: &'a dyn Fn() -> Result<Weights>,
    /// Whether a pipeline takes newer weights at once, and not only when its generation ends.
    pub swaps_at_once: bool,
    pub stop: Stop<'a>,
    pub tell: Tell<'a>,
}

#[derive(Debug, Default)]
pub struct Delivery {
    /// The finished games and the search's counts. Unfinished games stay with the source.
    pub played: Played,
    /// The speed of self-play, on this machine or else on the fastest worker.
    pub moves_per_second: f64,
    /// The time since the last delivery for which an inference server had a batch, as a mean over the devices.
    pub inference_time: Duration,
    /// Whether these are the last games before the source takes newer weights.
    pub ends_generation: bool,
}

/// The games that a source has not delivered, and all else that another needs to continue from it.
#[derive(Clone, Debug, Default)]
pub struct Held {
    /// How many generations have started. The next one's seed is derived from this.
    pub generations: u64,
    pub finished: Vec<Record>,
    pub unfinished: Vec<Unfinished>,
}

/// How this machine is to play.
#[derive(Clone)]
pub struct SelfPlay {
    pub game: Arc<dyn Environment>,
    pub config: SelfPlayConfig,
    pub starts: Starts,
    pub seed: u64,
    pub compute: Compute,
}

impl SelfPlay {
    pub(super) fn game_batch(&self, slots: usize) -> Box<dyn GameBatch> {
        self.game.game_batch(self.config, &self.starts, slots)
    }

    pub(super) fn generation_seed(&self, generation: u64) -> u64 {
        random::stream(self.seed, "generation", &[generation]).random()
    }

    /// The pace of a run that has `positions`.
    pub fn pace(&self, positions: u64) -> Pace {
        let most_games = self.compute.parallelism.games_in_flight();
        Pace::by_age(&self.config, &self.game.shape(), most_games, positions)
    }
}
