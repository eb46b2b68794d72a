//! Opens a run. Everything that the user could have got wrong is checked before any writing.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use sparring_arena::Stop;
use sparring_checkpoints::RunFolder;
use sparring_cluster::{Intake, RunConfig, Store};
use sparring_games::{BadInput, Game, refuse};
use sparring_model::Calibration;
use sparring_network::Weights;
use sparring_search::Parameters;
use sparring_selfplay::SearchRule;

use super::journal::Journal;
use super::rating::Rating;
use super::{Trainer, TrainingEvent, TrainingJob, configuration, inheritance, small_board, starts};
use crate::imported::ImportedGames;
use crate::learner::Learner;
use crate::machine::Arithmetic;
use crate::optimiser::Snapshot;
use crate::replay::ReplayBuffer;
use crate::state::{Counters, State};
use crate::storage::Storage;
use crate::strength::Strength;
use crate::{Config, saved_accounts, thread_pool};

pub fn open<'a, G: Game>(
    game: &'a G,
    job: &'a TrainingJob,
    stop: Stop<'a>,
    tell: &'a mut dyn FnMut(TrainingEvent<'_>),
) -> Result<Trainer<'a, G>> {
    let run = RunFolder::for_training(&job.folder)?;
    let mut settings = configuration::resolve(game, job, &run, tell)?;
    let (starts, starts_copy) = starts::read(game, job, &run, &mut settings.start, tell)?;
    job.machine.check_memory(&settings, &game.shape(), job.node())?;
    job.machine.inference(&settings.run, job.machine.calibration_by_rule())?;
    let data = Some(Path::new(&settings.data)).filter(|_| !settings.data.is_empty());
    let open_data = |path| ImportedGames::open(path, &game.name());
    let named_data = data.filter(|_| job.overrides.mention("data").unwrap_or(false));
    let named_data = named_data.map(open_data).transpose()?;
    let strength = Strength::new(game, &run, job, &settings, &starts, tell)?;
    let store = job.store.as_deref().map(|url| open_store(url, &run, stop, tell)).transpose()?;

    let lock = run.lock()?;
    let mut storage = Storage::new(run, game.name());
    let mut buffer = ReplayBuffer::new(game, settings.replay.max_window);
    let restored =
        storage.restore(&mut buffer, &mut |warning| tell(TrainingEvent::Warning(warning)))?;
    let is_new = restored.is_none();
    let State { mut counters, pending, optimiser } = match restored {
        Some(state) => state,
        None => inheritance::first_state(game, job, &settings, (&mut buffer, &mut storage), tell)?,
    };
    if counters.small_board_games > 0 {
        let small = storage.run.small_board().saved_seconds()?;
        counters.seconds = counters.seconds.max(small.unwrap_or(0.0));
    }
    let due = small_board::games_due(game, job, &settings);
    counters.small_board_games = if is_new { due } else { due.min(counters.small_board_games) };
    let mut optimiser = fit_network(game, optimiser, &settings, tell)?;
    if counters.trained_with.replace(settings.training) != Some(settings.training) {
        optimiser = optimiser.restarted();
    }
    // A file that has been read to its end may be deleted.
    data.filter(|path| path.exists()).map_or(Ok(()), |path| counters.note_imported_file(path))?;
    let unread = data.filter(|_| !counters.import_finished);
    let unread = unread.map(|path| named_data.map_or_else(|| open_data(path), Ok)).transpose()?;
    let imported = unread.map(|games| games.after(counters.imported_games)).transpose()?;

    let pool = thread_pool(job.machine.threads)?;
    let (calibration, arithmetic) =
        calibrate(game, job, &settings, &optimiser.ema_weights(), &mut counters)?;
    let (folder, machine, batch) =
        (job.folder.display(), job.machine.describe(), calibration.batch);
    tell(TrainingEvent::Note(if is_new {
        format!("starting {} in {folder}", game.name())
    } else {
        format!(
            "resuming {} in {folder} at {} games, step {}",
            game.name(),
            counters.games,
            optimiser.steps
        )
    }));
    let games = match &store {
        Some(store) => format!("games from the workers of {}", store.url()),
        None => format!("batch {batch}, {} games at once", job.machine.games_in_flight(batch)),
    };
    tell(TrainingEvent::Note(format!(
        "{} on {machine}: {arithmetic}, {games}",
        optimiser.architecture
    )));
    if !is_new && job.from.is_some() {
        tell(TrainingEvent::Warning(
            "only a new run starts from another network; this one goes on with its own".into(),
        ));
    }

    if settings.selfplay.search == SearchRule::Gumbel && tunes_puct(settings.selfplay.parameters) {
        tell(TrainingEvent::Warning(
            "cpuct, FPU and Dirichlet noise only count with selfplay.search=puct".into(),
        ));
    }

    let file = Some(settings.to_file()?);
    let chosen = Some(settings.chosen.clone());
    let has_new_settings = counters.settings != file || counters.chosen != chosen;
    counters.settings = file;
    counters.chosen = chosen;
    settings.write_file(&storage.run.config())?;
    starts_copy.map_or(Ok(()), |copy| copy.write(&storage.run, tell))?;
    let (learner, verdicts) =
        Learner::tuned(game, &optimiser, &settings, &job.machine, pool.clone())?;
    verdicts.iter().for_each(|verdict| tell(TrainingEvent::Note(verdict.to_string())));
    let mut trainer = Trainer {
        learner,
        journal: Journal::open(&storage.run, &counters, game.shape().max_margin > 0, tell)?,
        game,
        job,
        stop,
        selfplay: settings.selfplay_at(counters.age(), &game.shape()),
        settings,
        calibration,
        arithmetic,
        quantisation_fell_short: false,
        pool,
        counters,
        pending,
        buffer,
        imported,
        intake: None,
        starts: starts.clone(),
        lockstep: None,
        pipelined: None,
        storage,
        last_save: Instant::now(),
        is_sound: true,
        rating: Rating::default(),
        strength: Arc::new(strength),
        _lock: lock,
    };
    trainer.journal.standing.update(trainer.strength.standing(&trainer.strength.ledger()?));
    if trainer.phase().is_some() {
        trainer.write_metrics()?;
    }
    let missing = trainer.least_positions().saturating_sub(trainer.buffer.len());
    if missing > 1 && !trainer.has_other_games() {
        trainer
            .journal
            .tell(TrainingEvent::Note(format!("training starts after {missing} more positions")));
    }
    let Some(store) = store else {
        if has_new_settings {
            trainer.save()?;
        }
        return Ok(trainer);
    };
    let accounts = trainer.counters.accounts.get_or_insert_default().clone();
    trainer.save()?;
    let inference = (
        Some(trainer.settings.run.batch).filter(|&batch| batch > 0),
        Some(trainer.settings.run.precision.to_lowercase()).filter(|chosen| chosen != "auto"),
    );
    let config = RunConfig::new(
        accounts.run.clone(),
        game,
        trainer.selfplay,
        trainer.settings.training.td_lambda,
        trainer.settings.store,
        inference,
        &starts,
    );
    trainer.intake = Some(
        Intake::open(store, config, accounts)?.of_learner(&learner_name(&trainer.storage.run)),
    );
    Ok(trainer)
}

