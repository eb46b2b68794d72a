use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::{Config, Machine, Node, Overrides, Parent};

/// One call of training.
///
/// ```no_run
/// use sparring_games::Crazyhouse;
/// use sparring_training::{Config, Machine, TrainingJob};
///
/// let mut job = TrainingJob::new("runs/wide", Machine::new("auto", None)?);
/// let config = job.config.insert(Config::defaults(&Crazyhouse, &job.machine, 1));
/// config.network.channels = 64;
/// config.selfplay.parameters.solver_budget = Some(50);
/// job.games = Some(10_000);
/// job.run(&Crazyhouse, &|| false, &mut |event| println!("{event:?}"))?;
/// # anyhow::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct TrainingJob {
    /// A run to resume, or a place for a new one.
    pub folder: PathBuf,
    pub machine: Machine,
    /// Takes the place of the defaults, and of a resumed run's own settings.
    pub config: Option<Config>,
    /// A program's changes to the settings. Unlike the user's, a run that starts from this one drops them.
    pub presets: Overrides,
    /// The user's changes, which take precedence over `config` and `presets`.
    pub overrides: Overrides,
    /// What a new run starts from.
    pub from: Option<Parent>,
    /// Whether a new run on a GPU gets the network that suits the machine, as measured. Runs that are to be
    /// compared must not, because the measurement varies.
    pub sizes_network: bool,
    /// The URL of the store to which workers upload games. With a store, this machine plays none.
    pub store: Option<String>,
    /// The time limit of this call.
    pub time: Option<Duration>,
    /// Whether the learning rate falls in a straight line to zero at the time limit.
    pub anneals: bool,
    /// The limit on the run's self-play games, over all calls.
    pub games: Option<u64>,
}

impl TrainingJob {
    /// Returns a job with the default settings and no limits.
    pub fn new(folder: impl Into<PathBuf>, machine: Machine) -> Self {
        Self {
            folder: folder.into(),
            machine,
            config: None,
            presets: Overrides::default(),
            overrides: Overrides::default(),
            from: None,
            sizes_network: true,
            store: None,
            time: None,
            anneals: false,
            games: None,
        }
    }

    /// The part of the run that this machine takes.
    pub(crate) fn node(&self) -> Node {
        if self.store.is_some() { Node::Learner } else { Node::Standalone }
    }

    /// Whether this call gives the setting `key`, rather than leaving it as the run has it.
    pub(crate) fn gives(&self, key: &str) -> Result<bool> {
        Ok(self.config.is_some() || self.overrides.mention(key)?)
    }
}
