//! Opens a run. Everything that the user could have got wrong is checked before any writing.

use std::path::Path;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use sparring_arena::Stop;
use sparring_checkpoints::{RunFolder, Series, atomic};
use sparring_cluster::{Intake, RunConfig, Store};
use sparring_games::files::book;
use sparring_games::{BadInput, Game, random, refuse};
use sparring_model::Calibration;
use sparring_network::{Folded, Weights};
use sparring_search::Parameters;
use sparring_selfplay::{Lockstep, SearchRule, Starts};

use super::journal::Journal;
use super::rating::Rating;
use super::{Event, Trainer, TrainingJob};
use crate::imported::ImportedGames;
use crate::learner::Learner;
use crate::machine::Node;
use crate::optimiser::Snapshot;
use crate::replay::ReplayBuffer;
use crate::state::{Counters, Pending, State};
use crate::storage::Storage;
use crate::{Config, saved_accounts, thread_pool};

const CONFIG_HEADING: &str =
    "# Every setting of this run. What is edited here takes effect on resuming.\n";

/// Also gives the self-play of a run that plays in lockstep.
pub fn open<'a, G: Game>(
    game: &'a G,
    job: &'a TrainingJob,
    stop: Stop<'a>,
    tell: &'a mut dyn FnMut(Event<'_>),
) -> Result<(Trainer<'a, G>, Option<Lockstep<G>>)> {
    let run = RunFolder::for_training(&job.folder)?;
    let settings = resolve_settings(game, job, &run)?;
    let starts = read_starts(game, &settings.start, tell)?;
    let node = if job.store.is_some() { Node::Learner } else { Node::Standalone };
    job.machine.check_memory(&settings, &game.shape(), node)?;
    let data = Some(Path::new(&settings.data)).filter(|_| !settings.data.is_empty());
    if let Some(data) = data.filter(|_| job.overrides.mention("data").unwrap_or(false)) {
        ImportedGames::open(data, &game.name(), 0)?;
    }
    let store = job.store.as_deref().map(|url| open_store(url, &run)).transpose()?;

    let lock = run.lock()?;
    let mut storage = Storage::new(run, game.name());
    let mut buffer = ReplayBuffer::new(game, settings.replay.max_window);
    let restored = storage.restore(&mut buffer, &mut |warning| tell(Event::Warning(warning)))?;
    let is_new = restored.is_none();
    let State { mut counters, pending, optimiser } = restored.unwrap_or_else(|| State {
        counters: Counters::default(),
        pending: Pending::default(),
        optimiser: Snapshot::fresh(first_weights(game, job, &settings)),
    });
    let optimiser = fit_network(game, optimiser, &settings, tell)?;
    // A file that has been read to its end may be deleted.
    let imported_file =
        data.and_then(|path| Some((settings.data.clone(), path.metadata().ok()?.len())));
    if let Some(file) = imported_file.filter(|file| *file != counters.imported_file) {
        (counters.imported_file, counters.imported_games, counters.import_finished) =
            (file, 0, false);
    }
    let unread = data.filter(|_| !counters.import_finished);
    let imported = unread
        .map(|path| ImportedGames::open(path, &game.name(), counters.imported_games))
        .transpose()?;

    let pool = thread_pool(job.machine.threads)?;
    let calibration = calibration(game, job, &optimiser.ema_weights(), &mut counters)?;
    let calibration = settings.run.overrule(calibration)?;
    let (folder, machine, Calibration { batch, precision }) =
        (job.folder.display(), job.machine.describe(), calibration);
    tell(Event::Note(if is_new {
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
    tell(Event::Note(format!("{} on {machine}: {precision}, {games}", optimiser.architecture)));
    if !is_new && job.from.is_some() {
        tell(Event::Warning(
            "only a new run starts from another network; this one goes on with its own".into(),
        ));
    }

    if settings.selfplay.search == SearchRule::Gumbel && tunes_puct(settings.selfplay.parameters) {
        tell(Event::Warning(
            "cpuct, FPU and Dirichlet noise only count with selfplay.search=puct".into(),
        ));
    }

    atomic::write(
        &storage.run.config(),
        format!("{CONFIG_HEADING}{}", toml::to_string(&settings)?).as_bytes(),
    )?;
    let (learner, verdicts) =
        Learner::tuned(game, &optimiser, &settings, &job.machine, precision, pool.clone())?;
    verdicts.iter().for_each(|verdict| tell(Event::Note(verdict.to_string())));
    let mut trainer = Trainer {
        learner,
        journal: Journal::open(&storage.run, &counters, game.shape().max_margin > 0, tell)?,
        game,
        job,
        stop,
        settings,
        calibration,
        pool,
        counters,
        pending,
        buffer,
        imported,
        intake: None,
        starts: starts.clone(),
        pipelined: None,
        storage,
        last_save: Instant::now(),
        rating: Rating::default(),
        _lock: lock,
    };
    let Config { selfplay, store: store_settings, .. } = trainer.settings;
    let Some(store) = store else {
        if is_new {
            trainer.save()?;
        }
        let (parallelism, pool) = (job.machine.parallelism(batch), trainer.pool.clone());
        let lockstep = (!job.machine.is_pipelined())
            .then(|| Lockstep::new(game, selfplay, starts, parallelism, pool));
        return Ok((trainer, lockstep));
    };
    let accounts = trainer.counters.accounts.get_or_insert_default().clone();
    trainer.save()?;
    let inference = (
        Some(trainer.settings.run.batch).filter(|&batch| batch > 0),
        trainer.settings.run.chosen_precision()?.map(|chosen| chosen.to_string()),
    );
    let config = RunConfig::new(
        accounts.run.clone(),
        game,
        selfplay,
        trainer.settings.training.td_lambda,
        store_settings,
        inference,
        &starts,
    );
    trainer.intake = Some(Intake::open(store, config, accounts)?);
    Ok((trainer, None))
}

fn open_store(url: &str, run: &RunFolder) -> Result<Store> {
    let (store, accounts) = (Store::open(url)?, saved_accounts(run)?);
    Intake::check_owner(&store, accounts.as_ref().map(|(accounts, _)| &*accounts.run))?;
    Ok(store)
}

fn resolve_settings<G: Game>(game: &G, job: &TrainingJob, run: &RunFolder) -> Result<Config> {
    let clock_seed =
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().subsec_nanos();
    let mut settings = Config::defaults(game, &job.machine, clock_seed.into());
    job.from.iter().try_for_each(|from| from.check_plays(game))?;
    let trained = if run.numbers(Series::States)?.is_empty() {
        let from = job.from.as_ref().map(|from| from.weights.architecture);
        settings.network = from.map_or(settings.network, Into::into);
        from
    } else {
        settings = settings.with_file(&run.config())?;
        // Damage is reported when the run is restored.
        run.read_newest_checkpoint(&mut drop).ok().map(|newest| newest.weights.architecture)
    };
    if let Some(config) = &job.config {
        if config.game != settings.game {
            refuse!("the settings are for {}, not {}", config.game, settings.game);
        }
        config.check_ranges()?;
        settings = config.clone();
        // The run's file has no way to say "as many as the simulations".
        settings.selfplay.parameters.solver_budget.get_or_insert(config.selfplay.simulations);
    }
    settings = settings.with_overrides(&job.overrides)?;
    trained.map_or(Ok(()), |old| old.check_grows_into(&settings.architecture(&game.shape())))?;
    // A resumed run may be started from another directory.
    for path in [&mut settings.start, &mut settings.data] {
        if Path::new(path).is_file() && !["standard", "random"].contains(&path.as_str()) {
            *path = std::fs::canonicalize(&*path)?.to_string_lossy().into();
        }
    }
    Ok(settings)
}

/// Whether a parameter that only PUCT uses has been changed.
fn tunes_puct(mut parameters: Parameters) -> bool {
    let Parameters { temperature, solver_budget, .. } = Parameters::SELF_PLAY;
    (parameters.temperature, parameters.solver_budget) = (temperature, solver_budget);
    parameters != Parameters::SELF_PLAY
}

/// Grows a stored network to the size that the settings now ask for.
fn fit_network<G: Game>(
    game: &G,
    stored: Snapshot,
    settings: &Config,
    tell: &mut dyn FnMut(Event<'_>),
) -> Result<Snapshot, BadInput> {
    let (old, new) = (stored.architecture, settings.architecture(&game.shape()));
    if old == new {
        return Ok(stored);
    }
    if !old.fits(&game.shape()) {
        refuse!("this run's network was not made for {}", game.name());
    }
    old.check_grows_into(&new)?;
    if (old.blocks, old.channels) != (new.blocks, new.channels) {
        tell(Event::Note(format!("growing the network from {old}")));
    }
    if old.move_value_head != new.move_value_head {
        let change = if new.move_value_head { "adding" } else { "dropping" };
        tell(Event::Note(format!("{change} the move value head")));
    }
    Ok(stored.grown(new, settings.seed))
}

fn first_weights<G: Game>(game: &G, job: &TrainingJob, settings: &Config) -> Weights {
    let untrained = Weights::initial(settings.architecture(&game.shape()), settings.seed);
    match &job.from {
        Some(from) => from.weights.grown(untrained),
        None => untrained,
    }
}

/// The choice is kept for as long as the run stays on the same kind of device, because it shapes
/// the games. With a seed given, a CPU is not timed at all, so that two new runs choose alike.
fn calibration<G: Game>(
    game: &G,
    job: &TrainingJob,
    weights: &Weights,
    counters: &mut Counters,
) -> Result<Calibration> {
    let device = job.machine.main_device();
    let kind = format!("{device} {}", device.precisions()[0]);
    let chosen = match &counters.calibration {
        Some((made_for, calibration)) if *made_for == kind => *calibration,
        _ if !device.is_gpu() && (job.config.is_some() || job.overrides.mention("seed")?) => {
            job.machine.calibration_by_rule()
        }
        _ => Calibration::measure(game, &Folded::new(weights), device)?,
    };
    counters.calibration = Some((kind, chosen));
    Ok(chosen)
}

fn read_starts<G: Game>(
    game: &G,
    start: &str,
    tell: &mut dyn FnMut(Event<'_>),
) -> Result<Starts<G>> {
    let name = game.name();
    let starts: Starts<G> = match start.to_lowercase().as_str() {
        "standard" => Starts::Standard,
        "random" if game.random_start(&mut random::stream(0, "", &[])).is_none() => {
            refuse!("{name} has no random layouts; start from a FEN or a file of them")
        }
        "random" => Starts::Random,
        _ if Path::new(start).exists() => {
            let book = book::read(game, Path::new(start))?;
            if let Some(error) = book.skipped.into_iter().next() {
                return Err(error.into());
            }
            tell(Event::Note(format!("games start from {} positions", book.openings.len())));
            Starts::Listed(book.openings.iter().map(|opening| opening.position(game)).collect())
        }
        _ => {
            let state = game.parse_fen(start);
            Starts::Listed(vec![
                state.map_err(|error| error.at("the start is neither a file nor a position"))?,
            ])
        }
    };
    let first = match &starts {
        Starts::Listed(positions) => positions[0].clone(),
        _ => game.start(),
    };
    if game.ending(&first).is_some() {
        refuse!(
            "{name} is over before it starts, at {}; there is nothing to learn",
            game.fen(&first)
        );
    }
    Ok(starts)
}
