use std::path::Path;

use anyhow::Result;
use sparring_arena::load_checkpoint;
use sparring_checkpoints::{Checkpoint, RunFolder, run_of_best};
use sparring_metrics::moment_of;

use crate::Lineage;

/// The network that a new run starts from, and the run that trained it.
#[derive(Clone, Debug)]
pub struct Parent {
    pub checkpoint: Checkpoint,
    /// What `status` and the report call it.
    pub name: String,
    /// If this run is of the same game, the new run keeps its settings.
    pub run: Option<RunFolder>,
    /// Whether that run's games also fill the first replay window.
    pub gives_games: bool,
    /// The training time behind the network, in that run and its ancestors. Without a run it is unknown, and 0.
    pub seconds: f64,
}

impl Parent {
    pub fn of_checkpoint(checkpoint: Checkpoint) -> Self {
        let name = format!("a network of {}", checkpoint.description.game);
        Self { checkpoint, name, run: None, gives_games: false, seconds: 0.0 }
    }

    /// Loads the argument of `--from`. One checkpoint of a run brings the run's settings but not its games,
    /// which may be the very thing that the user wants to leave behind.
    pub fn load(source: &str, warn: &mut dyn FnMut(String)) -> Result<Self> {
        let checkpoint = load_checkpoint(source, warn)?;
        let run = RunFolder::of_source(source)?;
        let gives_games = run_of_best(source).unwrap_or(Path::new(source)).is_dir();
        let step = checkpoint.description.step;
        let name = format!("{source} at step {step}");
        let mut seconds = 0.0;
        if let Some(run) = &run {
            let (own, _) = moment_of(step, &sparring_metrics::read(run)?);
            seconds = Lineage::of(run)?.total_seconds(own);
        }
        Ok(Self { checkpoint, name, run, gives_games, seconds })
    }

    /// Returns the parent's run, if it is a run of `game`.
    pub(crate) fn run_of(&self, game: &str) -> Option<&RunFolder> {
        self.run.as_ref().filter(|_| self.checkpoint.description.game == game)
    }
}
