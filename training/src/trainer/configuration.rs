//! Works out a call's settings: the defaults, then the run's own or its parent's, then the user's.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use sparring_arena::PlayerSpec;
use sparring_checkpoints::{RunFolder, Series};
use sparring_errors::refuse;
use sparring_network::Architecture;

use super::{inheritance, sizing};
use crate::event::Tell;
use crate::state::{self, Counters};
use crate::{Config, Environment, TrainingEvent, TrainingJob};

pub fn resolve(
    game: &dyn Environment,
    job: &TrainingJob,
    run: &RunFolder,
    tell: Tell<'_>,
) -> Result<Config> {
    let shape = &game.shape();
    let clock_seed =
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().subsec_nanos();
    let defaults = Config::defaults(game, &job.machine, clock_seed.into());
    let mut settings = defaults.clone();
    let mut trained = None;
    let mut parent_settings = None;
    let is_new = !has_saved(run)?;
    if !is_new {
        trained = architecture_of(run);
        let warn = &mut |warning| tell(TrainingEvent::Warning(warning));
        settings = stored(game, run, settings, trained, warn)?;
    } else if let Some(parent) = &job.from {
        settings.adopt_layers(parent.checkpoint.weights.architecture);
        settings.network.soft_policy_head = true;
        if let Some(run) = parent.run_of(&game.name())
            && has_saved(run)?
        {
            let theirs = stored(game, run, defaults.clone(), architecture_of(run), &mut drop)?;
            settings = settings.with_choices_of(&theirs, shape)?;
            parent_settings = Some((&parent.name, theirs));
        }
    }
    if let Some(config) = &job.config {
        if config.game != settings.game {
            refuse!("the settings are for {}, not {}", config.game, settings.game);
        }
        config.check_ranges()?;
        settings = Config { network: settings.network, ..config.clone() };
        settings.adopt_layers(config.network);
        // The run's file has no way to say "as many as the simulations".
        settings.selfplay.parameters.solver_budget.get_or_insert(config.selfplay.simulations);
        settings.infer_choices(game)?;
        keep_growth(&mut settings, trained);
    }
    settings = settings.with_presets(&job.presets)?.with_overrides(&job.overrides, shape)?;
    keep_growth(&mut settings, trained);
    if let Some(parent) = &job.from {
        inheritance::check_source(game, &parent.checkpoint, &settings)?;
    }
    if let Some(Err(error)) = trained.map(|old| old.check_grows_into(&settings.network)) {
        refuse!("{error}; a new run that starts from this one can be taught any network");
    }
    if is_new {
        sizing::fit_to_gpu(game, job, &mut settings, tell)?;
    }
    make_paths_absolute(&mut settings)?;
    if let Some((name, theirs)) = parent_settings {
        let kept = settings.describe_inherited(&theirs, &defaults)?;
        tell(TrainingEvent::Note(match &kept[..] {
            [] => format!("keeping the settings of {name}, which are the defaults"),
            _ => format!(
                "keeping the settings of {name}; these differ from the defaults:\n  {}",
                kept.join("\n  ")
            ),
        }));
    }
    Ok(settings)
}

fn has_saved(run: &RunFolder) -> Result<bool> {
    Ok(!run.numbers(Series::States)?.is_empty())
}

/// Reads the architecture of the newest whole save. The run is not locked yet, so the rest of the state cannot
/// be relied on: it is read again when the run is restored, and any damage is reported then.
fn architecture_of(run: &RunFolder) -> Option<Architecture> {
    let read = |&save: &u64| state::read(&run.path(Series::States, save)).ok();
    let newest = run.numbers(Series::States).ok()?.iter().rev().find_map(read)?;
    Some(newest.optimiser.architecture)
}

/// The settings of a run that has saved, whose network is `trained`, laid over `settings`.
fn stored(
    game: &dyn Environment,
    run: &RunFolder,
    mut settings: Config,
    trained: Option<Architecture>,
    warn: &mut dyn FnMut(String),
) -> Result<Config> {
    // An earlier release's file does not name the layers, nor the heads, nor any growth.
    settings.adopt_layers(trained.unwrap_or(Architecture::new(&game.shape(), 1, 1)));
    settings.growth.network = false;
    settings.growth.simulations = false;
    let Counters { settings: saved, chosen, .. } = run.saved_counters()?.unwrap_or_default();
    let is_recorded = chosen.is_some();
    settings.chosen = chosen.unwrap_or_default();
    settings = settings.with_run_file(&run.config(), saved.as_deref(), &game.shape(), warn)?;
    if !is_recorded {
        settings.infer_choices(game)?;
    }
    Ok(settings)
}

/// The same command resumes a run, so it may name the first size of a network that has grown since.
fn keep_growth(settings: &mut Config, trained: Option<Architecture>) {
    let Some(trained) = trained.filter(|_| settings.growth.network) else { return };
    let network = &mut settings.network;
    network.blocks = network.blocks.max(trained.blocks);
    network.channels = network.channels.max(trained.channels);
    if network.block.widened() == trained.block {
        network.block = trained.block;
    }
}

/// Paths are stored absolute, because a run may be resumed from another directory.
fn make_paths_absolute(settings: &mut Config) -> Result<()> {
    for path in [&mut settings.start, &mut settings.data, &mut settings.run.puzzles] {
        if Path::new(path).is_file() && !["standard", "random"].contains(&path.as_str()) {
            *path = std::fs::canonicalize(&*path)?.to_string_lossy().into();
        }
    }
    // An opponent that cannot be parsed is reported when it is loaded.
    if let Ok(opponent) = settings.run.opponent.parse::<PlayerSpec>() {
        settings.run.opponent = opponent.with_absolute_paths();
    }
    Ok(())
}