fn open_store(
    url: &str,
    run: &RunFolder,
    stop: Stop<'_>,
    tell: &mut dyn FnMut(TrainingEvent<'_>),
) -> Result<Store> {
    let (store, accounts) = (Store::open(url)?, saved_accounts(run)?);
    Intake::check_owner(&store, accounts.as_ref().map(|(accounts, _)| &*accounts.run))?;
    let say = &mut |note| tell(TrainingEvent::Note(note));
    Intake::check_unused(&store, &learner_name(run), stop, say)?;
    Ok(store)
}

/// Tells a run's folder from its copies, on this machine or another.
fn learner_name(run: &RunFolder) -> String {
    let host = std::fs::read("/proc/sys/kernel/hostname").unwrap_or_default();
    let folder = run.root().canonicalize().unwrap_or_default();
    format!("{:08x}", crc32fast::hash(&[&host, folder.as_os_str().as_encoded_bytes()].concat()))
}

/// Whether a parameter that only PUCT uses has been changed.
fn tunes_puct(mut parameters: Parameters) -> bool {
    let Parameters { temperature, policy_temperature, solver_budget, .. } = Parameters::SELF_PLAY;
    parameters.policy_temperature = policy_temperature;
    (parameters.temperature, parameters.solver_budget) = (temperature, solver_budget);
    parameters != Parameters::SELF_PLAY
}

/// Grows a stored network to the size that the settings now ask for.
fn fit_network<G: Game>(
    game: &G,
    stored: Snapshot,
    settings: &Config,
    tell: &mut dyn FnMut(TrainingEvent<'_>),
) -> Result<Snapshot, BadInput> {
    let (old, new) = (stored.architecture, settings.architecture(&game.shape()));
    if old == new {
        return Ok(stored);
    }
    if !old.fits(&game.shape()) {
        refuse!("this run's network was not made for {}", game.name());
    }
    old.check_grows_into(&new)?;
    if old.to_string() != new.to_string() {
        tell(TrainingEvent::Note(format!("growing the network from {old}")));
    }
    for (head, had, has) in [
        ("move value", old.move_value_head, new.move_value_head),
        ("soft policy", old.soft_policy_head, new.soft_policy_head),
    ] {
        if had != has {
            let change = if has { "adding" } else { "dropping" };
            tell(TrainingEvent::Note(format!("{change} the {head} head")));
        }
    }
    Ok(stored.grown(new, settings.seed))
}

/// The choice is kept for as long as the run stays on the same kind of device, because it shapes
/// the games.
fn calibrate<G: Game>(
    game: &G,
    job: &TrainingJob,
    settings: &Config,
    weights: &Weights,
    counters: &mut Counters,
) -> Result<(Calibration, Arithmetic)> {
    let device = job.machine.main_device();
    let kind = format!("{device} {}", device.precisions()[0]);
    let chosen = match counters.calibration.take() {
        Some((made_for, calibration)) if made_for == kind => calibration,
        _ => job.machine.calibrate(game, weights)?,
    };
    counters.calibration = Some((kind, chosen));
    Ok(job.machine.inference(&settings.run, chosen)?)
}
