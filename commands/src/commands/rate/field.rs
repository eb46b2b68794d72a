//! The players that `rate` was given, with each run standing for its checkpoints.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use sparring_arena::rating::{self, network_of, search_of};
use sparring_arena::{Limit, Network, Player, PlayerSpec, Role, Source};
use sparring_checkpoints::{RunFolder, Series, run_of_best};
use sparring_errors::refuse;
use sparring_metrics::moment_of;
use sparring_training::{Lineage, Machine};

use crate::history::at_equal_time;
use crate::{console, players};

const DEFAULT_LIMIT: Limit = Limit::Count(rating::SIMULATIONS);

pub struct Entry {
    pub player: Player,
    /// Only a checkpoint of one of the runs has an origin.
    pub origin: Option<Origin>,
}

#[derive(Clone, Copy)]
pub struct Origin {
    /// An index into [`Field::runs`].
    pub run: usize,
    pub step: u64,
    seconds: f64,
}

#[derive(Default)]
pub struct Field {
    /// Likely equals are neighbours: the runs' checkpoints come in the order of their training time.
    pub entries: Vec<Entry>,
    pub runs: Vec<RunFolder>,
    /// Whether one of the players was trained on random layouts.
    pub has_random_layouts: bool,
}

impl Field {
    pub fn load(specs: &[PlayerSpec], machine: &Machine) -> Result<Self> {
        let mut field = Self::default();
        for spec in specs {
            let source = if let Source::Network(source) = &spec.source { source } else { "" };
            let folder = Some(Path::new(source)).filter(|folder| folder.is_dir());
            let run = folder.or(run_of_best(source)).map(RunFolder::open).transpose()?;
            if let Some(run) = &run {
                field.has_random_layouts |= run.has_random_layouts()?;
            }
            match run.filter(|_| folder.is_some()) {
                Some(run) => field.add_run(run, spec, machine)?,
                None => {
                    let player = players::load(spec, Role::Competitor, machine, DEFAULT_LIMIT)?;
                    field.entries.push(Entry { player, origin: None });
                }
            }
        }
        let seconds = |entry: &Entry| entry.origin.map_or(f64::MAX, |origin| origin.seconds);
        field.entries.sort_by(|a, b| seconds(a).total_cmp(&seconds(b)));
        Ok(field)
    }

    fn add_run(&mut self, run: RunFolder, spec: &PlayerSpec, machine: &Machine) -> Result<()> {
        let rows = sparring_metrics::read(&run)?;
        let lineage = Lineage::of(&run)?;
        let before = self.entries.len();
        let gpu = machine.backend_for_players()?;
        for step in run.numbers(Series::Checkpoints)? {
            let Some(checkpoint) = run.read_checkpoint(step, &mut console::warn)? else { continue };
            let network = Network::of_checkpoint(&checkpoint);
            let mut player = Player::of_network(network, spec, DEFAULT_LIMIT, gpu.as_deref());
            let path = run.path(Series::Checkpoints, step);
            let limit = spec.limit.map(|limit| format!(",{limit}")).unwrap_or_default();
            let level = spec.level.map(|level| format!(",level={level}")).unwrap_or_default();
            let int8 = spec.int8.map(|int8| format!(",int8={int8}")).unwrap_or_default();
            let parameters = spec.parameters.changes();
            player.name = format!("{}{limit}{parameters}{level}{int8}", path.display());
            let seconds = lineage.total_seconds(moment_of(step, &rows).0);
            let origin = Origin { run: self.runs.len(), step, seconds };
            self.entries.push(Entry { player, origin: Some(origin) });
        }
        if self.entries.len() == before {
            refuse!("{} has no usable checkpoint", run.root().display());
        }
        self.runs.push(run);
        Ok(())
    }

    /// Each checkpoint of one run, with its index among the entries.
    fn of_run(&self, run: usize) -> impl Iterator<Item = (usize, Origin)> {
        let origins =
            self.entries.iter().enumerate().filter_map(|(at, entry)| Some((at, entry.origin?)));
        origins.filter(move |(_, origin)| origin.run == run)
    }

    /// The steps of one run's checkpoints, by their identities.
    pub fn steps(&self, run: usize) -> HashMap<String, u64> {
        self.of_run(run)
            .map(|(at, origin)| (self.entries[at].player.identity(), origin.step))
            .collect()
    }

    pub fn identities(&self) -> Vec<String> {
        self.entries.iter().map(|entry| entry.player.identity()).collect()
    }

    /// The ways in which the runs' checkpoints search, such as `sims=16`.
    pub fn searches(&self) -> Vec<String> {
        let identities = self.identities();
        let of_runs = identities.iter().zip(&self.entries).filter(|(_, it)| it.origin.is_some());
        let networks: BTreeSet<_> = of_runs.map(|(identity, _)| network_of(identity)).collect();
        let own = identities.iter().filter(|identity| networks.contains(network_of(identity)));
        Vec::from_iter(own.map(|identity| search_of(identity).into()).collect::<BTreeSet<_>>())
    }

    /// Returns every pair of the checkpoints that the runs had after equal time, as indices of entries.
    pub fn rivals(&self) -> Vec<[usize; 2]> {
        let runs: Vec<Vec<_>> =
            (0..self.runs.len()).map(|run| self.of_run(run).collect()).collect();
        let chosen = at_equal_time(&runs.iter().map(Vec::as_slice).collect::<Vec<_>>(), |entry| {
            entry.1.seconds
        });
        let pairs = (0..chosen.len()).flat_map(|a| (0..a).map(move |b| [a, b]));
        pairs.map(|pair| pair.map(|run| chosen[run].0)).collect()
    }
}
