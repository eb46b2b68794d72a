//! Opens a run. Everything that the user could have got wrong is checked before any writing.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use sparring_backend::Snapshot;
use sparring_checkpoints::{RunFolder, dotted_settings};
use sparring_cluster::Store;
use sparring_errors::{BadInput, refuse};
use sparring_search::{Parameters, Stop};
use sparring_selfplay::{SearchRule, Starts};

use super::journal::Journal;
use super::rating::Rating;
use super::starts::{self, StartsCopy};
use super::{Trainer, configuration, inheritance, small_board, workers};
use crate::event::Tell;
use crate::imported::ImportedGames;
use crate::saves::Saves;
use crate::sources::{self, Held, SelfPlay};
use crate::state::{Counters, State};
use crate::{Compute, Config, Environment, Replay, TrainingEvent, TrainingJob};

/// All that the user has given, once it has been checked.
struct Inputs {
    settings: Config,
    starts: Starts,
    starts_copy: Option<StartsCopy>,
    /// The imported games, if this call names them.
    data: Option<ImportedGames>,
    rating: Rating,
    store: Option<Store>,
}

impl Inputs {
    fn read(
        game: &dyn Environment,
        job: &TrainingJob,
        run: &RunFolder,
        stop: Stop<'_>,
        tell: Tell<'_>,
    ) -> Result<Self> {
        let mut settings = configuration::resolve(game, job, run, tell)?;
        let (starts, starts_copy) = starts::read(game, job, run, &mut settings.start, tell)?;
        settings.check_memory(&job.machine, &game.shape(), job.node())?;
        settings.run.compute(&job.machine, job.machine.calibration_by_rule())?;
        let names_data = !settings.data.is_empty() && job.overrides.mention("data")?;
        let data = names_data.then(|| ImportedGames::open(Path::new(&settings.data), &game.name()));
        let data = data.transpose()?;
        let warn = &mut |text| tell(TrainingEvent::Warning(text));
        let rating = Rating::new(game, job, run, &settings.run, &starts, warn)?;
        let store = job.store.as_deref().map(|url| workers::open_store(url, run, stop, tell));
        Ok(Self { settings, starts, starts_copy, data, rating, store: store.transpose()? })
    }
}

impl<'a> Trainer<'a> {
    pub(super) fn open(
        game: &dyn Environment,
        job: &'a TrainingJob,
        began: Instant,
        stop: Stop<'a>,
        tell: Tell<'a>,
    ) -> Result<Self> {
        let run = RunFolder::for_training(&job.folder)?;
        let Inputs { settings, starts, starts_copy, data, rating, store } =
            Inputs::read(game, job, &run, stop, tell)?;

        let mut saves = Saves::lock(run, game.name())?;
        let mut buffer =
            game.replay_buffer(settings.replay.max_window, settings.training.td_lambda);
        let (State { mut counters, pending, optimiser }, is_new) =
            restore(game, job, &settings, &mut *buffer, &mut saves, tell)?;
        let imported = unread_games(game, &settings, data, &mut counters)?;
        let encoding = game.encoding();
        let calibration = job.machine.calibrate(&encoding, &optimiser.ema_weights())?;
        let compute = settings.run.compute(&job.machine, calibration)?;
        if compute.is_pipelined {
            buffer.pack_with(&encoding.packing);
        }
        let resumed = (!is_new).then_some(&counters);
        announce(job, &settings, &compute, &optimiser, resumed, store.as_ref(), tell);

        let file = settings.to_file()?;
        note_changes(&mut counters, &file);
        let file = Some(file);
        let chosen = Some(settings.chosen.clone());
        let has_new_settings = counters.settings != file || counters.chosen != chosen;
        counters.settings = file;
        counters.chosen = chosen;
        settings.write_file(&saves.run.config())?;
        starts_copy.map_or(Ok(()), |copy| copy.write(&saves.run, tell))?;

        let pool = compute.pool.clone();
        let learner = compute.backend.learner(&encoding, &optimiser, settings.training, pool)?;
        learner
            .fast_paths
            .iter()
            .for_each(|verdict| tell(TrainingEvent::Note(verdict.to_string())));
        let config = settings.selfplay_at(counters.age(), &encoding.shape);
        let selfplay =
            SelfPlay { game: game.shared(), config, starts, seed: settings.seed, compute };
        let generations = counters.generations;
        let held = Held { generations, finished: Vec::new(), unfinished: pending.unfinished };
        let has_margins = encoding.shape.max_margin > 0;
        let mut trainer = Self {
            journal: Journal::open(&saves.run, &counters, has_margins, job.machine.threads, tell)?,
            source: sources::self_play(selfplay.clone(), held.clone()),
            waiting: pending.finished,
            teacher: None,
            may_save: true,
            job,
            began,
            stop,
            settings,
            selfplay,
            encoding,
            imported,
            buffer,
            learner,
            counters,
            rating,
            saves,
        };
        trainer.report_the_start()?;
        match store {
            Some(store) => trainer.take_games_from(store, held)?,
            None if has_new_settings => trainer.save()?,
            None => {}
        }
        Ok(trainer)
    }

