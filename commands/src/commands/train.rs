use std::cmp::Reverse;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use sparring_arena::parse_duration;
use sparring_arena::rating::Direction;
use sparring_checkpoints::RunFolder;
use sparring_games::GameSpec;
use sparring_metrics::{Phase, Row};
use sparring_training::{Overrides, Parent, TrainingEvent, TrainingJob};

use super::status;
use crate::catalog::Catalog;
use crate::console::{self, Output};
use crate::options::MachineOptions;
use crate::{AnyGame, host, signals};

/// Where a run is made unless `--dir` says otherwise.
const RUNS: &str = "runs";

#[derive(clap::Args)]
#[command(after_help = crate::options::GLOSSARY)]
pub struct Arguments {
    /// [default: the game of the run in --dir]
    #[arg(required_unless_present = "dir")]
    game: Option<String>,
    /// The run's folder; an existing run is resumed [default: runs/GAME]
    #[arg(long, value_name = "RUN")]
    dir: Option<PathBuf>,
    /// Stop after this long, such as 10m or 2h [default: at Ctrl-C]
    #[arg(long, value_parser = parse_duration)]
    time: Option<Duration>,
    /// Stop when the run has this many self-play games in all
    #[arg(long, value_name = "N")]
    games: Option<u64>,
    /// Makes the run repeatable
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Where games begin: a FEN, a file of them, or random
    #[arg(long, value_name = "FEN|FILE|random")]
    start: Option<String>,
    /// A TOML file of settings, in the form of a run's config.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Change one setting, such as selfplay.simulations=64
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Start from this network, which may be of another size, board or related game
    #[arg(long, value_name = "CHECKPOINT")]
    from: Option<String>,
    /// Learn from the output of `import` before self-play
    #[arg(long, value_name = "IMPORTED")]
    data: Option<String>,
    /// Measure the run against this player as it goes, such as uci:fairy-stockfish,nodes=1000
    #[arg(long, value_name = "PLAYER")]
    opponent: Option<String>,
    /// Score its bare policy on these positions as it goes
    #[arg(long, value_name = "FILE")]
    puzzles: Option<String>,
    /// Learn from workers' games, through a shared folder or s3://BUCKET/PREFIX
    #[arg(long, value_name = "URL")]
    store: Option<String>,
    #[command(flatten)]
    machine: MachineOptions,
}

pub fn run(catalog: &dyn Catalog, arguments: Arguments) -> Result<Output> {
    let Arguments {
        game,
        dir,
        time,
        games,
        seed,
        start,
        config,
        mut set,
        from,
        data,
        opponent,
        puzzles,
        store,
        machine,
    } = arguments;
    // A signal from now on lets the run save first.
    signals::watch().map(drop)?;
    let game = choose_game(catalog, game.as_deref(), dir.as_deref(), start.as_deref())?;
    let flags = [
        ("seed", seed.map(|seed| seed.to_string())),
        ("start", start),
        ("data", data),
        ("run.opponent", opponent),
        ("run.puzzles", puzzles),
    ];
    set.extend(flags.into_iter().filter_map(|(key, value)| Some(format!("{key}={}", value?))));
    let folder =
        dir.unwrap_or_else(|| Path::new(RUNS).join(catalog.short_name(&game).replace(':', "-")));
    let mut job = TrainingJob::new(folder, machine.resolve()?);
    job.overrides = Overrides { file: config, assignments: set };
    job.from = from.map(|source| Parent::load(&source, &mut console::warn)).transpose()?;
    job.store = store;
    job.time = time;
    job.games = games;
    train(&game, &job)?;
    status::describe(&job.folder)
}

/// The game that is `named`, on the board of `start` unless the name has a size. What those two leave
/// open comes from the run in `folder`.
fn choose_game(
    catalog: &dyn Catalog,
    named: Option<&str>,
    folder: Option<&Path>,
    start: Option<&str>,
) -> Result<AnyGame> {
    let Some(named) = named else {
        let folder = folder.unwrap_or(Path::new(""));
        return game_of_run(catalog, folder).context("a new run needs its GAME");
    };
    let game = catalog.find(named)?;
    let is_unsized = !catalog.short_name(&game).contains(':');
    let Some(start) = start.filter(|_| is_unsized) else { return Ok(game) };
    if let Some(sized) = size_of_start(catalog, &game, start) {
        return Ok(sized);
    }
    // The file may have gone since a run began with it, and with it the name of that run's folder.
    let usual = std::fs::read_dir(RUNS).into_iter().flatten().flatten().map(|entry| entry.path());
    let folders = folder.map_or_else(|| usual.collect(), |folder| vec![folder.to_owned()]);
    let begun = folders.iter().filter(|folder| began_with(folder, start));
    let mut games = begun.flat_map(|folder| game_of_run(catalog, folder));
    Ok(games.find(|own| own.rules() == game.rules()).unwrap_or(game))
}

