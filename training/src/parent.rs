use std::fmt::Display;

use anyhow::Result;
use sparring_arena::load_checkpoint;
use sparring_checkpoints::{Checkpoint, RunFolder, path_of_source};
use sparring_metrics::{Row, moment_of};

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
        let name = name(source, &checkpoint);
        let parent = match RunFolder::of_source(source)? {
            Some(run) => Self::in_run(checkpoint, &run, &sparring_metrics::read(&run)?)?,
            None => Self::of_checkpoint(checkpoint),
        };
        Ok(Self { name, gives_games: path_of_source(source).is_dir(), ..parent })
    }

    /// Makes a parent of a `checkpoint` of a `run`, with the run's games. `rows` are the run's metrics.
    pub fn in_run(checkpoint: Checkpoint, run: &RunFolder, rows: &[Row]) -> Result<Self> {
        let (own_seconds, _) = moment_of(checkpoint.description.step, rows);
        Ok(Self {
            name: name(run.root().display(), &checkpoint),
            checkpoint,
            run: Some(run.clone()),
            gives_games: true,
            seconds: Lineage::of(run)?.total_seconds(own_seconds),
        })
    }

    /// Returns the parent's run, if it is a run of `game`.
    pub(crate) fn run_of(&self, game: &str) -> Option<&RunFolder> {
        self.run.as_ref().filter(|_| self.checkpoint.description.game == game)
    }
}

fn name(source: impl Display, checkpoint: &Checkpoint) -> String {
    format!("{source} at step {}", checkpoint.description.step)
}
