mod intervals;
mod parent;
mod plan;
mod summary;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use sparring_arena::{PlayerSpec, Source, parse_duration};
use sparring_checkpoints::RunFolder;
use sparring_errors::refuse;
use sparring_storage::WriteLock;
use sparring_training::{Config, Environment, Machine, Overrides, Parent, TrainingJob};

use self::plan::{Plan, Setting};
use super::{puzzles, rate, train};
use crate::console::{self, Output};
use crate::options::MachineOptions;
use crate::{AnyGame, Catalog, html, signals};

const DEFAULT_SECONDS: f64 = 600.0;
/// A short run saves this often. Each checkpoint is rated by `--games` over the divisor below.
const SAVES: f64 = 8.0;
const CURVE_GAMES_DIVISOR: u64 = 4;

#[derive(clap::Args)]
#[command(after_help = crate::options::GLOSSARY)]
pub struct Arguments {
    game: String,
    /// Such as `default wide:network.channels=48`; Elo is against the first. `plain` is AlphaZero
    #[arg(value_name = "NAME[:KEY=VALUE,...]", required = true)]
    settings: Vec<Setting>,
    /// Of training for each run [default: 10m, or what the sweep has]
    #[arg(long, value_name = "T", value_parser = parse_duration)]
    time: Option<Duration>,
    /// Runs of each setting
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=100))]
    seeds: u16,
    /// Also score each run on these positions, at sims=0 and sims=200
    #[arg(long, value_name = "FILE")]
    puzzles: Option<PathBuf>,
    /// The sweep's folder; an existing sweep is resumed [default: runs/sweep-GAME]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Games of each run against the others
    #[arg(long, value_name = "N", default_value_t = 400, value_parser = clap::value_parser!(u64).range(2..=1_000_000))]
    games: u64,
    /// Change one setting in every run
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Start every run from this network
    #[arg(long, value_name = "CHECKPOINT")]
    from: Option<String>,
    #[command(flatten)]
    machine: MachineOptions,
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    let game = catalog.find(&arguments.game)?;
    let machine = arguments.machine.resolve()?;
    let name = format!("sweep-{}", catalog.short_name(&game).replace(':', "-"));
    let folder = &arguments.dir.clone().unwrap_or_else(|| Path::new("runs").join(name));
    let mut settings = arguments.settings.clone();
    for Setting { name, assignments } in &mut settings {
        assignments.splice(..0, arguments.set.iter().cloned());
        check_settings(game.environment(), &machine, assignments)
            .with_context(|| format!("setting '{name}'"))?;
    }
    if let Some(file) = &arguments.puzzles {
        puzzles::score(catalog, &"random".parse()?, file, Some(&game.to_string()), &machine)?;
    }
    let from = arguments.from.as_deref();
    let seconds = arguments.time.map(|time| time.as_secs_f64());
    if seconds == Some(0.0) {
        refuse!("--time is 0; give each run some time, such as 10m");
    }
    let not_held = from.filter(|_| !parent::is_held(folder));
    let not_held = not_held.map(|source| Parent::load(source, &mut console::warn)).transpose()?;
    let mut plan = Plan::open(folder, &game.to_string(), from, &settings, seconds)?;
    let _lock = WriteLock::take(&folder.join(plan::FILE))?;
    if plan.seconds == 0.0 {
        plan.seconds = DEFAULT_SECONDS;
    }
    let run_of = |setting: &Setting, seed: u16| format!("{}-{seed}", setting.name);
    let seeds_of = |setting| (1..=arguments.seeds).map(move |seed| run_of(setting, seed));
    let names: Vec<_> = settings.iter().flat_map(seeds_of).collect();
    if names.iter().any(|name| !plan.finished.contains(name)) {
        plan.train_on(&machine, folder)?;
    }
    plan.save(folder)?;
    let mut job = TrainingJob::new(folder, machine.clone());
    job.sizes_network = false;
    let runs: Vec<_> = names.iter().map(|name| folder.join(name)).collect();
    if let Some(source) = from.filter(|_| !runs.iter().all(|run| has_begun(run))) {
        not_held.map_or(Ok(()), |parent| parent::hold(folder, &parent))?;
        job.from = Some(parent::held(folder, source)?);
    }
    let mut page = html::Page::claim_in(folder, html::Kind::SWEEP)?;

    let stop = signals::watch()?;
    let go_on =
        || if stop() { bail!("stopped; the same command goes on from here") } else { Ok(()) };
    // The runs go seed by seed, so that a machine that drifts in speed treats the settings alike.
    for seed in 1..=arguments.seeds {
        for setting in &settings {
            let name = run_of(setting, seed);
            if !plan.finished.contains(&name) {
                let mut job = job.clone();
                job.folder = folder.join(&name);
                train_one(&game, job, setting, seed, plan.seconds)?;
                go_on()?;
                plan.finished.push(name);
                plan.save(folder)?;
            }
        }
    }

    console::say("playing the runs against each other");
    let request = rate::Request {
        games_each: arguments.games.div_ceil(CURVE_GAMES_DIVISOR),
        rival_games: arguments.games,
        ..rate::Request::default()
    };
    let players: Vec<_> = runs.iter().map(|run| player(run, None)).collect();
    rate::rate(catalog, &players, None, &request, &machine)?;
    go_on()?;
    let names: Vec<_> = settings.into_iter().map(|setting| setting.name).collect();
    summary::write(catalog, &mut page, &names, &runs, arguments.puzzles.as_deref(), &machine)
}

fn has_begun(run: &Path) -> bool {
    RunFolder::open(run).and_then(|run| run.saved_seconds()).is_ok_and(|saved| saved.is_some())
}

/// A path may hold any character, so it is not parsed.
fn player(path: &Path, simulations: Option<u32>) -> PlayerSpec {
    let limit = simulations.map(sparring_arena::Limit::Count);
    PlayerSpec { limit, ..PlayerSpec::new("run", Source::Network(path.to_string_lossy().into())) }
}

fn check_settings(game: &dyn Environment, machine: &Machine, assignments: &[String]) -> Result<()> {
    let overrides = Overrides { file: None, assignments: assignments.into() };
    let seed = u64::from(u32::MAX);
    if Config::defaults(game, machine, seed).with_overrides(&overrides, &game.shape())?.seed != seed
    {
        refuse!("a sweep chooses the seeds; --seeds says how many");
    }
    Ok(())
}

/// Trains one run for what it lacks of `seconds`.
fn train_one(
    game: &AnyGame,
    mut job: TrainingJob,
    setting: &Setting,
    seed: u16,
    seconds: f64,
) -> Result<()> {
    let spent = RunFolder::for_training(&job.folder)?.saved_seconds()?;
    let left = seconds - spent.unwrap_or(0.0);
    job.from.take_if(|_| spent.is_some());
    let save_seconds = (seconds / SAVES).min(30.0);
    job.presets.assignments =
        vec!["run.rating_share=0".into(), format!("run.save_seconds={save_seconds}")];
    job.overrides.assignments = [&setting.assignments[..], &[format!("seed={seed}")]].concat();
    job.time = Some(Duration::from_secs_f64(left.max(0.0)));
    train::train(game, &job)
}