fn game_of_run(catalog: &dyn Catalog, folder: &Path) -> Result<AnyGame> {
    let run = RunFolder::open(folder)?;
    let name = match run.settings()?.get("game").and_then(|game| game.as_str()) {
        Some(name) => name.into(),
        None => run.read_newest_checkpoint(&mut drop)?.description.game,
    };
    Ok(catalog.find(&name)?)
}

/// Whether `folder` holds a run whose games start from the file `start`.
fn began_with(folder: &Path, start: &str) -> bool {
    let settings = RunFolder::open(folder).and_then(|run| run.settings()).unwrap_or_default();
    let own = settings.get("start").and_then(|own| own.as_str());
    std::path::absolute(start).is_ok_and(|start| start.to_str() == own)
}

/// Runs `job` with the live display.
pub fn train(game: &AnyGame, job: &TrainingJob) -> Result<()> {
    let mut display = Display::new(job);
    job.run(game.environment(), &signals::watch()?, &mut |event| display.show(event))
}

/// Returns `game` on the board of a FEN, or on the largest in a file of them. Errors are reported later.
fn size_of_start(catalog: &dyn Catalog, game: &AnyGame, start: &str) -> Option<AnyGame> {
    use sparring_formats::text;
    let file = text::read(Path::new(start)).ok();
    let spec = game.to_string().parse::<GameSpec>().ok();
    let squares = |line| spec?.sized_for(line).ok().map(|sized| sized.files() * sized.ranks());
    let lines = file.iter().flat_map(|file| text::content_lines(file)).map(|(_, line)| line);
    catalog.sized_for(game, lines.min_by_key(|line| Reverse(squares(line))).unwrap_or(start)).ok()
}

/// A panel that redraws itself on a terminal, and plain lines elsewhere.
struct Display<'a> {
    job: &'a TrainingJob,
    panel: Option<ProgressBar>,
    began: Instant,
    /// The run's games and seconds at this call's first line.
    first: Option<(u64, f64)>,
}

impl<'a> Display<'a> {
    fn new(job: &'a TrainingJob) -> Self {
        let panel = Some(console::progress_bar(0, "{spinner} {msg}"))
            .filter(|panel| std::io::stderr().is_terminal() && !panel.is_hidden())
            .filter(|_| host::current().is_none());
        if let Some(panel) = &panel {
            panel.set_message("playing the first games; Ctrl-C saves and stops");
            panel.enable_steady_tick(Duration::from_millis(250));
        }
        Self { job, panel, began: Instant::now(), first: None }
    }

    fn show(&mut self, event: TrainingEvent<'_>) {
        let text = match event {
            TrainingEvent::Note(note) => note,
            TrainingEvent::Warning(warning) => format!("warning: {warning}"),
            TrainingEvent::Metrics(metrics) => {
                let parts = self.describe(metrics);
                if let Some(host) = host::current() {
                    return host.show_metrics(metrics, parts.join(" | "));
                }
                match &self.panel {
                    Some(panel) => return panel.set_message(parts.join("\n  ")),
                    None => parts.join(" | "),
                }
            }
            _ => return,
        };
        match &self.panel {
            Some(panel) => panel.suspend(|| console::say(text)),
            None => console::say(text),
        }
    }

    fn describe(&mut self, metrics: &Row) -> Vec<String> {
        let Row { seconds, games, steps, positions_per_second, .. } = *metrics;
        let left =
            self.seconds_left(metrics).map(|left| format!(", {} left", console::duration(left)));
        let mut progress =
            vec![status::describe_phase(metrics).unwrap_or(format!("{games} games"))];
        progress.extend((metrics.phase != Phase::SmallBoard).then(|| format!("{steps} steps")));
        progress.extend(
            (positions_per_second > 0.0).then(|| format!("{positions_per_second:.0} positions/s")),
        );
        let mut parts = vec![
            format!("{}{}", console::duration(seconds), left.unwrap_or_default()),
            progress.join(", "),
        ];
        if let (Some(policy), Some(value)) = (metrics.policy_loss, metrics.value_loss) {
            let margin =
                metrics.margin_loss.map(|loss| format!(", margin {loss:.3}")).unwrap_or_default();
            parts.push(format!("loss: policy {policy:.3}, value {value:.3}{margin}"));
        }
        parts.extend(metrics.workers.map(|workers| format!("workers: {workers}")));
        parts.extend(
            status::describe_strength(metrics)
                .iter()
                .map(|(name, value)| format!("{name}: {value}")),
        );
        if matches!(metrics.trend, Some(Direction::Flat | Direction::Falling | Direction::Hidden)) {
            parts.push("`sparring status` says what to do".into());
        }
        parts
    }

    fn seconds_left(&mut self, metrics: &Row) -> Option<f64> {
        let (games, seconds) = *self.first.get_or_insert((metrics.games, metrics.seconds));
        let pace = (metrics.seconds - seconds) / (metrics.games - games) as f64;
        let by_games = self.job.games.map(|most| most.saturating_sub(metrics.games) as f64 * pace);
        let by_time =
            self.job.time.map(|time| time.saturating_sub(self.began.elapsed()).as_secs_f64());
        by_games.into_iter().chain(by_time).filter(|left| left.is_finite()).reduce(f64::min)
    }
}
