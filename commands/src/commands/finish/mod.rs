//! `finish`: makes a run's strongest player for play under a clock.

mod duels;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;
use sparring_arena::parse_duration;
use sparring_arena::stats::Elo;
use sparring_checkpoints::{Checkpoint, RunFolder};
use sparring_errors::refuse;
use sparring_network::Architecture;
use sparring_selfplay::Starts;
use sparring_storage::Destination;
use sparring_storage::atomic::{self, Scratch};
use sparring_training::{Machine, Parent, TrainingJob, thread_pool};

use self::duels::{Duel, Duels};
use super::train::train;
use crate::console::{self, Output};
use crate::history::lately;
use crate::options::MachineOptions;
use crate::{AnyGame, Catalog, signals};

/// The stages share the time in proportion to these weights.
const ANNEALING: f64 = 5.0;
const DISTILLING: f64 = 4.0;
const CHOOSING: f64 = 1.0;
const TUNING: f64 = 3.0;
const MEASURING: f64 = 2.0;
/// A narrower network is no faster, since the search's own work then takes most of the time.
const FEWEST_CHANNELS: usize = 32;

#[derive(clap::Args)]
pub struct Arguments {
    /// The run's folder, which is left as it is
    run: PathBuf,
    /// How long to take in all
    #[arg(long, value_parser = parse_duration, default_value = "10m")]
    time: Duration,
    /// [default: RUN-finished.safetensors]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    machine: MachineOptions,
}

/// Hands out the time that is left to the stages that are left.
struct Timetable {
    began: Instant,
    time: Duration,
    weight_left: f64,
}

impl Timetable {
    fn take(&mut self, weight: f64) -> Duration {
        let share = weight / self.weight_left;
        self.weight_left -= weight;
        self.time.saturating_sub(self.began.elapsed()).mul_f64(share)
    }
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    let began = Instant::now();
    let stop = &signals::watch()?;
    let run = RunFolder::open(&arguments.run)?;
    let newest = run.read_newest_checkpoint(&mut console::warn)?;
    let rows = sparring_metrics::read(&run)?;
    let parent = Parent::in_run(newest.clone(), &run, &rows)?;
    let game = &catalog.find(&newest.description.game)?;
    let machine = &arguments.machine.resolve()?;
    let mut out = claim(&arguments.run, arguments.out.as_deref())?;
    let scratch = Scratch::new(out.path())?;

    let environment = game.environment();
    let starts = if run.has_random_layouts()? { Starts::Random } else { Starts::Standard };
    let plies = lately(&rows, |row| row.game_length);
    let duels = Duels {
        venue: environment.venue(&starts)?,
        plies: plies.unwrap_or(environment.shape().squares() as f64),
        pool: thread_pool(machine.threads)?,
        stop,
    };
    let smaller = smaller_than(newest.weights.architecture);
    let weight_left =
        ANNEALING + TUNING + MEASURING + smaller.map_or(0.0, |_| DISTILLING + CHOOSING);
    let mut timetable = Timetable { began, time: arguments.time, weight_left };

    console::say("annealing a fork of the run");
    let fork = scratch.path().join("annealed");
    let mut best = anneal(game, machine, parent, None, &fork, timetable.take(ANNEALING))?;

    if let Some(smaller) = smaller.filter(|_| !stop()) {
        console::say(format!("distilling it into {smaller}"));
        let teacher = Parent::load(&fork.to_string_lossy(), &mut console::warn)?;
        let folder = scratch.path().join("distilled");
        let student =
            anneal(game, machine, teacher, Some(smaller), &folder, timetable.take(DISTILLING))?;
        let elo =
            duels.compare([&student, &best], timetable.take(CHOOSING), "choosing")?.tally.elo();
        console::say(format!("at equal time the smaller network gains {elo} Elo"));
        if elo.elo > 0.0 {
            best = with_totals(student, &best);
        }
    }

    console::say("tuning the search");
    let (search, tuning_games) = duels.tune(&best, timetable.take(TUNING))?;
    best.search = search;

