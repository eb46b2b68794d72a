mod chart;
mod figures;
mod scale;
mod tables;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use sparring_arena::rating::Direction;
use sparring_checkpoints::Description;
use sparring_games::{Game, GameLine};
use sparring_metrics::Row;
use sparring_records::{Record, StoredGames};
use sparring_search::Value;

use crate::busy::Busy;

pub use self::scale::Scale;
use crate::Catalog;
use crate::console::{self, Output};
use crate::history::History;
use crate::html::{self, Kind, Page, escape};

/// A report shows this many games in all, but at least one for each run or setting.
const GAMES_SHOWN: usize = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// Several runs are drawn over each other; `sparring rate A B` puts them on one scale
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    /// Put this rated player at 0 Elo, such as random or mcts [default: the first run's newest]
    #[arg(long, value_name = "NAME")]
    anchor: Option<String>,
    /// [default: report.html in the first run]
    #[arg(long, value_name = "FILE.html")]
    out: Option<PathBuf>,
}

pub struct Report<'a> {
    pub runs: &'a [History],
    /// This many consecutive runs are seeds of one setting, and share a colour.
    pub seeds: usize,
    pub scales: &'a [Scale<'a>],
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    let runs: Vec<_> =
        arguments.runs.iter().map(|run| History::read(run)).collect::<Result<_>>()?;
    let mut page = match &arguments.out {
        Some(out) => Page::claim(out, Kind::REPORT)?,
        None => Page::claim_in(&arguments.runs[0], Kind::REPORT)?,
    };
    let out = page.path().to_owned();
    let scales = &Scale::of(&runs, arguments.anchor.as_deref())?;
    let (verdicts, comparison) = scale::compare(&runs, scales);
    let cards: String = runs.iter().enumerate().map(card).collect();
    let shown: String =
        verdicts.iter().map(|text| format!("<p class=\"verdict\">{}</p>", escape(text))).collect();
    Report { runs: &runs, seeds: 1, scales }.write(
        catalog,
        &mut page,
        &format!("<h1>Training report</h1>{cards}{shown}"),
    )?;

    let trends = runs.iter().map(|run| format!("{}: {}", run.name, run.describe_trend()));
    let lines: Vec<_> =
        trends.chain(verdicts).chain([format!("Wrote {}", out.display())]).collect();
    let listed = runs.iter().map(|run| {
        let direction = run.direction();
        let is_known = !matches!(direction, Direction::Unknown | Direction::Hidden);
        let rising = is_known.then_some(direction == Direction::Rising);
        json!({
            "run": run.name, "rising": rising, "direction": direction, "trend": run.describe_trend(),
            "gain": run.trend.map(|trend| trend.gain),
        })
    });
    let json = json!({ "out": out.to_string_lossy(), "runs": listed.collect::<Vec<_>>() });
    Ok(Output::new(lines.join("\n"), console::joined(json, comparison)))
}

impl Report<'_> {
    /// `top` is the HTML above the charts.
    pub fn write(&self, catalog: &dyn Catalog, page: &mut Page, top: &str) -> Result<()> {
        let firsts: Vec<_> = self.runs.iter().step_by(self.seeds).collect();
        let each = (GAMES_SHOWN / firsts.len()).max(1) as u64;
        let games = firsts.iter().map(|run| {
            let games = recent_games(catalog, run, each);
            games.unwrap_or_else(|error| {
                console::warn(format!("no games of {} are shown: {error:#}", run.name));
                String::new()
            })
        });
        let games: String = games.collect();
        let heading = if games.is_empty() { "" } else { "<h2>Recent games</h2>" };
        let body = format!(
            "{top}{}{heading}<div class=\"charts\">{games}</div>{}{}{}{}",
            figures::strength_and_learning(self)?,
            figures::self_play(self)?,
            self.runs.iter().map(tables::workers).collect::<Result<String>>()?,
            self.runs.iter().map(tables::changes).collect::<String>(),
            tables::settings(&firsts)
        );
        page.write(&body)
    }
}