    fn report_the_start(&mut self) -> Result<()> {
        let live = &self.rating.live;
        self.journal.update_standing(live.standing(&live.ledger()?));
        if self.phase().is_some() {
            self.write_metrics()?;
        }
        let missing = self.least_positions().saturating_sub(self.buffer.positions());
        if missing > 1 && !self.has_other_games() {
            self.journal.note(format!("training starts after {missing} more positions"));
        }
        Ok(())
    }
}

/// The run's last state, or a new run's first, as the `settings` now want it. Returns whether it is new.
fn restore(
    game: &dyn Environment,
    job: &TrainingJob,
    settings: &Config,
    buffer: &mut dyn Replay,
    saves: &mut Saves,
    tell: Tell<'_>,
) -> Result<(State, bool)> {
    let restored = saves.restore(buffer, &mut |warning| tell(TrainingEvent::Warning(warning)))?;
    let is_new = restored.is_none();
    let State { mut counters, pending, optimiser } = match restored {
        Some(state) => state,
        None => inheritance::first_state(game, job, settings, buffer, saves, tell)?,
    };
    if counters.small_board_games > 0 {
        let small = saves.run.small_board().saved_seconds()?;
        counters.seconds = counters.seconds.max(small.unwrap_or(0.0));
    }
    let due = small_board::games_due(game, job, settings);
    counters.small_board_games = if is_new { due } else { due.min(counters.small_board_games) };
    counters.lineage.note(counters.seconds, "network", optimiser.architecture, settings.network);
    // A network that the user has chosen is not on trial.
    if !settings.growth.network || settings.network != optimiser.architecture {
        counters.trial = None;
    }
    let mut optimiser = fit_network(game, optimiser, settings, tell)?;
    if counters.trained_with.replace(settings.training) != Some(settings.training) {
        optimiser = optimiser.restarted();
    }
    Ok((State { counters, pending, optimiser }, is_new))
}

/// Records how the settings in `file` differ from those of the last call. The network is left to
/// [`restore`], since the last call's file does not show its growth.
fn note_changes(counters: &mut Counters, file: &str) {
    let earlier = dotted_settings(counters.settings.as_deref().unwrap_or_default());
    for (key, value) in dotted_settings(file) {
        if let Some(old) = earlier.get(&key).filter(|_| !key.starts_with("network.")) {
            counters.lineage.note(counters.seconds, &key, old, value);
        }
    }
}

/// The imported games that the run has yet to learn from. The file may be `opened` already.
fn unread_games(
    game: &dyn Environment,
    settings: &Config,
    opened: Option<ImportedGames>,
    counters: &mut Counters,
) -> Result<Option<ImportedGames>> {
    let path = Path::new(&settings.data);
    // A file that has been read to its end may be deleted.
    if path.exists() {
        counters.note_imported_file(path)?;
    }
    if settings.data.is_empty() || counters.import_finished {
        return Ok(None);
    }
    let games = opened.map_or_else(|| ImportedGames::open(path, &game.name()), Ok)?;
    games.after(counters.imported_games).map(Some)
}

/// Says what this call is about to do. A run that is `resumed` comes with its counters.
fn announce(
    job: &TrainingJob,
    settings: &Config,
    compute: &Compute,
    optimiser: &Snapshot,
    resumed: Option<&Counters>,
    store: Option<&Store>,
    tell: Tell<'_>,
) {
    let run = format!("{} in {}", settings.game, job.folder.display());
    tell(TrainingEvent::Note(match resumed {
        Some(Counters { games, .. }) => {
            format!("resuming {run} at {games} games, step {}", optimiser.steps)
        }
        None => format!("starting {run}"),
    }));
    let Compute { calibration, arithmetic, parallelism, .. } = compute;
    let games = match store {
        Some(store) => format!("games from the workers of {}", store.url()),
        None => {
            format!("batch {}, {} games at once", calibration.batch, parallelism.games_in_flight())
        }
    };
    let machine = job.machine.describe();
    tell(TrainingEvent::Note(format!(
        "{} on {machine}: {arithmetic}, {games}",
        optimiser.architecture
    )));
    if resumed.is_some() && job.from.is_some() {
        tell(TrainingEvent::Warning(
            "only a new run starts from another network; this one goes on with its own".into(),
        ));
    }
    if settings.selfplay.search == SearchRule::Gumbel && tunes_puct(settings.selfplay.parameters) {
        tell(TrainingEvent::Warning(
            "cpuct, FPU and Dirichlet noise only count with selfplay.search=puct".into(),
        ));
    }
}

/// Whether a parameter that only PUCT uses has been changed.
fn tunes_puct(parameters: Parameters) -> bool {
    let Parameters { temperature, policy_temperature, solver_budget, .. } = Parameters::SELF_PLAY;
    Parameters { temperature, policy_temperature, solver_budget, ..parameters }
        != Parameters::SELF_PLAY
}

/// Grows a stored network to the size that the settings now ask for.
fn fit_network(
    game: &dyn Environment,
    stored: Snapshot,
    settings: &Config,
    tell: Tell<'_>,
) -> Result<Snapshot, BadInput> {
    let old = stored.architecture;
    let new = settings.network;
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