    console::say("measuring the result against the run's newest checkpoint");
    let duel = duels.compare([&best, &newest], timetable.take(MEASURING), "measuring")?;
    let is_worse = duel.tally.elo().high < 0.0;
    let finished = match is_worse {
        true => newest,
        false => with_totals(best, &newest),
    };
    let finished = Checkpoint { is_finished: true, ..finished };
    out.write(&finished.to_bytes()?)?;
    Ok(describe(out.path(), &finished, &duel, is_worse, tuning_games))
}

/// Takes the file to write, which must lie outside the run.
fn claim(run: &Path, out: Option<&Path>) -> Result<Destination> {
    let root = run.canonicalize().with_context(|| format!("cannot read {}", run.display()))?;
    let mut name = root.file_name().unwrap_or_default().to_owned();
    name.push("-finished.safetensors");
    // A run that is given as `.` has no name in its path.
    let beside = if run.file_name().is_some() { run } else { &root }.with_file_name(name);
    let out = out.unwrap_or(&beside);
    if atomic::parent(out).canonicalize().is_ok_and(|folder| folder.starts_with(&root)) {
        refuse!(
            "{} is inside the run, which is to stay as it is; give another --out",
            out.display()
        );
    }
    let is_ours = |path: &Path| Checkpoint::read(path).is_ok_and(|earlier| earlier.is_finished);
    Destination::claim(out, "an earlier result of finish", is_ours)
}

/// Returns a network of about a sixth of the work, unless `architecture` is small already.
fn smaller_than(architecture: Architecture) -> Option<Architecture> {
    let channels = architecture.channels / 32 * 16;
    let blocks = (2 * architecture.blocks).div_ceil(3);
    (channels >= FEWEST_CHANNELS).then_some(Architecture { blocks, channels, ..architecture })
}

/// Trains a new run in `folder` with a learning rate that falls to zero. It goes on with the network of
/// `parent`, or has that teach a `student`.
fn anneal(
    game: &AnyGame,
    machine: &Machine,
    parent: Parent,
    student: Option<Architecture>,
    folder: &Path,
    time: Duration,
) -> Result<Checkpoint> {
    let mut job = TrainingJob::new(folder, machine.clone());
    let presets = ["growth.network=false", "run.rating_share=0", "run.opponent=", "run.puzzles="];
    job.presets.assignments = presets.map(String::from).into();
    if let Some(Architecture { blocks, channels, .. }) = student {
        let sizes = [format!("network.blocks={blocks}"), format!("network.channels={channels}")];
        job.presets.assignments.extend(sizes);
    }
    job.from = Some(parent);
    job.sizes_network = false;
    job.time = Some(time);
    job.anneals = true;
    train(game, &job)?;
    RunFolder::open(folder)?.read_newest_checkpoint(&mut console::warn)
}

/// A fork counts from zero, so the counts of its `parent` are added to its own.
fn with_totals(mut fork: Checkpoint, parent: &Checkpoint) -> Checkpoint {
    fork.description.step += parent.description.step;
    fork.description.games += parent.description.games;
    fork.description.positions += parent.description.positions;
    fork
}

fn describe(
    out: &Path,
    finished: &Checkpoint,
    duel: &Duel,
    is_worse: bool,
    tuning_games: u64,
) -> Output {
    let games = duel.tally.games();
    let measured = duel.tally.elo();
    let movetime = duel.move_time.as_millis();
    let network = finished.weights.architecture.to_string();
    let search = finished.search.to_options();
    let method = format!("over {games} games at {movetime} ms a move");
    let (elo, finding) = match is_worse {
        true => (
            Elo { elo: 0.0, low: 0.0, high: 0.0 },
            format!(
                "It is the run's newest checkpoint, since finishing changed that by {measured} Elo {method}."
            ),
        ),
        false => {
            (measured, format!("It gains {measured} Elo on the run's newest checkpoint, {method}."))
        }
    };
    let tuned = if search.is_empty() { String::new() } else { format!(", with {search}") };
    let text = format!("Wrote {}: {network}{tuned}.\n{finding}", out.display());
    let json = json!({
        "checkpoint": out.to_string_lossy(), "network": network, "search": search,
        "games": games, "movetime": movetime, "tuning_games": tuning_games,
    });
    Output::new(text, console::joined(json, json!(elo)))
}