/// The colour of a run or a setting, as a style.
pub fn border(index: usize) -> String {
    format!("style=\"border-color: rgb{:?}\"", chart::colour(index))
}

fn card((index, run): (usize, &History)) -> String {
    let Description { game, step, games, positions } = &run.description;
    let facts = format!(
        "{game} · {} · {games} games · {positions} positions · {step} steps",
        console::duration(run.seconds)
    );
    let parent = run.describe_parent().map(|parent| format!("It started from {parent}."));
    let busy = Busy::lately(&run.metrics).describe().map(|busy| format!("Busy lately: {busy}."));
    let lines =
        [run.describe_trend()].into_iter().chain(against_others(run)).chain(parent).chain(busy);
    format!(
        "<section class=\"run\" {}><p><b>{}</b> <span class=\"quiet\">{}</span></p>{}<p class=\"quiet\">{}</p></section>",
        border(index),
        escape(&run.name),
        escape(&facts),
        lines.map(|line| format!("<p>{}</p>", escape(&line))).collect::<String>(),
        time_split(&run.metrics).unwrap_or_default()
    )
}

/// The newest rated checkpoint against each player that is no network, other than `random`.
fn against_others(run: &History) -> Vec<String> {
    let mut seen = Vec::new();
    let others = run
        .ledger
        .entrants()
        .rev()
        .filter(|other| !other.is_network() && other.identity != "random");
    let line = |other: &sparring_arena::rating::Entrant| {
        let is_new = !seen.contains(&other.name);
        seen.push(other.name.clone());
        let elo = run.elo_over(&other.identity)?;
        is_new.then(|| format!("Against {}: {elo} Elo.", other.name))
    };
    others.filter_map(line).collect()
}

/// Says how the run's time was divided, over the rows that record it.
fn time_split(rows: &[Row]) -> Option<String> {
    let mut spent = [0.0; 4];
    let mut total = 0.0;
    let mut before = 0.0;
    for row in rows {
        let interval = row.seconds - std::mem::replace(&mut before, row.seconds);
        let shares = [
            row.selfplay_time_share,
            row.training_time_share,
            row.rating_time_share,
            row.saving_time_share,
        ];
        spent = std::array::from_fn(|at| spent[at] + interval * shares[at].unwrap_or(0.0));
        total += shares[0].map_or(0.0, |_| interval);
    }
    let [selfplay, training, rating, saving] =
        spent.map(|seconds| console::percent(seconds / total));
    (total > 0.0).then(|| {
        format!(
            "Time: self-play {selfplay}, training {training}, rating {rating}, saving {saving}."
        )
    })
}

fn recent_games(catalog: &dyn Catalog, run: &History, count: u64) -> Result<String> {
    let mut stored = StoredGames::open(run.run.root(), Some(count))?;
    let mut figures = String::new();
    let game = catalog.find(&stored.game)?;
    while let Some(record) = stored.next_game()? {
        let ending =
            record.outcome.map_or("stopped at the length limit".into(), |end| end.to_string());
        figures += &format!(
            "<figure class=\"game\"><figcaption>{} <span class=\"quiet\">{ending}</span></figcaption>{}</figure>",
            escape(&run.name),
            game.commands().show_game(&record)?
        );
    }
    Ok(figures)
}

/// A board to step through, with search's values.
pub fn show_game<G: Game>(game: &G, record: &Record) -> Result<String> {
    let replayed = record.replay(game)?;
    let mut remarks = vec![String::new(); replayed.moves.len()];
    for target in &record.targets {
        let Some(search) = target.search else { continue };
        let white =
            Value::new(search.mover, target.value.into()).seen_by(sparring_games::Side::White);
        let score = 50.0 + 50.0 * white.advantage();
        let proved = if search.proved { ", proved" } else { "" };
        remarks[usize::from(target.ply)] = format!("· White expects {score:.0}%{proved}");
    }
    Ok(html::board(game, &GameLine { start: replayed.start, moves: replayed.moves }, &remarks))
}
